//go:build !purego

package linalg

import "golang.org/x/sys/cpu"

// assemblyKernels lists the sets that this processor runs, best first.
// GODEBUG=cpu.avx512f=off leaves AVX-512 out, and cpu.avx512vnni=off its rounded products.
func assemblyKernels() []kernels {
	var sets []kernels
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		set := kernels{
			name:   "AVX-512",
			single: tiler[float32]{tileAVX512Single, 64, transposeAVX512Single},
			double: tiler[float64]{tileAVX512Double, 32, transposeAVX512Double},
			lanes:  16, nearMax: nearMaxAVX512Single, addRows: addRowsAVX512Single, dots: dotsAVX512Double,
			fourier: &fourierKernels{taperAVX512Single, radix2AVX512Single, radix4AVX512Single, powerAVX512Single},
			convolution: convolutionKernels{
				64, panelAVX512Single, quantizedPanelAVX512Single, affineAVX512Single,
				winogradInputAVX512Single, winogradOutputAVX512Single,
			},
		}
		if cpu.X86.HasAVX512VNNI {
			withVNNI := set
			withVNNI.name, withVNNI.rounded = "AVX-512 VNNI", &roundedKernels{roundedTileAVX512Single, roundRowsAVX512Single}
			sets = append(sets, withVNNI)
		}
		sets = append(sets, set)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, kernels{
			name:   "AVX2",
			single: tiler[float32]{tileAVX2Single, 16, transposeAVX2Single},
			double: tiler[float64]{tileAVX2Double, 8, transposeAVX2Double},
			lanes:  8, nearMax: nearMaxAVX2Single, addRows: addRowsAVX2Single, dots: dotsAVX2Double,
			rounded: &roundedKernels{roundedTileAVX2Single, roundRowsAVX2Single},
			fourier: &fourierKernels{taperAVX2Single, radix2AVX2Single, radix4AVX2Single, powerAVX2Single},
			convolution: convolutionKernels{
				16, panelAVX2Single, quantizedPanelAVX2Single, affineAVX2Single,
				winogradInputAVX2Single, winogradOutputAVX2Single,
			},
		})
	}
	return sets
}

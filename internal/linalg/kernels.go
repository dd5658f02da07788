package linalg

import (
	"unsafe"

	"github.com/tphakala/simd/f32"
	"github.com/tphakala/simd/f64"
)

//go:generate go run -C _asm . -out ../kernels_amd64.s -stubs ../stubs_amd64.go -pkg linalg -neon ../kernels_arm64.s

// tileRows is the most rows that one call of a tile kernel makes.
const tileRows = 6

// What a tile does with c.
const (
	overwrite = iota
	addAfter
	resume // start the sums from c; alpha must be 1
)

func addingMode[T Float](alpha T) int {
	if alpha == 1 {
		return resume
	}
	return addAfter
}

// tiler multiplies small blocks.
type tiler[T Float] struct {
	// tile sets c (rows×cols) to alpha·a·b, or adds that. Strides count elements, and depth is at least 1.
	// It may prefetch what lies ahead bytes after each row of b.
	tile func(rows, cols, depth int, a *T, aRow, aCol int, b *T, bRow, ahead int, c *T, cRow int, alpha T, mode int)
	// cols is the most columns that tile takes.
	cols int
	// transpose, if there is one, takes a row of src for each lane of a vector.
	transpose func(groups int, dst *T, dstRow int, src *T, srcRow int)
}

// kernels is the code for one instruction set. The generator in _asm describes each kernel.
// Only the tiles and convolution are required: the callers of the others have portable code for when they are nil.
type kernels struct {
	name   string
	single tiler[float32]
	double tiler[float64]
	lanes  int // of float32 in a vector

	convolution convolutionKernels

	nearMax func(marks *uint64, values *float32, words int, margin float32) float32
	addRows func(count, cols int, dst *float32, dstRow int, src *float32, srcRow int, to, from *int32, weights *float32)
	dots    func(count, cols int, dst *float64, dstRow int, a *float64, aRow int, rows *int32, b *float64, bRow int)
	rounded *roundedKernels
	fourier *fourierKernels
}

// active is the best set that this processor runs.
var active = append(assemblyKernels(), portable)[0]

// portable leans on the simd package's vector routines.
var portable = kernels{
	name: "portable", single: portableTiler(f32.AddScaled), double: portableTiler(f64.AddScaled), lanes: 16,
	convolution: portableConvolution,
}

// Kernels names the instruction set in use.
func Kernels() string { return active.name }

func activeTiler[T Float]() *tiler[T] {
	if single, ok := any(&active.single).(*tiler[T]); ok {
		return single
	}
	return any(&active.double).(*tiler[T])
}

func portableTiler[T Float](addScaled func(dst []T, alpha T, s []T)) tiler[T] {
	tile := func(rows, cols, depth int, a *T, aRow, aCol int, b *T, bRow, _ int, c *T, cRow int, alpha T, mode int) {
		left := unsafe.Slice(a, (rows-1)*aRow+(depth-1)*aCol+1)
		right := unsafe.Slice(b, (depth-1)*bRow+cols)
		out := unsafe.Slice(c, (rows-1)*cRow+cols)
		for i := range rows {
			row := out[i*cRow:][:cols]
			if mode == overwrite {
				clear(row)
			}
			for k := range depth {
				addScaled(row, alpha*left[i*aRow+k*aCol], right[k*bRow:][:cols])
			}
		}
	}
	return tiler[T]{tile: tile, cols: 256}
}

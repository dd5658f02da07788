//go:build !purego

package linalg

import "unsafe"

// neonBytes is the width of a NEON tile. The kernels take strides in bytes.
const neonBytes = 64

//go:noescape
func tileNEONSingle(rows, depth int, a unsafe.Pointer, aRow, aCol int, b unsafe.Pointer, bRow int, c unsafe.Pointer, cRow int, alpha unsafe.Pointer, mode int)

//go:noescape
func tileNEONDouble(rows, depth int, a unsafe.Pointer, aRow, aCol int, b unsafe.Pointer, bRow int, c unsafe.Pointer, cRow int, alpha unsafe.Pointer, mode int)

//go:noescape
func panelNEON(rows, cols, taps, depthBytes int, a *float32, offsets *int32, tapBytes int, b, c *float32,
	cRow int, rowScales *float32, scaleStride int, nextWeights *float32, weightStep int, nextData *float32, dataStep int)

//go:noescape
func affineNEON(rows, cols int, dst *float32, dstRow int, src *float32, srcRow int,
	operand *float32, operandRow int, shift *float32, mode int, low, high float32)

//go:noescape
func winogradInputNEON(rows, cols int, dst *float32, dstRow, dstPoint int, src *float32, srcRow, srcPoint int)

//go:noescape
func winogradOutputNEON(rows, cols int, dst *float32, dstRow, dstPoint int, src *float32, srcRow, srcPoint int)

func assemblyKernels() []kernels {
	set := portable
	set.name = "NEON"
	set.single, set.double = tiler[float32]{tile: tileNEON[float32], cols: neonBytes / 4}, tiler[float64]{tile: tileNEON[float64], cols: neonBytes / 8}
	set.convolution = convolutionKernels{ColumnGroup, panelNEON, nil, affineNEON, winogradInputNEON, winogradOutputNEON}
	return []kernels{set}
}

func tileNEON[T Float](rows, cols, depth int, a *T, aRow, aCol int, b *T, bRow, _ int, c *T, cRow int, alpha T, mode int) {
	if cols*int(unsafe.Sizeof(alpha)) == neonBytes {
		fullTile(rows, depth, a, aRow, aCol, b, bRow, c, cRow, alpha, mode)
		return
	}
	// NEON has no masks, so a narrow tile is made in a full one.
	const width, step = neonBytes / 4, 32
	var right [step * width]T
	var out [tileRows * width]T
	left, from, to := unsafe.Slice(a, (depth-1)*aCol+1), unsafe.Slice(b, (depth-1)*bRow+cols), unsafe.Slice(c, (rows-1)*cRow+cols)
	for i := range rows {
		copy(out[i*width:], to[i*cRow:][:cols])
	}
	for first := 0; first < depth; first += step {
		part := min(step, depth-first)
		for k := range part {
			copy(right[k*width:], from[(first+k)*bRow:][:cols])
		}
		fullTile(rows, part, &left[first*aCol], aRow, aCol, &right[0], width, &out[0], width, alpha, mode)
		mode = addingMode(alpha)
	}
	for i := range rows {
		copy(to[i*cRow:][:cols], out[i*width:])
	}
}

func fullTile[T Float](rows, depth int, a *T, aRow, aCol int, b *T, bRow int, c *T, cRow int, alpha T, mode int) {
	left, right, out, factor := unsafe.Pointer(a), unsafe.Pointer(b), unsafe.Pointer(c), unsafe.Pointer(&alpha)
	if unsafe.Sizeof(alpha) == 4 {
		tileNEONSingle(rows, depth, left, 4*aRow, 4*aCol, right, 4*bRow, out, 4*cRow, factor, mode)
	} else {
		tileNEONDouble(rows, depth, left, 8*aRow, 8*aCol, right, 8*bRow, out, 8*cRow, factor, mode)
	}
}

package linalg

import (
	"math"

	"github.com/tphakala/simd/f32"
)

// Winograd's F(4, 3) computes 4 outputs of a 3-tap correlation from 6 inputs d with 6 products, not 12:
//
//	y = Aᵀ((G·weights) ⊙ (Bᵀ·d))
//
// The interpolation points are 0, ±1/√2, ±√2 and ∞, which amplify rounding errors less than the usual 0, ±1, ±2, ∞.
const (
	WinogradPoints  = 6
	WinogradOutputs = 4

	pointA, pointB = 1 / math.Sqrt2, math.Sqrt2
)

// WinogradWeightMatrix is G.
var WinogradWeightMatrix = Of(WinogradPoints, 3, []float32{
	1, 0, 0,
	-1 / 1.5, -pointA / 1.5, -0.5 / 1.5,
	-1 / 1.5, pointA / 1.5, -0.5 / 1.5,
	1.0 / 6, pointB / 6, 2.0 / 6,
	1.0 / 6, -pointB / 6, 2.0 / 6,
	0, 0, 1,
})

var winogradInputMatrix = Of(WinogradPoints, WinogradPoints, []float32{ // Bᵀ
	1, 0, -2.5, 0, 1, 0,
	0, -2 * pointA, -2, pointA, 1, 0,
	0, 2 * pointA, -2, -pointA, 1, 0,
	0, -pointB / 2, -0.5, pointB, 1, 0,
	0, pointB / 2, -0.5, -pointB, 1, 0,
	0, 1, 0, -2.5, 0, 1,
})

var winogradOutputMatrix = Of(WinogradOutputs, WinogradPoints, []float32{ // Aᵀ
	1, 1, 1, 1, 1, 0,
	0, pointA, -pointA, pointB, -pointB, 0,
	0, 0.5, 0.5, 2, 2, 0,
	0, pointA / 2, -pointA / 2, 2 * pointB, -2 * pointB, 1,
})

type winogradKernel func(rows, cols int, dst *float32, dstRow, dstPoint int, src *float32, srcRow, srcPoint int)

// Points is a stack of matrices, with element (i, j) of point p at Data[p·PointStride + i·RowStride + j].
type Points struct {
	Data                   []float32
	PointStride, RowStride int
}

// TransformWinogradInput applies Bᵀ to 6 points of rows × cols. cols is a multiple of ColumnGroup.
func TransformWinogradInput(dst, src Points, rows, cols int) {
	transformPoints(active.convolution.winogradInput, &dst, &src, WinogradPoints, rows, cols)
}

// TransformWinogradOutput applies Aᵀ to 6 points of rows × cols, which gives 4. cols is a multiple of ColumnGroup.
func TransformWinogradOutput(dst, src Points, rows, cols int) {
	transformPoints(active.convolution.winogradOutput, &dst, &src, WinogradOutputs, rows, cols)
}

func transformPoints(kernel winogradKernel, dst, src *Points, dstCount, rows, cols int) {
	if rows < 1 || cols < 1 || cols%ColumnGroup != 0 {
		panic("linalg: a Winograd transform needs rows and whole column groups")
	}
	// The kernels check no bounds.
	_ = dst.Data[(dstCount-1)*dst.PointStride+(rows-1)*dst.RowStride+cols-1]
	_ = src.Data[(WinogradPoints-1)*src.PointStride+(rows-1)*src.RowStride+cols-1]
	kernel(rows, cols, &dst.Data[0], dst.RowStride, dst.PointStride, &src.Data[0], src.RowStride, src.PointStride)
}

func newPortableTransform(coefficients Matrix[float32]) winogradKernel {
	return func(rows, cols int, dst *float32, dstRow, dstPoint int, src *float32, srcRow, srcPoint int) {
		for i := range rows {
			for p := range coefficients.Rows {
				row := sliceAt(dst, p*dstPoint+i*dstRow, cols)
				clear(row)
				for q, coefficient := range coefficients.Row(p) {
					if coefficient != 0 {
						f32.AddScaled(row, coefficient, sliceAt(src, q*srcPoint+i*srcRow, cols))
					}
				}
			}
		}
	}
}

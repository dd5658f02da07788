package linalg

import (
	"errors"
	"math"

	"github.com/tphakala/simd/f32"
	"github.com/tphakala/simd/f64"
)

// ErrNotPositiveDefinite says that a matrix has no Cholesky factor.
var ErrNotPositiveDefinite = errors.New("the matrix is not positive definite")

// Cholesky replaces a symmetric matrix, of which it reads the upper triangle, by the upper triangular U with UᵀU = a.
//
//	U[i, i:] = (a[i, i:] − U[:i, i]ᵀ U[:i, i:]) / U[i, i]
//
// Rows go in blocks, so that nearly all the work is in full tiles.
func Cholesky[T Float](a Matrix[T]) error {
	n, scale := a.Rows, scaler[T]()
	for first := 0; first < n; first += tileRows {
		end := min(first+tileRows, n)
		AddMul(a.Slice(first, end, first, n), -1, a.Slice(0, first, first, end).T(), a.Slice(0, first, first, n))
		for i := first; i < end; i++ {
			subtractRows(a, i, i, n, a.T(), first, i)
			row := a.Row(i)
			if !(row[i] > 0) || math.IsInf(float64(row[i]), 0) {
				return ErrNotPositiveDefinite
			}
			scale(row[i:], row[i:], T(1/math.Sqrt(float64(row[i]))))
			clear(row[:i])
		}
	}
	return nil
}

// SolveLower replaces b by U⁻ᵀb, where u is a Cholesky factor.
func SolveLower[T Float](u, b Matrix[T]) {
	substituteForward(u, b, func(int) int { return b.Cols })
}

// substituteForward solves Uᵀx = b in place. The rows before row i are zero from column width(i) on.
func substituteForward[T Float](u, b Matrix[T], width func(i int) int) {
	scale := scaler[T]()
	for first := 0; first < u.Rows; first += tileRows {
		end := min(first+tileRows, u.Rows)
		known := width(first)
		AddMul(b.Slice(first, end, 0, known), -1, u.Slice(0, first, first, end).T(), b.Slice(0, first, 0, known))
		for i := first; i < end; i++ {
			subtractRows(b, i, 0, width(i), u.T(), first, i)
			row := b.Row(i)[:width(i+1)]
			scale(row, row, 1/u.At(i, i))
		}
	}
}

// Solve replaces b by a⁻¹b, where u is a's Cholesky factor.
func Solve[T Float](u, b Matrix[T]) {
	SolveLower(u, b)
	n, scale := u.Rows, scaler[T]()
	for end := n; end > 0; end -= tileRows {
		first := max(end-tileRows, 0)
		AddMul(b.RowRange(first, end), -1, u.Slice(first, end, end, n), b.RowRange(end, n))
		for i := end - 1; i >= first; i-- {
			subtractRows(b, i, 0, b.Cols, u, i+1, end)
			scale(b.Row(i), b.Row(i), 1/u.At(i, i))
		}
	}
}

// SolveVector is Solve for one right-hand side, where tiles would be nearly empty.
func SolveVector(u Matrix[float32], b []float32) {
	for i := range b {
		row := u.Row(i)
		b[i] /= row[i]
		f32.AddScaled(b[i+1:], -b[i], row[i+1:])
	}
	for i := len(b) - 1; i >= 0; i-- {
		row := u.Row(i)
		b[i] = (b[i] - f32.DotProduct(row[i+1:], b[i+1:])) / row[i]
	}
}

// Inverse sets dst to a⁻¹, where u is a's Cholesky factor.
func Inverse[T Float](dst, u Matrix[T]) {
	// a⁻¹ = XᵀX with X = U⁻ᵀ, which is lower triangular. It is built in dst: the rows of the product
	// need only X's rows from their own on, so they can replace them in order.
	n := u.Rows
	for i := range n {
		clear(dst.Row(i))
		dst.Set(i, i, 1)
	}
	substituteForward(u, dst, func(i int) int { return i })
	block := New[T](tileRows, n)
	for first := 0; first < n; first += tileRows {
		end := min(first+tileRows, n)
		lower := block.Slice(0, end-first, 0, end)
		Mul(lower, dst.Slice(first, n, first, end).T(), dst.Slice(first, n, 0, end))
		Copy(dst.Slice(first, end, 0, end), lower)
	}
	for i := range n {
		for j, v := range dst.Row(i)[:i] {
			dst.Data[j*dst.RowStride+i] = v
		}
	}
}

// LogDet returns log|a|, where u is a's Cholesky factor.
func LogDet[T Float](u Matrix[T]) float64 {
	var sum float64
	for i := range u.Rows {
		sum += math.Log(float64(u.At(i, i)))
	}
	return 2 * sum
}

// subtractRows takes Σ weights[i, k]·m[k], over k in [k0, k1), from columns [j0, j1) of m's row i.
func subtractRows[T Float](m Matrix[T], i, j0, j1 int, weights Matrix[T], k0, k1 int) {
	if k0 == k1 {
		return
	}
	kernel, row := activeTiler[T](), m.Row(i)[:j1]
	_, _ = weights.At(i, k1-1), m.Row(k1-1)
	for j := j0; j < j1; j += kernel.cols {
		kernel.tile(1, min(kernel.cols, j1-j), k1-k0, &weights.Data[i*weights.RowStride+k0*weights.ColStride], 0,
			weights.ColStride, &m.Data[k0*m.RowStride+j], m.RowStride, 0, &row[j], 0, -1, addAfter)
	}
}

func scaler[T Float]() func(dst, src []T, factor T) {
	if single, ok := any(f32.Scale).(func(dst, src []T, factor T)); ok {
		return single
	}
	return any(f64.Scale).(func(dst, src []T, factor T))
}

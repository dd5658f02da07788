// Package covariance estimates, shrinks and factors the covariance matrices of the back ends.
package covariance

import (
	"errors"
	"math"
	"slices"

	"github.com/tphakala/simd/f64"
	"gonum.org/v1/gonum/mat"

	"example.com/timbre/internal/linalg"
)

// Matrix is the precision that back ends work in. Functions here expect contiguous rows.
type Matrix = linalg.Matrix[float64]

// Stack copies vectors of length dim into the rows of a matrix.
func Stack(vectors [][]float64, dim int) Matrix {
	m := linalg.New[float64](len(vectors), dim)
	for i, v := range vectors {
		copy(m.Row(i), v)
	}
	return m
}

// Identity returns the n×n identity.
func Identity(n int) Matrix {
	m := linalg.New[float64](n, n)
	AddDiagonal(m, 1)
	return m
}

// AddDiagonal adds value·I to m.
func AddDiagonal(m Matrix, value float64) {
	for i := range m.Rows {
		m.Row(i)[i] += value
	}
}

// Add adds weight·m to dst.
func Add(dst Matrix, weight float64, m Matrix) {
	for i := range dst.Rows {
		f64.AddScaled(dst.Row(i), weight, m.Row(i))
	}
}

// Scale multiplies m by factor.
func Scale(m Matrix, factor float64) {
	for i := range m.Rows {
		f64.Scale(m.Row(i), m.Row(i), factor)
	}
}

// Symmetrize removes the asymmetry that rounding leaves in a product.
func Symmetrize(m Matrix) {
	for i := range m.Rows {
		for j := range i {
			v := (m.At(i, j) + m.At(j, i)) / 2
			m.Set(i, j, v)
			m.Set(j, i, v)
		}
	}
}

// MeanVariance is tr(m)/n.
func MeanVariance(m Matrix) float64 {
	var trace float64
	for i := range m.Rows {
		trace += m.At(i, i)
	}
	return trace / float64(m.Rows)
}

// Shrink moves m by the given fraction toward the multiple of the identity with the same trace.
func Shrink(m Matrix, amount float64) {
	variance := MeanVariance(m)
	Scale(m, 1-amount)
	AddDiagonal(m, amount*variance)
}

// Needed is the shrinkage that a covariance of dim dimensions needs when it rests on count observations.
// It treats the identity as worth a quarter of an observation per dimension.
func Needed(dim, count int) float64 {
	return float64(dim) / float64(dim+4*max(count, 0))
}

// Mean is the mean of the rows.
func Mean(rows Matrix) []float64 {
	mean := make([]float64, rows.Cols)
	for i := range rows.Rows {
		f64.AddScaled(mean, 1/float64(rows.Rows), rows.Row(i))
	}
	return mean
}

// Estimate returns the mean and covariance of the rows, which it centres in place.
func Estimate(rows Matrix) (mean []float64, cov Matrix) {
	weight := 1 / float64(rows.Rows)
	mean = Mean(rows)
	for i := range rows.Rows {
		f64.AddScaled(rows.Row(i), -1, mean)
	}
	cov = linalg.New[float64](rows.Cols, rows.Cols)
	linalg.AddMul(cov, weight, rows.T(), rows)
	return mean, cov
}

// Invert returns the inverse of a positive definite matrix, and the log of its determinant.
func Invert(m Matrix) (inverse Matrix, logDet float64, err error) {
	factor := m.Clone()
	if err := linalg.Cholesky(factor); err != nil {
		return Matrix{}, 0, err
	}
	inverse = linalg.New[float64](m.Rows, m.Rows)
	logDet = linalg.LogDet(factor)
	linalg.Inverse(inverse, factor)
	return inverse, logDet, nil
}

// Root returns the upper triangular U with UᵀU = m. It accepts a singular m, unless it is zero.
func Root(m Matrix) (Matrix, error) {
	const jitter = 1e-10
	root := m.Clone()
	AddDiagonal(root, jitter*MeanVariance(m))
	if err := linalg.Cholesky(root); err != nil {
		return Matrix{}, err
	}
	return root, nil
}

// Leading returns, as rows, an orthonormal basis for the n directions in which m is largest.
func Leading(m Matrix, n int) (Matrix, error) {
	if n >= m.Rows {
		return Identity(m.Rows), nil
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(m.Rows, m.Clone().Data), true) {
		return Matrix{}, errors.New("the eigendecomposition did not converge")
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	return linalg.FromDense(&vectors).T().Slice(m.Rows-n, m.Rows, 0, m.Rows).Clone(), nil
}

// Finite reports whether values hold no NaN and nothing so large that its square could overflow.
func Finite(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return !(math.Abs(v) < 1e50) })
}

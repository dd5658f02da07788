package linalg

import (
	"math/bits"
	"slices"

	"github.com/tphakala/simd/f32"
)

// Sparse lists some elements of a matrix, row after row. Its zero value is empty.
type Sparse struct {
	Rows, Cols []int32
	Values     []float32

	marks []uint64 // a bit for each element
	words []markedWord
}

// markedWord is 64 marks that are not all zero, and where they start.
type markedWord struct {
	marks    uint64
	row, col int32
}

// NearMax lists the elements of m that are within margin of their row's largest, as their difference from it,
// and sets best to each row's largest. The length of a row must be a multiple of 64.
func (s *Sparse) NearMax(best []float32, m Matrix[float32], margin float32) {
	perRow := m.Cols / 64
	s.marks, s.words = Resized(s.marks, m.Rows*perRow), Resized(s.words, m.Rows*perRow)
	for i := range m.Rows {
		if marks, row := s.marks[i*perRow:][:perRow], m.Row(i); active.nearMax != nil {
			best[i] = active.nearMax(&marks[0], &row[0], perRow, margin)
		} else {
			best[i] = markNear(marks, row, margin)
		}
	}
	// Which bits are set cannot be predicted, so these loops count where others would branch.
	words, used, count := s.words, 0, 0
	for i := range m.Rows {
		for w, marks := range s.marks[i*perRow:][:perRow] {
			words[used] = markedWord{marks, int32(i), int32(64 * w)}
			used += one(marks != 0)
			count += bits.OnesCount64(marks)
		}
	}
	rows, cols, values := Resized(s.Rows, count), Resized(s.Cols, count), Resized(s.Values, count)
	next, left := 0, uint64(0)
	for n := range values {
		word := words[next]
		left |= word.marks & -uint64(one(left == 0))
		i, j := int(word.row), int(word.col)+bits.TrailingZeros64(left)
		rows[n], cols[n], values[n] = int32(i), int32(j), m.Data[i*m.RowStride+j]-best[i]
		left &= left - 1
		next += one(left == 0)
	}
	s.Rows, s.Cols, s.Values = rows, cols, values
}

func markNear(marks []uint64, values []float32, margin float32) float32 {
	best := f32.Max(values)
	for w := range marks {
		var word uint64
		for i, v := range values[64*w:][:64] {
			word |= uint64(one(v >= best-margin)) << i
		}
		marks[w] = word
	}
	return best
}

// AddMulSparse adds sᵀ·b to dst.
func AddMulSparse(dst Matrix[float32], s *Sparse, b Matrix[float32]) {
	if len(s.Values) == 0 {
		return
	}
	if active.addRows == nil {
		for n, value := range s.Values {
			f32.AddScaled(dst.Row(int(s.Cols[n])), value, b.Row(int(s.Rows[n])))
		}
		return
	}
	// The kernels check no bounds.
	_, _ = dst.Row(int(slices.Max(s.Cols)))[b.Cols-1], b.Row(int(s.Rows[len(s.Values)-1]))
	active.addRows(len(s.Values), b.Cols, &dst.Data[0], dst.RowStride, &b.Data[0], b.RowStride, &s.Cols[0], &s.Rows[0], &s.Values[0])
}

func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// Resized returns n values of undefined contents, in the same memory if that is enough.
func Resized[T any](values []T, n int) []T { return slices.Grow(values[:0], n)[:n] }

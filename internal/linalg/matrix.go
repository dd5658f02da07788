// Package linalg has the dense kernels that Timbre spends its time in.
//
// The destination comes first, inputs are left untouched unless a function says that it works in place,
// and a destination may not overlap an input. Shapes that do not fit are a programming mistake and panic.
// Everything runs on the calling goroutine.
package linalg

import (
	"fmt"
	"unsafe"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"
)

// Float is a precision that the kernels support.
type Float interface{ float32 | float64 }

// Matrix is a view of Data, with element (i, j) at i·RowStride + j·ColStride.
// The rows of an input may overlap, which makes a convolution a plain product.
type Matrix[T Float] struct {
	Rows, Cols           int
	RowStride, ColStride int
	Data                 []T
}

// New returns a matrix of zeros.
func New[T Float](rows, cols int) Matrix[T] { return Of(rows, cols, make([]T, rows*cols)) }

// Of views data as a row-major matrix.
func Of[T Float](rows, cols int, data []T) Matrix[T] {
	return Matrix[T]{Rows: rows, Cols: cols, RowStride: cols, ColStride: 1, Data: data[:rows*cols]}
}

// Constant returns an input whose elements are all one value.
func Constant[T Float](rows, cols int, value T) Matrix[T] {
	return Matrix[T]{Rows: rows, Cols: cols, Data: []T{value}}
}

// Resize makes m a row-major matrix of undefined contents, and reuses its memory if that is enough.
func (m *Matrix[T]) Resize(rows, cols int) {
	if cap(m.Data) < rows*cols {
		m.Data = make([]T, rows*cols)
	}
	*m = Of(rows, cols, m.Data)
}

// At returns element (i, j).
func (m Matrix[T]) At(i, j int) T { return m.Data[i*m.RowStride+j*m.ColStride] }

// Set sets element (i, j).
func (m Matrix[T]) Set(i, j int, v T) { m.Data[i*m.RowStride+j*m.ColStride] = v }

// Row returns row i, which must be contiguous.
func (m Matrix[T]) Row(i int) []T {
	if m.ColStride != 1 && m.Cols > 1 {
		panic("linalg: the row is not contiguous")
	}
	return m.Data[i*m.RowStride:][:m.Cols]
}

// T returns the transpose, as a view.
func (m Matrix[T]) T() Matrix[T] {
	return Matrix[T]{Rows: m.Cols, Cols: m.Rows, RowStride: m.ColStride, ColStride: m.RowStride, Data: m.Data}
}

// Slice returns a view of rows [i0, i1) and columns [j0, j1).
func (m Matrix[T]) Slice(i0, i1, j0, j1 int) Matrix[T] {
	if i0 < 0 || i0 > i1 || i1 > m.Rows || j0 < 0 || j0 > j1 || j1 > m.Cols {
		panic("linalg: slice out of range")
	}
	var data []T
	if i0 < i1 && j0 < j1 {
		data = m.Data[i0*m.RowStride+j0*m.ColStride : (i1-1)*m.RowStride+(j1-1)*m.ColStride+1]
	}
	return Matrix[T]{Rows: i1 - i0, Cols: j1 - j0, RowStride: m.RowStride, ColStride: m.ColStride, Data: data}
}

// RowRange returns a view of rows [i0, i1).
func (m Matrix[T]) RowRange(i0, i1 int) Matrix[T] { return m.Slice(i0, i1, 0, m.Cols) }

// Clone returns a row-major copy.
func (m Matrix[T]) Clone() Matrix[T] {
	clone := New[T](m.Rows, m.Cols)
	Copy(clone, m)
	return clone
}

// Copy sets dst to src.
func Copy[T Float](dst, src Matrix[T]) {
	if dst.Rows != src.Rows || dst.Cols != src.Cols {
		panic("linalg: copy between different shapes")
	}
	if src.RowStride == 1 && src.ColStride != 1 {
		rows, cols := transposeBulk(&dst, &src)
		copyRows(dst.Slice(0, rows, cols, dst.Cols), src.Slice(0, rows, cols, src.Cols))
		dst, src = dst.RowRange(rows, dst.Rows), src.RowRange(rows, src.Rows)
	}
	copyRows(dst, src)
}

// transposeBulk copies the part of a transposed view that fills whole vectors, and returns its size.
func transposeBulk[T Float](dst, src *Matrix[T]) (rows, cols int) {
	transpose, size := activeTiler[T]().transpose, int(unsafe.Sizeof(T(0)))
	group, lanes := 16/size, 4*active.lanes/size
	if rows, cols = src.Rows/group*group, src.Cols/lanes*lanes; rows == 0 || cols == 0 || transpose == nil {
		return 0, 0
	}
	_, _ = dst.Row(dst.Rows-1), src.Data[src.extent()-1] // The kernels check no bounds.
	for j := 0; j < cols; j += lanes {
		transpose(rows/group, &dst.Data[j], dst.RowStride, &src.Data[j*src.ColStride], src.ColStride)
	}
	return rows, cols
}

func copyRows[T Float](dst, src Matrix[T]) {
	if src.Rows == 0 || src.Cols == 0 {
		return
	}
	_ = dst.Row(0) // It must be contiguous.
	for i := range src.Rows {
		row, from := dst.Data[i*dst.RowStride:][:dst.Cols], src.Data[i*src.RowStride:]
		if src.ColStride == 1 {
			copy(row, from[:len(row)])
			continue
		}
		for j := range row {
			row[j] = from[j*src.ColStride]
		}
	}
}

// Convert returns a row-major copy at another precision.
func Convert[To, From Float](m Matrix[From]) Matrix[To] {
	converted := New[To](m.Rows, m.Cols)
	for i := range m.Rows {
		for j := range m.Cols {
			converted.Data[i*m.Cols+j] = To(m.At(i, j))
		}
	}
	return converted
}

// CheckShape returns an error that names the matrix unless it has the given shape.
func (m Matrix[T]) CheckShape(name string, rows, cols int) error {
	if m.Rows != rows || m.Cols != cols {
		return fmt.Errorf("%s is %d×%d, not %d×%d", name, m.Rows, m.Cols, rows, cols)
	}
	return nil
}

// FromDense views a gonum matrix.
func FromDense(d *mat.Dense) Matrix[float64] {
	raw := d.RawMatrix()
	return Matrix[float64]{Rows: raw.Rows, Cols: raw.Cols, RowStride: raw.Stride, ColStride: 1, Data: raw.Data}
}

// Dense views m as a gonum matrix. A transposed view is copied.
func Dense(m Matrix[float64]) *mat.Dense {
	if m.ColStride != 1 || m.RowStride < m.Cols {
		m = m.Clone()
	}
	var d mat.Dense
	d.SetRawMatrix(blas64.General{Rows: m.Rows, Cols: m.Cols, Stride: m.RowStride, Data: m.Data})
	return &d
}

// extent is the number of elements from the first of a non-empty matrix to its last.
func (m *Matrix[T]) extent() int { return (m.Rows-1)*m.RowStride + (m.Cols-1)*m.ColStride + 1 }

package linalg

import (
	"fmt"
	"sync"
	"unsafe"
)

// Block sizes that keep a panel of b in the first-level cache and a block of a in the second.
const (
	panelBytes = 32 << 10
	blockRows  = 64 * tileRows
	blockCols  = 512
	lineBytes  = 64
)

// Mul sets dst to a·b.
func Mul[T Float](dst, a, b Matrix[T]) { multiply(&dst, 1, &a, &b, nil, false) }

// AddMul adds alpha·a·b to dst. With alpha 1, each element is one chain of multiply-adds, so a product
// may be split along its depth without changing a bit.
func AddMul[T Float](dst Matrix[T], alpha T, a, b Matrix[T]) {
	multiply(&dst, alpha, &a, &b, nil, true)
}

// Product returns a·b.
func Product[T Float](a, b Matrix[T]) Matrix[T] {
	dst := New[T](a.Rows, b.Cols)
	Mul(dst, a, b)
	return dst
}

// MulFolded is Mul for a symmetric b, at about half the cost, where only each row's product with the same row of a
// is wanted. It counts the part of b above the diagonal twice, and leaves out the part below.
func MulFolded[T Float](dst, a, b Matrix[T]) {
	const width = 32
	for end := b.Cols; end > 0; end -= width {
		first := max(end-width, 0)
		part := dst.Slice(0, dst.Rows, first, end)
		Mul(part, a.Slice(0, a.Rows, first, end), b.Slice(first, end, first, end))
		AddMul(part, 2, a.Slice(0, a.Rows, 0, first), b.Slice(0, first, first, end))
	}
}

// Packed is the right-hand side of many products, laid out once in the order that the kernels read it.
type Packed[T Float] struct {
	shape  Matrix[T] // without data
	panels []T       // one after another, each Rows × the tile's width
}

// Pack copies b for MulPacked.
func Pack[T Float](b Matrix[T]) Packed[T] {
	packed := NewPacked[T](b.Rows, b.Cols)
	packed.SetRows(0, b)
	return packed
}

// NewPacked returns a packed matrix of zeros, for SetRows to fill.
func NewPacked[T Float](rows, cols int) Packed[T] {
	width := activeTiler[T]().cols
	return Packed[T]{
		shape:  Matrix[T]{Rows: rows, Cols: cols},
		panels: aligned[T](rows * ((cols + width - 1) / width) * width),
	}
}

// SetRows copies rows into p, from row first on.
func (p Packed[T]) SetRows(first int, rows Matrix[T]) {
	width := activeTiler[T]().cols
	for j := 0; j < rows.Cols; j += width {
		cols, panel := min(width, rows.Cols-j), p.panels[j*p.shape.Rows+first*width:]
		Copy(Matrix[T]{Rows: rows.Rows, Cols: cols, RowStride: width, ColStride: 1, Data: panel}, rows.Slice(0, rows.Rows, j, j+cols))
	}
}

// MulPacked sets dst to a·b.
func MulPacked[T Float](dst, a Matrix[T], b Packed[T]) {
	multiply(&dst, 1, &a, &b.shape, b.panels, false)
}

// AddMulPacked adds alpha·a·b to dst.
func AddMulPacked[T Float](dst Matrix[T], alpha T, a Matrix[T], b Packed[T]) {
	multiply(&dst, alpha, &a, &b.shape, b.panels, true)
}

var panelBuffers = sync.Pool{New: func() any { return &aligned[float64](panelBytes / 8)[0] }}

// multiply sums each element in the same order whatever the number of rows, so that a result does not depend on
// the batch that it was computed in. If b is packed, its elements are in panels. Small products are many, so it
// copies no Matrix.
func multiply[T Float](dst *Matrix[T], alpha T, a, b *Matrix[T], panels []T, add bool) {
	if a.Cols != b.Rows || dst.Rows != a.Rows || dst.Cols != b.Cols || dst.ColStride != 1 && dst.Cols > 1 {
		panic(fmt.Sprintf("linalg: %d×%d times %d×%d into %d×%d", a.Rows, a.Cols, b.Rows, b.Cols, dst.Rows, dst.Cols))
	}
	if dst.Rows == 0 || dst.Cols == 0 || a.Cols == 0 {
		for i := 0; i < dst.Rows && dst.Cols > 0 && !add; i++ {
			clear(dst.Row(i))
		}
		return
	}
	_, _ = dst.Data[dst.extent()-1], a.Data[a.extent()-1] // The kernels check no bounds.

	kernel, size := activeTiler[T](), int(unsafe.Sizeof(alpha))
	// A panel's row k starts at right[k·kStep + j·jStep], where j is its first column.
	right, kStep, jStep := panels, kernel.cols, b.Rows
	var scratch []T
	if panels == nil {
		right, kStep, jStep = b.Data[:b.extent()], b.RowStride, 1
		if worthCopying(b, a.Rows) {
			buffer := panelBuffers.Get().(*float64)
			defer panelBuffers.Put(buffer)
			scratch = unsafe.Slice((*T)(unsafe.Pointer(buffer)), panelBytes/size)
		}
	}
	order := panelOrder{depth: a.Cols, cols: dst.Cols, depthStep: evenStep(a.Cols, panelBytes/size/kernel.cols), width: kernel.cols}
	for first := 0; first < a.Rows; first += blockRows {
		end := min(first+blockRows, a.Rows)
		for k, j, more := 0, 0, true; more; {
			depth, cols, mode := min(order.depthStep, a.Cols-k), min(kernel.cols, dst.Cols-j), overwrite
			if add || k > 0 {
				mode = addingMode(alpha)
			}
			offset, left, out := k*kStep+j*jStep, a.Data[k*a.ColStride:], dst.Data[j:]
			panel, stride := scratch, kernel.cols
			if scratch == nil {
				panel, stride = right[offset:], kStep
			} else {
				Copy(Matrix[T]{Rows: depth, Cols: cols, RowStride: stride, ColStride: 1, Data: scratch}, b.Slice(k, k+depth, j, j+cols))
			}
			// The first tiles of a panel ask for the next one, a cache line of each row at a time.
			ahead, lines := 0, 0
			if k, j, more = order.after(k, j); more && scratch == nil {
				ahead, lines = (k*kStep+j*jStep-offset)*size, kernel.cols*size/lineBytes
			}
			for i := first; i < end; i += tileRows {
				kernel.tile(min(tileRows, end-i), cols, depth, &left[i*a.RowStride], a.RowStride, a.ColStride,
					&panel[0], stride, ahead, &out[i*dst.RowStride], dst.RowStride, alpha, mode)
				if lines--; lines > 0 {
					ahead += lineBytes
				}
			}
		}
	}
}

// panelOrder finishes a block of columns before the next, so that its part of the result stays in cache.
type panelOrder struct{ depth, cols, depthStep, width int }

// after returns the first row and column of the next panel, if there is one.
func (o panelOrder) after(k, j int) (nextK, nextJ int, more bool) {
	switch next := j + o.width; {
	case next < o.cols && next%blockCols != 0:
		return k, next, true
	case k+o.depthStep < o.depth:
		return k + o.depthStep, j - j%blockCols, true
	default:
		return 0, next, next < o.cols
	}
}

// worthCopying reports whether b's panels should be gathered for a product of so many rows: because the kernels cannot
// read them in place, because many tiles will, or because their rows would compete for the same cache sets.
func worthCopying[T Float](b *Matrix[T], rows int) bool {
	return b.ColStride != 1 || rows > 16*tileRows || rows > 4*tileRows && b.RowStride%128 == 0
}

// evenStep cuts n into the fewest near-equal steps of at most limit.
func evenStep(n, limit int) int {
	if n <= limit {
		return n
	}
	steps := (n + limit - 1) / limit
	return (n + steps - 1) / steps
}

// aligned returns n zeros that start on a cache line.
func aligned[T Float](n int) []T {
	size := int(unsafe.Sizeof(T(0)))
	data := make([]T, n+lineBytes/size)
	skip := int(-uintptr(unsafe.Pointer(&data[0]))%lineBytes) / size
	return data[skip:][:n]
}

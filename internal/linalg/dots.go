package linalg

import "github.com/tphakala/simd/f64"

// MulRows sets dst[i, j] to the product of a's row rows[i] and b's row j. It suits a few rows of b against rows
// from all over a large a. An element does not depend on the others that it is computed with.
func MulRows(dst, a Matrix[float64], rows []int32, b Matrix[float64]) {
	if dst.Rows != len(rows) || dst.Cols != b.Rows || a.Cols != b.Cols {
		panic("linalg: rows multiplied into another shape")
	}
	if active.dots == nil || a.Cols == 0 || b.Rows == 0 {
		for i, row := range rows {
			for j := range b.Rows {
				dst.Set(i, j, f64.DotProduct(a.Row(int(row)), b.Row(j)))
			}
		}
		return
	}
	if len(rows) == 0 {
		return
	}
	_, _, _ = dst.Row(dst.Rows-1), a.Row(a.Rows-1), b.Row(b.Rows-1) // The kernel checks no bounds.
	for _, row := range rows {
		if uint(row) >= uint(a.Rows) {
			panic("linalg: row out of range")
		}
	}
	const mostRows = 4
	height := active.lanes / 4
	var padded [2 * mostRows]int32
	var spare [mostRows * tileRows]float64
	for i := 0; i < len(rows); i += height {
		numbers := rows[i:]
		if len(numbers) < 2*height {
			for k := range padded {
				padded[k] = numbers[min(k, len(numbers)-1)]
			}
			numbers = padded[:]
		}
		for j := 0; j < b.Rows; j += tileRows {
			count, out := min(tileRows, b.Rows-j), dst.Data[i*dst.RowStride+j:]
			if len(rows)-i >= height {
				active.dots(count, a.Cols, &out[0], dst.RowStride, &a.Data[0], a.RowStride, &numbers[0], &b.Data[j*b.RowStride], b.RowStride)
				continue
			}
			active.dots(count, a.Cols, &spare[0], tileRows, &a.Data[0], a.RowStride, &numbers[0], &b.Data[j*b.RowStride], b.RowStride)
			for k := range len(rows) - i {
				copy(out[k*dst.RowStride:][:count], spare[k*tileRows:])
			}
		}
	}
}

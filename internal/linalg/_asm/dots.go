package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// dots writes the kernel that multiplies some rows of a, one for each vector of a tile's width, by count rows of b.
// It takes twice as many row numbers, and starts to fetch the second half.
func (t target) dots(ramp operand.Mem) {
	t.begin("dots", "func(count, cols int, dst *float64, dstRow int, a *float64, aRow int, rows *int32, b *float64, bRow int)")
	for count := 1; count <= tileRows; count++ {
		build.CMPQ(parameter("count"), operand.Imm(uint64(count)))
		build.JNE(label("more_than_%d", count))
		t.storeDots(t.sumDots(ramp, count))
		finish()
		build.Label(string(label("more_than_%d", count)))
	}
	build.RET()
}

// sumDots returns a vector of partial sums for each row of a and of b.
func (t target) sumDots(ramp operand.Mem, count int) [][]reg.VecVirtual {
	vectors, edge := t.edgeMask(ramp)
	aRow, numbers := t.stride("aRow"), parameter("rows")
	rows := make([]reg.Register, 2*t.tileVectors)
	for i := range rows {
		rows[i] = build.GP64()
		build.MOVLQSX(at(numbers, 4*i), rows[i])
		build.IMULQ(aRow, rows[i])
		build.ADDQ(argument("a"), rows[i])
	}
	sums, b := shape{edge: edge, height: t.tileVectors, width: count}.newSums(), addressRows(parameter("b"), t.stride("bRow"), count)
	edge.eachVector(label("vector_%d", count), vectors, func(offset reg.Register, last bool) {
		left := t.vectors(t.tileVectors)
		for i := range left {
			edge.loadPart(at(rows[i], 0).Idx(offset, 1), left[i], last)
			build.PREFETCHT0(at(rows[len(left)+i], 0).Idx(offset, 1))
		}
		for j := range count {
			right := t.vector()
			edge.loadPart(b.row(j), right, last)
			for i := range left {
				t.addProduct(left[i], right, sums[i][j])
			}
		}
		b.advance(operand.I32(int32(t.vectorBytes)))
	})
	return sums
}

func (t target) storeDots(sums [][]reg.VecVirtual) {
	dst, dstRow := parameter("dst"), t.stride("dstRow")
	for _, row := range sums {
		for j, sum := range row {
			build.VMOVSD(t.fold(build.VADDPD, sum), at(dst, 8*j))
		}
		build.ADDQ(dstRow, dst)
	}
}

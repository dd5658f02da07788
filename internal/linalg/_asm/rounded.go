package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// roundedTile writes the tile whose elements are pairs of 16-bit integers. It sets c to start plus the product,
// scaled by row and by column.
func (t target) roundedTile(ramp operand.Mem) {
	t.begin("roundedTile", "func(rows, cols, depth int, a *float32, aRow, aCol int, b *float32, bRow int, "+
		"rowScales, colScales, start *float32, startRow int, c *float32, cRow int)")
	t.eachShape(ramp, func(s shape) {
		sums := s.newSums()
		s.multiply(sums, t.addPairProducts, func(reg.Register) {})
		rowScales, colScales := parameter("rowScales"), parameter("colScales")
		start, startRow, c, cRow := parameter("start"), t.stride("startRow"), parameter("c"), t.stride("cRow")
		for i, row := range sums {
			scale := t.spread(at(rowScales, 4*i))
			for j, sum := range row {
				value, offset := t.vector(), j*t.vectorBytes
				build.VCVTDQ2PS(sum, sum)
				build.VMULPS(at(colScales, offset), sum, sum)
				s.loadPart(at(start, offset), value, s.masks(j))
				t.addProduct(scale, sum, value)
				s.storePart(value, at(c, offset), s.masks(j))
			}
			build.ADDQ(startRow, start)
			build.ADDQ(cRow, c)
		}
		finish()
	})
}

func (t target) addPairProducts(a, b, sum operand.Op) {
	if t.hasMaskRegisters() {
		build.VPDPWSSD(a, b, sum)
		return
	}
	products := t.vector()
	build.VPMADDWD(a, b, products)
	build.VPADDD(products, sum, sum)
}

// roundRows writes the kernel that brings each row to a Euclidean length, rounds it to 16-bit integers, and keeps
// the scale that undoes that. It fills whole vectors of dst.
func (t target) roundRows(ramp operand.Mem) {
	t.begin("roundRows", "func(rows, cols int, dst *float32, dstRow int, src *float32, srcRow int, scales *float32, length float32)")
	vectors, edge := t.edgeMask(ramp)
	srcRow, length, tiny := t.stride("srcRow"), t.spread(argument("length")), t.constant(1e-30)
	// All rows are measured first, so that the latency of one row's sum and root overlaps the work on others.
	src, scales := parameter("src"), parameter("scales")
	repeat(label("measured_row"), parameter("rows"), func() {
		const unroll = 4
		squares, from, whole := append(t.zeros(unroll-1), t.load(tiny)), clone(src), clone(vectors)
		build.DECQ(whole)
		for _, step := range []int{unroll, 1} {
			repeatBy(label("measure_%d", step), whole, step, func() {
				for j := range step {
					v := t.load(at(from, j*t.vectorBytes))
					t.addProduct(v, v, squares[j])
				}
				advance(from, step*t.vectorBytes)
			})
		}
		last := t.vector()
		edge.loadPart(at(from, 0), last, true)
		t.addProduct(last, last, squares[unroll-1])
		norm := t.fold(build.VADDPS, squares...)
		build.VSQRTSS(norm, norm, norm)
		build.VMOVSS(norm, at(scales, 0))
		advance(scales, 4)
		build.ADDQ(srcRow, src)
	})
	dst, dstRow, src, scales := parameter("dst"), t.stride("dstRow"), parameter("src"), parameter("scales")
	repeat(label("rounded_row"), parameter("rows"), func() {
		norm, ratio := t.vector(), t.vector()
		build.VMOVSS(at(scales, 0), norm.AsX())
		build.VDIVSS(length.AsX(), norm.AsX(), ratio.AsX())
		build.VMOVSS(ratio.AsX(), at(scales, 0))
		build.VDIVSS(norm.AsX(), length.AsX(), ratio.AsX())
		gain, from, to, whole := t.spread(ratio.AsX()), clone(src), clone(dst), clone(vectors)
		round := func(index int, last bool) reg.VecVirtual {
			v := t.vector()
			edge.loadPart(at(from, index*t.vectorBytes), v, last)
			build.VMULPS(gain, v, v)
			build.VCVTPS2DQ(v, v)
			return v
		}
		build.DECQ(whole)
		repeatBy(label("round_2"), whole, 2, func() {
			t.storeNarrowedPair(round(0, false), round(1, false), at(to, 0))
			advance(from, 2*t.vectorBytes)
			advance(to, t.vectorBytes)
		})
		build.TESTQ(whole, whole)
		build.JZ(label("round_last"))
		t.storeNarrowedPair(round(0, false), round(1, true), at(to, 0))
		build.JMP(label("rounded"))
		build.Label("round_last")
		t.storeNarrowed(round(0, true), at(to, 0))
		build.Label("rounded")
		advance(scales, 4)
		build.ADDQ(dstRow, dst)
		build.ADDQ(srcRow, src)
	})
	finish()
}

func (t target) storeNarrowedPair(first, second reg.VecVirtual, to operand.Mem) {
	if t.hasMaskRegisters() {
		t.storeNarrowed(first, to)
		t.storeNarrowed(second, to.Offset(t.vectorBytes/2))
		return
	}
	build.VPACKSSDW(second, first, first)
	build.VPERMQ(operand.Imm(0b11011000), first, first) // The pack interleaves the halves.
	build.VMOVDQU(first, to)
}

func (t target) storeNarrowed(v reg.VecVirtual, to operand.Mem) {
	if t.hasMaskRegisters() {
		build.VPMOVSDW(v, to)
		return
	}
	upper := build.XMM()
	build.VEXTRACTI128(operand.Imm(1), v, upper)
	build.VPACKSSDW(upper, v.AsX(), upper)
	build.VMOVDQU(upper, to)
}

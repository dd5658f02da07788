package main

import (
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// addRows writes the kernel that adds weights[i] times row from[i] of src to row to[i] of dst, for each of count i.
func (t target) addRows(ramp operand.Mem) {
	t.begin("addRows", "func(count, cols int, dst *float32, dstRow int, src *float32, srcRow int, to, from *int32, weights *float32)")
	vectors, edge := t.edgeMask(ramp)
	dstRow, srcRow, i := t.stride("dstRow"), t.stride("srcRow"), build.GP64()
	build.XORQ(i, i)
	row := func(base string, stride reg.Register, list string) reg.Register {
		address := parameter(list)
		build.MOVLQSX(at(address, 0).Idx(i, 4), address)
		build.IMULQ(stride, address)
		build.ADDQ(argument(base), address)
		return address
	}
	repeat(label("entry"), parameter("count"), func() {
		dst, src, weight := row("dst", dstRow, "to"), row("src", srcRow, "from"), t.spread(at(parameter("weights"), 0).Idx(i, 4))
		edge.eachVector(label("vector"), vectors, func(offset reg.Register, last bool) {
			v, sum := t.vector(), t.vector()
			edge.loadPart(at(src, 0).Idx(offset, 1), v, last)
			edge.loadPart(at(dst, 0).Idx(offset, 1), sum, last)
			t.addProduct(weight, v, sum)
			edge.storePart(sum, at(dst, 0).Idx(offset, 1), last)
		})
		build.INCQ(i)
	})
	finish()
}

// transpose writes the kernel that turns one row of src for each lane, of 16·groups bytes, into rows of dst.
// Loads bring each 16 bytes to their place in a vector, which leaves a small transpose within those.
func (t target) transpose() {
	t.begin("transpose", "func(groups int, dst *"+t.float()+", dstRow int, src *"+t.float()+", srcRow int)")
	dst, dstRow, src, srcRow := parameter("dst"), t.stride("dstRow"), parameter("src"), t.stride("srcRow")
	repeat(label("group"), parameter("groups"), func() {
		v, row := t.vectors(16/t.floatBytes), clone(src)
		for lane := range t.vectorBytes / t.floatBytes {
			switch to, group := v[lane%len(v)], operand.Imm(uint64(lane/len(v))); {
			case lane < len(v) && t.hasMaskRegisters():
				build.VBROADCASTF32X4(at(row, 0), to)
			case lane < len(v):
				build.VBROADCASTF128(at(row, 0), to)
			case t.hasMaskRegisters():
				build.VINSERTF32X4(group, at(row, 0), to, to)
			default:
				build.VINSERTF128(group, at(row, 0), to, to)
			}
			build.ADDQ(srcRow, row)
		}
		if len(v) == 4 {
			v = slices.Concat(t.interleave(v[0], v[1], build.VUNPCKLPS, build.VUNPCKHPS), t.interleave(v[2], v[3], build.VUNPCKLPS, build.VUNPCKHPS))
		}
		for i := range len(v) / 2 {
			for _, column := range t.interleave(v[i], v[i+len(v)/2], build.VUNPCKLPD, build.VUNPCKHPD) {
				build.VMOVUPS(column, at(dst, 0))
				build.ADDQ(dstRow, dst)
			}
		}
		advance(src, 16)
	})
	finish()
}

func (t target) interleave(a, b reg.VecVirtual, low, high func(...operand.Op)) []reg.VecVirtual {
	halves := t.vectors(2)
	low(b, a, halves[0])
	high(b, a, halves[1])
	return halves
}

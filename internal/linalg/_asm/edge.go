package main

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// laneRamp is 64 set bytes and then 64 clear ones. A load from n bytes before the middle masks n bytes.
func laneRamp() operand.Mem {
	ramp := build.GLOBL("laneRamp", attr.RODATA|attr.NOPTR)
	for i := range 8 {
		build.DATA(8*i, operand.I64(-1))
	}
	build.DATA(120, operand.I64(0))
	return ramp
}

// edge is the mask of a row's last vector: a mask register, or in AVX2 the address of a mask,
// because the sums leave no vector register to hold it.
type edge struct {
	target
	mask reg.Register
}

// edgeMask returns the number of vectors in a row and the mask of the last one.
func (t target) edgeMask(ramp operand.Mem) (reg.Register, edge) {
	last, vectors, address := parameter("cols"), build.GP64(), build.GP64()
	build.IMUL3Q(operand.Imm(uint64(t.floatBytes)), last, last)
	build.DECQ(last)
	build.MOVQ(last, vectors)
	build.SHRQ(operand.Imm(map[int]uint64{32: 5, 64: 6}[t.vectorBytes]), vectors)
	build.INCQ(vectors)
	build.ANDQ(operand.Imm(uint64(t.vectorBytes-1)), last)
	build.LEAQ(ramp.Offset(63), address)
	build.SUBQ(last, address)
	if !t.hasMaskRegisters() {
		return vectors, edge{t, address}
	}
	lanes, mask := t.vector(), build.K()
	build.VMOVUPS(operand.Mem{Base: address}, lanes)
	build.VPTESTMD(lanes, lanes, mask)
	return vectors, edge{t, mask}
}

func (e edge) loadPart(from operand.Mem, to reg.VecVirtual, last bool) {
	switch {
	case !last:
		build.VMOVUPS(from, to)
	case e.hasMaskRegisters():
		build.VMOVUPS_Z(from, e.mask, to)
	default:
		build.VMOVUPS(operand.Mem{Base: e.mask}, to)
		build.VMASKMOVPS(from, to, to)
	}
}

func (e edge) storePart(from reg.VecVirtual, to operand.Mem, last bool) {
	switch {
	case !last:
		build.VMOVUPS(from, to)
	case e.hasMaskRegisters():
		build.VMOVUPS(from, e.mask, to)
	default:
		mask := e.vector()
		build.VMOVUPS(operand.Mem{Base: e.mask}, mask)
		build.VMASKMOVPS(from, mask, to)
	}
}

// eachVector runs body on each vector of a row, with its offset in bytes.
func (e edge) eachVector(name operand.LabelRef, vectors reg.Register, body func(offset reg.Register, last bool)) {
	offset, whole := build.GP64(), clone(vectors)
	build.XORQ(offset, offset)
	build.DECQ(whole)
	repeatBy(name, whole, 1, func() {
		body(offset, false)
		advance(offset, e.vectorBytes)
	})
	body(offset, true)
}

package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The modes of the affine kernel say what its operand is.
const (
	noOperand      = iota
	scaleOperand   // multiplies src
	addBeforeClamp // is added with shift
	addAfterClamp
	affineModeCount
)

// affine writes the kernel that sets dst to src + shift, clamped to [low, high]. It propagates NaN.
func (t target) affine() {
	t.begin("affine", "func(rows, cols int, dst *float32, dstRow int, src *float32, srcRow int, "+
		"operand *float32, operandRow int, shift *float32, mode int, low, high float32)")
	dst, src, other, shift := parameter("dst"), parameter("src"), parameter("operand"), parameter("shift")
	dstRow, srcRow, otherRow := t.stride("dstRow"), t.stride("srcRow"), t.stride("operandRow")
	rows, rowBytes := parameter("rows"), t.stride("cols")
	low, high := t.spread(argument("low")), t.spread(argument("high"))
	for mode := range affineModeCount {
		build.CMPQ(argument("mode"), operand.Imm(uint64(mode)))
		build.JNE(label("not_mode_%d", mode))
		repeat(label("row_%d", mode), rows, func() {
			t.eachGroupVector(label("group_%d", mode), rowBytes, func(address func(reg.Register) operand.Mem) {
				v := t.load(address(src))
				if mode == scaleOperand {
					build.VMULPS(address(other), v, v)
				}
				build.VADDPS(address(shift), v, v)
				if mode == addBeforeClamp {
					build.VADDPS(address(other), v, v)
				}
				build.VMAXPS(v, low, v) // With a NaN, the result is the first operand.
				build.VMINPS(v, high, v)
				if mode == addAfterClamp {
					build.VADDPS(address(other), v, v)
				}
				build.VMOVUPS(v, address(dst))
			})
			build.ADDQ(dstRow, dst)
			build.ADDQ(srcRow, src)
			build.ADDQ(otherRow, other)
		})
		finish()
		build.Label(string(label("not_mode_%d", mode)))
	}
	finish()
}

// eachGroupVector runs body on each vector of a row of rowBytes, which holds whole column groups.
// address gives the vector's address in the row that starts at a register.
func (t target) eachGroupVector(
	name operand.LabelRef, rowBytes reg.Register, body func(address func(reg.Register) operand.Mem),
) {
	offset := build.GP64()
	build.XORQ(offset, offset)
	build.Label(string(name))
	for j := range columnGroup / t.lanes() {
		body(func(row reg.Register) operand.Mem { return at(row, j*t.vectorBytes).Idx(offset, 1) })
	}
	advance(offset, 4*columnGroup)
	build.CMPQ(offset, rowBytes)
	build.JNE(name)
}

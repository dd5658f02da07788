package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

// nearMax writes the kernel that sets a bit for each value within margin of the largest, and returns that.
// It reads words × 64 values.
func (t target) nearMax() {
	t.begin("nearMax", "func(marks *uint64, values *float32, words int, margin float32) float32")
	const wordBytes, greaterOrEqual = 64 * 4, 0x1d

	values, best := parameter("values"), t.vectors(4)
	for _, b := range best {
		build.VMOVUPS(operand.Mem{Base: values}, b)
	}
	repeat(label("largest"), parameter("words"), func() {
		for i := range wordBytes / t.vectorBytes {
			build.VMAXPS(operand.Mem{Base: values, Disp: i * t.vectorBytes}, best[i%4], best[i%4])
		}
		build.ADDQ(operand.U32(wordBytes), values)
	})
	limit, largest := t.vector(), t.fold(build.VMAXPS, best...)
	build.VMOVSS(largest, result())
	build.VSUBSS(argument("margin"), largest, largest)
	build.VBROADCASTSS(largest, limit)

	values, marks := parameter("values"), parameter("marks")
	repeat(label("mark"), parameter("words"), func() {
		for i := range wordBytes / t.vectorBytes {
			v := t.vector()
			build.VMOVUPS(operand.Mem{Base: values, Disp: i * t.vectorBytes}, v)
			if t.hasMaskRegisters() {
				near := build.K()
				build.VCMPPS(operand.Imm(greaterOrEqual), limit, v, near)
				build.KMOVW(near, operand.Mem{Base: marks, Disp: 2 * i})
			} else {
				near := build.GP32()
				build.VCMPPS(operand.Imm(greaterOrEqual), limit, v, v)
				build.VMOVMSKPS(v, near)
				build.MOVB(near.As8(), operand.Mem{Base: marks, Disp: i})
			}
		}
		build.ADDQ(operand.U32(wordBytes), values)
		build.ADDQ(operand.Imm(8), marks)
	})
	finish()
}

func result() operand.Mem {
	resolved, err := build.ReturnIndex(0).Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

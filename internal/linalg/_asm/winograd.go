package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const winogradPoints = 6

// arithmetic is the vector operations of a Winograd transform, on one instruction set. V identifies a register.
type arithmetic[V any] interface {
	add(x, y V) V
	subtract(x, y V) V
	// multiply returns factor·x.
	multiply(factor float32, x V) V
	// addMultiple returns x + factor·y.
	addMultiple(x V, factor float32, y V) V
	store(point int, x V)
}

// The interpolation points of F(4, 3) are 0, ±pointA, ±pointB and ∞. See ../winograd.go for the matrices.
const pointA, pointB = 1 / math.Sqrt2, math.Sqrt2

// winogradFactors lists the constants of each transform, which stay in registers.
var winogradFactors = map[string][]float32{
	"Input":  {-2.5, -2, -0.5, pointA, pointB},
	"Output": {pointA, pointB, 0.5, 2, pointA / 2, 2 * pointB},
}

func transformPoints[V any](m arithmetic[V], direction string, d []V) {
	if direction == "Input" {
		m.store(0, m.addMultiple(m.add(d[0], d[4]), -2.5, d[2]))
		m.store(5, m.addMultiple(m.add(d[1], d[5]), -2.5, d[3]))
		storePair := func(first int, point, factor float32) {
			even, odd := m.addMultiple(d[4], factor, d[2]), m.multiply(point, m.addMultiple(d[3], factor, d[1]))
			m.store(first, m.add(even, odd))
			m.store(first+1, m.subtract(even, odd))
		}
		storePair(1, pointA, -2)
		storePair(3, pointB, -0.5)
		return
	}
	sumA, differenceA := m.add(d[1], d[2]), m.subtract(d[1], d[2])
	sumB, differenceB := m.add(d[3], d[4]), m.subtract(d[3], d[4])
	m.store(0, m.add(m.add(d[0], sumA), sumB))
	m.store(1, m.addMultiple(m.multiply(pointA, differenceA), pointB, differenceB))
	m.store(2, m.addMultiple(m.multiply(0.5, sumA), 2, sumB))
	m.store(3, m.addMultiple(m.addMultiple(d[5], pointA/2, differenceA), 2*pointB, differenceB))
}

// winograd writes the kernel that transforms six matrices, srcPoint values apart, into six or four, dstPoint apart.
func (t target) winograd(direction string) {
	t.begin("winograd"+direction,
		"func(rows, cols int, dst *float32, dstRow, dstPoint int, src *float32, srcRow, srcPoint int)")
	m := &avoArithmetic{target: t, factors: map[float32]reg.VecVirtual{}}
	for _, factor := range winogradFactors[direction] {
		m.factors[factor] = t.constant(factor)
	}
	dst, dstPoint, src, srcPoint := parameter("dst"), t.stride("dstPoint"), parameter("src"), t.stride("srcPoint")
	dstRow, srcRow := t.stride("dstRow"), t.stride("srcRow")
	repeat(label("row"), parameter("rows"), func() {
		m.dst = addressRows(clone(dst), dstPoint, winogradPoints)
		from, remaining := addressRows(clone(src), srcPoint, winogradPoints), parameter("cols")
		build.Label("vector")
		var points []reg.VecVirtual
		for i := range winogradPoints {
			points = append(points, t.load(from.row(i)))
		}
		transformPoints(m, direction, points)
		from.advance(operand.Imm(uint64(t.vectorBytes)))
		m.dst.advance(operand.Imm(uint64(t.vectorBytes)))
		build.SUBQ(operand.Imm(uint64(t.lanes())), remaining)
		build.JNZ(label("vector"))
		build.ADDQ(dstRow, dst)
		build.ADDQ(srcRow, src)
	})
	finish()
}

type avoArithmetic struct {
	target
	factors map[float32]reg.VecVirtual
	dst     rowAddresses
}

func (m *avoArithmetic) apply(instruction func(...operand.Op), x, y reg.VecVirtual) reg.VecVirtual {
	result := m.vector()
	instruction(y, x, result)
	return result
}

func (m *avoArithmetic) add(x, y reg.VecVirtual) reg.VecVirtual { return m.apply(build.VADDPS, x, y) }

func (m *avoArithmetic) subtract(x, y reg.VecVirtual) reg.VecVirtual {
	return m.apply(build.VSUBPS, x, y)
}

func (m *avoArithmetic) multiply(factor float32, x reg.VecVirtual) reg.VecVirtual {
	return m.apply(build.VMULPS, x, m.factors[factor])
}

func (m *avoArithmetic) addMultiple(x reg.VecVirtual, factor float32, y reg.VecVirtual) reg.VecVirtual {
	result := m.load(x)
	m.addProduct(m.factors[factor], y, result)
	return result
}

func (m *avoArithmetic) store(point int, x reg.VecVirtual) { build.VMOVUPS(x, m.dst.row(point)) }

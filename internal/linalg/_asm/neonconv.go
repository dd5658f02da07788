package main

import (
	"fmt"
	"math"
	"strings"
)

// The NEON convolution kernels have the signatures of those in panel.go, affine.go and winograd.go.

// begin starts a kernel. It loads the arguments, of 8 bytes each, into R0 and on, except those named with a "-".
// extraBytes is the size of the arguments that follow them.
func (n *neon) begin(name, arguments string, extraBytes int) {
	n.lanes = "S4"
	names := strings.Fields(arguments)
	fmt.Fprintf(n, "\nTEXT ·%sNEON(SB), NOSPLIT, $0-%d\n", name, 8*len(names)+extraBytes)
	for i, argument := range names {
		if argument[0] != '-' {
			n.emit("MOVD %s+%d(FP), R%d", argument, 8*i, i)
		}
	}
}

// convertToBytes multiplies the strides in the given registers by the size of a float32.
func (n *neon) convertToBytes(registers ...int) {
	for _, r := range registers {
		n.emit("LSL $2, R%d", r)
	}
}

// apply emits result = x operation y.
func (n *neon) apply(operation string, x, y, result int) {
	n.emit("%s V%d.S4, V%d.S4, V%d.S4", operation, y, x, result)
}

// panel keeps the sums in V0 to V23, a row of b in V24 to V27, and elements of a in V28 to V31.
func (n *neon) panel() {
	n.begin("panel", "rows -cols taps depthBytes a offsets tapBytes b c cRow -rowScales -scaleStride "+
		"nextWeights weightStep nextData dataStep", 0)
	n.convertToBytes(9)
	n.emit("SUB R3, R6") // from the end of one tap to the start of the next
	for height := tileRows; height > 0; height -= rowGroup {
		n.multiplyTiles(height)
	}
	n.emit("RET")
}

func (n *neon) multiplyTiles(height int) {
	const firstRow = 19 // R19 to R24 point at the rows of a.
	n.label("tile", height)
	n.emit("CMP $%d, R0", height)
	n.emit("BLT done_%d", height)
	for i := range height {
		n.emit("MOVW.P 4(R5), R1")
		n.emit("ADD R1<<2, R4, R%d", firstRow+i)
	}
	n.clear(0, 4*height)
	n.emit("MOVD R7, R10")
	n.emit("MOVD R2, R11")
	n.label("tap", height)
	n.emit("MOVD R3, R1")
	n.label("depth", height)
	for _, r := range []int{12, 14} {
		n.emit("PRFM (R%d), PLDL2KEEP", r)
		n.emit("ADD R%d, R%d", r+1, r)
	}
	for range depthUnroll {
		n.emit("VLD1.P 64(R10), %s", n.row(24))
		for i := range height {
			n.emit("VLD1R.P 4(R%d), [V%d.S4]", firstRow+i, 28+i%4)
			for j := range 4 {
				n.addProduct(24+j, 28+i%4, 4*i+j)
			}
		}
	}
	n.emit("SUBS $%d, R1", 4*depthUnroll)
	n.emit("BNE depth_%d", height)
	for i := range height {
		n.emit("ADD R6, R%d", firstRow+i)
	}
	n.emit("SUBS $1, R11")
	n.emit("BNE tap_%d", height)
	for i := range height {
		n.emit("VST1.P %s, (R8)(R9)", n.row(4*i))
	}
	n.emit("SUB $%d, R0", height)
	n.emit("B tile_%d", height)
	n.label("done", height)
}

// affine keeps the values in V0 to V3, the operand in V4 to V7, the shift in V8 to V11, and the bounds in V30 and V31.
func (n *neon) affine() {
	n.begin("affine", "rows cols dst dstRow src srcRow operand operandRow shift mode", 8)
	for i, bound := range []string{"low+80", "high+84"} {
		n.emit("FMOVS %s(FP), F%d", bound, 30+i)
		n.emit("VDUP V%d.S[0], V%[1]d.S4", 30+i)
	}
	n.convertToBytes(3, 5, 7)
	applyIf := func(condition bool, operation string, first, step int) {
		for j := 0; condition && j < 4; j++ {
			n.apply(operation, j, first+j*step, j)
		}
	}
	for mode := range affineModeCount {
		n.emit("CMP $%d, R9", mode)
		n.emit("BNE not_mode_%d", mode)
		n.label("row", mode)
		for i, r := range []int{1, 2, 4, 6, 8} {
			n.emit("MOVD R%d, R%d", r, 10+i)
		}
		n.label("group", mode)
		n.emit("VLD1.P 64(R12), %s", n.row(0))
		if mode != noOperand {
			n.emit("VLD1.P 64(R13), %s", n.row(4))
		}
		n.emit("VLD1.P 64(R14), %s", n.row(8))
		applyIf(mode == scaleOperand, "VFMUL", 4, 1)
		applyIf(true, "VFADD", 8, 1)
		applyIf(mode == addBeforeClamp, "VFADD", 4, 1)
		applyIf(true, "VFMAX", 30, 0)
		applyIf(true, "VFMIN", 31, 0)
		applyIf(mode == addAfterClamp, "VFADD", 4, 1)
		n.emit("VST1.P %s, 64(R11)", n.row(0))
		n.emit("SUBS $%d, R10", columnGroup)
		n.emit("BNE group_%d", mode)
		for _, r := range []int{2, 4, 6} {
			n.emit("ADD R%d, R%d", r+1, r)
		}
		n.emit("SUBS $1, R0")
		n.emit("BNE row_%d", mode)
		n.emit("RET")
		n.label("not_mode", mode)
	}
	n.emit("RET")
}

func (n *neon) winograd(direction string) {
	n.begin("winograd"+direction, "rows cols dst dstRow dstPoint src srcRow srcPoint", 0)
	m := &neonArithmetic{neon: n, factors: map[float32]int{}}
	for _, factor := range winogradFactors[direction] {
		m.factors[factor] = m.allocate()
		n.emit("MOVD $%d, R8", math.Float32bits(factor))
		n.emit("VDUP R8, V%d.S4", m.factors[factor])
	}
	n.convertToBytes(3, 4, 6, 7)
	n.label("row", 0)
	for i, r := range []int{1, 2, 5} {
		n.emit("MOVD R%d, R%d", r, 8+i)
	}
	n.label("vector", 0)
	n.emit("MOVD R10, R11")
	var points []int
	for i := range winogradPoints {
		points = append(points, m.allocate())
		n.emit("VLD1.P (R11)(R7), [V%d.S4]", points[i])
	}
	transformPoints(m, direction, points)
	n.emit("ADD $16, R9")
	n.emit("ADD $16, R10")
	n.emit("SUBS $4, R8")
	n.emit("BNE vector_0")
	n.emit("ADD R3, R2")
	n.emit("ADD R6, R5")
	n.emit("SUBS $1, R0")
	n.emit("BNE row_0")
	n.emit("RET")
}

// neonArithmetic gives each result its own register. A transform needs fewer than 32.
type neonArithmetic struct {
	*neon
	factors       map[float32]int
	registerCount int
}

func (m *neonArithmetic) allocate() int {
	m.registerCount++
	return m.registerCount - 1
}

func (m *neonArithmetic) compute(operation string, x, y int) int {
	result := m.allocate()
	m.apply(operation, x, y, result)
	return result
}

func (m *neonArithmetic) add(x, y int) int      { return m.compute("VFADD", x, y) }
func (m *neonArithmetic) subtract(x, y int) int { return m.compute("VFSUB", x, y) }

func (m *neonArithmetic) multiply(factor float32, x int) int {
	return m.compute("VFMUL", x, m.factors[factor])
}

func (m *neonArithmetic) addMultiple(x int, factor float32, y int) int {
	result := m.allocate()
	m.emit("VMOV V%d.B16, V%d.B16", x, result)
	m.addProduct(m.factors[factor], y, result)
	return result
}

func (m *neonArithmetic) store(point, x int) {
	m.emit("MOVD R9, R11")
	for bit := range 3 {
		if point>>bit&1 != 0 {
			m.emit("ADD R4<<%d, R11", bit)
		}
	}
	m.emit("VST1 [V%d.S4], (R11)", x)
}

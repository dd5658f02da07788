package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	// columnGroup is the number of columns that the convolution kernels process as a unit. They use no masks.
	columnGroup = 16
	// rowGroup is the same for the rows of a panel kernel.
	rowGroup = 2
	// depthUnroll is the number of rows of b in one iteration of a panel kernel.
	depthUnroll = 4
)

// panel writes the kernel that multiplies an even number of rows of a by one panel of packed weights, of cols columns.
// Row i of tap j starts at a + offsets[i]·(value size) + j·tapBytes, and has depthBytes.
//
// If quantized, the values are int16. Each tap's rows of b are then followed by a row of column scales,
// and its sums are scaled by those and by rowScales[j·scaleStride + i].
//
// Each iteration prefetches the lines at nextWeights and nextData, and adds their steps, in bytes, to those addresses.
func (t target) panel(name string, quantized bool) {
	t.begin(name, "func(rows, cols, taps, depthBytes int, a *float32, offsets *int32, tapBytes int, b, c *float32, "+
		"cRow int, rowScales *float32, scaleStride int, "+
		"nextWeights *float32, weightStep int, nextData *float32, dataStep int)")
	nextWeights, nextData := parameter("nextWeights"), parameter("nextData")
	for width := t.tileVectors; width*t.lanes() >= columnGroup; width-- {
		build.CMPQ(argument("cols"), operand.Imm(uint64(width*t.lanes())))
		build.JNE(label("narrower_than_%d", width))
		for height := tileRows; height > 0; height -= rowGroup {
			panelShape{t, height, width, quantized}.multiplyTiles(nextWeights, nextData)
		}
		finish()
		build.Label(string(label("narrower_than_%d", width)))
	}
	build.RET()
}

func (t target) lanes() int { return t.vectorBytes / t.floatBytes }

// panelShape is the loop of a panel kernel for tiles of one height, and one width in vectors.
type panelShape struct {
	target
	height, width int
	quantized     bool
}

func (s panelShape) label(part string) operand.LabelRef {
	return label("%s_%dx%d", part, s.height, s.width)
}

// multiplyTiles runs while a whole tile remains. It keeps its outer counters in the arguments' memory,
// because the rows take six registers.
func (s panelShape) multiplyTiles(nextWeights, nextData reg.Register) {
	build.Label(string(s.label("tile")))
	build.CMPQ(argument("rows"), operand.Imm(uint64(s.height)))
	build.JL(s.label("done"))
	rows, b, tap := s.loadRowAddresses(), parameter("b"), build.GP64()
	build.XORQ(tap, tap)
	var sums [][]reg.VecVirtual
	if !s.quantized {
		sums = s.newSums()
	}
	build.Label(string(s.label("tap")))
	if s.quantized {
		sums = s.newSums()
	}
	offset, end := parameter("tapBytes"), parameter("depthBytes")
	build.IMULQ(tap, offset)
	build.ADDQ(offset, end)
	build.Label(string(s.label("depth")))
	build.PREFETCHT1(at(nextWeights, 0))
	build.PREFETCHT1(at(nextData, 0))
	for k := range depthUnroll {
		s.addOuterProduct(sums, rows, offset, b, k)
	}
	build.ADDQ(argument("weightStep"), nextWeights)
	build.ADDQ(argument("dataStep"), nextData)
	advance(b, depthUnroll*s.width*s.vectorBytes)
	advance(offset, 4*depthUnroll)
	build.CMPQ(offset, end)
	build.JNE(s.label("depth"))
	if s.quantized {
		s.storeScaledSums(sums, b, tap)
		advance(b, s.width*s.vectorBytes)
	}
	build.INCQ(tap)
	build.CMPQ(tap, argument("taps"))
	build.JNE(s.label("tap"))
	if !s.quantized {
		s.storeSums(sums, func(int, int, operand.Mem) {})
	}
	tileBytes := s.stride("cRow")
	build.IMUL3Q(operand.Imm(uint64(s.height)), tileBytes, tileBytes)
	build.ADDQ(tileBytes, argument("c"))
	build.ADDQ(operand.Imm(uint64(4*s.height)), argument("offsets"))
	build.ADDQ(operand.Imm(uint64(4*s.height)), argument("rowScales"))
	build.SUBQ(operand.Imm(uint64(s.height)), argument("rows"))
	build.JMP(s.label("tile"))
	build.Label(string(s.label("done")))
}

func (s panelShape) loadRowAddresses() (rows []reg.Register) {
	a, offsets, valueBytes := parameter("a"), parameter("offsets"), uint8(4)
	if s.quantized {
		valueBytes = 2
	}
	for i := range s.height {
		row := build.GP64()
		build.MOVLQSX(at(offsets, 4*i), row)
		build.LEAQ(at(a, 0).Idx(row, valueBytes), row)
		rows = append(rows, row)
	}
	return rows
}

func (s panelShape) newSums() (sums [][]reg.VecVirtual) {
	for range s.height {
		sums = append(sums, s.zeros(s.width))
	}
	return sums
}

// addOuterProduct adds the product of column k of a, counted from offset, and row k of b.
func (s panelShape) addOuterProduct(sums [][]reg.VecVirtual, rows []reg.Register, offset, b reg.Register, k int) {
	addProduct := s.addProduct
	if s.quantized {
		addProduct = s.addPairProducts
	}
	var weights []reg.VecVirtual
	for j := range s.width {
		weights = append(weights, s.load(at(b, (k*s.width+j)*s.vectorBytes)))
	}
	for i, row := range rows {
		element := s.spread(at(row, 4*k).Idx(offset, 1))
		for j := range weights {
			addProduct(weights[j], element, sums[i][j])
		}
	}
}

// storeScaledSums converts one tap's sums. The first tap overwrites c, and the others add to it.
func (s panelShape) storeScaledSums(sums [][]reg.VecVirtual, columnScales, tap reg.Register) {
	rowScales := s.stride("scaleStride")
	build.IMULQ(tap, rowScales)
	build.ADDQ(argument("rowScales"), rowScales)
	store := func(accumulate bool) {
		var scale reg.VecVirtual
		s.storeSums(sums, func(i, j int, c operand.Mem) {
			if j == 0 {
				scale = s.spread(at(rowScales, 4*i))
			}
			sum := sums[i][j]
			build.VCVTDQ2PS(sum, sum)
			build.VMULPS(at(columnScales, j*s.vectorBytes), sum, sum)
			if accumulate {
				build.VFMADD213PS(c, scale, sum)
			} else {
				build.VMULPS(scale, sum, sum)
			}
		})
	}
	build.TESTQ(tap, tap)
	build.JNZ(s.label("accumulate"))
	store(false)
	build.JMP(s.label("stored"))
	build.Label(string(s.label("accumulate")))
	store(true)
	build.Label(string(s.label("stored")))
}

// storeSums writes sums to c. It calls prepare for each vector first, with its indices and its address.
func (s panelShape) storeSums(sums [][]reg.VecVirtual, prepare func(i, j int, c operand.Mem)) {
	c, cRow := parameter("c"), s.stride("cRow")
	for i, row := range sums {
		for j, sum := range row {
			prepare(i, j, at(c, j*s.vectorBytes))
			build.VMOVUPS(sum, at(c, j*s.vectorBytes))
		}
		build.ADDQ(cRow, c)
	}
}

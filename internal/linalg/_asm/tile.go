package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const tileRows = 6

// The modes of a tile, other than overwriting.
const addAfter, resume = 1, 2

// shape is one of the loops in a tile kernel.
type shape struct {
	edge
	height, width int
	ragged        bool // the last vector of a row is masked
}

func (s shape) label(part string) operand.LabelRef {
	return label("%s_%dx%d_%t", part, s.height, s.width, s.ragged)
}

func (s shape) masks(vector int) bool { return s.ragged && vector == s.width-1 }

// tile writes the kernel behind every matrix product. For each row of b, it also starts to fetch the cache line
// that lies ahead bytes further on.
func (t target) tile(ramp operand.Mem) {
	float := t.float()
	t.begin("tile", "func(rows, cols, depth int, a *"+float+", aRow, aCol int, b *"+float+", bRow, ahead int, c *"+float+
		", cRow int, alpha "+float+", mode int)")
	t.eachShape(ramp, func(s shape) {
		ahead := parameter("ahead")
		sums := s.newSums()
		s.resume(sums)
		s.multiply(sums, t.addProduct, func(b reg.Register) { build.PREFETCHT1(at(b, 0).Idx(ahead, 1)) })
		s.store(sums)
	})
}

// eachShape writes one loop for each shape of tile, so that ragged edges need no padding and no copies.
// The full tile, which does nearly all the work, has a loop without masks.
func (t target) eachShape(ramp operand.Mem, body func(shape)) {
	full, rows := shape{edge{target: t}, tileRows, t.tileVectors, false}, parameter("rows")
	build.CMPQ(rows, operand.Imm(tileRows))
	build.JNE(label("ragged"))
	build.CMPQ(parameter("cols"), operand.Imm(uint64(t.tileVectors*t.vectorBytes/t.floatBytes)))
	build.JNE(label("ragged"))
	body(full)

	build.Label("ragged")
	vectors, edge := t.edgeMask(ramp)
	var shapes []shape
	for width := t.tileVectors; width >= 1; width-- {
		build.CMPQ(vectors, operand.Imm(uint64(width)))
		build.JNE(label("narrower_than_%d", width))
		for height := tileRows; height >= 1; height-- {
			s := shape{edge, height, width, true}
			shapes = append(shapes, s)
			build.CMPQ(rows, operand.Imm(uint64(height)))
			build.JEQ(s.label("tile"))
		}
		build.Label(string(label("narrower_than_%d", width)))
	}
	build.RET()
	for _, s := range shapes {
		build.Label(string(s.label("tile")))
		body(s)
	}
}

func (s shape) newSums() (sums [][]reg.VecVirtual) {
	for range s.height {
		sums = append(sums, s.zeros(s.width))
	}
	return sums
}

// resume starts the sums from c, in that mode.
func (s shape) resume(sums [][]reg.VecVirtual) {
	build.CMPQ(argument("mode"), operand.Imm(resume))
	build.JNE(s.label("started"))
	c, cRow := parameter("c"), s.stride("cRow")
	for _, row := range sums {
		for j, sum := range row {
			s.loadPart(at(c, j*s.vectorBytes), sum, s.masks(j))
		}
		build.ADDQ(cRow, c)
	}
	build.Label(string(s.label("started")))
}

// multiply adds a·b to sums. It calls atRow with the address of each row of b.
func (s shape) multiply(sums [][]reg.VecVirtual, addProduct func(a, b, sum operand.Op), atRow func(b reg.Register)) {
	a, b := parameter("a"), parameter("b")
	aRow, aCol, bRow := s.stride("aRow"), s.stride("aCol"), s.stride("bRow")
	left := addressRows(a, aRow, s.height)
	repeat(s.label("depth"), parameter("depth"), func() {
		row := s.vectors(s.width)
		for j := range row {
			s.loadPart(at(b, j*s.vectorBytes), row[j], s.masks(j))
		}
		atRow(b)
		for i := range sums {
			element := s.spread(left.row(i))
			for j := range row {
				addProduct(row[j], element, sums[i][j])
			}
		}
		left.advance(aCol)
		build.ADDQ(bRow, b)
	})
}

// rowAddresses reaches the rows of a tile. An address reaches three from its base, so the lower half has its own.
type rowAddresses struct {
	bases  []reg.Register
	stride reg.Register
}

func addressRows(first, stride reg.Register, height int) rowAddresses {
	r := rowAddresses{[]reg.Register{first}, stride}
	if height > 3 {
		lower := build.GP64()
		build.LEAQ(operand.Mem{Base: stride, Index: stride, Scale: 2}, lower)
		build.ADDQ(first, lower)
		r.bases = append(r.bases, lower)
	}
	return r
}

func (r rowAddresses) row(i int) operand.Mem {
	if i%3 == 0 {
		return at(r.bases[i/3], 0)
	}
	return at(r.bases[i/3], 0).Idx(r.stride, uint8(i%3))
}

func (r rowAddresses) advance(bytes operand.Op) {
	for _, base := range r.bases {
		build.ADDQ(bytes, base)
	}
}

// store writes alpha·sums to c, or adds it.
func (s shape) store(sums [][]reg.VecVirtual) {
	c, cRow, alpha := parameter("c"), s.stride("cRow"), s.spread(argument("alpha"))
	write := func(start func(from operand.Mem, to reg.VecVirtual, last bool)) {
		for _, row := range sums {
			for j, sum := range row {
				value, place := s.vector(), at(c, j*s.vectorBytes)
				start(place, value, s.masks(j))
				s.addProduct(alpha, sum, value)
				s.storePart(value, place, s.masks(j))
			}
			build.ADDQ(cRow, c)
		}
		finish()
	}
	build.CMPQ(argument("mode"), operand.Imm(addAfter))
	build.JNE(s.label("overwrite"))
	write(s.loadPart)
	build.Label(string(s.label("overwrite")))
	write(func(_ operand.Mem, to reg.VecVirtual, _ bool) { build.VXORPS(to, to, to) })
}

// This program writes linalg's kernels: for AVX2 and AVX-512 alike, and some for NEON. Run it with go generate.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// target is an instruction set at one precision.
type target struct {
	name        string
	vectorBytes int
	tileVectors int // how many vectors wide a tile can be without running out of registers
	floatBytes  int
}

func main() {
	neonPath := flag.String("neon", "", "`file` to write the arm64 kernels to")
	build.ConstraintExpr("!purego")
	ramp := laneRamp()
	for _, t := range []target{
		{"AVX2Single", 32, 2, 4}, {"AVX2Double", 32, 2, 8},
		{"AVX512Single", 64, 4, 4}, {"AVX512Double", 64, 4, 8},
	} {
		t.tile(ramp)
		t.transpose()
		if t.floatBytes == 4 {
			t.nearMax()
			t.roundedTile(ramp)
			t.roundRows(ramp)
			t.addRows(ramp)
			t.taper()
			t.fourierStage(2)
			t.fourierStage(4)
			t.power()
			t.panel("panel", false)
			t.panel("quantizedPanel", true)
			t.affine()
			t.winograd("Input")
			t.winograd("Output")
		} else {
			t.dots(ramp)
		}
	}
	build.Generate()
	if err := os.WriteFile(*neonPath, neonSource(), 0o600); err != nil {
		log.Fatal(err)
	}
}

// begin starts the kernel of that name for this target.
func (t target) begin(name, signature string) {
	build.TEXT(name+t.name, attr.NOSPLIT, signature)
	build.Pragma("noescape")
}

func finish() {
	build.VZEROUPPER()
	build.RET()
}

func (t target) float() string { return fmt.Sprint("float", 8*t.floatBytes) }

func (t target) hasMaskRegisters() bool { return t.vectorBytes == 64 }

func (t target) vector() reg.VecVirtual {
	if t.hasMaskRegisters() {
		return build.ZMM()
	}
	return build.YMM()
}

func (t target) vectors(n int) []reg.VecVirtual {
	all := make([]reg.VecVirtual, n)
	for i := range all {
		all[i] = t.vector()
	}
	return all
}

func (t target) broadcast(from, to operand.Op) {
	if t.floatBytes == 4 {
		build.VBROADCASTSS(from, to)
	} else {
		build.VBROADCASTSD(from, to)
	}
}

func (t target) zeros(n int) []reg.VecVirtual {
	all := t.vectors(n)
	for _, v := range all {
		build.VXORPS(v, v, v)
	}
	return all
}

func (t target) load(from operand.Op) reg.VecVirtual {
	v := t.vector()
	build.VMOVUPS(from, v)
	return v
}

// spread returns a vector with one number in every lane.
func (t target) spread(from operand.Op) reg.VecVirtual {
	v := t.vector()
	t.broadcast(from, v)
	return v
}

func (t target) constant(value float32) reg.VecVirtual {
	bits, lane := build.GP32(), build.XMM()
	build.MOVL(operand.U32(math.Float32bits(value)), bits)
	build.VMOVD(bits, lane)
	return t.spread(lane)
}

// fold combines all the lanes of all the vectors into the first lane of its result.
func (t target) fold(combine func(...operand.Op), vectors ...reg.VecVirtual) reg.Register {
	all, other := vectors[0], t.vector()
	for _, v := range vectors[1:] {
		combine(v, all, all)
	}
	if t.hasMaskRegisters() {
		build.VEXTRACTF64X4(operand.Imm(1), all, other.AsY())
		combine(other.AsY(), all.AsY(), all.AsY())
		build.VEXTRACTF32X4(operand.Imm(1), all.AsY(), other.AsX())
	} else {
		build.VEXTRACTF128(operand.Imm(1), all.AsY(), other.AsX())
	}
	combine(other.AsX(), all.AsX(), all.AsX())
	for _, swap := range []uint64{0b01001110, 0b10110001}[:8/t.floatBytes] {
		build.VPERMILPS(operand.Imm(swap), all.AsX(), other.AsX())
		combine(other.AsX(), all.AsX(), all.AsX())
	}
	return all.AsX()
}

// addProduct adds a·b to sum.
func (t target) addProduct(a, b, sum operand.Op) {
	if t.floatBytes == 4 {
		build.VFMADD231PS(a, b, sum)
	} else {
		build.VFMADD231PD(a, b, sum)
	}
}

func parameter(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

// argument is where a parameter lies in memory.
func argument(name string) operand.Mem {
	resolved, err := build.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

// stride loads a stride in elements and returns it in bytes.
func (t target) stride(name string) reg.Register {
	stride := parameter(name)
	build.SHLQ(operand.Imm(map[int]uint64{4: 2, 8: 3}[t.floatBytes]), stride)
	return stride
}

func at(base reg.Register, bytes int) operand.Mem { return operand.Mem{Base: base, Disp: bytes} }

func advance(pointer reg.Register, bytes int) { build.ADDQ(operand.I32(int32(bytes)), pointer) }

func clone(of reg.Register) reg.Register {
	copied := build.GP64()
	build.MOVQ(of, copied)
	return copied
}

func label(format string, args ...any) operand.LabelRef {
	return operand.LabelRef(fmt.Sprintf(format, args...))
}

// repeat runs body count times, which must be at least once, and leaves count at zero.
func repeat(name operand.LabelRef, count reg.Register, body func()) {
	build.Label(string(name))
	body()
	build.DECQ(count)
	build.JNZ(name)
}

// repeatBy runs body while count holds another step, and leaves the remainder in count.
func repeatBy(name operand.LabelRef, count reg.Register, step int, body func()) {
	done := name + "_done"
	build.CMPQ(count, operand.Imm(uint64(step)))
	build.JL(done)
	build.Label(string(name))
	body()
	advance(count, -step)
	build.CMPQ(count, operand.Imm(uint64(step)))
	build.JGE(name)
	build.Label(string(done))
}

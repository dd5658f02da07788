package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// In these kernels each lane holds a frame of its own, so nothing moves between lanes.
// A sample is one vector, and a complex number two.

type complexVector struct{ re, im reg.VecVirtual }

func (t target) loadComplex(from operand.Mem) complexVector {
	return complexVector{t.load(from), t.load(from.Offset(t.vectorBytes))}
}

func (t target) spreadComplex(from operand.Mem) complexVector {
	return complexVector{t.spread(from), t.spread(from.Offset(4))}
}

// butterfly returns a ± wb, with w turned by −i if turned is set. It uses up a.
func (t target) butterfly(a, b, w complexVector, turned bool, two reg.VecVirtual) (sum, difference complexVector) {
	sum = complexVector{t.load(a.re), t.load(a.im)}
	if turned {
		build.VFMADD231PS(w.im, b.re, sum.re)
		build.VFMADD231PS(w.im, b.im, sum.im)
		build.VFMADD231PS(w.re, b.im, sum.re)
		build.VFNMADD231PS(w.re, b.re, sum.im)
	} else {
		build.VFMADD231PS(w.re, b.re, sum.re)
		build.VFMADD231PS(w.re, b.im, sum.im)
		build.VFNMADD231PS(w.im, b.im, sum.re)
		build.VFMADD231PS(w.im, b.re, sum.im)
	}
	build.VFMSUB213PS(sum.re, two, a.re)
	build.VFMSUB213PS(sum.im, two, a.im)
	return sum, a
}

// taper writes the kernel that takes the mean out of x, stores its energy, and applies pre-emphasis and a window.
func (t target) taper() {
	t.begin("taper", "func(length int, x, window, energy *float32, preemphasis float32)")
	// total sums over the samples in several chains, since one would wait for each addition.
	total := func(name string, term func(sample operand.Mem, sum reg.VecVirtual)) reg.VecVirtual {
		sums, x, left := t.zeros(4), parameter("x"), parameter("length")
		for _, step := range []int{len(sums), 1} {
			repeatBy(label("%s_by_%d", name, step), left, step, func() {
				for i := range step {
					term(at(x, i*t.vectorBytes), sums[i])
				}
				advance(x, step*t.vectorBytes)
			})
		}
		build.VADDPS(sums[1], sums[0], sums[0])
		build.VADDPS(sums[3], sums[2], sums[2])
		build.VADDPS(sums[2], sums[0], sums[0])
		return sums[0]
	}
	mean, length := total("mean", func(sample operand.Mem, sum reg.VecVirtual) { build.VADDPS(sample, sum, sum) }), t.zeros(1)[0]
	build.VCVTSI2SSQ(parameter("length"), length.AsX(), length.AsX())
	build.VDIVPS(t.spread(length.AsX()), mean, mean)

	previous, window, preemphasis := t.load(at(parameter("x"), 0)), parameter("window"), t.spread(argument("preemphasis"))
	build.VSUBPS(mean, previous, previous)
	energy := total("energy", func(sample operand.Mem, sum reg.VecVirtual) {
		centred := t.load(sample)
		build.VSUBPS(mean, centred, centred)
		t.addProduct(centred, centred, sum)
		build.VFNMADD213PS(centred, preemphasis, previous)
		build.VMULPS(t.spread(at(window, 0)), previous, previous)
		build.VMOVUPS(previous, sample)
		build.VMOVAPS(centred, previous)
		advance(window, 4)
	})
	build.VMOVUPS(energy, at(parameter("energy"), 0))
	finish()
}

// fourierStage writes the kernel that splits each of groups polynomials, of radix × span complex coefficients, into
// radix remainders. A group has one twiddle at radix 2, and two at radix 4.
func (t target) fourierStage(radix int) {
	t.begin(fmt.Sprintf("radix%d", radix), "func(groups, span int, z *float32, twiddles *complex64)")
	z, twiddles, leg, two := parameter("z"), parameter("twiddles"), parameter("span"), t.constant(2)
	build.IMUL3Q(operand.U32(uint32(2*t.vectorBytes)), leg, leg)
	repeat(label("group"), parameter("groups"), func() {
		var w []complexVector
		for range radix / 2 {
			w = append(w, t.spreadComplex(at(twiddles, 0)))
			advance(twiddles, 8)
		}
		legs := []reg.Register{z}
		for i := 1; i < radix; i++ {
			legs = append(legs, clone(legs[i-1]))
			build.ADDQ(leg, legs[i])
		}
		repeat(label("butterfly"), parameter("span"), func() {
			x := make([]complexVector, radix)
			for i := range radix / 2 {
				j := i + radix/2
				x[i], x[j] = t.butterfly(t.loadComplex(at(legs[i], 0)), t.loadComplex(at(legs[j], 0)), w[0], false, two)
			}
			for i := 0; i < radix; i += 2 {
				if radix == 4 {
					x[i], x[i+1] = t.butterfly(x[i], x[i+1], w[1], i > 0, two)
				}
				for j := i; j < i+2; j++ {
					build.VMOVUPS(x[j].re, at(legs[j], 0))
					build.VMOVUPS(x[j].im, at(legs[j], t.vectorBytes))
					advance(legs[j], 2*t.vectorBytes)
				}
			}
		})
		build.MOVQ(legs[radix-1], z)
	})
	finish()
}

// power writes the kernel that turns the transform of a real signal, taken as half as many complex numbers, into
// four times its power. It fills bins upwards from low and downwards from high, two for each mirror.
func (t target) power() {
	t.begin("power", "func(count int, low, high, z *float32, places *[2]int32, twiddles *complex64)")
	low, high, z, places, twiddles := parameter("low"), parameter("high"), parameter("z"), parameter("places"), parameter("twiddles")
	two := t.constant(2)
	bin := func(which int) complexVector {
		place := build.GP64()
		build.MOVLQSX(at(places, 4*which), place)
		return t.loadComplex(at(z, 0).Idx(place, 4))
	}
	store := func(x complexVector, to reg.Register, step int) {
		build.VMULPS(x.re, x.re, x.re)
		t.addProduct(x.im, x.im, x.re)
		build.VMOVUPS(x.re, at(to, 0))
		advance(to, step*t.vectorBytes)
	}
	repeat(label("mirror"), parameter("count"), func() {
		a, b := bin(0), bin(1)
		even, odd := complexVector{t.vector(), t.vector()}, complexVector{t.vector(), t.vector()}
		build.VADDPS(b.re, a.re, even.re)
		build.VSUBPS(b.im, a.im, even.im)
		build.VADDPS(b.im, a.im, odd.re)
		build.VSUBPS(a.re, b.re, odd.im)
		sum, difference := t.butterfly(even, odd, t.spreadComplex(at(twiddles, 0)), false, two)
		store(sum, low, 1)
		store(difference, high, -1)
		advance(places, 8)
		advance(twiddles, 8)
	})
	finish()
}

package augment

import (
	"math"

	"github.com/tphakala/simd/f32"
)

// The telephone band, through which levels are measured too.
const (
	bandLow  = 300.0
	bandHigh = 3400.0
)

const (
	maxSections = 8 // what the SIMD kernel runs in one pass, for little more than the price of one
	filterBlock = 2048
	topCorner   = 0.49 // of the rate; nothing is designed closer to the Nyquist frequency
)

// filter is a cascade of biquads, designed by the bilinear transform. The methods that add
// sections return the longer filter, and ignore frequencies that the rate cannot carry.
type filter struct {
	rate         float64
	sections     int
	coefficients [5 * maxSections]float32
}

func newFilter(rate int) filter { return filter{rate: float64(rate)} }

// add appends (b0 + b1·s + b2·s²) / (a0 + a1·s + a2·s²), where s = i at the frequency hz.
func (f filter) add(hz, b0, b1, b2, a0, a1, a2 float64) filter {
	if hz >= topCorner*f.rate {
		return f
	}
	k := 1 / math.Tan(math.Pi*hz/f.rate)
	b1, b2, a1, a2 = b1*k, b2*k*k, a1*k, a2*k*k
	for i, c := range [...]float64{b0 + b1 + b2, 2 * (b0 - b2), b0 - b1 + b2, 2 * (a0 - a2), a0 - a1 + a2} {
		f.coefficients[5*f.sections+i] = float32(c / (a0 + a1 + a2))
	}
	f.sections++
	return f
}

// butterworth adds a filter of even order, with the numerator low + high·s² in each section.
func (f filter) butterworth(hz float64, order int, low, high float64) filter {
	for k := 1; k < order; k += 2 {
		f = f.add(hz, low, 0, high, 1, 2*math.Cos(math.Pi*float64(k)/float64(2*order)), 1)
	}
	return f
}

func (f filter) lowPass(hz float64, order int) filter  { return f.butterworth(hz, order, 1, 0) }
func (f filter) highPass(hz float64, order int) filter { return f.butterworth(hz, order, 0, 1) }

func (f filter) peak(hz, q, dB float64) filter {
	a := amplitude(dB / 2)
	return f.add(hz, 1, a/q, 1, 1, 1/(a*q), 1)
}

// tilt raises what is above hz by dB/2 and lowers what is below by as much, over several octaves.
func (f filter) tilt(hz, dB float64) filter {
	const damping = 2.5
	a := amplitude(dB / 2)
	middle := damping * math.Sqrt(a)
	return f.add(hz, 1, middle, a, a, middle, 1)
}

func telephoneBand(rate int) filter {
	return newFilter(rate).highPass(bandLow, maxSections).lowPass(bandHigh, maxSections)
}

// colouring draws a smooth response like a microphone's, whose features are each within ±dB.
func colouring(d dice, dB float64, rate int) filter {
	f := newFilter(rate).tilt(d.spread(200, 1000), d.between(-dB, dB)).tilt(d.spread(1000, 5000), d.between(-dB, dB))
	for range 4 {
		f = f.peak(d.spread(120, 7000), d.spread(0.5, 3), d.between(-dB, dB))
	}
	if d.chance(0.5) {
		f = f.highPass(d.spread(30, min(30+25*dB, 400)), 2)
	}
	if d.chance(0.5) {
		f = f.lowPass(d.spread(max(8000-350*dB, 3500), 8000), 2)
	}
	return f
}

// ring passes src through a few sharp resonances or one short, repeating echo. The two slices may be the same.
func ring(dst, src []float32, d dice, rate int) {
	if d.chance(0.5) {
		f := newFilter(rate).highPass(d.spread(60, 500), 2).lowPass(d.spread(3000, 8000), 2)
		for range 2 + d.IntN(5) {
			f = f.peak(d.spread(300, 5000), d.spread(1, 8), d.between(6, 26))
		}
		f.apply(dst, src)
		return
	}
	delay, feedback := int(d.spread(0.0005, 0.01)*float64(rate)), float32(oneOf(d, -1.0, 1)*d.between(0.4, 0.85))
	copy(dst, src)
	for i := delay; i < len(dst); i++ {
		dst[i] += feedback * dst[i-delay]
	}
}

// filterState is the history of a filter in the middle of a signal.
type filterState [4 * maxSections]float32

// step filters one block, carrying on from state.
func (f *filter) step(dst, src []float32, state *filterState) {
	if f.sections == 0 {
		copy(dst, src)
		return
	}
	f32.BiquadCascade(dst, src, f.coefficients[:5*f.sections], state[:4*f.sections])
	// In digital silence the history would settle on subnormal numbers, which are very slow.
	if f32.MaxAbs(state[:]) < 1e-20 {
		clear(state[:])
	}
}

// apply filters src into dst, which may be the same slice.
func (f filter) apply(dst, src []float32) {
	var state filterState
	for at := 0; at < len(src); at += filterBlock {
		f.step(dst[at:], src[at:min(at+filterBlock, len(src))], &state)
	}
}

func amplitude(dB float64) float64 { return math.Pow(10, dB/20) }

// sized returns a slice of n values, in buffer if it is large enough. The contents are arbitrary.
func sized[T any](buffer []T, n int) []T {
	if cap(buffer) < n {
		return make([]T, n, n+n/8)
	}
	return buffer[:n]
}

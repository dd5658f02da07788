package linalg

import (
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/tphakala/simd/f32"
)

// fourierKernels transform a frame in each lane, which is four times as fast as one frame across the lanes.
type fourierKernels struct {
	taper          func(length int, x, window, energy *float32, preemphasis float32)
	radix2, radix4 func(groups, span int, z *float32, twiddles *complex64)
	power          func(count int, low, high, z *float32, places *[2]int32, twiddles *complex64)
}

// Periodogram finds the power spectra of a block of frames. Each frame loses its mean, and is pre-emphasised,
// windowed and padded to a power of two. It is for one goroutine.
type Periodogram struct {
	Power  Matrix[float32] // bins × frames
	Energy []float32       // of each frame, before pre-emphasis and the window

	length      int
	preemphasis float32
	window      []float32       // padded
	samples     Matrix[float32] // padded length × frames

	stages   []fourierStage
	places   [][2]int32 // where the stages leave bin k and its mirror image, in samples.Data
	twiddles []complex64
	plan     *f32.STFTPlan // in place of those three, without kernels
}

type fourierStage struct {
	run          func(groups, span int, z *float32, twiddles *complex64)
	groups, span int
	twiddles     []complex64
}

// NewPeriodogram takes a window of at least three samples.
func NewPeriodogram(window []float32, preemphasis float32) *Periodogram {
	size, frames := 1<<bits.Len(uint(len(window)-1)), active.lanes
	p := &Periodogram{
		Power: Of(size/2+1, frames, aligned[float32]((size/2+1)*frames)), Energy: make([]float32, frames),
		length: len(window), preemphasis: preemphasis, window: make([]float32, size),
		samples: Of(size, frames, aligned[float32](size*frames)),
	}
	copy(p.window, window)
	if active.fourier != nil {
		f32.Scale(p.window, p.window, 0.5) // The last kernel makes four times the power.
		p.planStages(size / 2)
		return p
	}
	var err error
	if p.plan, err = f32.NewSTFTPlan(size); err != nil {
		panic(err)
	}
	return p
}

// planStages plans a transform of n complex numbers. With ω = exp(−2πi/n), bin k is their polynomial modulo x − ωᵏ.
// Starting from xⁿ − 1, each step splits every modulus x²ᵐ − ωᵏ into xᵐ − ω^(k/2) and xᵐ − ω^(k/2 + n/2).
func (p *Periodogram) planStages(n int) {
	root := func(k, n int) complex64 { return complex64(cmplx.Rect(1, -2*math.Pi*float64(k)/float64(n))) }
	moduli := []int{0}
	for len(moduli) < n {
		stage, steps := fourierStage{run: active.fourier.radix4, groups: len(moduli)}, 2
		if bits.TrailingZeros(uint(n/len(moduli)))%2 == 1 {
			stage.run, steps = active.fourier.radix2, 1
		}
		for _, k := range moduli {
			for step := range steps {
				stage.twiddles = append(stage.twiddles, root(k>>(step+1), n))
			}
		}
		for range steps {
			var split []int
			for _, k := range moduli {
				split = append(split, k/2, k/2+n/2)
			}
			moduli = split
		}
		stage.span = n / len(moduli)
		p.stages = append(p.stages, stage)
	}
	place := make([]int32, n)
	for i, k := range moduli {
		place[k] = int32(2 * i * p.samples.Cols)
	}
	for k := range n/2 + 1 {
		p.places, p.twiddles = append(p.places, [2]int32{place[k], place[(n-k)%n]}), append(p.twiddles, root(k, 2*n))
	}
}

// Span is the number of samples that a block of frames covers.
func (p *Periodogram) Span(hop int) int { return (len(p.Energy)-1)*hop + p.length }

// Compute sets Power and Energy to those of the frames that start at multiples of hop.
func (p *Periodogram) Compute(samples []float32, hop int) {
	frames := Matrix[float32]{Rows: len(p.Energy), Cols: p.length, RowStride: hop, ColStride: 1, Data: samples[:p.Span(hop)]}
	if p.plan != nil {
		p.computeEach(frames)
		return
	}
	Copy(p.samples.RowRange(0, p.length), frames.T())
	clear(p.samples.Data[p.length*frames.Rows:])
	z := &p.samples.Data[0]
	active.fourier.taper(p.length, z, &p.window[0], &p.Energy[0], p.preemphasis)
	for _, stage := range p.stages {
		stage.run(stage.groups, stage.span, z, &stage.twiddles[0])
	}
	active.fourier.power(len(p.places), &p.Power.Data[0], &p.Power.Row(p.Power.Rows - 1)[0], z, &p.places[0], &p.twiddles[0])
}

func (p *Periodogram) computeEach(frames Matrix[float32]) {
	scratch := Of(3, len(p.window), p.samples.Data)
	centred, emphasised, power := scratch.Row(0)[:p.length], scratch.Row(1), scratch.Row(2)[:p.Power.Rows]
	for t := range frames.Rows {
		f32.AddScalar(centred, frames.Row(t), -f32.Mean(frames.Row(t)))
		copy(emphasised, centred)
		emphasised[0] *= 1 - p.preemphasis
		f32.AddScaled(emphasised[1:p.length], -p.preemphasis, centred[:p.length-1])
		p.plan.STFTPowerInto(power, emphasised, p.window, len(emphasised), f32.NoPad)
		p.Energy[t] = f32.DotProduct(centred, centred)
		for bin, v := range power {
			p.Power.Set(bin, t, v)
		}
	}
}

package augment

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
)

const (
	controlRate = 1000 // pitch and loudness change this often a second
	tableBits   = 12
	tableSize   = 1 << tableBits
)

// synth is a track being synthesised, with the tools that the generators share. Times are in seconds.
type synth struct {
	dice
	rate int
	out  []float32
	plan *f32.STFTPlan
}

func (s *synth) count(seconds float64) int { return int(seconds * float64(s.rate)) }

func (s *synth) seconds() float64 { return float64(len(s.out)) / float64(s.rate) }

// add mixes a sound into the track, as far as it fits.
func (s *synth) add(at float64, sound []float32, gain float64) {
	f32.AddScaled(s.out[min(max(s.count(at), 0), len(s.out)):], float32(gain), sound)
}

// every calls play from the start to the end of the track, at intervals that vary by the share jitter.
func (s *synth) every(interval, jitter float64, play func(at float64)) {
	for at := 0.0; at < s.seconds(); at += interval * (1 + jitter*s.between(-1, 1)) {
		play(at)
	}
}

// hiss is Gaussian white noise.
func (s *synth) hiss(n int) []float32 {
	noise := make([]float32, n)
	for i := range noise {
		noise[i] = float32(s.NormFloat64())
	}
	return noise
}

// shapedHiss has a random spectrum, which mostly falls with frequency as real noise does.
func (s *synth) shapedHiss(n int) []float32 {
	f := newFilter(s.rate)
	for _, hz := range [...]float64{150, 700, 3000} {
		f = f.tilt(hz*s.spread(0.6, 1.6), s.between(-18, 6))
	}
	for range 1 + s.IntN(5) {
		f = f.peak(s.spread(80, 7000), s.spread(0.5, 10), s.between(-12, 18))
	}
	noise := s.hiss(n)
	f.apply(noise, noise)
	return noise
}

// background adds steady noise, between two levels in dB relative to the track.
func (s *synth) background(low, high float64) {
	noise := s.shapedHiss(len(s.out))
	level := max(NoiseLevel(s.out, s.rate), silenceDB)
	s.add(0, noise, amplitude(level+s.between(low, high)-NoiseLevel(noise, s.rate)))
}

// wander is a smooth random curve within ±1 over the track, which turns about hz times a second.
func (s *synth) wander(hz float64) func(t float64) float64 {
	knots := make([]float64, int(hz*s.seconds())+3)
	for i := range knots {
		knots[i] = s.between(-1, 1)
	}
	return func(t float64) float64 {
		whole, u := math.Modf(t * hz)
		return knots[int(whole)] + (knots[int(whole)+1]-knots[int(whole)])*u*u*(3-2*u)
	}
}

// steps cuts a sound into control periods, and shows each with the time of its end.
func (s *synth) steps(sound []float32, visit func(part []float32, t float64)) {
	done := 0
	for part := range slices.Chunk(sound, max(s.rate/controlRate, 1)) {
		done += len(part)
		visit(part, float64(done)/float64(s.rate))
	}
}

// shape multiplies a sound by an envelope.
func (s *synth) shape(sound []float32, envelope func(t float64) float64) {
	gain := float32(envelope(0))
	s.steps(sound, func(part []float32, t float64) {
		next := float32(envelope(t))
		slope := (next - gain) / float32(len(part))
		for i := range part {
			part[i] *= gain + slope*float32(i)
		}
		gain = next
	})
}

type wavetable [tableSize]float32

// wavetable is one period of the harmonics that fit below the Nyquist frequency at the pitch top, in random phases.
func (s *synth) wavetable(top float64, strength func(harmonic int) float64) *wavetable {
	if s.plan == nil {
		s.plan = newPlan(tableSize)
	}
	spectrum := make([]complex64, 1+min(int(topCorner*float64(s.rate)/top), tableSize/8))
	for k := 1; k < len(spectrum); k++ {
		size := strength(k) * tableSize / 2
		sin, cos := math.Sincos(s.between(0, 2*math.Pi))
		spectrum[k] = complex(float32(size*cos), float32(size*sin))
	}
	table := new(wavetable)
	s.plan.IRFFT(table[:], spectrum)
	return table
}

// oscillate adds a wavetable, played at a changing pitch, to a sound.
func (s *synth) oscillate(sound []float32, table *wavetable, hz func(t float64) float64) {
	phase := s.Uint32() // a whole turn wraps around
	s.steps(sound, func(part []float32, t float64) {
		at, step := phase, uint32(int64(hz(t)/float64(s.rate)*(1<<32)))
		for i := range part {
			part[i] += table[at>>(32-tableBits)]
			at += step
		}
		phase = at
	})
}

// ring adds one decaying mode of a struck object to a sound.
func (s *synth) ring(sound []float32, hz, decay, gain float64) {
	if hz >= topCorner*float64(s.rate) {
		return
	}
	radius, angle := math.Exp(-1/(decay*float64(s.rate))), 2*math.Pi*hz/float64(s.rate)
	a, b := 2*radius*math.Cos(angle), radius*radius
	now, next := 0.0, gain*radius*math.Sin(angle)
	for i := range sound[:min(len(sound), s.count(10*decay))] {
		sound[i] += float32(now)
		now, next = next, a*next-b*now
	}
}

// reverberate puts the track, with some probability, more or less deep in one of a few rooms.
func (s *synth) reverberate(probability float64) {
	if !s.chance(probability) {
		return
	}
	wet := make([]float32, len(s.out))
	new(convolver).apply(wet, s.out, simulatedRoom(oneOf(s.dice, 0.3, 0.6, 1.2), s.IntN(4), s.rate))
	s.add(0, wet, s.gain(-10, 15))
}

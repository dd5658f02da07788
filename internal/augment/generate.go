package augment

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/audio"
)

// generator is a pool of synthetic noises of one type, each made when it is first used.
type generator struct {
	variants int
	seconds  float64
	play     func(*synth)
	loops    memo[[2]int, *loop] // by variant and rate
}

var generators = map[string]*generator{
	"white":    {variants: 16, seconds: 30, play: func(s *synth) { s.add(0, s.hiss(len(s.out)), 1) }},
	"coloured": {variants: 96, seconds: 8, play: coloured},
	"hum":      {variants: 64, seconds: 6, play: hum},
	"tones":    {variants: 64, seconds: 8, play: tones},
	"clatter":  {variants: 64, seconds: 10, play: clatter},
	"music":    {variants: 96, seconds: 14, play: music},
}

// GeneratedTypes lists, sorted, the noise types that need no recordings.
func GeneratedTypes() []string { return slices.Sorted(maps.Keys(generators)) }

func (g *generator) loop(name string, variant, rate int) *loop {
	return g.loops.get([2]int{variant, rate}, func() *loop {
		s := &synth{dice: newDice(uint64(variant), name), rate: rate}
		s.out = make([]float32, s.count(g.seconds))
		g.play(s)
		return newLoop(s.out, rate)
	})
}

// WithBabble returns sources that also have a noise type in which 3 to 20 of the talkers speak at once.
// It copies their samples; some seconds of each are enough.
func (s *Sources) WithBabble(name string, talkers [][]float32, rate int) (*Sources, error) {
	const fewest, most = 3, 20
	var voices []*loop
	for _, samples := range talkers {
		if level := ActiveLevel(samples, rate); level > silenceDB && len(samples) >= rate/2 {
			voice := make([]float32, len(samples))
			f32.Scale(voice, samples, float32(amplitude(nominalLevel-level)))
			voices = append(voices, newLoop(voice, rate))
		}
	}
	if len(voices) < fewest {
		return nil, fmt.Errorf("babble needs %d talkers with half a second of sound, and there are %d", fewest, len(voices))
	}
	return s.with(name, noiseType{generator: &generator{variants: 128, seconds: 10, play: func(s *synth) {
		voice := make([]float32, len(s.out)*rate/s.rate)
		crowd := make([]float32, len(voice))
		for _, i := range s.Perm(len(voices))[:min(int(s.spread(fewest, most+1)), len(voices))] {
			voices[i].read(voice, s.IntN(len(voices[i].samples)), 1)
			f32.AddScaled(crowd, float32(s.gain(-6, 0)), voice)
		}
		s.add(0, audio.Resample(crowd, rate, s.rate), 1)
		s.reverberate(0.5)
	}}})
}

// coloured is noise of a random spectral shape: steady, swelling like wind and traffic, or beating like a rotor.
func coloured(s *synth) {
	for range 1 + s.IntN(3) {
		layer := s.shapedHiss(len(s.out))
		switch s.IntN(4) {
		case 0:
			swell, depth := s.wander(s.spread(0.2, 4)), s.between(3, 14)
			s.shape(layer, func(t float64) float64 { return amplitude(depth * swell(t)) })
		case 1:
			hz, depth, sharpness := s.spread(1, 40), s.between(0.3, 0.95), s.spread(1, 8)
			s.shape(layer, func(t float64) float64 {
				return 1 - depth + depth*math.Pow(math.Abs(math.Sin(math.Pi*hz*t)), sharpness)
			})
		}
		s.add(0, layer, s.gain(-12, 0)/amplitude(NoiseLevel(layer, s.rate)))
	}
}

// hum is the harmonics of the mains or of engines, which drift.
func hum(s *synth) {
	for range 1 + s.IntN(2) {
		hz, drift := s.spread(20, 300), s.spread(0.002, 0.15)
		if s.chance(0.4) {
			hz, drift = oneOf(s.dice, 50.0, 60, 100, 120), 0.0005
		}
		slope, even, roughness := s.between(0.3, 1.6), s.gain(-20, 6), s.between(2, 12)
		table := s.wavetable(hz*(1+drift), func(k int) float64 {
			strength := math.Pow(float64(k), -slope) * s.gain(-roughness, roughness)
			if k%2 == 0 {
				return even * strength
			}
			return strength
		})
		speed, swell, depth := s.wander(s.spread(0.2, 2)), s.wander(s.spread(0.3, 8)), s.between(0, 4)
		layer := make([]float32, len(s.out))
		s.oscillate(layer, table, func(t float64) float64 { return hz * (1 + drift*speed(t)) })
		s.shape(layer, func(t float64) float64 { return amplitude(depth * swell(t)) })
		s.add(0, layer, s.gain(-10, 0))
	}
	s.background(-45, -5)
}

// tones is a signal made to be noticed: beeps, a ringing telephone, dialling, a siren or a steady tone.
func tones(s *synth) {
	harmonics := oneOf(s.dice, 1, 1, 3, 15)
	sound := func(at, seconds, top float64, hz func(t float64) float64) {
		tone := make([]float32, s.count(seconds))
		s.oscillate(tone, s.wavetable(top, func(k int) float64 {
			if k > harmonics || k%2 == 0 {
				return 0
			}
			return 1 / float64(k)
		}), hz)
		s.shape(tone, func(t float64) float64 { return max(min(t, seconds-t, 0.005), 0) / 0.005 })
		s.add(at, tone, 1)
	}
	chord := func(at, seconds float64, pitches ...float64) {
		for _, hz := range pitches {
			sound(at, seconds, hz, func(float64) float64 { return hz })
		}
	}
	hz := s.spread(350, 3000)
	switch s.IntN(6) {
	case 0: // beeps, of one pitch or several
		length, pitches := s.spread(0.04, 0.6), []float64{hz, s.spread(350, 3000), s.spread(350, 3000)}[:1+s.IntN(3)]
		s.every(length*s.between(1.1, 3), 0, func(at float64) { chord(at, length, oneOf(s.dice, pitches...)) })
	case 1: // ringing and busy tones
		pair, length := oneOf(s.dice, []float64{440, 480}, []float64{400, 450}, []float64{480, 620}, []float64{350, 440}, []float64{425}), s.spread(0.25, 2)
		s.every(length*s.between(1.3, 3), 0, func(at float64) { chord(at, length, pair...) })
	case 2: // dialling
		length := s.spread(0.06, 0.25)
		s.every(2.5*length, 0.5, func(at float64) {
			chord(at, length, oneOf(s.dice, 697.0, 770, 852, 941), oneOf(s.dice, 1209.0, 1336, 1477))
		})
	case 3: // a warbling ringer
		trill, length := s.between(8, 25), s.between(0.4, 1.5)
		s.every(length*s.between(1.2, 2.5), 0, func(at float64) {
			sound(at, length, 1.25*hz, func(t float64) float64 { return hz * (1 + 0.25*math.Round(math.Mod(trill*t, 1))) })
		})
	case 4: // a siren, from a smooth wail to two notes
		centre, depth, cycles, edge := s.spread(550, 1400), s.between(0.1, 0.4), s.spread(0.15, 5), s.spread(0.7, 20)
		sound(0, s.seconds(), centre*(1+depth), func(t float64) float64 {
			return centre * (1 + depth*math.Tanh(edge*math.Sin(2*math.Pi*cycles*t)))
		})
	default:
		chord(0, s.seconds(), hz)
	}
	s.reverberate(0.5)
	s.background(-60, -20)
}

// clatter is a few objects being struck: clicks, knocks, hammering and dishes.
func clatter(s *synth) {
	for range 1 + s.IntN(5) {
		pitch, decay, modes := s.spread(150, 4000), s.spread(0.003, 0.15), 2+s.IntN(10)
		strike := make([]float32, s.count(6*decay+0.02))
		for range modes {
			s.ring(strike, pitch*s.spread(1, 5), decay*s.spread(0.3, 1), s.gain(-15, 0))
		}
		crack, crackDecay := s.shapedHiss(len(strike)), min(decay, s.spread(0.001, 0.05))
		s.shape(crack, func(t float64) float64 { return math.Exp(-t / crackDecay) })
		f32.AddScaled(strike, float32(s.gain(-6, 15))/f32.MaxAbs(crack), crack)

		loudness, jitter, spread := s.gain(-12, 0)/float64(f32.MaxAbs(strike)), oneOf(s.dice, 0.03, 0.3, 1, 1), s.between(2, 20)
		busy, rest := s.wander(s.spread(0.3, 2)), s.between(-1.5, 0.2)
		s.every(s.spread(0.03, 1), jitter, func(at float64) {
			if at == 0 || busy(at) > rest {
				s.add(at, strike, loudness*s.gain(-spread, 0))
			}
		})
	}
	s.reverberate(0.7)
	s.background(-40, -3)
}

package augment

import (
	"math"

	"github.com/tphakala/simd/f32"
)

// piece is what the parts of a piece of music agree on.
type piece struct {
	*synth
	beat   float64 // seconds
	beats  int     // in a bar
	swing  float64 // how late the off-beats are, in beats
	key    float64 // Hz, in the octave below middle C
	scale  []int   // semitones
	chords []int   // the scale degree of each bar's root, repeating
}

// music is some of melody, chords, bass and drums, in a random key, tempo and instrumentation.
func music(s *synth) {
	p := piece{
		synth: s, beat: 60 / s.between(60, 170), beats: oneOf(s.dice, 3, 4, 4, 4), swing: oneOf(s.dice, 0, 0, 0.15),
		key: s.spread(131, 262),
		scale: oneOf(s.dice, []int{0, 2, 4, 5, 7, 9, 11}, []int{0, 2, 3, 5, 7, 8, 10}, []int{0, 2, 3, 5, 7, 9, 10},
			[]int{0, 2, 3, 5, 7, 8, 11}, []int{0, 3, 5, 7, 10}),
		chords: []int{0, s.IntN(6), s.IntN(6), oneOf(s.dice, 3, 4)},
	}
	track := s.out
	lead := oneOf(s.dice, p.melody, p.harmony)
	for i, part := range []func(){lead, p.melody, p.harmony, p.bass, p.drums} {
		if i > 0 && !s.chance([]float64{0.5, 0.6, 0.7, 0.6}[i-1]) {
			continue
		}
		s.out = make([]float32, len(track))
		part()
		if power := float64(f32.SumOfSquares(s.out)) / float64(len(track)); power > 0 {
			if s.chance(0.15) { // overdrive
				f32.Scale(s.out, s.out, float32(s.spread(1, 5)/math.Sqrt(power)))
				f32.Tanh(s.out, s.out)
				power = float64(f32.SumOfSquares(s.out)) / float64(len(track))
			}
			f32.AddScaled(track, float32(s.gain(-8, 0)/math.Sqrt(power)), s.out)
		}
	}
	s.out = track
	s.reverberate(0.8)
	s.background(-60, -35)
}

// hz is the pitch of a scale degree, which may lie octaves from the key.
func (p piece) hz(degree int) float64 {
	octave := math.Floor(float64(degree) / float64(len(p.scale)))
	return p.key * math.Exp2(octave+float64(p.scale[degree-int(octave)*len(p.scale)])/12)
}

// time is when a player reaches a beat: with swing, and never exactly.
func (p piece) time(beat float64) float64 {
	if math.Mod(beat, 1) == 0.5 {
		beat += p.swing
	}
	return beat*p.beat + p.between(0, 0.012)
}

// walk calls play with each beat of the piece at which a note starts, and that bar's chord.
// It returns the beats until the next note.
func (p piece) walk(play func(beat float64, root int) float64) {
	for beat := 0.0; beat*p.beat < p.seconds(); {
		beat += play(beat, p.chords[int(beat)/p.beats%len(p.chords)])
	}
}

func (p piece) melody() {
	voice, pace := drawInstrument(p.dice), oneOf(p.dice, 0.5, 1, 1)
	centre := len(p.scale) + p.IntN(len(p.scale)+1)
	degree := centre
	p.walk(func(beat float64, _ int) float64 {
		length, from := pace*oneOf(p.dice, 0.5, 0.5, 0.5, 1, 1, 1.5, 2, 3), degree
		degree = min(max(degree+oneOf(p.dice, -4, -2, -1, -1, -1, 0, 1, 1, 1, 2, 3), centre-6), centre+6)
		if beat == 0 || p.chance(0.88) {
			voice.play(p.synth, p.time(beat), length*p.beat, p.hz(from), p.hz(degree))
		}
		return length
	})
}

// harmony holds, strums or breaks the chords.
func (p piece) harmony() {
	voice, notes, octave := drawInstrument(p.dice), 3+p.IntN(2), p.IntN(2)*len(p.scale)
	length, strum, broken := oneOf(p.dice, float64(p.beats), float64(p.beats), 1, 0.5), oneOf(p.dice, 0, 0.02), p.chance(0.35)
	p.walk(func(beat float64, root int) float64 {
		if broken {
			hz := p.hz(root + octave + 2*(int(2*beat)%notes))
			voice.play(p.synth, p.time(beat), p.beat, hz, hz)
			return 0.5
		}
		for i := range notes {
			hz := p.hz(root + octave + 2*i)
			voice.play(p.synth, p.time(beat)+strum*float64(i), length*p.beat, hz, hz)
		}
		return length
	})
}

func (p piece) bass() {
	voice, length := drawInstrument(p.dice), oneOf(p.dice, 0.5, 1, 1, 2)
	voice.slope, voice.vibrato = voice.slope+0.5, 0
	p.walk(func(beat float64, root int) float64 {
		hz := p.hz(root+oneOf(p.dice, 0, 0, 0, 2, 4)) / 4
		voice.play(p.synth, p.time(beat), length*p.beat, hz, hz)
		return length
	})
}

func (p piece) drums() {
	kick, low := make([]float32, p.count(0.4)), p.between(45, 70)
	p.oscillate(kick, p.wavetable(4*low, func(k int) float64 { return math.Pow(float64(k), -3) }),
		func(t float64) float64 { return low * (1 + 3*math.Exp(-t/0.02)) })
	p.shape(kick, func(t float64) float64 { return 3 * math.Exp(-t/0.07) })
	rattle := func(above, decay float64) []float32 {
		sound := p.hiss(p.count(6 * decay))
		newFilter(p.rate).highPass(above, 2).peak(p.spread(1000, 6000), 2, 8).apply(sound, sound)
		p.shape(sound, func(t float64) float64 { return math.Exp(-t / decay) })
		return sound
	}
	snare, hat, cymbal := rattle(p.spread(200, 1200), p.spread(0.03, 0.1)), rattle(p.spread(3000, 6000), p.spread(0.01, 0.06)), rattle(2500, 0.4)
	p.ring(snare, p.between(160, 260), 0.05, 1.5)
	step, syncopation := oneOf(p.dice, 0.25, 0.5, 0.5), p.between(0, 0.3)
	p.walk(func(beat float64, _ int) float64 {
		at, inBar := p.time(beat), math.Mod(beat, float64(p.beats))
		p.add(at, hat, p.gain(-16, -8))
		if math.Mod(inBar, 2) == 0 || p.chance(syncopation) {
			p.add(at, kick, p.gain(-3, 0))
		}
		if math.Mod(inBar, 2) == 1 || p.chance(syncopation/3) {
			p.add(at, snare, p.gain(-6, -2))
		}
		if inBar == 0 && p.chance(0.25) {
			p.add(at, cymbal, p.gain(-14, -8))
		}
		return step
	})
}

// instrument is a timbre and a way of playing it. Times are in seconds.
type instrument struct {
	slope, even            float64    // how fast the harmonics fall, and the gain of even ones
	body                   [3]float64 // Hz of the resonances
	attack, decay, release float64
	mellowing              float64 // how soon the upper harmonics fade
	held                   float64 // the share of its length that a note sounds
	vibrato, vibratoRate   float64
	glide, chorus          float64
	breath, bell           float64 // gains of noise and of inharmonic modes
}

// drawInstrument makes one that is plucked or struck, or else bowed or blown.
func drawInstrument(d dice) instrument {
	v := instrument{
		slope: d.between(0.6, 2), even: oneOf(d, 1, 1, 1, 0.15),
		body:   [3]float64{d.spread(250, 900), d.spread(900, 2200), d.spread(2200, 4500)},
		attack: d.spread(0.002, 0.01), decay: d.spread(0.15, 1.5), release: d.spread(0.02, 0.25), mellowing: d.spread(0.06, 0.8),
		held: d.between(0.6, 1), vibratoRate: d.between(4.5, 7), chorus: oneOf(d, 0, d.spread(0.001, 0.008)),
		bell: oneOf(d, 0, 0, 0, 0.5),
	}
	if d.chance(0.5) {
		v.attack, v.decay, v.mellowing, v.bell = d.spread(0.015, 0.2), d.spread(2, 20), d.spread(1, 20), 0
		v.vibrato, v.glide, v.breath = oneOf(d, 0, d.spread(0.003, 0.03)), oneOf(d, 0, d.spread(0.01, 0.06)), oneOf(d, 0, d.gain(-40, -22))
	}
	return v
}

// play adds a note at the pitch hz, gliding there from the pitch before.
func (v instrument) play(s *synth, at, seconds, before, hz float64) {
	seconds *= v.held
	pitch := func(t float64) float64 {
		now := hz
		if t < 6*v.glide {
			now += (before - hz) * math.Exp(-t/v.glide)
		}
		if v.vibrato != 0 {
			now *= 1 + v.vibrato*min(t/0.3, 1)*math.Sin(2*math.Pi*v.vibratoRate*t)
		}
		return now
	}
	layer := func(strength func(k int) float64) []float32 {
		sound, table := make([]float32, s.count(seconds+4*v.release)), s.wavetable(1.03*max(hz, before), strength)
		s.oscillate(sound, table, pitch)
		if v.chorus != 0 {
			s.oscillate(sound, table, func(t float64) float64 { return pitch(t) * (1 + v.chorus) })
		}
		return sound
	}
	note := layer(func(k int) float64 { return v.harmonic(k, hz) })
	s.shape(note, func(t float64) float64 { return math.Exp(-t / v.mellowing) })
	f32.Add(note, note, layer(func(k int) float64 { return v.harmonic(k, hz) / float64(k*k) }))
	if v.breath != 0 {
		f32.AddScaled(note, float32(v.breath), s.hiss(len(note)))
	}
	if v.bell != 0 {
		for _, ratio := range [...]float64{2.76, 5.4, 8.93} { // the modes of a free bar
			s.ring(note, ratio*hz, v.decay/ratio, 2*v.bell)
		}
	}
	s.shape(note, func(t float64) float64 {
		return min(t/v.attack, 1) * math.Exp(-t/v.decay-max(t-seconds, 0)/v.release)
	})
	s.add(at, note, s.gain(-6, 0))
}

func (v instrument) harmonic(k int, hz float64) float64 {
	strength := 1.0
	for _, resonance := range v.body {
		off := 5 * (float64(k)*hz/resonance - 1)
		strength += 2 / (1 + off*off)
	}
	if k%2 == 0 {
		strength *= v.even
	}
	return strength * math.Pow(float64(k), -v.slope)
}

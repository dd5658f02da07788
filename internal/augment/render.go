package augment

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/audio"
)

const (
	nominalLevel  = -26.0 // dB; the usual level of speech in telephony tests
	telephoneRate = 8000
)

// Renderer makes many copies of one recording at a time, in memory that it reuses, so each
// result is valid only until the next call and must not be changed. Use one for each goroutine.
//
// Consecutive copies that differ only in noise, low-pass or telephone share the work on the speech.
type Renderer struct {
	sources *Sources
	samples []float32
	rate    int

	prepared bool
	effects  Corruption // those that speech has been through
	speech   []float32
	level    float64 // of speech; NaN until it is needed

	convolver                                convolver
	changed, mixture, speechPart, noiseAdded []float32
}

// NewRenderer returns a Renderer with no recording loaded.
func (s *Sources) NewRenderer() *Renderer { return &Renderer{sources: s} }

// Load sets the recording, which the Renderer keeps and never changes.
func (r *Renderer) Load(samples []float32, rate int) {
	r.samples, r.rate, r.prepared = samples, rate, false
}

var renderers = sync.Pool{New: func() any { return new(Renderer) }}

// Render returns a new slice with the copy of samples that c describes. It is safe for concurrent use.
func (s *Sources) Render(c Corruption, samples []float32, rate int) ([]float32, error) {
	r := renderers.Get().(*Renderer)
	defer renderers.Put(r)
	r.sources = s
	r.Load(samples, rate)
	mixture, err := r.Render(c)
	return slices.Clone(mixture), err
}

// Render returns the copy that c describes. Digital silence has no level to set noise against, and stays silent.
func (r *Renderer) Render(c Corruption) ([]float32, error) {
	if c == (Corruption{}) {
		return r.samples, nil
	}
	if err := r.prepare(c); err != nil {
		return nil, err
	}
	_, err := r.mix(c)
	return r.mixture, err
}

// Parts returns what Render does, and the speech and the noise that add up to it.
// The speech has its reverberation and every filter; the noise includes the telephone's quantisation.
func (r *Renderer) Parts(c Corruption) (mixture, speech, noise []float32, err error) {
	if err := r.prepare(c); err != nil {
		return nil, nil, nil, err
	}
	gain, err := r.mix(c)
	if err != nil {
		return nil, nil, nil, err
	}
	r.speechPart, r.noiseAdded = sized(r.speechPart, len(r.speech)), sized(r.noiseAdded, len(r.speech))
	f32.Scale(r.speechPart, r.speech, gain)
	transmit(r.speechPart, c, r.rate, func([]float32) {})
	f32.Sub(r.noiseAdded, r.mixture, r.speechPart)
	return r.mixture, r.speechPart, r.noiseAdded, nil
}

// NoiseAlone returns length new samples of c's noises through its low-pass and telephone,
// as loud as they would be behind speech at -26 dB.
func (s *Sources) NoiseAlone(c Corruption, length, rate int) ([]float32, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	r := Renderer{sources: s, rate: rate, speech: make([]float32, length), level: nominalLevel}
	_, err := r.mix(c)
	return r.mixture, err
}

// prepare crops the speech and applies speed, room and microphone, unless the last copy had the same.
func (r *Renderer) prepare(c Corruption) error {
	if err := c.Validate(); err != nil {
		return err
	}
	if c = c.onSpeech(); r.prepared && c == r.effects {
		return nil
	}
	r.prepared = false
	from, to := c.Crop(len(r.samples), r.rate)
	speech := r.samples[from:to]
	if percent := int(math.Round(100 * cmp.Or(c.Speed, 1))); percent != 100 {
		const perPercent = 160 // only the ratio of the two rates matters
		speech = audio.Resample(speech, percent*perPercent, 100*perPercent)
	}
	if c.RT60 != 0 || c.Response != "" {
		room, err := r.sources.response(c, r.rate)
		if err != nil {
			return err
		}
		r.changed = sized(r.changed, len(speech))
		r.convolver.apply(r.changed, speech, room)
		speech = r.changed
	}
	if c.Colour != 0 {
		r.changed = sized(r.changed, len(speech))
		colouring(newDice(c.Seed, "microphone"), c.Colour, r.rate).apply(r.changed, speech)
		speech = r.changed
	}
	if c.Ringing {
		r.changed = sized(r.changed, len(speech))
		ring(r.changed, speech, newDice(c.Seed, "ringing"), r.rate)
		speech = r.changed
	}
	r.prepared, r.effects, r.speech, r.level = true, c, speech, math.NaN()
	return nil
}

// mix fills r.mixture, and returns the gain that kept it from overloading.
func (r *Renderer) mix(c Corruption) (gain float32, err error) {
	r.mixture = append(r.mixture[:0], r.speech...)
	if err := r.addNoise(c, c.Noise, "noise"); err != nil {
		return 0, err
	}
	if err := r.addNoise(c, c.Second, "second noise"); err != nil {
		return 0, err
	}
	gain = 1
	transmit(r.mixture, c, r.rate, func(line []float32) {
		gain = limit(line)
		quantiseMuLaw(line)
	})
	err = c.Channel.apply(r.mixture, r.rate)
	return gain * limit(r.mixture), err
}

func (r *Renderer) addNoise(c Corruption, n Noise, purpose string) error {
	if n.Type == "" {
		return nil
	}
	d := newDice(c.Seed, purpose)
	l, err := r.sources.loop(c, n, d, r.rate)
	if err != nil {
		return err
	}
	if math.IsNaN(r.level) {
		r.level = ActiveLevel(r.speech, r.rate)
	}
	noise := sized(r.noiseAdded, len(r.speech))
	r.noiseAdded = noise
	from, speed := l.audible(sampleAt(n.Offset, r.rate), len(noise)), cmp.Or(n.Speed, 1)
	l.read(noise, from, speed)
	if n.Colour != 0 {
		colouring(d, n.Colour, r.rate).apply(noise, noise)
	}
	var level float64
	// The table holds for the noise as recorded, and leaves out the filter's start, which matters in a short stretch.
	if speed == 1 && n.Colour == 0 && len(noise) >= r.rate {
		level = decibels(l.energy(from, len(noise)) / float64(len(noise)))
	} else {
		level = NoiseLevel(noise, r.rate)
	}
	if !math.IsInf(level, -1) {
		f32.AddScaled(r.mixture, float32(amplitude(r.level-n.SNR-level)), noise)
	}
	return nil
}

// limit scales a signal that would clip, and returns the gain. That is a power of two, because
// P.56's thresholds are: any other gain would move the measured SNR by up to 0.2 dB.
func limit(samples []float32) float32 {
	peak := f32.MaxAbs(samples)
	if peak <= 1 {
		return 1
	}
	_, exponent := math.Frexp(float64(peak))
	gain := float32(math.Ldexp(1, -exponent))
	f32.Scale(samples, samples, gain)
	return gain
}

// transmit applies c's low-pass and telephone in place. The codec gets the telephone's 8 kHz signal.
func transmit(samples []float32, c Corruption, rate int, codec func(line []float32)) {
	if c.LowPass != 0 {
		newFilter(rate).lowPass(c.LowPass, 2*maxSections).apply(samples, samples)
	}
	if c.Telephone {
		telephoneBand(rate).apply(samples, samples)
		line := audio.Resample(samples, rate, telephoneRate)
		codec(line)
		clear(samples[copy(samples, audio.Resample(line, telephoneRate, rate)):])
	}
}

// quantiseMuLaw rounds to the values of G.711. With its bias added, a µ-law magnitude is a float
// with four bits of mantissa, and decodes to the middle of its step.
func quantiseMuLaw(samples []float32) {
	const (
		bias, largest       = 132.0 / 32768, 32635.0 / 32768
		sign, kept, halfway = 1 << 31, 0xfff80000, 0x00040000
	)
	f32.Clamp(samples, samples, -largest, largest)
	for i, x := range samples {
		bits := math.Float32bits(x)
		biased := math.Float32bits(math.Float32frombits(bits&^sign) + bias)
		samples[i] = math.Float32frombits(math.Float32bits(math.Float32frombits(biased&kept|halfway)-bias) | bits&sign)
	}
}

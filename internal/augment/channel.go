package augment

import (
	"fmt"
	"math"
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/audio"
)

// Channel describes the processing between a microphone and a file. Effects apply in the order of the fields,
// and the zero value has none.
type Channel struct {
	HighPass    float64 `json:"high_pass,omitempty"`   // Hz
	Suppression float64 `json:"suppression,omitempty"` // the largest attenuation of a noise suppressor, in dB
	Compression float64 `json:"compression,omitempty"` // the ratio of a dynamic range compressor, from 1
	Overdrive   float64 `json:"overdrive,omitempty"`   // dB by which the peak exceeds the clipping level
	Rate        int     `json:"rate,omitempty"`        // an intermediate sample rate, in Hz
	Codec       Codec   `json:"codec,omitempty"`
	Bitrate     int     `json:"bitrate,omitempty"` // of Codec, in bit/s
	Bits        int     `json:"bits,omitempty"`    // of linear quantisation
}

// apply passes samples through the channel in place. Digital silence is left unchanged.
func (c Channel) apply(samples []float32, rate int) error {
	if c == (Channel{}) || f32.MaxAbs(samples) == 0 {
		return nil
	}
	if c.HighPass != 0 {
		newFilter(rate).highPass(c.HighPass, 2*maxSections).apply(samples, samples)
	}
	if c.Suppression != 0 {
		suppressNoise(samples, c.Suppression)
	}
	if c.Compression != 0 {
		compressDynamics(samples, c.Compression, rate)
	}
	const headroom = 0.5
	f32.Scale(samples, samples, float32(headroom*amplitude(c.Overdrive))/f32.MaxAbs(samples))
	f32.Clamp(samples, samples, -headroom, headroom)
	if c.Rate != 0 && c.Rate < rate {
		clear(samples[copy(samples, audio.Resample(audio.Resample(samples, rate, c.Rate), c.Rate, rate)):])
	}
	if c.Codec != "" {
		decoded, err := c.Codec.transcode(samples, rate, c.Bitrate)
		if err != nil {
			return fmt.Errorf("codec %s at %d bit/s: %w", c.Codec, c.Bitrate, err)
		}
		clear(samples[copy(samples, decoded):])
	}
	if c.Bits != 0 {
		levels := math.Ldexp(1, c.Bits-1)
		for i, x := range samples {
			samples[i] = float32(math.Round(float64(x)*levels) / levels)
		}
	}
	return nil
}

// suppressNoise applies spectral subtraction with a gain floor of -dB. Each bin's noise power is a low
// quantile of its power over time, and at least a fixed fraction of the mean power, as in a noise gate.
func suppressNoise(samples []float32, dB float64) {
	const size, hop, overSubtraction, gateDB = 512, 256, 6, -25
	plan, window := newPlan(size), make([]float32, size)
	for i := range window {
		window[i] = float32(math.Sin(math.Pi * (float64(i) + 0.5) / size))
	}
	frames := make([][]complex64, plan.NumFrames(len(samples), hop, f32.PadZero))
	for t := range frames {
		frames[t] = make([]complex64, plan.NumBins())
	}
	plan.STFT(frames, samples, window, hop, f32.PadZero)
	meanPower := f32.SumOfSquares(samples) / float32(len(samples)) * size / 2
	gate, floor := meanPower*float32(amplitude(2*(gateDB+dB/2))), float32(amplitude(-dB))
	powers := make([]float32, len(frames))
	for bin := range plan.NumBins() {
		for t, frame := range frames {
			powers[t] = real(frame[bin])*real(frame[bin]) + imag(frame[bin])*imag(frame[bin])
		}
		noise := max(overSubtraction*slices.Sorted(slices.Values(powers))[len(powers)/5], gate/10)
		for t, frame := range frames {
			frame[bin] *= complex(max(1-noise/(powers[t]+1e-20), floor), 0)
		}
	}
	plan.ISTFT(samples, frames, window, hop, f32.PadZero)
}

// compressDynamics divides level changes above -40 dB of the peak by ratio, with an instant attack.
func compressDynamics(samples []float32, ratio float64, rate int) {
	const releaseSeconds, kneeDB = 0.08, -40
	knee, decay := float64(f32.MaxAbs(samples))*amplitude(kneeDB), math.Exp(-1/(releaseSeconds*float64(rate)))
	envelope := knee
	for i, x := range samples {
		envelope = max(math.Abs(float64(x)), envelope*decay, knee)
		samples[i] *= float32(math.Pow(envelope/knee, 1/ratio-1))
	}
}

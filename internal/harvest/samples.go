package harvest

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/frontend"
)

// fadeSeconds keeps the joins between pauses from clicking.
const fadeSeconds = 0.004

// levelled copies the samples of a segment at the level of its spectrogram.
func levelled(samples []float32, segment encoder.Segment) []float32 {
	scaled := make([]float32, len(samples))
	f32.Scale(scaled, samples, amplitude(segment.Gain))
	return scaled
}

func amplitude(power float32) float32 { return float32(math.Sqrt(float64(power))) }

// splice joins the samples of the listed frames.
func splice(config frontend.SpectrumConfig, samples []float32, frames []int) (joined []float32) {
	hop, fade := config.Hop(), int(fadeSeconds*float64(config.Rate))
	for first, i := 0, 0; i < len(frames); i++ {
		if i+1 < len(frames) && frames[i+1] == frames[i]+1 {
			continue
		}
		pause := slices.Clone(samples[frames[first]*hop : min((frames[i]+1)*hop, len(samples))])
		for k := range min(fade, len(pause)) {
			pause[k] *= float32(k) / float32(fade)
			pause[len(pause)-1-k] *= float32(k) / float32(fade)
		}
		joined, first = append(joined, pause...), i+1
	}
	return joined
}

// addLoopedSamples is addLooped for samples. Its gain is one of power too.
func addLoopedSamples(speech, noise []float32, from int, gain float32) []float32 {
	mixture := slices.Clone(speech)
	for rest := mixture; len(rest) > 0; from = 0 {
		n := min(len(rest), len(noise)-from)
		f32.AddScaled(rest[:n], amplitude(gain), noise[from:][:n])
		rest = rest[n:]
	}
	return mixture
}

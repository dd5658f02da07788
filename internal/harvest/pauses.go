package harvest

import (
	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/speech"
)

const (
	edgeSeconds  = 0.05 // next to speech, where its tails would pass for noise
	leastSeconds = 0.3  // of noise; less would repeat as a buzz
	// activeSeconds is wider than any gap within a sentence, so that the speech that noise
	// hides from the detector does not change the length over which the level is taken.
	activeSeconds = 1
)

// sound is a segment as its pauses and the level of its speech.
type sound struct {
	pauses  frontend.Spectrogram
	frames  []int     // where the pauses were
	samples []float32 // of the pauses, if noise is added as sound
	level   float32
}

// separate takes the speech's level as the power above that of the pauses, in the telephone band.
func separate(config frontend.SpectrumConfig, segment encoder.Segment) sound {
	frames := func(seconds float64) int { return int(seconds / config.Seconds(1)) }
	weights := make([]float32, config.Bands)
	for band := range weights {
		if hz := config.CentreHz(band); hz >= 300 && hz <= 3400 {
			weights[band] = float32(1 / config.EmphasisGain(hz))
		}
	}
	nearSpeech, active := speech.Widen(segment.Speech, frames(edgeSeconds)), speech.Widen(segment.Speech, frames(activeSeconds))
	var mel, energy []float32
	var paused []int
	var activePower, pausePower, activeFrames float32
	for t := range segment.Speech {
		frame := segment.Spectrogram.Mel.Row(t)
		power := f32.DotProduct(frame, weights)
		if active[t] {
			activePower, activeFrames = activePower+power, activeFrames+1
		}
		if !nearSpeech[t] && power > 0 { // digital silence is padding, not the noise
			mel, energy = append(mel, frame...), append(energy, segment.Spectrogram.Energy[t])
			paused, pausePower = append(paused, t), pausePower+power
		}
	}
	return sound{
		pauses: frontend.Spectrogram{Mel: linalg.Of(len(energy), config.Bands, mel), Energy: energy},
		frames: paused,
		level:  activePower/max(1, activeFrames) - pausePower/float32(max(1, len(energy))),
	}
}

// addLooped sets dst to speech plus gain times the noise, which starts at a frame and repeats.
// Frames of power have no phase, so the joins cannot click and need no cross-fade.
func addLooped(dst *frontend.Spectrogram, speech, noise frontend.Spectrogram, from int, gain float32) {
	bands := speech.Mel.Cols
	dst.Mel = linalg.Of(speech.Mel.Rows, bands, append(dst.Mel.Data[:0], speech.Mel.Data...))
	dst.Energy = append(dst.Energy[:0], speech.Energy...)
	for t := 0; t < len(dst.Energy); from = 0 {
		n := min(len(dst.Energy)-t, len(noise.Energy)-from)
		f32.AddScaled(dst.Mel.Data[t*bands:][:n*bands], gain, noise.Mel.Data[from*bands:][:n*bands])
		f32.AddScaled(dst.Energy[t:][:n], gain, noise.Energy[from:][:n])
		t += n
	}
}

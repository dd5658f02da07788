// Package frontend turns a stream of samples into timed mel frames, and those into normalised features.
// Its conventions are Kaldi's, with no dither. Stream and SlidingNormaliser have a bounded delay. Analyser and Cepstra
// take a whole segment, and so serve files only.
package frontend

import (
	"errors"
	"fmt"
	"math"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/linalg"
)

// SpectrumConfig describes a mel analysis.
type SpectrumConfig struct {
	Rate        int     `json:"rate" toml:"rate"`
	WindowMS    int     `json:"window_ms" toml:"window_ms"`
	HopMS       int     `json:"hop_ms" toml:"hop_ms"`
	Window      string  `json:"window" toml:"window"` // povey or hamming
	Preemphasis float32 `json:"preemphasis" toml:"preemphasis"`
	Bands       int     `json:"bands" toml:"bands"`
	LowHz       float64 `json:"low_hz" toml:"low_hz"`
	HighHz      float64 `json:"high_hz" toml:"high_hz"`
}

var windows = map[string]func(cosine float64) float64{
	"povey":   func(cosine float64) float64 { return math.Pow(0.5-0.5*cosine, 0.85) },
	"hamming": func(cosine float64) float64 { return 0.54 - 0.46*cosine },
}

// Validate reports the first setting that is out of range.
func (c SpectrumConfig) Validate() error {
	switch {
	case c.Rate < 4000 || c.Rate > 96000:
		return fmt.Errorf("rate is %d; it must be from 4000 to 96000", c.Rate)
	case c.HopMS < 2 || c.HopMS > c.WindowMS || c.WindowMS > 200:
		return errors.New("hop_ms must be from 2 to window_ms, and window_ms at most 200")
	case windows[c.Window] == nil:
		return fmt.Errorf("window is %q; it must be povey or hamming", c.Window)
	case !(c.Preemphasis >= 0 && c.Preemphasis <= 1):
		return errors.New("preemphasis must be from 0 to 1")
	case c.Bands < 8 || c.Bands > 256:
		return fmt.Errorf("bands is %d; it must be from 8 to 256", c.Bands)
	case !(c.LowHz >= 0 && c.LowHz < c.HighHz && c.HighHz <= float64(c.Rate)/2):
		return errors.New("low_hz must be below high_hz, and high_hz at most half the rate")
	}
	return nil
}

// Hop is the number of samples from one frame to the next.
func (c SpectrumConfig) Hop() int { return c.Rate * c.HopMS / 1000 }

// Seconds is the time that a number of frames cover.
func (c SpectrumConfig) Seconds(frames int) float64 { return float64(frames*c.Hop()) / float64(c.Rate) }

// CentreHz is the frequency at the peak of a band. Bands -1 and Bands give the outer edges.
func (c SpectrumConfig) CentreHz(band int) float64 {
	return 700 * math.Expm1((mel(c.LowHz)+float64(band+1)*c.melStep())/1127)
}

// EmphasisGain is what pre-emphasis multiplies the power at a frequency by.
func (c SpectrumConfig) EmphasisGain(hz float64) float64 {
	a := float64(c.Preemphasis)
	return 1 + a*a - 2*a*math.Cos(2*math.Pi*hz/float64(c.Rate))
}

func (c SpectrumConfig) melStep() float64 { return (mel(c.HighHz) - mel(c.LowHz)) / float64(c.Bands+1) }

func mel(hz float64) float64 { return 1127 * math.Log1p(hz/700) }

// Spectrogram is linear in power, so the spectrograms of independent sounds add.
type Spectrogram struct {
	Mel    linalg.Matrix[float32] // frames × bands
	Energy []float32              // of each frame, before pre-emphasis and the window
}

// Scale multiplies the power by factor.
func (s Spectrogram) Scale(factor float32) {
	f32.Scale(s.Mel.Data, s.Mel.Data, factor)
	f32.Scale(s.Energy, s.Energy, factor)
}

// LevelGain is the factor that brings the mean power of a band to 1, and is 0 for silence.
func (s Spectrogram) LevelGain() float32 {
	level := f32.Mean(s.Mel.Data)
	if !(level > 1e-30) {
		return 0
	}
	return 1 / level
}

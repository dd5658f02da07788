package frontend

import (
	"math"

	"example.com/timbre/internal/linalg"
)

// Analyser computes spectrograms. It is for one goroutine.
type Analyser struct {
	config      SpectrumConfig
	periodogram *linalg.Periodogram
	length      int // of the window
	filters     []filterGroup
	mirrored    []float32              // the samples of a block of frames at an end of the clip
	mel         linalg.Matrix[float32] // bands × a block of frames
}

// filterGroup is neighbouring mel filters, less the bins where all of them are zero.
type filterGroup struct {
	weights, power, mel linalg.Matrix[float32] // bands × bins, and the rows that they read and write
}

// NewAnalyser takes a valid config.
func NewAnalyser(config SpectrumConfig) *Analyser {
	window := make([]float32, config.Rate*config.WindowMS/1000)
	for i := range window {
		window[i] = float32(windows[config.Window](math.Cos(2 * math.Pi * float64(i) / float64(len(window)-1))))
	}
	p := linalg.NewPeriodogram(window, config.Preemphasis)
	a := &Analyser{
		config: config, periodogram: p, length: len(window),
		mirrored: make([]float32, p.Span(config.Hop())), mel: linalg.New[float32](config.Bands, p.Power.Cols),
	}
	const groupBands = 6
	for first := 0; first < config.Bands; first += groupBands {
		a.filters = append(a.filters, a.newFilterGroup(first, min(first+groupBands, config.Bands)))
	}
	return a
}

func (a *Analyser) newFilterGroup(firstBand, endBand int) filterGroup {
	config, power := a.config, a.periodogram.Power
	nyquist := power.Rows - 1
	binHz := float64(config.Rate) / float64(2*nyquist)
	firstBin, endBin := int(config.CentreHz(firstBand-1)/binHz), min(int(config.CentreHz(endBand)/binHz)+1, nyquist)
	weights := linalg.New[float32](endBand-firstBand, endBin-firstBin)
	for bin := firstBin; bin < endBin; bin++ {
		position := (mel(float64(bin)*binHz)-mel(config.LowHz))/config.melStep() - 1
		for band := firstBand; band < endBand; band++ {
			weights.Set(band-firstBand, bin-firstBin, float32(max(0, 1-math.Abs(position-float64(band)))))
		}
	}
	return filterGroup{weights, power.RowRange(firstBin, endBin), a.mel.RowRange(firstBand, endBand)}
}

// Analyse sets dst to the spectrogram of samples, and reuses its memory.
func (a *Analyser) Analyse(dst *Spectrogram, samples []float32) {
	hop := a.config.Hop()
	frames := (len(samples) + hop/2) / hop
	dst.Mel.Resize(frames, a.config.Bands)
	dst.Energy = dst.Energy[:0]
	for first := 0; first < frames; first += a.mel.Cols {
		count := min(a.mel.Cols, frames-first)
		a.analyseBatch(dst.Mel.RowRange(first, first+count), a.cut(samples, first*hop+hop/2-a.length/2))
		dst.Energy = append(dst.Energy, a.periodogram.Energy[:count]...)
	}
}

// analyseBatch sets dst to the mel power of the first frames of samples. Each frame has a vector lane of its own.
func (a *Analyser) analyseBatch(dst linalg.Matrix[float32], samples []float32) {
	a.periodogram.Compute(samples, a.config.Hop())
	for _, group := range a.filters {
		linalg.Mul(group.mel, group.weights, group.power)
	}
	linalg.Copy(dst, a.mel.T().RowRange(0, dst.Rows))
}

// cut returns the samples of a block of frames, mirrored at the ends of the clip.
func (a *Analyser) cut(samples []float32, start int) []float32 {
	if start >= 0 && start+len(a.mirrored) <= len(samples) {
		return samples[start:]
	}
	period := 2 * len(samples)
	at := (start%period + period) % period
	for i := range a.mirrored {
		a.mirrored[i] = samples[min(at, period-1-at)]
		if at++; at == period {
			at = 0
		}
	}
	return a.mirrored
}

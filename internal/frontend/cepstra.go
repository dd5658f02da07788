package frontend

import (
	"errors"
	"fmt"
	"math"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/linalg"
)

// powerFloor keeps the logarithm of silence finite.
const powerFloor = 1.1920929e-7

// Span is the cepstra from its first number up to, but without, its second.
type Span [2]int

func (s Span) size() int { return s[1] - s[0] }

// CepstraConfig describes the frames that are made from a spectrogram.
type CepstraConfig struct {
	// Root compresses power by that root. Zero takes the logarithm.
	Root float32 `json:"root" toml:"root"`
	// Bands keeps the compressed bands as they are, with no cosine transform.
	Bands bool `json:"bands" toml:"bands"`
	// Energy puts the frame's energy in place of cepstrum 0.
	Energy      bool          `json:"energy" toml:"energy"`
	Lifter      float64       `json:"lifter" toml:"lifter"`
	Static      Span          `json:"static" toml:"static"`
	Delta       Span          `json:"delta" toml:"delta"`
	DoubleDelta Span          `json:"double_delta" toml:"double_delta"`
	DeltaWindow int           `json:"delta_window" toml:"delta_window"` // frames on each side
	Normalise   Normalisation `json:"normalise" toml:"normalise"`
}

func (c CepstraConfig) spans() []Span { return []Span{c.Static, c.Delta, c.DoubleDelta} }

// Dimension is the length of a frame.
func (c CepstraConfig) Dimension() int {
	return c.Static.size() + c.Delta.size() + c.DoubleDelta.size()
}

// Validate reports the first setting that is out of range for a spectrum of that many bands.
func (c CepstraConfig) Validate(bands int) error {
	for _, span := range c.spans() {
		if span[0] < 0 || span[0] > span[1] || span[1] > bands {
			return fmt.Errorf("cepstra %v are not within the %d bands", span, bands)
		}
	}
	switch {
	case c.Dimension() == 0:
		return errors.New("static, delta and double_delta choose no cepstra")
	case c.Root != 0 && !(c.Root >= 1 && c.Root <= 100):
		return errors.New("root must be from 1 to 100, or 0 for the logarithm")
	case !(c.Lifter >= 0 && c.Lifter <= 1000):
		return errors.New("lifter must be from 0 to 1000")
	case c.DeltaWindow < 1 || c.DeltaWindow > 10:
		return errors.New("delta_window must be from 1 to 10")
	}
	return c.Normalise.validate()
}

// Cepstra computes frames. It is for one goroutine.
type Cepstra struct {
	config  CepstraConfig
	dct     linalg.Packed[float32] // bands × count
	count   int
	filters [][]float32 // over time, for each order of derivative

	compressed, padded, derived, frames, kept linalg.Matrix[float32]
}

// NewCepstra takes a valid config.
func NewCepstra(config CepstraConfig, bands int) *Cepstra {
	c := &Cepstra{config: config, count: max(config.Static[1], config.Delta[1], config.DoubleDelta[1])}
	dct := linalg.New[float32](bands, c.count)
	for k := range c.count {
		gain := math.Sqrt(float64(min(k+1, 2)) / float64(bands))
		if config.Lifter > 0 {
			gain *= 1 + config.Lifter/2*math.Sin(math.Pi*float64(k)/config.Lifter)
		}
		for band := range bands {
			dct.Set(band, k, float32(gain*math.Cos(math.Pi*float64(k)*(float64(band)+0.5)/float64(bands))))
		}
	}
	c.dct = linalg.Pack(dct)
	delta := differentiate([]float32{1}, config.DeltaWindow)
	c.filters = [][]float32{{1}, delta, differentiate(delta, config.DeltaWindow)}
	return c
}

// differentiate convolves a filter with the regression slope k / Σk², for k in [−window, window].
func differentiate(filter []float32, window int) []float32 {
	result := make([]float32, len(filter)+2*window)
	norm := float32(window * (window + 1) * (2*window + 1) / 3)
	for k := -window; k <= window; k++ {
		f32.AddScaled(result[k+window:][:len(filter)], float32(k)/norm, filter)
	}
	return result
}

// Frames returns the normalised frames that keep marks. They are valid until the next call.
func (c *Cepstra) Frames(spectrogram Spectrogram, keep []bool) linalg.Matrix[float32] {
	frames := spectrogram.Mel.Rows
	c.frames.Resize(frames, c.config.Dimension())
	if frames == 0 {
		return c.frames
	}
	margin := c.transform(spectrogram, keep)
	column := 0
	for order, span := range c.config.spans() {
		if span.size() == 0 {
			continue
		}
		derived := c.derive(c.filters[order], margin)
		linalg.Copy(c.frames.Slice(0, frames, column, column+span.size()), derived.Slice(0, frames, span[0], span[1]))
		column += span.size()
	}
	c.config.Normalise.apply(&c.kept, c.frames, keep)
	return c.kept
}

// derive filters the padded cepstra over time.
func (c *Cepstra) derive(filter []float32, margin int) linalg.Matrix[float32] {
	if len(filter) == 1 {
		return c.padded.RowRange(margin, c.padded.Rows-margin)
	}
	// With each shift in time as one long row, the filter is a single product.
	c.derived.Resize(c.frames.Rows, c.count)
	shifts := linalg.Matrix[float32]{
		Rows: len(filter), Cols: len(c.derived.Data), RowStride: c.count, ColStride: 1,
		Data: c.padded.Data[(margin-len(filter)/2)*c.count:],
	}
	linalg.Mul(linalg.Of(1, shifts.Cols, c.derived.Data), linalg.Of(1, len(filter), filter), shifts)
	return c.derived
}

// transform fills padded with the cepstra, and repeats the first and last for margin rows.
func (c *Cepstra) transform(spectrogram Spectrogram, keep []bool) (margin int) {
	frames, margin := spectrogram.Mel.Rows, 2*c.config.DeltaWindow
	c.compressed.Resize(frames, spectrogram.Mel.Cols)
	c.compress(c.compressed.Data, spectrogram.Mel.Data)
	gain := c.rootGain(keep)
	if gain != 1 {
		f32.Scale(c.compressed.Data, c.compressed.Data, gain)
	}
	c.padded.Resize(frames+2*margin, c.count)
	cepstra := c.padded.RowRange(margin, margin+frames)
	if c.config.Bands {
		linalg.Copy(cepstra, c.compressed.Slice(0, frames, 0, c.count))
	} else {
		linalg.MulPacked(cepstra, c.compressed, c.dct)
	}
	if c.config.Energy {
		energy := c.compressed.Data[:frames]
		c.compress(energy, spectrogram.Energy)
		for t, e := range energy {
			cepstra.Set(t, 0, gain*e)
		}
	}
	for i := range margin {
		copy(c.padded.Row(i), cepstra.Row(0))
		copy(c.padded.Row(margin+frames+i), cepstra.Row(frames-1))
	}
	return margin
}

// rootGain brings the mean of the kept bands to 1. Under a root the level is a factor, which no mean removes.
func (c *Cepstra) rootGain(keep []bool) float32 {
	if c.config.Root == 0 {
		return 1
	}
	var sum, count float32
	for first, end := range runs(keep) {
		sum, count = sum+f32.Sum(c.compressed.RowRange(first, end).Data), count+float32((end-first)*c.compressed.Cols)
	}
	if count == 0 {
		return 1
	}
	return count / sum
}

func (c *Cepstra) compress(dst, power []float32) {
	f32.Clamp(dst, power, powerFloor, math.MaxFloat32)
	if c.config.Root == 0 {
		f32.LogInPlace(dst)
	} else {
		f32.PowInPlace(dst, 1/c.config.Root)
	}
}

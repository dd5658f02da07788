package frontend

import (
	"math"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/linalg"
)

// A Stream turns blocks of samples into Kaldi's mel frames with snipped edges: frame t covers the window that starts
// at sample t·hop. A frame is delayed by at most 16 hops, and no value depends on the sizes of the blocks.
// It is for one goroutine.
type Stream struct {
	analyser *Analyser
	pending  []float32 // from the next frame's first sample on
	frames   Frames
}

// NewStream takes a valid config.
func NewStream(config SpectrumConfig) *Stream { return &Stream{analyser: NewAnalyser(config)} }

// Reset starts another stream.
func (s *Stream) Reset() { s.pending, s.frames.Start, s.frames.Power.Rows = s.pending[:0], 0, 0 }

// Write adds samples, and returns the frames that are ready: with last, all that remain.
// They are valid until the next call.
func (s *Stream) Write(samples []float32, last bool) Frames {
	a, f := s.analyser, &s.frames
	hop, batch := a.config.Hop(), a.mel.Cols
	s.pending = append(s.pending, samples...)
	count := max(0, len(s.pending)-a.length+hop) / hop
	if !last {
		count -= count % batch
	}
	f.Start, f.Peak = f.End(), f.Peak[:0]
	f.Power.Resize(count, a.config.Bands)
	for first := 0; first < count; first += batch {
		a.analyseBatch(f.Power.RowRange(first, min(first+batch, count)), a.cut(s.pending, first*hop))
	}
	for t := range count {
		f.Peak = append(f.Peak, f32.MaxAbs(s.pending[t*hop:][:a.length]))
	}
	s.pending = append(s.pending[:0], s.pending[count*hop:]...)
	return *f
}

// kaldiPowerFloor is Kaldi's floor under the logarithm, the epsilon of a float32.
const kaldiPowerFloor = 0x1p-23

// NormaliseGlobally turns mel power, times powerGain, into Kaldi's log filterbanks less each band's mean, in place.
func NormaliseGlobally(frames linalg.Matrix[float32], powerGain float32) {
	f32.Scale(frames.Data, frames.Data, powerGain)
	f32.Clamp(frames.Data, frames.Data, kaldiPowerFloor, math.MaxFloat32)
	f32.LogInPlace(frames.Data)
	subtractMean(frames)
}

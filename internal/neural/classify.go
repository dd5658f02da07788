package neural

import (
	"math"
	"math/rand/v2"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/linalg"
)

// cosineScale turns a cosine into a logit.
const cosineScale = 30

// NewCentres returns a random unit vector for each class, to be trained beside an x-vector network.
func NewCentres(dimension, classes int, random *rand.Rand) Trainee {
	centres := &Network{}
	centres.Add(Layer{Taps: 1, Dilation: 1, Linear: true}, dimension, classes, random)
	normaliseColumns(centres.Layers[0].Weights)
	return Trainee{Network: centres, Centres: true}
}

// Clip is the rows [First, End) of some frames, and their class. Clips lie end to end, so that products are large.
type Clip struct{ First, End, Class int }

func (c Clip) of(frames linalg.Matrix[float32]) linalg.Matrix[float32] {
	return frames.RowRange(c.First, c.End)
}

// Classify is a Lesson's work on a few clips: the cross-entropy of a softmax over each one's cosines to the class centres,
// with margin taken off the true class's. The gradients are for Frames, Projection and centres,
// and lack the constant factor cosineScale, which no optimiser here would notice.
func (e *Embedder) Classify(gradients []Gradient, x *XVector, centres *Network, frames linalg.Matrix[float32], clips []Clip, margin float32) (loss float64) {
	hidden := e.frames.Forward(x.Frames, frames)
	sums, lengths := linalg.New[float32](len(clips), x.SumsLength()), make([]float32, len(clips))
	for i, clip := range clips {
		pool(sums.Row(i), clip.of(hidden))
	}
	units := e.Extract(x, sums)
	for i := range clips {
		lengths[i] = float32(math.Sqrt(float64(f32.SumOfSquares(units.Row(i))) + 1e-12))
		f32.Scale(units.Row(i), units.Row(i), 1/lengths[i])
	}
	cosines := e.centres.Forward(centres, units)
	for i, clip := range clips {
		loss += crossEntropy(cosines.Row(i), clip.Class, margin)
	}

	// The derivative by a vector is that by its direction, less the part along it.
	slopes := e.centres.Backward(centres, gradients[2], cosines, true)
	for i, length := range lengths {
		slope := slopes.Row(i)
		f32.AddScaled(slope, -f32.DotProduct(slope, units.Row(i)), units.Row(i))
		f32.Scale(slope, slope, 1/length)
	}
	slopes = e.projection.Backward(x.Projection, gradients[1], slopes, true)
	e.slope.Resize(hidden.Rows, hidden.Cols)
	for i, clip := range clips {
		unpool(clip.of(e.slope), clip.of(hidden), e.pooled.Row(i), slopes.Row(i))
	}
	e.frames.Backward(x.Frames, gradients[0], e.slope, false)
	return loss
}

// crossEntropy replaces cosines by its derivative by their logits.
func crossEntropy(cosines []float32, class int, margin float32) float64 {
	shares := cosines
	shares[class] -= margin
	f32.Affine(shares, shares, cosineScale, -cosineScale*f32.Max(shares))
	f32.Clamp(shares, shares, -40, 0) // smaller shares would bring slow denormal numbers
	f32.ExpInPlace(shares)
	f32.Scale(shares, shares, 1/f32.Sum(shares))
	loss := -math.Log(float64(shares[class]))
	shares[class]--
	return loss
}

// unpool spreads the derivatives by the mean μ and the deviation σ over the T frames:
//
//	∂/∂h = (∂/∂μ + ∂/∂σ · (h − μ)/σ) / T
func unpool(dst, hidden linalg.Matrix[float32], pooled, slope []float32) {
	width := hidden.Cols
	f32.Scale(slope, slope, 1/float32(hidden.Rows))
	offset, gain := slope[:width], slope[width:]
	for j := range width {
		gain[j] /= pooled[width+j]
		offset[j] -= gain[j] * pooled[j]
	}
	for t := range hidden.Rows {
		f32.FMA(dst.Row(t), hidden.Row(t), gain, offset)
	}
}

package frontend

import (
	"fmt"
	"iter"
	"math"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/linalg"
)

// Normalisation says what is taken out of the frames.
type Normalisation string

// The normalisations.
const (
	None         Normalisation = "none"
	Centred      Normalisation = "centred"       // 1, the mean of bands under a root; the rest is scaled by CentredScale
	Sliding      Normalisation = "sliding"       // the mean of the nearest 300 frames, speech or not
	Mean         Normalisation = "mean"          // the mean of the speech
	MeanVariance Normalisation = "mean-variance" // the mean and the variance of the speech
)

// CentredScale brings bands under a root to a deviation of about 1.
const CentredScale = 2.5

const slidingFrames = 300

func (n Normalisation) validate() error {
	switch n {
	case None, Centred, Sliding, Mean, MeanVariance:
		return nil
	}
	return fmt.Errorf("normalise is %q; it must be none, centred, sliding, mean or mean-variance", n)
}

// apply sets dst to the normalised frames that keep marks.
func (n Normalisation) apply(dst *linalg.Matrix[float32], frames linalg.Matrix[float32], keep []bool) {
	dst.Resize(frames.Rows, frames.Cols)
	kept := dst.Data[:0]
	for first, end := range runs(keep) {
		kept = append(kept, frames.RowRange(first, end).Data...)
	}
	dst.Resize(len(kept)/frames.Cols, frames.Cols)
	switch n {
	case Sliding:
		subtractSlidingMean(kept, frames, keep)
	case Centred:
		f32.Affine(kept, kept, CentredScale, -CentredScale)
	case Mean:
		subtractMean(*dst)
	case MeanVariance:
		subtractMean(*dst)
		divideByDeviation(*dst)
	case None:
	}
}

// runs yields each range [first, end) of marked frames.
func runs(marks []bool) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for first := 0; first < len(marks); first++ {
			end := first
			for end < len(marks) && marks[end] {
				end++
			}
			if end > first && !yield(first, end) {
				return
			}
			first = end
		}
	}
}

// subtractSlidingMean takes from each kept frame the mean of the window around it, which stays within the clip.
func subtractSlidingMean(kept []float32, frames linalg.Matrix[float32], keep []bool) {
	window, width := min(slidingFrames, frames.Rows), frames.Cols
	sum := sumOfRows(frames.RowRange(0, window))
	leaving, entering := frames.Data, frames.Data[window*width:]
	for t, marked := range keep {
		if t+slidingFrames/2 > window && len(entering) > 0 {
			f32.Add(sum, sum, entering)
			f32.Sub(sum, sum, leaving)
			leaving, entering = leaving[width:], entering[width:]
		}
		if marked {
			f32.AddScaled(kept[:width], -1/float32(window), sum)
			kept = kept[width:]
		}
	}
}

func sumOfRows(frames linalg.Matrix[float32]) []float32 {
	return linalg.Product(linalg.Constant[float32](1, frames.Rows, 1), frames).Data
}

func subtractMean(frames linalg.Matrix[float32]) {
	linalg.AddMul(frames, -1/float32(frames.Rows), linalg.Constant[float32](frames.Rows, 1, 1), linalg.Of(1, frames.Cols, sumOfRows(frames)))
}

func divideByDeviation(frames linalg.Matrix[float32]) {
	scale := make([]float32, frames.Cols)
	for t := range frames.Rows {
		f32.MulAdd(scale, frames.Row(t), frames.Row(t))
	}
	for j, squares := range scale {
		scale[j] = float32(1 / math.Sqrt(float64(squares)/float64(frames.Rows)+1e-10))
	}
	for t := range frames.Rows {
		f32.Mul(frames.Row(t), frames.Row(t), scale)
	}
}

package scorer

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
	"gonum.org/v1/gonum/mat"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/calibrate"
	"example.com/timbre/internal/covariance"
	"example.com/timbre/internal/linalg"
)

// The features that a clip has of its own. Its condition's traits follow them.
const (
	shortnessFeature = iota
	noiseFeature
	narrownessFeature
	residualFeature
	clipFeatureCount
)

// setClipFeatures takes the clip's unit embedding less its condition's mean. An unknown feature is NaN.
func setClipFeatures(dst []float32, q embedding.Quality, residual []float32) {
	dst[shortnessFeature] = float32(2 / (q.Speech + 1))
	dst[noiseFeature] = float32(1 / (1 + math.Exp((q.SNR-12)/5)))
	dst[narrownessFeature] = float32(min(max((7000-q.Bandwidth)/3500, 0), 1.3))
	dst[residualFeature] = f32.SumOfSquares(residual)
	if !q.Known() {
		copy(dst, slices.Repeat([]float32{float32(math.NaN())}, residualFeature))
	}
}

// Calibrator holds A, B and w of the package's formula. The vector f is 1 and then the normalised features.
type Calibrator struct {
	Ranges        []Range                `json:"ranges"`
	Scale         linalg.Matrix[float64] `json:"-" npy:"scale"`
	Offset        linalg.Matrix[float64] `json:"-" npy:"offset"`
	ChannelWeight float64                `json:"channel_weight"`
	// MinScale bounds fₑᵀA fₜ from below, so that a higher cosine is never weaker evidence.
	MinScale float64 `json:"min_scale"`
}

// Range clamps a feature to the values that the calibrator was fitted on, and standardises it.
type Range struct {
	Low       float64 `json:"low"`
	High      float64 `json:"high"`
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
}

func (c *Calibrator) validate(featureCount int) error {
	const maxWeight = 1e9
	isInvalid := func(r Range) bool { return !(r.Deviation > 1e-9 && max(-r.Low, r.High, r.Mean, -r.Mean) < maxWeight) }
	isHuge := func(weight float64) bool { return !(math.Abs(weight) < maxWeight) }
	if len(c.Ranges) != featureCount || slices.ContainsFunc(c.Ranges, isInvalid) || !(c.MinScale > 0) ||
		slices.ContainsFunc(slices.Concat(c.Scale.Data, c.Offset.Data, []float64{c.ChannelWeight, c.MinScale}), isHuge) {
		return errors.New("the scorer's calibrator needs a valid range for each feature, and finite weights")
	}
	return cmp.Or(
		c.Scale.CheckShape("the calibrator's scale", featureCount+1, featureCount+1),
		c.Offset.CheckShape("the calibrator's offset", featureCount+1, featureCount+1),
	)
}

// normaliseFeatures returns f for each row of features. An unknown feature takes its mean.
func (c *Calibrator) normaliseFeatures(features matrix) matrix {
	f := linalg.New[float32](features.Rows, features.Cols+1)
	for i := range f.Rows {
		row := f.Row(i)
		row[0] = 1
		for k, r := range c.Ranges {
			if value := float64(features.At(i, k)); !math.IsNaN(value) {
				row[1+k] = float32((min(max(value, r.Low), r.High) - r.Mean) / r.Deviation)
			}
		}
	}
	return f
}

// extend returns a copy whose matrices have zeros for any further features.
func (c *Calibrator) extend(ranges ...Range) Calibrator {
	other := *c
	other.Ranges = slices.Concat(c.Ranges, ranges)
	for _, m := range []*linalg.Matrix[float64]{&other.Scale, &other.Offset} {
		larger := linalg.New[float64](len(other.Ranges)+1, len(other.Ranges)+1)
		for i := range m.Rows {
			copy(larger.Row(i), m.Row(i))
		}
		*m = larger
	}
	return other
}

// WithCalibration returns a scorer whose scores are this one's, mapped by l.
func (s *Scorer) WithCalibration(l calibrate.Linear) *Scorer {
	other := *s
	other.Calibrator = s.Calibrator.extend()
	c := &other.Calibrator
	covariance.Scale(c.Scale, l.Scale)
	covariance.Scale(c.Offset, l.Scale)
	c.Offset.Row(0)[0] += l.Offset
	c.ChannelWeight, c.MinScale = l.Scale*c.ChannelWeight, l.Scale*c.MinScale
	return &other
}

// factorSymmetric returns F and the signs with m = F·diag(signs)·Fᵀ.
func factorSymmetric(m linalg.Matrix[float64]) (factors matrix, signs []float32) {
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(m.Rows, m.Clone().Data), true) {
		panic("scorer: the eigendecomposition of a small finite matrix did not converge")
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	factors, signs = linalg.New[float32](m.Rows, m.Cols), make([]float32, m.Cols)
	for k, value := range eigen.Values(nil) {
		var root float32
		root, signs[k] = splitSign(value)
		for i := range m.Rows {
			factors.Set(i, k, root*float32(vectors.At(i, k)))
		}
	}
	return factors, signs
}

// splitSign returns the root and the sign with value = sign·root².
func splitSign(value float64) (root, sign float32) {
	return float32(math.Sqrt(math.Abs(value))), float32(math.Copysign(1, value))
}

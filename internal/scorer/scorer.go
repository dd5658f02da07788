// Package scorer turns two embeddings into a log-likelihood ratio that holds in noise and through channels.
//
// It has three stages. A mixture of conditions gives each unit embedding x a posterior γ, removes the expected
// offset Σ γₖmₖ, and reports the traits of the condition. A transform whitens what is left and normalises its
// length, to y. Isotropic PLDA is then affine in the cosine yₑ·yₜ, and the calibrator gives its scale and offset
// from both sides' features f and channel coordinates c:
//
//	LLR = (fₑᵀA fₜ)·(yₑ·yₜ) + fₑᵀB fₜ + w·(cₑ·cₜ)
//
// Each term is a dot product of vectors that depend on one side, so a block of trials is three matrix products.
package scorer

import (
	"cmp"
	"errors"
	"math"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/linalg"
)

// DefaultThreshold is the log-likelihood ratio from which a new model accepts.
const DefaultThreshold = 3

type matrix = linalg.Matrix[float32]

// Scorer is immutable and safe to share.
type Scorer struct {
	Mixture Mixture `json:"mixture"`
	// Transform is dimension × dimension, and multiplies row vectors.
	Transform  matrix     `json:"-" npy:"transform,half"`
	Calibrator Calibrator `json:"calibrator"`
}

// Dimension is the length of the embeddings that the scorer takes.
func (s *Scorer) Dimension() int { return s.Transform.Rows }

// Validate checks the shapes of a scorer that was read from a file.
func (s *Scorer) Validate() error {
	if s.Dimension() == 0 {
		return errors.New("the scorer has no transform")
	}
	return cmp.Or(
		s.Transform.CheckShape("the scorer's transform", s.Dimension(), s.Dimension()),
		s.Mixture.validate(s.Dimension()),
		s.Calibrator.validate(clipFeatureCount+s.Mixture.Traits.Cols),
	)
}

// analysis has a row for each clip: y, the features before normalisation, and c.
type analysis struct{ vectors, features, channels matrix }

// analyse runs the mixture and the transform. The rows of a clip without speech have no meaning.
func (s *Scorer) analyse(clips []embedding.Embedding) analysis {
	x := stackUnitVectors(clips, s.Dimension())
	a := analysis{features: linalg.New[float32](len(clips), clipFeatureCount+s.Mixture.Traits.Cols)}
	a.channels = s.Mixture.projectChannels(x)
	posteriors := s.Mixture.computePosteriors(x)
	linalg.AddMul(x, -1, posteriors, s.Mixture.Means)
	if s.Mixture.Traits.Cols > 0 {
		linalg.Mul(a.features.Slice(0, x.Rows, clipFeatureCount, a.features.Cols), posteriors, s.Mixture.Traits)
	}
	a.vectors = linalg.Product(x, s.Transform)
	for i, clip := range clips {
		setClipFeatures(a.features.Row(i), clip.Quality, x.Row(i))
		normalise(a.vectors.Row(i))
	}
	return a
}

func stackUnitVectors(clips []embedding.Embedding, dimension int) matrix {
	x := linalg.New[float32](len(clips), dimension)
	for i, clip := range clips {
		copy(x.Row(i), clip.Vector)
		normalise(x.Row(i))
	}
	return x
}

// normalise scales a vector to unit length, unless it is zero. It first scales by the peak, so no square overflows.
func normalise(vector []float32) {
	if peak := f32.MaxAbs(vector); peak > 1e-30 {
		f32.Scale(vector, vector, 1/peak)
		f32.Scale(vector, vector, float32(1/math.Sqrt(float64(f32.SumOfSquares(vector)))))
	}
}

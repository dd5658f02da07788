// Package project maps embeddings to where PLDA's Gaussian assumptions hold:
// it centres, whitens, optionally reduces them by LDA, and normalises their length.
package project

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tphakala/simd/f64"

	"example.com/timbre/internal/covariance"
	"example.com/timbre/internal/linalg"
)

const batchSize = 512

// Projection computes Transform·(x − Mean), scaled to the length √Transform.Rows.
type Projection struct {
	Mean []float64 `json:"-" npy:"mean"`
	// Transform is outputs × inputs.
	Transform linalg.Matrix[float64] `json:"-" npy:"transform,single"`
}

// Fit learns a projection from vectors of equal length. If lda is above zero and below that length,
// it keeps the lda directions that best separate the speakers.
func Fit(vectors [][]float32, speakers []string, lda int) (Projection, error) {
	if len(vectors) < 2 {
		return Projection{}, errors.New("whitening needs at least two vectors")
	}
	dim := len(vectors[0])
	p := Projection{Mean: make([]float64, dim)}
	for _, v := range vectors {
		for i, x := range v {
			p.Mean[i] += float64(x)
		}
	}
	f64.Scale(p.Mean, p.Mean, 1/float64(len(vectors)))
	total := linalg.New[float64](dim, dim)
	for batch := range slices.Chunk(vectors, batchSize) {
		x := p.centre(batch)
		linalg.AddMul(total, 1/float64(len(vectors)), x.T(), x)
	}
	// Shrinking keeps directions that a small corpus never visited from being blown up.
	covariance.Shrink(total, math.Pow(covariance.Needed(dim, len(vectors)/4), 2))
	if err := linalg.Cholesky(total); err != nil {
		return Projection{}, fmt.Errorf("the training vectors are all the same: %w", err)
	}
	p.Transform = covariance.Identity(dim)
	linalg.SolveLower(total, p.Transform)
	if lda <= 0 || lda >= dim {
		return p, nil
	}
	// Whitened, the total covariance is the identity, so LDA is the leading directions of the speakers'.
	whitened := linalg.Product(p.speakerMeans(vectors, speakers), p.Transform.T())
	basis, err := covariance.Leading(linalg.Product(whitened.T(), whitened), lda)
	if err != nil {
		return Projection{}, fmt.Errorf("LDA: %w", err)
	}
	p.Transform = linalg.Product(basis, p.Transform)
	return p, nil
}

func (p Projection) centre(vectors [][]float32) linalg.Matrix[float64] {
	x := linalg.New[float64](len(vectors), len(p.Mean))
	for i, v := range vectors {
		row := x.Row(i)
		for j, mean := range p.Mean {
			row[j] = float64(v[j]) - mean
		}
	}
	return x
}

// speakerMeans has a row per speaker: the centred mean times the root of the speaker's count.
func (p Projection) speakerMeans(vectors [][]float32, speakers []string) linalg.Matrix[float64] {
	names := slices.Compact(slices.Sorted(slices.Values(speakers)))
	sums := linalg.New[float64](len(names), len(p.Mean))
	counts := make([]float64, len(names))
	for i, speaker := range speakers {
		s, _ := slices.BinarySearch(names, speaker)
		f64.AddScaled(sums.Row(s), 1, p.centre(vectors[i:i+1]).Row(0))
		counts[s]++
	}
	for s, n := range counts {
		f64.Scale(sums.Row(s), sums.Row(s), 1/math.Sqrt(n))
	}
	return sums
}

// Apply projects vectors of the mean's length. The result has a row for each.
func (p Projection) Apply(vectors [][]float32) linalg.Matrix[float64] {
	out := linalg.New[float64](len(vectors), p.Transform.Rows)
	for from := 0; from < len(vectors); from += batchSize {
		to := min(from+batchSize, len(vectors))
		linalg.Mul(out.Slice(from, to, 0, out.Cols), p.centre(vectors[from:to]), p.Transform.T())
	}
	for i := range out.Rows {
		Normalize(out.Row(i), math.Sqrt(float64(out.Cols)))
	}
	return out
}

// Restore returns the vector nearest the mean that Apply takes in the direction of projected.
func (p Projection) Restore(projected []float64) ([]float32, error) {
	gram := linalg.Product(p.Transform, p.Transform.T())
	if err := linalg.Cholesky(gram); err != nil {
		return nil, fmt.Errorf("the projection is singular: %w", err)
	}
	weights := linalg.Of(len(projected), 1, slices.Clone(projected))
	linalg.Solve(gram, weights)
	restored := linalg.Of(1, len(p.Mean), slices.Clone(p.Mean))
	linalg.AddMul(restored, 1, weights.T(), p.Transform)
	return linalg.Convert[float32](restored).Data, nil
}

// Normalize scales a vector to the given length, unless it is zero.
func Normalize(vector []float64, length float64) {
	if square := f64.SumOfSquares(vector); square > 0 {
		f64.Scale(vector, vector, length/math.Sqrt(square))
	}
}

// Validate checks the shapes and that every number is finite.
func (p Projection) Validate() error {
	if len(p.Mean) == 0 || p.Transform.Rows == 0 || p.Transform.Cols != len(p.Mean) {
		return errors.New("the projection's mean and transform do not fit each other")
	}
	if !covariance.Finite(p.Mean) || !covariance.Finite(p.Transform.Data) {
		return errors.New("the projection holds a value that is not finite")
	}
	return nil
}

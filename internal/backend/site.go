package backend

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tphakala/simd/f64"
	"gonum.org/v1/gonum/mat"

	"example.com/timbre/internal/covariance"
	"example.com/timbre/internal/linalg"
)

// SitePrefix starts the name of each PLDA condition that adaptation added.
const SitePrefix = "site-"

// CheckSamples reports a sample with speech that the back end cannot score.
func (b *Backend) CheckSamples(samples []Sample) error {
	for _, s := range samples {
		if err := cmp.Or(b.checkEmbedder(s.Embedder), checkClip(s.Embedding, b.Dimension(), "")); err != nil {
			return err
		}
	}
	return nil
}

// Centre returns bare samples whose vectors have a mean of zero, after PLDA's whitening where there is one.
func (b *Backend) Centre(samples []Sample) []Sample {
	x := linalg.Convert[float64](linalg.Of(len(samples), b.Dimension(), slices.Concat(vectorsOf(samples)...)))
	if b.Scorer == nil {
		x = b.project(vectorsOf(samples))
	}
	covariance.Estimate(x) // centres it
	rows, centred := linalg.Convert[float32](x), make([]Sample, len(samples))
	for i := range centred {
		centred[i].Vector = rows.Row(i)
	}
	return centred
}

// WithSite returns a back end with the noisy samples' distribution as a further condition. The samples must have
// passed CheckSamples. Speaker labels are not used, and the calibration does not change.
func (b *Backend) WithSite(samples []Sample) (*Backend, error) {
	samples = without(samples, func(s Sample) bool { return !isNoisy(s) })
	if b.Scorer != nil {
		return b.WithScorer(b.Scorer.WithSite(samples)), nil
	}
	mean, observed := covariance.Estimate(b.project(vectorsOf(samples)))
	space := b.Groups[0].Spaces[b.Groups[0].Conditions[0].Space]
	expected := space.Residual.Clone()
	linalg.AddMul(expected, 1, space.Loadings, space.Loadings.T())
	excess, err := findExcess(observed, expected, len(samples))
	if err != nil {
		return nil, err
	}
	// After length normalisation, the site's offset and excess leave the rest of each vector shorter.
	share := (covariance.MeanVariance(observed) - covariance.MeanVariance(excess)) / covariance.MeanVariance(expected)
	other := b.WithSiteCondition(mean, share, excess)
	return other, other.Validate()
}

// WithSiteCondition returns a PLDA back end with a copy of its first condition that has the given mean,
// covariances multiplied by share, and excess added to the residual. Under i-MAP the site is one more noise.
func (b *Backend) WithSiteCondition(mean []float64, share float64, excess covariance.Matrix) *Backend {
	other, group := b.clone(), b.Groups[0]
	name := fmt.Sprint(SitePrefix, len(b.Conditions()))
	if b.Rule != "" {
		offset := slices.Clone(mean)
		f64.Sub(offset, offset, group.Conditions[0].Mean)
		other.Bank = append(slices.Clone(b.Bank), Noise{name, offset, excess})
		return other
	}
	space := group.Spaces[group.Conditions[0].Space]
	space = Space{space.Loadings.Clone(), space.Residual.Clone()}
	covariance.Scale(space.Loadings, math.Sqrt(share))
	covariance.Scale(space.Residual, share)
	covariance.Add(space.Residual, 1, excess)
	other.Groups = slices.Clone(b.Groups)
	other.Groups[0] = Group{
		Spaces:     append(slices.Clone(group.Spaces), space),
		Conditions: append(slices.Clone(group.Conditions), Condition{Name: name, Mean: mean, Space: len(group.Spaces)}),
	}
	return other
}

// findExcess returns the part of observed, estimated from count vectors, that exceeds expected at the same trace
// by more than sampling explains. The bound is the Marchenko–Pastur edge.
func findExcess(observed, expected covariance.Matrix, count int) (covariance.Matrix, error) {
	n := observed.Rows
	excess := linalg.New[float64](n, n)
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(n, observed.Data), true) {
		return excess, errors.New("the eigendecomposition of the site's covariance did not converge")
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	edge, values := math.Pow(1+math.Sqrt(float64(n)/float64(count)), 2), eigen.Values(nil)
	ratio := covariance.MeanVariance(observed) / covariance.MeanVariance(expected)
	for i, value := range slices.Backward(values) {
		direction := linalg.Of(1, n, mat.Col(nil, i, &vectors))
		variance := ratio * f64.DotProduct(linalg.Product(direction, expected).Data, direction.Data)
		if value > edge*variance && i >= n/2 {
			linalg.AddMul(excess, value-variance, direction.T(), direction)
			ratio -= (value - variance) / float64(n) / covariance.MeanVariance(expected)
		}
	}
	covariance.Symmetrize(excess)
	return excess, nil
}

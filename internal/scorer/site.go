package scorer

import (
	"fmt"
	"math"
	"slices"

	"example.com/timbre/internal/calibrate"
	"example.com/timbre/internal/linalg"
)

const (
	// sitePriorShare is the prior of a site's conditions together, relative to that of all the others.
	sitePriorShare = 0.07
	// sitePosterior is the posterior from which a clip counts as wholly from the site.
	sitePosterior = 0.5
	maxSiteTrials = 10_000
)

// WithSite returns a scorer with a further condition for each of the samples' own. They take the traits of the
// conditions that they resemble, and a new trait that marks the site, whose weights are zero at first.
func (s *Scorer) WithSite(samples []Sample) *Scorer {
	old := &s.Mixture
	names, indices := indexConditions(samples)
	x := stackUnitVectors(GetEmbeddings(samples), s.Dimension())
	means := averageRows(x, indices, len(names))
	traits := averageRows(linalg.Product(old.computePosteriors(x), old.Traits), indices, len(names))
	sitePrior := max(1, sitePriorShare*float64(len(old.Names)))
	other := *s
	m := &other.Mixture
	m.Names, m.LogPriors = slices.Clone(old.Names), slices.Clone(old.LogPriors)
	m.Means = linalg.Of(old.Means.Rows+len(names), s.Dimension(), slices.Concat(old.Means.Data, means.Data))
	m.Traits = linalg.New[float32](m.Means.Rows, old.Traits.Cols+1)
	linalg.Copy(m.Traits.Slice(0, old.Traits.Rows, 0, old.Traits.Cols), old.Traits)
	for k := range names {
		row := m.Traits.Row(old.Traits.Rows + k)
		row[copy(row, traits.Row(k))] = 1
		m.Names = append(m.Names, fmt.Sprintf("site-%d-%d", m.Traits.Cols-traitCount, k+1))
		m.LogPriors = append(m.LogPriors, float32(math.Log(sitePrior/float64(len(names)))))
	}
	other.Calibrator = s.Calibrator.extend(Range{High: sitePosterior, Deviation: sitePosterior})
	return &other
}

// CalibrateSite fits the weights of the latest site to labelled samples, from the site and clean. If the site is
// simulated on other people's speech, the allowance for an unknown domain stays, as in Fit.
func (s *Scorer) CalibrateSite(samples []Sample, simulated bool) (*Scorer, error) {
	a := s.analyse(GetEmbeddings(samples))
	var trials []trial
	for _, pair := range SelectPairs(samples, maxSiteTrials, nil) {
		trials = append(trials, a.makeTrial(pair, false))
	}
	if simulated {
		trials = addDomainShift(trials, 1)
	}
	other := *s
	other.Calibrator = s.Calibrator.extend()
	return &other, other.Calibrator.refit(trials, len(s.Calibrator.Ranges))
}

// WithSiteCalibration returns a scorer that maps, on average, the scores between samples of the latest site by l.
func (s *Scorer) WithSiteCalibration(samples []Sample, l calibrate.Linear) *Scorer {
	f := s.Calibrator.normaliseFeatures(s.analyse(GetEmbeddings(samples)).features)
	mean, last := linalg.Convert[float64](averageRows(f, make([]int, f.Rows), 1)), f.Cols-1
	other := *s
	other.Calibrator = s.Calibrator.extend()
	c, weight := &other.Calibrator, 1/max(mean.At(0, last)*mean.At(0, last), 0.5)
	for _, m := range []linalg.Matrix[float64]{c.Scale, c.Offset} {
		m.Row(last)[last] += weight * (l.Scale - 1) * linalg.Product(linalg.Product(mean, m), mean.T()).At(0, 0)
	}
	c.Offset.Row(last)[last] += weight * l.Offset
	c.MinScale *= l.Scale
	return &other
}

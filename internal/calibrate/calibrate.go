// Package calibrate turns scores into log-likelihood ratios that mean what they say.
package calibrate

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/stat"

	"example.com/timbre/internal/covariance"
)

// Linear maps a score s to Scale·s + Offset.
type Linear struct {
	Scale  float64 `json:"scale"`
	Offset float64 `json:"offset"`
}

// Identity leaves scores as they are.
func Identity() Linear { return Linear{Scale: 1} }

// Apply calibrates one score.
func (l Linear) Apply(score float64) float64 { return l.Scale*score + l.Offset }

// Validate refuses a map that does not keep the order of scores.
func (l Linear) Validate() error {
	if !(l.Scale > 0) || !covariance.Finite([]float64{l.Scale, l.Offset}) {
		return errors.New("the calibration needs a finite offset and a finite scale above zero")
	}
	return nil
}

// Fit is logistic regression, with the targets weighted to make up the given prior.
// A set that is tiny or separable gives ratios no stronger than its size supports,
// and one that does not favour its targets gives ratios near 1.
func Fit(targets, impostors []float64, prior float64) (Linear, error) {
	switch {
	case len(targets) == 0 || len(impostors) == 0:
		return Linear{}, errors.New("calibration needs both target and impostor trials")
	case !covariance.Finite(targets) || !covariance.Finite(impostors):
		return Linear{}, errors.New("calibration needs finite scores")
	case !(prior > 0 && prior < 1):
		return Linear{}, errors.New("the calibration prior must be between 0 and 1")
	}
	centre, spread := stat.PopMeanStdDev(slices.Concat(targets, impostors), nil)
	const leastScale = 1e-6
	if spread == 0 {
		return Linear{Scale: leastScale, Offset: -leastScale * centre}, nil
	}
	r := &regression{logPrior: logit(prior), ridge: make([]float64, 2)}
	for _, s := range targets {
		r.add([]float64{(s - centre) / spread, 1}, true, 1/float64(len(targets)), len(targets), len(impostors))
	}
	for _, s := range impostors {
		r.add([]float64{(s - centre) / spread, 1}, false, 1/float64(len(impostors)), len(targets), len(impostors))
	}
	x, err := r.solve()
	if err != nil {
		return Linear{}, err
	}
	slope, intercept := x[0], x[1]
	if slope < leastScale {
		slope, intercept = leastScale, 0
	}
	return Linear{Scale: slope / spread, Offset: intercept - slope*centre/spread}, nil
}

package evaluate

import (
	"math"
	"slices"

	"example.com/timbre/internal/report"
)

// Estimate is a measured value with its 95% interval. Low and High are NaN when there are too few
// speakers for one.
type Estimate struct {
	Value, Low, High float64

	// Draws has the value in each resample; NaN where a resample lacks one kind of trial.
	Draws []float64 `json:"-"`
}

func newEstimate(value float64, draws []float64) Estimate {
	e := Estimate{Value: value, Low: math.NaN(), High: math.NaN(), Draws: draws}
	defined := slices.DeleteFunc(slices.Clone(draws), math.IsNaN)
	if len(defined) > resamples/2 {
		slices.Sort(defined)
		tail := len(defined) / 40
		e.Low, e.High = defined[tail], defined[len(defined)-1-tail]
	}
	return e
}

func (e Estimate) interval() *[2]float64 {
	if math.IsNaN(e.Low) {
		return nil
	}
	return &[2]float64{e.Low, e.High}
}

// Shown is the estimate as a report takes it.
func (e Estimate) Shown() report.Value { return report.Value{Mid: e.Value, Low: e.Low, High: e.High} }

// Ratio is a over b. Both must come from the same Bootstrap: the interval is paired, so it leaves out
// what the choice of speakers does to both alike.
func Ratio(a, b Estimate) Estimate {
	draws := make([]float64, len(a.Draws))
	for r := range draws {
		draws[r] = a.Draws[r] / b.Draws[r]
	}
	return newEstimate(a.Value/b.Value, draws)
}

// Mean averages one or more estimates from the same Bootstrap, with a paired interval.
func Mean(estimates ...Estimate) Estimate {
	value, draws := 0.0, make([]float64, len(estimates[0].Draws))
	for _, e := range estimates {
		value += e.Value / float64(len(estimates))
		for r := range draws {
			draws[r] += e.Draws[r] / float64(len(estimates))
		}
	}
	return newEstimate(value, draws)
}

package metric

import (
	"fmt"
	"math"
)

// Costs describes an application: what each kind of error costs, and how likely a target trial is.
type Costs struct {
	Miss        float64 `json:"miss"`
	FalseAccept float64 `json:"false_accept"`
	Prior       float64 `json:"prior"`
}

// SRE08 returns the costs of NIST's 2008 speaker recognition evaluation.
func SRE08() Costs { return Costs{Miss: 10, FalseAccept: 1, Prior: 0.01} }

// SRE10 returns the costs of NIST's 2010 speaker recognition evaluation.
func SRE10() Costs { return Costs{Miss: 1, FalseAccept: 1, Prior: 0.001} }

// VoxCeleb returns the costs that results on VoxCeleb are usually given with.
func VoxCeleb() Costs { return Costs{Miss: 1, FalseAccept: 1, Prior: 0.01} }

// Validate checks that both costs are positive and that the prior is a probability.
func (c Costs) Validate() error {
	if !(c.Prior > 0 && c.Prior < 1) {
		return fmt.Errorf("the prior must lie between 0 and 1, not %g", c.Prior)
	}
	if !(c.Miss > 0 && c.FalseAccept > 0) || math.IsInf(c.Threshold(), 0) || math.IsNaN(c.Threshold()) {
		return fmt.Errorf("the costs of a miss and a false accept must be positive and finite, not %g and %g", c.Miss, c.FalseAccept)
	}
	return nil
}

// Threshold is the Bayes threshold: the log-likelihood ratio from which accepting costs less than rejecting.
func (c Costs) Threshold() float64 {
	return math.Log(c.FalseAccept * (1 - c.Prior) / (c.Miss * c.Prior))
}

// ThresholdForFalseAccepts is a log-likelihood ratio that at most the given share of impostor trials reach.
//
// It holds for calibrated scores of any distribution: a likelihood ratio has a mean of 1 over impostors,
// so by Markov's inequality they reach 1/rate with a chance of at most rate.
func ThresholdForFalseAccepts(rate float64) (float64, error) {
	if !(rate > 0 && rate < 1) {
		return 0, fmt.Errorf("the false-accept rate must lie between 0 and 1, such as 0.001 for 0.1%%, not %g", rate)
	}
	return -math.Log(rate), nil
}

// DCF is the expected cost of a point's errors, over that of always giving the cheaper fixed answer.
func (c Costs) DCF(p Point) float64 {
	miss, falseAccept := c.Miss*c.Prior, c.FalseAccept*(1-c.Prior)
	return (miss*p.Miss + falseAccept*p.FalseAccept) / min(miss, falseAccept)
}

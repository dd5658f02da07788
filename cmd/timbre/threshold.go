package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"example.com/timbre/metric"
)

// thresholdFlags replace the model's threshold, directly, through a prior and costs, or through a false-accept rate.
type thresholdFlags struct {
	threshold    float64
	hasThreshold bool
	costs        metric.Costs
	rate         float64
}

// addTo adds the flags, and has them checked before the command runs.
func (f *thresholdFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Float64Var(&f.threshold, "threshold", 0, "`score` from which the speaker is the same (default: the model's)")
	flags.Float64Var(&f.costs.Prior, "prior", 0.5, "`probability` of the same speaker beforehand; sets the threshold with the costs")
	flags.Float64Var(&f.costs.Miss, "miss-cost", 1, "`cost` of rejecting the same speaker")
	flags.Float64Var(&f.costs.FalseAccept, "false-accept-cost", 1, "`cost` of accepting a different speaker")
	flags.Float64Var(&f.rate, "false-accept-rate", 0, "largest `share` of different speakers to accept, such as 0.001; sets the threshold")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if err := f.settle(flags.Changed); err != nil {
			return usageError(cmd, err)
		}
		return nil
	}
}

func (f *thresholdFlags) settle(given func(flag string) bool) (err error) {
	hasCosts := slices.ContainsFunc([]string{"prior", "miss-cost", "false-accept-cost"}, given)
	hasRate := given("false-accept-rate")
	f.hasThreshold = hasCosts || hasRate || given("threshold")
	switch {
	case hasCosts && hasRate, (hasCosts || hasRate) && given("threshold"):
		return errors.New("give only one of --threshold, --false-accept-rate, and a prior with costs")
	case hasRate:
		f.threshold, err = metric.ThresholdForFalseAccepts(f.rate)
	case hasCosts:
		f.threshold, err = f.costs.Threshold(), f.costs.Validate()
	}
	return err
}

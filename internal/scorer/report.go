package scorer

import (
	"fmt"
	"strings"

	"example.com/timbre/metric"
)

// Errors are fractions, but for Cllr. Those of the point are at the model's threshold.
type Errors struct {
	EER  float64 `json:"eer"`
	Cllr float64 `json:"cllr"`
	metric.Point
}

// Measurement is the result of a set of trials.
type Measurement struct {
	Targets   int `json:"targets"`
	Impostors int `json:"impostors"`
	Errors
}

// Measure returns the errors of the pairs in a group. The measurement is zero unless they are of both classes.
func Measure(pairs []Pair, scores []float64, group Group, threshold float64) Measurement {
	byClass := map[bool][]float64{}
	for i, pair := range pairs {
		if pair.Group == group {
			byClass[pair.Target] = append(byClass[pair.Target], scores[i])
		}
	}
	s, err := metric.New(byClass[true], byClass[false])
	if err != nil {
		return Measurement{}
	}
	return Measurement{len(byClass[true]), len(byClass[false]), Errors{s.EER(), s.Cllr(), s.At(threshold)}}
}

// Report gives a scorer's errors on speakers who were held out of its fit.
type Report struct {
	Speakers   int         `json:"speakers"`
	Conditions int         `json:"conditions"`
	Threshold  float64     `json:"threshold"`
	Rows       []ReportRow `json:"trials"`
}

// ReportRow is a group of trials.
type ReportRow struct {
	Name string `json:"name"`
	Measurement
}

// Text is the report for a terminal.
func (r *Report) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Fitted to %d speakers in %d conditions. On held-out speakers, with clips of 1 to 12 s,",
		r.Speakers, r.Conditions)
	fmt.Fprintf(&b, " at the threshold of %.3g:\n", r.Threshold)
	fmt.Fprintf(&b, "  %-24s %7s %9s %16s %7s\n", "", "EER %", "Misses %", "False accepts %", "Cllr")
	for _, row := range r.Rows {
		fmt.Fprintf(&b, "  %-24s %7.2f %9.1f %16.2f %7.3f\n",
			row.Name, 100*row.EER, 100*row.Miss, 100*row.FalseAccept, row.Cllr)
	}
	return b.String()
}

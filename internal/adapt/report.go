package adapt

import (
	"fmt"
	"strings"

	"example.com/timbre/internal/scorer"
)

// What a model was adapted from.
const (
	fromNoise      = "noise"
	fromLabelled   = "labelled"
	fromUnlabelled = "unlabelled"
)

// Report says what adapting does to held-out trials.
type Report struct {
	From       string   `json:"from"`
	Method     string   `json:"method"`
	Change     string   `json:"change"`
	Recordings int      `json:"recordings"`
	Speakers   int      `json:"speakers,omitempty"`
	NoiseTypes []string `json:"noise_types,omitempty"`
	// HeldOut counts the speakers in the trials, or the recordings if they have no labels.
	HeldOut   int     `json:"held_out"`
	Threshold float64 `json:"threshold"`
	// Rows need labels. Without them there is Accepted, the share that reach the threshold of the pairs that seem to be of two people.
	Rows     []Row   `json:"trials,omitempty"`
	Accepted *Shares `json:"accepted,omitempty"`
	Better   bool    `json:"better"`
}

// Shares are fractions.
type Shares struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Row is the trials that have so many sides from the site.
type Row struct {
	SiteSides int           `json:"site_sides"`
	Targets   int           `json:"targets"`
	Impostors int           `json:"impostors"`
	Before    scorer.Errors `json:"before"`
	After     scorer.Errors `json:"after"`
}

var rowTitles = []string{"Clean", "One side at the site", "Both sides at the site"}

// isBetter requires that no group's EER rises, that none accepts more than maxFalseAccepts of its impostors unless
// it did before, and that the site's Cllr falls, or its misses do.
func (r *Report) isBetter() bool {
	const eerTolerance, minCllrGain, minMissGain = 0.03, 0.02, 0.1
	var before, after scorer.Errors
	for _, row := range r.Rows {
		if getChange(row.Before.EER, row.After.EER) > eerTolerance ||
			row.After.FalseAccept > max(row.Before.FalseAccept, maxFalseAccepts) {
			return false
		}
		if row.SiteSides > 0 {
			before.Miss, before.Cllr = before.Miss+row.Before.Miss, before.Cllr+row.Before.Cllr
			after.Miss, after.Cllr = after.Miss+row.After.Miss, after.Cllr+row.After.Cllr
		}
	}
	cllrChange := getChange(before.Cllr, after.Cllr)
	return cllrChange < -minCllrGain || cllrChange < minCllrGain && getChange(before.Miss, after.Miss) < -minMissGain
}

// getChange is relative, except near zero, where a few trials would decide it.
func getChange(before, after float64) float64 { return (after - before) / max(before, 0.1) }

// Text is the report for a terminal.
func (r *Report) Text() string {
	var b strings.Builder
	if r.Accepted != nil {
		fmt.Fprintf(&b, "Fitted to %d recordings without labels: %s.\n", r.Recordings, r.Change)
		fmt.Fprintf(&b, "Of the pairs that seem to be of two people, %.2f%% reach the threshold of %.3g before, and %.2f%% after.\n",
			100*r.Accepted.Before, r.Threshold, 100*r.Accepted.After)
		b.WriteString("Error rates need speaker labels.\n")
		return b.String()
	}
	fmt.Fprintf(&b, "Fitted to %d recordings of %d speakers: %s.\n", r.Recordings, r.Speakers, r.Change)
	fmt.Fprintf(&b, "Before and after, on %d speakers held out of the fit, at the threshold of %.3g:\n", r.HeldOut, r.Threshold)
	fmt.Fprintf(&b, "  %-22s %15s %15s %15s %15s\n", "", "EER %", "Misses %", "False accepts %", "Cllr")
	for _, row := range r.Rows {
		old, adapted := row.Before, row.After
		fmt.Fprintf(&b, "  %-22s %8.2f %6.2f %8.1f %6.1f %8.2f %6.2f %8.3f %6.3f\n", rowTitles[row.SiteSides],
			100*old.EER, 100*adapted.EER, 100*old.Miss, 100*adapted.Miss, 100*old.FalseAccept, 100*adapted.FalseAccept, old.Cllr, adapted.Cllr)
	}
	if r.From == fromNoise {
		b.WriteString("If the model was trained on the reference, strangers will have more errors in both columns.\n")
	}
	return b.String()
}

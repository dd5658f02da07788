package scorer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"example.com/timbre/internal/calibrate"
	"example.com/timbre/internal/folds"
	"example.com/timbre/internal/parallel"
)

const (
	// MinSpeakers is the fewest that can be split into speakers to fit on and speakers to calibrate on.
	MinSpeakers = 3
	// MinCalibrationSpeakers is the fewest that calibrate safely. With six, several percent of impostors
	// have passed the default threshold, and with three most of them.
	MinCalibrationSpeakers = 16

	foldCount = 4
	// maxFoldTrials bounds the targets, and the impostors, of each group in a fold.
	maxFoldTrials = 1500
	maxSamples    = 20_000
)

// GetEvidenceLimit returns the largest size of log-likelihood ratio that a calibration on speakerCount speakers may
// give. A few speakers cannot show that a false accept is rarer than one in their number.
func GetEvidenceLimit(speakerCount int) float64 {
	if speakerCount >= MinCalibrationSpeakers {
		return math.Inf(1)
	}
	return math.Log(float64(speakerCount))
}

// Fit trains a scorer on samples of one encoder, and reports its errors at threshold. The mixture and the
// transform learn from all samples. The calibrator learns from folds: each scores speakers, and then also
// channel families and domains, under a mixture and a transform that were fitted without them.
func Fit(ctx context.Context, pool parallel.Pool, samples []Sample, threshold float64) (*Scorer, *Report, error) {
	samples = Subsample(Filter(samples, Sample.HasSpeech), maxSamples)
	speakers := ListSpeakers(samples)
	if len(speakers) < MinSpeakers {
		return nil, nil, fmt.Errorf("the scorer needs speech from at least %d speakers, and has it from %d",
			MinSpeakers, len(speakers))
	}
	var full *Scorer
	var foldTrials [2 * foldCount][]trial
	advance := pool.Stage("fitting the scorer", len(foldTrials)+1)
	err := pool.Each(ctx, len(foldTrials)+1, func(_, i int) (err error) {
		defer advance(1)
		if i == len(foldTrials) {
			full, err = fitStages(samples)
		} else {
			foldTrials[i], err = runFold(samples, i%foldCount, i >= foldCount)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	trials := slices.Concat(foldTrials[:]...)
	if !slices.ContainsFunc(trials, func(t trial) bool { return t.Target }) {
		return nil, nil, errors.New("the scorer needs speakers who have two recordings with speech, or 3 s in one")
	}
	domains, _ := indexBy(samples, func(s Sample) string { return s.Domain })
	c, domainCount := &full.Calibrator, len(domains)
	*c = c.extend(fitRanges(trials)...)
	if err := c.refit(addDomainShift(trials, domainCount), 0); err != nil {
		return nil, nil, err
	}
	c.MinScale = max(c.Scale.At(0, 0)/4, 1e-6)
	if !slices.ContainsFunc(samples, func(s Sample) bool { return s.Sex != "" }) {
		c.Offset.Row(0)[0] -= math.Ln2 // Half of the impostors were of the other sex, and too easy.
	}
	full = limitEvidence(full, len(speakers))
	report := full.measureTrials(trials, threshold)
	report.Speakers = len(speakers)
	return full, report, full.Validate()
}

// runFold returns the trials of one fold's speakers. With unseen, they are those of the fold's families and domains.
func runFold(samples []Sample, fold int, unseen bool) ([]trial, error) {
	anyHeldOut := slices.ContainsFunc(samples, func(s Sample) bool { return s.HeldOut })
	speakers := selectFold(samples, fold, func(s Sample) string { return s.Speaker })
	families := selectFold(samples, fold, func(s Sample) string { return s.Family })
	domains := selectFold(samples, fold, func(s Sample) string { return s.Domain })
	isUnseen := func(s Sample) bool { return unseen && (families[s.Family] || domains[s.Domain]) }
	training := Filter(samples, func(s Sample) bool { return !speakers[s.Speaker] && !isUnseen(s) })
	if len(training) == 0 || unseen && len(families)+len(domains) == 0 {
		return nil, nil
	}
	s, err := fitStages(training)
	if err != nil {
		return nil, err
	}
	tested := Filter(samples, func(s Sample) bool { return s.HeldOut || !anyHeldOut })
	inFold, eligible := make([]bool, len(tested)), make([]bool, len(tested))
	for i, sample := range tested {
		inFold[i], eligible[i] = speakers[sample.Speaker], !unseen || isUnseen(sample)
	}
	a := s.analyse(GetEmbeddings(tested))
	var trials []trial
	// Both sides are held out, or the calibrator would learn that a familiar voice is an impostor's.
	// A fold of one speaker has no such impostors.
	accept := func(i, j int) bool {
		return (eligible[i] || eligible[j]) && (inFold[i] && inFold[j] || len(speakers) == 1 && inFold[i] != inFold[j])
	}
	for _, pair := range SelectPairs(tested, maxFoldTrials, accept) {
		trials = append(trials, a.makeTrial(pair, unseen))
	}
	return trials, nil
}

// selectFold deals the samples' labels into folds in sorted order, and returns those of one fold.
// An empty label, or the only one, is in no fold.
func selectFold(samples []Sample, fold int, getLabel func(Sample) string) map[string]bool {
	all, selected := map[string]bool{}, map[string]bool{}
	for _, s := range samples {
		all[getLabel(s)] = true
	}
	for label, own := range folds.Deal(slices.Sorted(maps.Keys(all)), foldCount) {
		if own == fold && label != "" && len(all) > 1 {
			selected[label] = true
		}
	}
	return selected
}

// limitEvidence scales the scores down until none, for any features and cosine, is beyond GetEvidenceLimit.
func limitEvidence(s *Scorer, speakerCount int) *Scorer {
	if speakerCount >= MinCalibrationSpeakers {
		return s
	}
	c, extents := &s.Calibrator, []float64{1}
	for _, r := range c.Ranges {
		extents = append(extents, max(r.High-r.Mean, r.Mean-r.Low)/r.Deviation)
	}
	c.ChannelWeight = 0 // Its term has no useful bound.
	var largest float64
	for i, a := range extents {
		for j, b := range extents {
			largest += a * b * (math.Abs(c.Scale.At(i, j)) + math.Abs(c.Offset.At(i, j)))
		}
	}
	return s.WithCalibration(calibrate.Linear{Scale: min(1, GetEvidenceLimit(speakerCount)/largest)})
}

func (s *Scorer) measureTrials(trials []trial, threshold float64) *Report {
	r := &Report{Conditions: len(s.Mixture.Names), Threshold: threshold}
	for _, row := range []struct {
		name   string
		group  Group
		unseen bool
	}{
		{"Clean", BothClean, false}, {"Across channels", OneClean, false}, {"Shared channel", SharedChannel, false},
		{"Clean, unseen domain", BothClean, true}, {"Across, unseen channel", OneClean, true},
		{"Shared, unseen channel", SharedChannel, true},
	} {
		var pairs []Pair
		var scores []float64
		for _, t := range trials {
			if t.Group == row.group && t.unseen == row.unseen {
				pairs, scores = append(pairs, t.Pair), append(scores, s.Calibrator.scoreTrial(t))
			}
		}
		if m := Measure(pairs, scores, row.group, threshold); m.Targets > 0 {
			r.Rows = append(r.Rows, ReportRow{row.name, m})
		}
	}
	return r
}

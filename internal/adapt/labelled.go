package adapt

import (
	"context"
	"errors"
	"slices"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/folds"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/scorer"
)

const (
	siteChange = "the site as a condition"
	foldCount  = 2
	// maxFoldTrials bounds the targets, and the impostors, of each group in a fold.
	maxFoldTrials = 20_000
	// maxFalseAccepts is the rate above which a back end is unsafe at a site.
	maxFalseAccepts = 0.01
	// chanceEER is the EER from which the labels cannot be those of speakers.
	chanceEER = 0.42
)

// fitSite adds the samples' conditions to a back end. The default method also calibrates them.
func fitSite(b *backend.Backend, samples []backend.Sample, simulated bool) (*backend.Backend, error) {
	adapted, err := b.WithSite(samples)
	if err != nil || adapted.Scorer == nil {
		return adapted, err
	}
	calibrated, err := adapted.Scorer.CalibrateSite(samples, simulated)
	return adapted.WithScorer(calibrated), err
}

// adaptLabelled measures each fold of speakers under a fit to the other, and then fits to all of them.
func (j *Job) adaptLabelled(
	ctx context.Context, b *backend.Backend, samples []backend.Sample, r *Report,
) (*model.Model, *Report, error) {
	speakers := scorer.ListSpeakers(samples)
	r.Speakers, r.HeldOut, r.Threshold, r.Change = len(speakers), len(speakers), j.Model.Threshold, siteChange
	speakerFolds := folds.Deal(speakers, foldCount)
	var adapted *backend.Backend
	var pairs [foldCount][]scorer.Pair
	var before, after [foldCount][]float64
	advance := j.Pool.Stage("adapting", foldCount+1)
	err := j.Pool.Each(ctx, foldCount+1, func(_, fold int) error {
		defer advance(1)
		isHeldOut := func(s backend.Sample) bool { return speakerFolds[s.Speaker] == fold }
		fitted, err := fitSite(b, slices.DeleteFunc(slices.Clone(samples), isHeldOut), r.From == fromNoise)
		if err != nil {
			return err
		}
		if fold == foldCount { // no speaker is held out
			adapted = fitted
			return nil
		}
		heldOut := scorer.Filter(samples, isHeldOut)
		pairs[fold] = scorer.SelectPairs(heldOut, maxFoldTrials, nil)
		if before[fold], err = scorePairs(b, heldOut, pairs[fold]); err == nil {
			after[fold], err = scorePairs(fitted, heldOut, pairs[fold])
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for siteSides, group := range []scorer.Group{scorer.BothClean, scorer.OneClean, scorer.SharedChannel} {
		old := scorer.Measure(slices.Concat(pairs[:]...), slices.Concat(before[:]...), group, r.Threshold)
		current := scorer.Measure(slices.Concat(pairs[:]...), slices.Concat(after[:]...), group, r.Threshold)
		if old.Targets > 0 {
			r.Rows = append(r.Rows, Row{siteSides, old.Targets, old.Impostors, old.Errors, current.Errors})
		}
	}
	if !slices.ContainsFunc(r.Rows, func(row Row) bool { return min(row.Before.EER, row.After.EER) < chanceEER }) {
		return nil, nil, errors.New("a speaker's recordings are no more alike than any others; check the speaker labels")
	}
	r.Better = r.isBetter()
	return j.replaceBackend(b, adapted, r)
}

func scorePairs(b *backend.Backend, samples []backend.Sample, pairs []scorer.Pair) ([]float64, error) {
	matched, err := b.MatchAll(samples)
	if err != nil {
		return nil, err
	}
	scores := make([]float64, len(pairs))
	for i, pair := range pairs {
		scores[i] = matched.Score(pair.Enroll, pair.Test)
	}
	return scores, nil
}

package backend

import (
	"context"
	"math"
	"slices"

	"example.com/timbre/internal/calibrate"
	"example.com/timbre/internal/folds"
	"example.com/timbre/internal/scorer"
)

const (
	// foldClips bounds the clips of all folds together, whose pairs make the trials.
	foldClips = 20_000
	// foldTrials bounds the targets, and the impostors, that a fold keeps in each group.
	foldTrials = 80_000
)

// fold is a set of speakers whom a back end is fitted without, and then scores.
type fold struct {
	speakers map[string]bool
	clips    []Sample
	// The scores are raw. There are none if the other speakers were too few to train on.
	targets, impostors []float64
}

// holdOut makes one fold of the speakers that the encoder was not trained on. Without any it deals speakers into
// folds, and takes only those with several sessions if they are enough: they alone give honest target trials,
// and the impostors should come from the same population.
func holdOut(samples []Sample, count int) []*fold {
	if count == 0 {
		return nil
	}
	if heldOut := without(samples, func(s Sample) bool { return !s.HeldOut }); len(heldOut) > 0 {
		return []*fold{foldOf(heldOut, foldClips)}
	}
	first, recurring := map[string]*Sample{}, map[string]bool{}
	for i, s := range samples {
		if first[s.Speaker] == nil {
			first[s.Speaker] = &samples[i]
		}
		recurring[s.Speaker] = recurring[s.Speaker] || s.Session != first[s.Speaker].Session
	}
	speakers := scorer.ListSpeakers(samples)
	kept := slices.DeleteFunc(slices.Clone(speakers), func(s string) bool { return !recurring[s] })
	if len(kept) >= 4*count {
		speakers = kept
	}
	if count = min(count, len(speakers)/2); count < 2 {
		return nil
	}
	heldOut, speakerFolds := make([]*fold, count), folds.Deal(speakers, count)
	for f := range heldOut {
		heldOut[f] = foldOf(without(samples, func(s Sample) bool {
			own, found := speakerFolds[s.Speaker]
			return !found || own != f
		}), foldClips/2/count)
	}
	return heldOut
}

// foldOf holds out the speakers of some samples.
func foldOf(samples []Sample, limit int) *fold {
	f := &fold{speakers: map[string]bool{}, clips: scorer.Subsample(samples, limit)}
	for _, s := range samples {
		f.speakers[s.Speaker] = true
	}
	return f
}

func (f *fold) run(ctx context.Context, config Config, m method, samples []Sample) error {
	b, err := fitRaw(ctx, config, m, without(samples, func(s Sample) bool { return f.speakers[s.Speaker] }))
	if err != nil {
		// The fit on all speakers reports real faults. What is left is a fold that took the only
		// speakers of some condition, and the other folds do without it.
		return ctx.Err()
	}
	return f.score(b)
}

func (f *fold) score(b *Backend) error {
	matched, err := b.MatchAll(f.clips)
	if err != nil {
		return err
	}
	for _, pair := range scorer.SelectPairs(f.clips, foldTrials, nil) {
		if score := matched.Score(pair.Enroll, pair.Test); pair.Target {
			f.targets = append(f.targets, score)
		} else {
			f.impostors = append(f.impostors, score)
		}
	}
	return nil
}

// MatchAll sets each of the clips against each.
func (b *Backend) MatchAll(clips []Sample) (*Trials, error) {
	prepared, err := b.Prepare(Singles(scorer.GetEmbeddings(clips)))
	if err != nil {
		return nil, err
	}
	return b.Match(prepared, prepared)
}

// calibrateOn fits the calibration to the folds' trials. A corpus too small to spare any speakers
// is calibrated on its own training trials, whose targets are too easy: it then errs toward rejection.
func (b *Backend) calibrateOn(folds []*fold, samples []Sample, prior float64) error {
	all := foldOf(samples, foldClips/8)
	for _, f := range folds {
		all.targets, all.impostors = append(all.targets, f.targets...), append(all.impostors, f.impostors...)
	}
	if len(all.targets) == 0 {
		if err := all.score(b); err != nil {
			return err
		}
	}
	matched, err := b.MatchAll(all.clips)
	if err != nil {
		return err
	}
	l, err := calibrate.Fit(all.targets, all.impostors, prior)
	if err != nil {
		return err
	}
	// Vectors have a fixed length, so a clip's score against itself is about the highest that there is.
	largest := math.Abs(l.Apply(slices.Min(all.impostors)))
	for i := range all.clips {
		largest = max(largest, l.Apply(matched.Score(i, i)))
	}
	shrinkage := min(1, scorer.GetEvidenceLimit(len(all.speakers))/largest)
	b.Calibration = calibrate.Linear{Scale: shrinkage * l.Scale, Offset: shrinkage * l.Offset}
	return nil
}

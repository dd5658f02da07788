package evaluate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"example.com/timbre/internal/calibrate"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/folds"
	"example.com/timbre/metric"
)

// The fewest trials that a calibration is fitted on. A fit gives ratios no stronger than
// about its number of impostors, and weaker ones would seldom reach a threshold.
const (
	LeastTargets   = 20
	LeastImpostors = 100
)

const (
	mostFolds = 5
	// leastJudged is the fewest held-out trials of each kind that are worth reporting on.
	leastJudged = 10
	// mostFitted bounds the scores of each kind in a fit. Two parameters gain nothing from more.
	mostFitted = 100_000
)

// Refit is a calibration of scores, with what it does to them.
type Refit struct {
	calibrate.Linear
	Targets    int `json:"targets"`
	Impostors  int `json:"impostors"`
	LeftOut    int `json:"left_out"`
	Recordings int `json:"recordings"`
	Speakers   int `json:"speakers"` // those with target trials
	// HeldOut says that each trial of Before and After was judged by a fit that heard neither of its speakers.
	// Otherwise they are the trials of the fit itself.
	HeldOut bool      `json:"held_out"`
	Before  Judgement `json:"before"`
	After   Judgement `json:"after"`
	MinCllr float64   `json:"min_cllr"`
}

// Judgement is how well ratios serve, overall and at a threshold.
type Judgement struct {
	Cllr float64 `json:"cllr"`
	metric.Point
}

// CheckRefit fails unless the trials are labelled, and enough to calibrate on.
func CheckRefit(trials *corpus.Trials) error {
	if trials.Count(corpus.Unlabelled) > 0 {
		return CheckLabels(trials)
	}
	return checkCounts(trials.Count(corpus.Target), trials.Count(corpus.Nontarget))
}

func checkCounts(targets, impostors int) error {
	if targets < LeastTargets || impostors < LeastImpostors {
		return fmt.Errorf("calibration needs at least %d target and %d impostor trials, and there are %d and %d",
			LeastTargets, LeastImpostors, targets, impostors)
	}
	return nil
}

// Refit calibrates the scores of trials that passed CheckRefit, to be best at the given share of targets.
func (c *Clips) Refit(scores []float64, prior, threshold float64) (*Refit, error) {
	usable := c.usable()
	pick := func(keep func(corpus.Pair) bool) (l labelled) {
		for i, pair := range c.trials.Pairs {
			switch {
			case !usable[i] || !keep(pair):
			case c.trials.Labels[i] == corpus.Target:
				l.targets = append(l.targets, scores[i])
			default:
				l.impostors = append(l.impostors, scores[i])
			}
		}
		return l
	}
	all := pick(func(corpus.Pair) bool { return true })
	r := &Refit{Targets: len(all.targets), Impostors: len(all.impostors), Recordings: len(c.clips)}
	r.LeftOut = len(scores) - r.Targets - r.Impostors
	if err := checkCounts(r.Targets, r.Impostors); err != nil {
		return nil, fmt.Errorf("%w, after leaving out %s", err, r.leftOut())
	}
	if stat.Mean(all.targets, nil) <= stat.Mean(all.impostors, nil) {
		return nil, errors.New("the target trials score no higher than the others: check that the labels are not swapped")
	}
	var err error
	if r.Linear, err = all.fit(prior); err != nil {
		return nil, err
	}

	f := newFolds(c.trials)
	var before, after labelled
	for fold := range f.count {
		judged := pick(func(p corpus.Pair) bool { return f.enroll[p.Enroll] == fold && f.test[p.Test] == fold })
		rest := pick(func(p corpus.Pair) bool { return f.enroll[p.Enroll] != fold && f.test[p.Test] != fold })
		if l, err := rest.fit(prior); err == nil { // A fold may take all trials of a kind, and is then not judged.
			before.add(judged, calibrate.Identity())
			after.add(judged, l)
		}
	}
	r.Speakers, r.HeldOut = f.speakers, min(len(before.targets), len(before.impostors)) >= leastJudged
	if !r.HeldOut {
		before, after = all, labelled{}
		after.add(all, r.Linear)
	}
	return r, r.judge(before, after, threshold)
}

func (r *Refit) judge(before, after labelled, threshold float64) error {
	old, oldErr := metric.New(before.targets, before.impostors)
	fitted, err := metric.New(after.targets, after.impostors)
	if err := errors.Join(oldErr, err); err != nil {
		return err
	}
	r.Before, r.After, r.MinCllr = Judgement{old.Cllr(), old.At(threshold)}, Judgement{fitted.Cllr(), fitted.At(threshold)}, old.MinCllr()
	return nil
}

// usable marks the trials whose scores are evidence. One without speech scores 0 under any
// calibration, and a clip that meets itself would make the ratios too sure.
func (c *Clips) usable() []bool {
	voiced := func(clip int) bool { return c.clips[clip].HasSpeech() }
	usable := make([]bool, len(c.trials.Pairs))
	for i, pair := range c.trials.Pairs {
		enroll, test := c.enroll.clipsOf[pair.Enroll], c.test.clipsOf[pair.Test]
		usable[i] = slices.ContainsFunc(enroll, voiced) && slices.ContainsFunc(test, voiced) &&
			!slices.ContainsFunc(test, func(clip int) bool { return slices.Contains(enroll, clip) })
	}
	return usable
}

// trialFolds gives each id the fold of its speaker.
type trialFolds struct {
	count, speakers int
	enroll, test    []int
}

// newFolds deals out first the speakers who have target trials, so that each fold gets at least two.
func newFolds(trials *corpus.Trials) trialFolds {
	enroll, test := speakers(trials, nil)
	var targets []int32
	for i, pair := range trials.Pairs {
		if trials.Labels[i] == corpus.Target {
			targets = append(targets, enroll[pair.Enroll])
		}
	}
	f := trialFolds{speakers: len(slices.Compact(slices.Sorted(slices.Values(targets))))}
	f.count = max(1, min(mostFolds, f.speakers/2))
	speakerFolds := folds.Deal(slices.Concat(targets, enroll, test), f.count)
	for _, speaker := range enroll {
		f.enroll = append(f.enroll, speakerFolds[speaker])
	}
	for _, speaker := range test {
		f.test = append(f.test, speakerFolds[speaker])
	}
	return f
}

type labelled struct{ targets, impostors []float64 }

func (l *labelled) add(other labelled, through calibrate.Linear) {
	for _, score := range other.targets {
		l.targets = append(l.targets, through.Apply(score))
	}
	for _, score := range other.impostors {
		l.impostors = append(l.impostors, through.Apply(score))
	}
}

func (l labelled) fit(prior float64) (calibrate.Linear, error) {
	return calibrate.Fit(quantiles(l.targets), quantiles(l.impostors), prior)
}

// quantiles sorts the scores, and returns at most mostFitted that are evenly spread among them.
func quantiles(scores []float64) []float64 {
	slices.Sort(scores)
	kept := make([]float64, min(len(scores), mostFitted))
	for i := range kept {
		kept[i] = scores[(2*i+1)*len(scores)/(2*len(kept))]
	}
	return kept
}

func (r *Refit) leftOut() string {
	return fmt.Sprintf("%d trials that have no speech on one side, or the same clip on both", r.LeftOut)
}

// Text is the result for a terminal.
func (r *Refit) Text() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Fitted on %d target and %d impostor trials: scale %.3g, offset %.3g\n", r.Targets, r.Impostors, r.Scale, r.Offset)
	if r.LeftOut > 0 {
		fmt.Fprintf(&b, "Left out %s\n", r.leftOut())
	}
	if r.HeldOut {
		b.WriteString("Judged on speakers held out of the fit:\n")
	} else {
		b.WriteString("Too few speakers to hold any out. Judged on the trials of the fit, which flatters it:\n")
	}
	fmt.Fprintf(&b, "  Cllr           %.3f before, %.3f after (minimum %.3f)\n", r.Before.Cllr, r.After.Cllr, r.MinCllr)
	fmt.Fprintf(&b, "  Misses         %.2f%% before, %.2f%% after, at threshold %.3g\n", 100*r.Before.Miss, 100*r.After.Miss, r.After.Threshold)
	fmt.Fprintf(&b, "  False accepts  %.2f%% before, %.2f%% after\n", 100*r.Before.FalseAccept, 100*r.After.FalseAccept)
	return b.String()
}

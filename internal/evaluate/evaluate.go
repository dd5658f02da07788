// Package evaluate scores trial lists and measures the scores.
package evaluate

import (
	"fmt"
	"math"

	"example.com/timbre/internal/corpus"
	"example.com/timbre/metric"
)

// Options say what to measure.
type Options struct {
	Costs metric.Costs
	// Threshold is where misses and false accepts are counted.
	Threshold float64
	// Corpus describes the trials' recordings. Only By needs it, but it also tells Intervals who speaks.
	Corpus []corpus.Row
	// By names columns of the corpus. Trials are grouped by their test recording's value in each.
	By        []string
	Intervals bool
	Seed      uint64
}

// Evaluation is the result for a whole list and for its parts.
type Evaluation struct {
	Summary
	Costs metric.Costs `json:"costs"`
	// Standard holds the detection costs under each of StandardCosts.
	Standard map[string]DCF `json:"dcf"`
	By       []Breakdown    `json:"by,omitempty"`
}

// Summary describes a set of trials. Its Measures are nil unless it has both kinds.
type Summary struct {
	Targets   int `json:"targets"`
	Impostors int `json:"impostors"`
	*Measures
}

// Measures are the metrics of a set of trials. An interval is nil if it was not asked for or the speakers are too few.
type Measures struct {
	EER float64 `json:"eer"`
	DCF
	Cllr    float64 `json:"cllr"`
	MinCllr float64 `json:"min_cllr"`
	metric.Point
	EERInterval    *[2]float64 `json:"eer_interval,omitempty"`
	MinDCFInterval *[2]float64 `json:"min_dcf_interval,omitempty"`

	scores *metric.Scores
}

// Scores are those that were measured.
func (m *Measures) Scores() *metric.Scores { return m.scores }

// DCF is the normalised detection cost at the best threshold and at the Bayes threshold.
type DCF struct {
	MinDCF    float64 `json:"min_dcf"`
	ActualDCF float64 `json:"act_dcf"`
}

// StandardCosts returns the costs that published results use, by name.
func StandardCosts() map[string]metric.Costs {
	return map[string]metric.Costs{"sre08": metric.SRE08(), "sre10": metric.SRE10(), "voxceleb": metric.VoxCeleb()}
}

// CheckLabels fails unless every trial has a label and both kinds occur.
func CheckLabels(trials *corpus.Trials) error {
	for i, label := range trials.Labels {
		if label == corpus.Unlabelled {
			pair := trials.Pairs[i]
			return fmt.Errorf("%d of %d trials have no label, the first being %s %s: end each line with target or nontarget",
				trials.Count(label), len(trials.Labels), trials.Enroll[pair.Enroll], trials.Test[pair.Test])
		}
	}
	if targets := trials.Count(corpus.Target); targets == 0 || targets == len(trials.Labels) {
		return fmt.Errorf("%d target and %d nontarget trials: error rates need some of each", targets, len(trials.Labels)-targets)
	}
	return nil
}

// Evaluate measures one finite score per trial. The trials must pass CheckLabels.
// Its errors are about the corpus.
func Evaluate(trials *corpus.Trials, scores []float64, options Options) (*Evaluation, error) {
	j := job{Options: options, trials: trials, scores: scores}
	if options.Intervals {
		j.enrollSpeaker, j.testSpeaker = speakers(trials, options.Corpus)
	}
	e := &Evaluation{Costs: options.Costs, Standard: map[string]DCF{}}
	var err error
	if e.Summary, err = j.summarise(len(scores), func(i int) int { return i }); err != nil {
		return nil, err
	}
	for name, costs := range StandardCosts() {
		e.Standard[name] = DCF{e.scores.MinDCF(costs), e.scores.ActualDCF(costs)}
	}
	for _, column := range options.By {
		breakdown, err := j.breakDown(column)
		if err != nil {
			return nil, err
		}
		e.By = append(e.By, breakdown)
	}
	return e, nil
}

type job struct {
	Options
	trials                     *corpus.Trials
	scores                     []float64
	enrollSpeaker, testSpeaker []int32 // by id
}

// summarise measures the n trials that pick lists. They are not copied, since a list can fill much of memory.
func (j *job) summarise(n int, pick func(i int) int) (Summary, error) {
	var s Summary
	target := make([]bool, n)
	for i := range target {
		if target[i] = j.trials.Labels[pick(i)] == corpus.Target; target[i] {
			s.Targets++
		}
	}
	if s.Impostors = n - s.Targets; s.Targets == 0 || s.Impostors == 0 {
		return s, nil
	}
	b := &Bootstrap{target: target}
	if j.Intervals {
		b = newBootstrap(target, j.Seed, func(i int32) (enroll, test int32) {
			pair := j.trials.Pairs[pick(int(i))]
			return j.enrollSpeaker[pair.Enroll], j.testSpeaker[pair.Test]
		})
	}
	b.Costs = j.Costs
	result, err := b.run(func(i int) float64 { return j.scores[pick(i)] })
	if err != nil {
		return s, err
	}
	scores := result.Scores
	s.Measures = &Measures{
		EER: result.EER.Value, EERInterval: result.EER.interval(),
		DCF: DCF{result.MinDCF.Value, scores.ActualDCF(j.Costs)}, MinDCFInterval: result.MinDCF.interval(),
		Cllr: min(scores.Cllr(), math.MaxFloat64), MinCllr: scores.MinCllr(), // JSON has no infinity
		Point: scores.At(j.Threshold), scores: scores,
	}
	return s, nil
}

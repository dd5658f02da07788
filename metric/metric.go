// Package metric measures how well scores separate target trials (same speaker) from impostor trials.
//
// A higher score favours the target, and a trial is accepted when its score is at least the threshold.
// Rates are fractions. ActualDCF and Cllr read scores as natural-log likelihood ratios; every other
// measure depends only on their order.
package metric

import (
	"fmt"
	"math"
	"slices"
)

// Scores holds one system's target and impostor scores. It is immutable and safe to share.
// The measures that depend only on order are those of its Hull.
type Scores struct {
	Hull
	targets, impostors []float64 // ascending
}

// New copies and sorts the scores. It needs at least one of each kind, and all must be finite.
func New[T ~float32 | ~float64](targets, impostors []T) (*Scores, error) {
	return newScores(whole(targets), whole(impostors))
}

// Labelled is New for one list of trials, which it reads several times and so need not copy first.
func Labelled(target []bool, score func(trial int) float64) (*Scores, error) {
	kind := func(wanted bool) blocks[float64] {
		return func(yield func([]float64) bool) {
			block := make([]float64, 0, 1024)
			for trial, is := range target {
				if is == wanted {
					block = append(block, score(trial))
				}
				if len(block) == cap(block) || trial == len(target)-1 {
					if !yield(block) {
						return
					}
					block = block[:0]
				}
			}
		}
	}
	return newScores(kind(true), kind(false))
}

func newScores[T ~float32 | ~float64](targets, impostors blocks[T]) (*Scores, error) {
	var s Scores
	var err error
	if s.targets, err = sorted(targets); err != nil {
		return nil, fmt.Errorf("target trials: %w", err)
	}
	if s.impostors, err = sorted(impostors); err != nil {
		return nil, fmt.Errorf("impostor trials: %w", err)
	}
	s.Hull = NewHull(s.bins)
	return &s, nil
}

// Counts returns the number of trials of each kind.
func (s *Scores) Counts() (targets, impostors int) { return len(s.targets), len(s.impostors) }

// Range returns the lowest and the highest score.
func (s *Scores) Range() (low, high float64) {
	return min(s.targets[0], s.impostors[0]), max(s.targets[len(s.targets)-1], s.impostors[len(s.impostors)-1])
}

// At returns the error rates at a threshold.
func (s *Scores) At(threshold float64) Point {
	misses, _ := slices.BinarySearch(s.targets, threshold)
	rejected, _ := slices.BinarySearch(s.impostors, threshold)
	return s.point(threshold, float64(misses), float64(rejected))
}

// ActualDCF is the normalised detection cost at the Bayes threshold of the costs.
func (s *Scores) ActualDCF(c Costs) float64 { return c.DCF(s.At(c.Threshold())) }

// Cllr is the logarithmic cost of the ratios, in bits: 0 is perfect, and a ratio that is always 1 costs 1.
func (s *Scores) Cllr() float64 {
	mean := func(scores []float64, sign float64) (sum float64) {
		for _, score := range scores {
			x := sign * score
			sum += max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) // log(1 + eˣ) without overflow
		}
		return sum / float64(len(scores))
	}
	return (mean(s.targets, -1) + mean(s.impostors, 1)) / (2 * math.Ln2)
}

// bins yields the scores in ascending bins that each start at a target score. A threshold anywhere
// else accepts more impostors for the same misses, so it cannot be on the hull.
func (s *Scores) bins(yield func(Bin) bool) {
	bin, impostors := Bin{Low: math.Inf(-1)}, s.impostors
	for _, target := range s.targets {
		if target > bin.Low {
			for ; len(impostors) > 0 && impostors[0] < target; impostors = impostors[1:] {
				bin.Impostors++
			}
			if !yield(bin) {
				return
			}
			bin = Bin{Low: target}
		}
		bin.Targets++
	}
	bin.Impostors = float64(len(impostors))
	yield(bin)
}

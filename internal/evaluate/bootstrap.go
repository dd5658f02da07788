package evaluate

import (
	"math/rand/v2"
	"slices"

	"github.com/tphakala/simd/f64"

	"example.com/timbre/internal/corpus"
	"example.com/timbre/metric"
)

const (
	resamples = 500
	// fewestSpeakers is the fewest whose resamples say anything about other speakers.
	fewestSpeakers = 5
)

// Bootstrap gives intervals by resampling the speakers of one trial list with replacement. Trials that
// share a speaker are far from independent, so resampling trials would give intervals several times too narrow.
// Every Run uses the same resamples. A Bootstrap is safe to share.
type Bootstrap struct {
	// Costs are those of the minimum DCF. They start as VoxCeleb's.
	Costs metric.Costs

	speakers func(trial int32) (enroll, test int32)
	target   []bool
	byPair   []int32   // trial numbers, with those of the same two speakers together
	drawn    [][]uint8 // [speaker][resample] times drawn; nil with too few speakers
}

// Result is what a Bootstrap makes of one system's scores.
type Result struct {
	EER, MinDCF Estimate
	Scores      *metric.Scores
}

// NewBootstrap takes each trial's two speakers, numbered from 0, and its label. It keeps the slices.
func NewBootstrap(enrollSpeaker, testSpeaker []int32, target []bool, seed uint64) *Bootstrap {
	return newBootstrap(target, seed, func(trial int32) (int32, int32) { return enrollSpeaker[trial], testSpeaker[trial] })
}

func newBootstrap(target []bool, seed uint64, speakers func(trial int32) (enroll, test int32)) *Bootstrap {
	b := &Bootstrap{Costs: metric.VoxCeleb(), speakers: speakers, target: target}
	var drawn [][]uint8
	var present []int32
	for trial := range corpus.UpTo(len(target)) {
		for _, speaker := range b.pair(trial) {
			if lacking := int(speaker) + 1 - len(drawn); lacking > 0 {
				drawn = append(drawn, make([][]uint8, lacking)...)
			}
			if drawn[speaker] == nil {
				drawn[speaker] = make([]uint8, resamples)
				present = append(present, speaker)
			}
		}
	}
	if len(present) < fewestSpeakers {
		return b
	}
	slices.Sort(present)
	rng := rand.New(rand.NewPCG(seed, 0))
	for r := range resamples {
		for range present {
			drawn[present[rng.IntN(len(present))]][r]++
		}
	}
	b.drawn = drawn
	byFirst, _ := corpus.GroupBy(corpus.UpTo(len(target)), len(drawn), func(trial int32) int32 { return b.pair(trial)[0] })
	b.byPair, _ = corpus.GroupBy(slices.Values(byFirst), len(drawn), func(trial int32) int32 { return b.pair(trial)[1] })
	return b
}

func (b *Bootstrap) pair(trial int32) [2]int32 {
	enroll, test := b.speakers(trial)
	return [2]int32{min(enroll, test), max(enroll, test)}
}

// Run measures one score per trial.
func (b *Bootstrap) Run(scores []float64) (Result, error) {
	return b.run(func(trial int) float64 { return scores[trial] })
}

func (b *Bootstrap) run(score func(trial int) float64) (Result, error) {
	s, err := metric.Labelled(b.target, score)
	if err != nil {
		return Result{}, err
	}
	var eers, costs []float64
	if b.drawn != nil {
		// The DET curve's thresholds include the hull's vertices and are dense enough for any resample's.
		var cuts []float64
		for _, p := range s.DET() {
			cuts = append(cuts, p.Threshold)
		}
		counts := b.histograms(score, cuts)
		for r := range resamples {
			hull := metric.NewHull(func(yield func(metric.Bin) bool) {
				for i, cut := range cuts {
					if !yield(metric.Bin{Low: cut, Impostors: counts[2*i][r], Targets: counts[2*i+1][r]}) {
						return
					}
				}
			})
			eers, costs = append(eers, hull.EER()), append(costs, hull.MinDCF(b.Costs))
		}
	}
	return Result{newEstimate(s.EER(), eers), newEstimate(s.MinDCF(b.Costs), costs), s}, nil
}

// histograms counts the trials of all resamples at once. Rows 2i and 2i+1 hold the impostors and the
// targets from cuts[i] up. A trial counts once for each draw of its speaker, or each pair of draws of its two.
func (b *Bootstrap) histograms(score func(trial int) float64, cuts []float64) [][resamples]float64 {
	counts := make([][resamples]float64, 2*len(cuts))
	own := make([]float64, len(counts)) // the current pair's histogram
	var filled []int
	var weights [resamples]float64
	for i, trial := range b.byPair {
		bin, exact := slices.BinarySearch(cuts, score(int(trial)))
		if !exact {
			bin--
		}
		row := 2 * bin
		if b.target[trial] {
			row++
		}
		if own[row]++; own[row] == 1 {
			filled = append(filled, row)
		}
		pair := b.pair(trial)
		if i+1 < len(b.byPair) && b.pair(b.byPair[i+1]) == pair {
			continue
		}
		first, second := b.drawn[pair[0]], b.drawn[pair[1]]
		for r := range weights {
			weights[r] = float64(first[r])
			if pair[0] != pair[1] {
				weights[r] *= float64(second[r])
			}
		}
		for _, row := range filled {
			f64.AddScaled(counts[row][:], own[row], weights[:])
			own[row] = 0
		}
		filled = filled[:0]
	}
	return counts
}

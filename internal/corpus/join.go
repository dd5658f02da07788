package corpus

import (
	"cmp"
	"math"
	"slices"
)

// join finds the trials that scores belong to. It sorts them only if the two files differ in order.
type join struct {
	pairs        []Pair
	enroll, test idTable
	scores       []float64 // NaN until scored
	next         int       // the trial after the last one scored
	sorted       []int32   // trials in order of their pair
	starts       []int     // where each enrolment's trials start in sorted
}

func newJoin(t *Trials) *join {
	j := &join{pairs: t.Pairs, scores: slices.Repeat([]float64{math.NaN()}, len(t.Pairs))}
	for _, id := range t.Enroll {
		j.enroll.intern([]byte(id))
	}
	for _, id := range t.Test {
		j.test.intern([]byte(id))
	}
	return j
}

// unscored returns a trial of the pair that has no score yet, or absent.
func (j *join) unscored(pair Pair) (trial int, listed bool) {
	if j.next < len(j.pairs) && j.pairs[j.next] == pair && math.IsNaN(j.scores[j.next]) {
		j.next++
		return j.next - 1, true
	}
	trials := j.trialsOf(pair)
	for _, trial := range trials {
		if math.IsNaN(j.scores[trial]) {
			j.next = int(trial) + 1
			return int(trial), true
		}
	}
	return absent, len(trials) > 0
}

func (j *join) trialsOf(pair Pair) []int32 {
	if j.sorted == nil {
		j.sort()
	}
	trials := j.sorted[j.starts[pair.Enroll]:j.starts[pair.Enroll+1]]
	search := func(test int32) int {
		i, _ := slices.BinarySearchFunc(trials, test, func(trial, test int32) int { return cmp.Compare(j.pairs[trial].Test, test) })
		return i
	}
	return trials[search(pair.Test):search(pair.Test+1)]
}

func (j *join) sort() {
	j.sorted, j.starts = GroupBy(UpTo(len(j.pairs)), len(j.enroll.ids), func(trial int32) int32 { return j.pairs[trial].Enroll })
	for i := range j.enroll.ids {
		slices.SortFunc(j.sorted[j.starts[i]:j.starts[i+1]], func(a, b int32) int {
			return cmp.Or(cmp.Compare(j.pairs[a].Test, j.pairs[b].Test), cmp.Compare(a, b))
		})
	}
}

// finish gives the copies of a trial that was scored once its score, and counts the trials that have none.
func (j *join) finish() tally {
	missing := tally{what: "missing"}
	for trial, pair := range j.pairs {
		if !math.IsNaN(j.scores[trial]) {
			continue
		}
		if j.scores[trial] = j.scores[j.trialsOf(pair)[0]]; math.IsNaN(j.scores[trial]) {
			missing.add(func() string { return j.enroll.ids[pair.Enroll] + " " + j.test.ids[pair.Test] })
		}
	}
	return missing
}

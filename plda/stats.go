package plda

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tphakala/simd/f64"

	"example.com/timbre/internal/covariance"
	"example.com/timbre/internal/linalg"
)

// Sample is a training vector.
type Sample struct {
	Vector  []float64
	Speaker string
	// Condition is [Clean] when empty. The Block structure groups names by what precedes their '@'.
	Condition string
}

// Stats is all that training needs of a set of samples. Its size does not grow with their number.
type Stats struct {
	dim        int
	conditions map[string]*conditionStats
}

type conditionStats struct {
	scatter  matrix // Σ xxᵀ
	speakers map[string]*tally
}

type tally struct {
	count int
	sum   []float64
}

// Accumulate summarises samples.
func Accumulate(samples []Sample) (*Stats, error) {
	if len(samples) == 0 || len(samples[0].Vector) == 0 {
		return nil, errors.New("there are no vectors to train on")
	}
	s := &Stats{dim: len(samples[0].Vector), conditions: map[string]*conditionStats{}}
	vectors := map[string][][]float64{}
	for i, sample := range samples {
		if err := checkVector(sample.Vector, s.dim); err != nil {
			return nil, fmt.Errorf("sample %d: %w", i+1, err)
		}
		name := cmp.Or(sample.Condition, Clean)
		s.condition(name).add(sample.Speaker, 1, sample.Vector)
		vectors[name] = append(vectors[name], sample.Vector)
	}
	for name, all := range vectors {
		for batch := range slices.Chunk(all, batchSize) {
			x := covariance.Stack(batch, s.dim)
			linalg.AddMul(s.conditions[name].scatter, 1, x.T(), x)
		}
	}
	return s, nil
}

// Merge adds the statistics of other samples.
func (s *Stats) Merge(other *Stats) error {
	if other.dim != s.dim {
		return fmt.Errorf("statistics of %d and %d dimensions cannot be merged", s.dim, other.dim)
	}
	for name, c := range other.conditions {
		s.condition(name).merge(c)
	}
	return nil
}

func (s *Stats) condition(name string) *conditionStats {
	if s.conditions[name] == nil {
		s.conditions[name] = newConditionStats(s.dim)
	}
	return s.conditions[name]
}

// names puts the clean condition first, and the rest in order.
func (s *Stats) names() []string {
	names := slices.Sorted(maps.Keys(s.conditions))
	if i := slices.Index(names, Clean); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, Clean)
	}
	return names
}

func newConditionStats(dim int) *conditionStats {
	return &conditionStats{scatter: linalg.New[float64](dim, dim), speakers: map[string]*tally{}}
}

func (c *conditionStats) add(speaker string, count int, sum []float64) {
	t := c.speakers[speaker]
	if t == nil {
		t = &tally{sum: make([]float64, len(sum))}
		c.speakers[speaker] = t
	}
	t.count += count
	f64.AddScaled(t.sum, 1, sum)
}

func (c *conditionStats) merge(other *conditionStats) {
	covariance.Add(c.scatter, 1, other.scatter)
	for speaker, t := range other.speakers {
		c.add(speaker, t.count, t.sum)
	}
}

func (c *conditionStats) mean() (mean []float64, count int) {
	mean = make([]float64, c.scatter.Rows)
	for _, speaker := range slices.Sorted(maps.Keys(c.speakers)) {
		f64.AddScaled(mean, 1, c.speakers[speaker].sum)
		count += c.speakers[speaker].count
	}
	f64.Scale(mean, mean, 1/float64(count))
	return mean, count
}

func mergeAll(parts []*conditionStats) *conditionStats {
	all := newConditionStats(parts[0].scatter.Rows)
	for _, part := range parts {
		all.merge(part)
	}
	return all
}

// spaceStats are the centred statistics of the conditions that share one space.
type spaceStats struct {
	count   int
	scatter matrix // Σ (x − m)(x − m)ᵀ
	counts  []int  // nₛ
	sums    matrix // fₛ: speakers × dimension
}

func newSpaceStats(speakers, dim int) *spaceStats {
	return &spaceStats{
		scatter: linalg.New[float64](dim, dim),
		counts:  make([]int, speakers),
		sums:    linalg.New[float64](speakers, dim),
	}
}

// addCentred adds a condition's statistics about mean. With x̄ for the condition's own mean,
// Σ (x − m)(x − m)ᵀ = Σ xxᵀ − N x̄x̄ᵀ + N (x̄ − m)(x̄ − m)ᵀ.
func (s *spaceStats) addCentred(c *conditionStats, mean []float64, speakers []string) {
	own, count := c.mean()
	s.count += count
	covariance.Add(s.scatter, 1, c.scatter)
	row := linalg.Of(1, len(own), own)
	linalg.AddMul(s.scatter, -float64(count), row.T(), row)
	f64.AddScaled(own, -1, mean)
	linalg.AddMul(s.scatter, float64(count), row.T(), row)
	for i, speaker := range speakers {
		if t := c.speakers[speaker]; t != nil {
			s.counts[i] += t.count
			f64.AddScaled(s.sums.Row(i), 1, t.sum)
			f64.AddScaled(s.sums.Row(i), -float64(t.count), mean)
		}
	}
}

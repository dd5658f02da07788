package metric

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLabelledSortsEachKind(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, draw := range map[string]func() float64{
		"normal": random.NormFloat64,
		"tied":   func() float64 { return float64(random.IntN(5)) },
		"skewed": func() float64 { return math.Exp(50 * random.NormFloat64()) },
	} {
		scores, target, want := make([]float64, 300_000), make([]bool, 300_000), map[bool][]float64{}
		for i := range scores {
			scores[i], target[i] = draw(), random.IntN(10) == 0
			want[target[i]] = append(want[target[i]], scores[i])
		}
		got, err := Labelled(target, func(trial int) float64 { return scores[trial] })
		slices.Sort(want[true])
		slices.Sort(want[false])
		if err != nil || !slices.Equal(got.targets, want[true]) || !slices.Equal(got.impostors, want[false]) {
			t.Errorf("%s scores are not sorted: %v", name, err)
		}
	}
}

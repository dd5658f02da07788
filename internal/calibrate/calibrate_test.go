package calibrate

import (
	"math"
	"math/rand/v2"
	"testing"
)

// Between unit Gaussians at ±1 the log ratio is 2x, whatever the prior and the sizes of the classes.
func TestFitRecoversTheTrueRatio(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	draw := func(n int, mean float64) (scores []float64) {
		for range n {
			scores = append(scores, 40*(mean+rng.NormFloat64())-100)
		}
		return scores
	}
	targets, impostors := draw(10_000, 1), draw(40_000, -1)
	for _, prior := range []float64{0.5, 0.05} {
		l, err := Fit(targets, impostors, prior)
		for _, x := range []float64{-1, 0, 2} {
			if got := l.Apply(40*x - 100); err != nil || math.Abs(got-2*x) > 0.1 {
				t.Errorf("prior %g: at %g the ratio is %g (%v)", prior, x, got, err)
			}
		}
	}
}

func TestHardSetsStayModest(t *testing.T) {
	for _, c := range []struct {
		name               string
		targets, impostors []float64
		want               float64 // at the first target
	}{
		{"separable", []float64{900, 900, 900}, []float64{-500, -500, -500}, math.Log(3)},
		{"reversed", []float64{-1, -2, -3}, []float64{1, 2, 3}, 0},
		{"tied", []float64{7}, []float64{7, 7}, 0},
	} {
		l, err := Fit(c.targets, c.impostors, 0.1)
		if got := l.Apply(c.targets[0]); err != nil || l.Validate() != nil || math.Abs(got-c.want) > 1e-3 {
			t.Errorf("%s: the ratio is %g, want %g (%v)", c.name, got, c.want, err)
		}
	}
	if _, err := Fit(nil, []float64{1}, 0.5); err == nil {
		t.Error("a set without targets was accepted")
	}
}

// Between unit Gaussians at (1, 0) and (0, 2) the log ratio is x − 2y + 1.5.

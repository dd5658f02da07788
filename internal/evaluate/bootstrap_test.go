package evaluate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/timbre/metric"
)

// population has every pair of clips as a trial. Some speakers are harder than others, and some pairs more alike.
type population struct {
	enroll, test []int32
	target       []bool
	scores       []float64
}

func newPopulation(seed uint64, speakers, clips int) (p population) {
	rng := rand.New(rand.NewPCG(seed, 1))
	trait := make([]float64, speakers)
	for i := range trait {
		trait[i] = rng.NormFloat64()
	}
	for i := range speakers * clips {
		for j := range speakers * clips {
			a, b := i/clips, j/clips
			score := rng.NormFloat64() + 0.3*(trait[a]+trait[b])
			if a == b {
				score = 3 + rng.NormFloat64() - 0.7*trait[a]
			}
			if i != j {
				p.enroll, p.test = append(p.enroll, int32(a)), append(p.test, int32(b))
				p.target, p.scores = append(p.target, a == b), append(p.scores, score)
			}
		}
	}
	return p
}

func (p population) run(t testing.TB, seed uint64) Result {
	t.Helper()
	result, err := NewBootstrap(p.enroll, p.test, p.target, seed).Run(p.scores)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestResamplesMatchRepeatedTrials(t *testing.T) {
	p := newPopulation(1, 12, 14)
	b, result := NewBootstrap(p.enroll, p.test, p.target, 7), p.run(t, 7)
	for r := range 20 {
		var targets, impostors []float64
		for i, score := range p.scores {
			first, second := int(b.drawn[p.enroll[i]][r]), int(b.drawn[p.test[i]][r])
			if p.target[i] {
				targets = append(targets, slices.Repeat([]float64{score}, first)...)
			} else {
				impostors = append(impostors, slices.Repeat([]float64{score}, first*second)...)
			}
		}
		want, err := metric.New(targets, impostors)
		if err != nil {
			t.Fatal(err)
		}
		if got := result.EER.Draws[r]; math.Abs(got/want.EER()-1) > 0.01 {
			t.Errorf("resample %d: EER %v, want %v", r, got, want.EER())
		}
		if got := result.MinDCF.Draws[r]; math.Abs(got/want.MinDCF(b.Costs)-1) > 0.02 {
			t.Errorf("resample %d: minimum DCF %v, want %v", r, got, want.MinDCF(b.Costs))
		}
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	// Targets are N(3, 1 + 0.7²) and impostors N(0, 1 + 2·0.3²).
	truth := math.Erfc(3/(math.Sqrt(1.49)+math.Sqrt(1.18))/math.Sqrt2) / 2
	covered, width := 0, 0.0
	for seed := range uint64(40) {
		eer := newPopulation(seed, 30, 5).run(t, seed).EER
		if eer.Low <= truth && truth <= eer.High {
			covered++
		}
		width += (eer.High - eer.Low) / 40
	}
	if covered < 34 || width > truth {
		t.Errorf("%d of 40 intervals cover %.3f, and their mean width is %.3f", covered, truth, width)
	}
}

func TestPairedIntervals(t *testing.T) {
	p := newPopulation(2, 20, 8)
	good := p.run(t, 1).EER
	if other := p.run(t, 2).EER; other.Value != good.Value || other.Low == good.Low {
		t.Errorf("another seed gives %v from %v, against %v from %v", other.Value, other.Low, good.Value, good.Low)
	}
	if same := Ratio(p.run(t, 1).EER, good); same.Low != 1 || same.High != 1 {
		t.Errorf("a system against itself: %v to %v", same.Low, same.High)
	}
	for i := range p.scores {
		if p.target[i] {
			p.scores[i] -= 0.3
		}
	}
	worse := p.run(t, 1).EER
	if worse.Low > good.High {
		t.Fatal("the separate intervals should overlap")
	}
	if ratio := Ratio(worse, good); ratio.Low <= 1 || ratio.Value < ratio.Low || ratio.Value > ratio.High {
		t.Errorf("ratio %v (%v to %v)", ratio.Value, ratio.Low, ratio.High)
	}
	if mean := Mean(good, worse); mean.Value != (good.Value+worse.Value)/2 || mean.Low <= good.Low || mean.High >= worse.High {
		t.Errorf("mean %v (%v to %v)", mean.Value, mean.Low, mean.High)
	}
}

func TestFewSpeakersGiveNoInterval(t *testing.T) {
	eer := newPopulation(3, 3, 10).run(t, 1).EER
	if ratio := Ratio(eer, Mean(eer)); !math.IsNaN(eer.Low) || !math.IsNaN(ratio.High) || ratio.Value != 1 {
		t.Errorf("got %+v and %+v", eer, ratio)
	}
	if _, err := NewBootstrap(nil, nil, nil, 1).Run(nil); err == nil {
		t.Error("an empty list was measured")
	}
}

func BenchmarkBootstrap(b *testing.B) {
	p := newPopulation(1, 30, 22)
	bootstrap := NewBootstrap(p.enroll, p.test, p.target, 1)
	for b.Loop() {
		if _, err := bootstrap.Run(p.scores); err != nil {
			b.Fatal(err)
		}
	}
}

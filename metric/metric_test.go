package metric

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func must(t testing.TB, targets, impostors []float64) *Scores {
	t.Helper()
	s, err := New(targets, impostors)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %v, want %v", name, got, want)
	}
}

func normal(rng *rand.Rand, n int, mean, deviation, grid float64) []float64 {
	scores := make([]float64, n)
	for i := range scores {
		scores[i] = math.Round((mean+deviation*rng.NormFloat64())/grid) * grid
	}
	return scores
}

func TestKnownValues(t *testing.T) {
	for name, c := range map[string]struct {
		targets, impostors []float64
		eer, minCllr       float64
	}{
		"interleaved": {[]float64{1, 3}, []float64{0, 2}, 0.25, 0.5},
		"tied":        {[]float64{4, 4}, []float64{4, 4, 4}, 0.5, 1},
		"separate":    {[]float64{2}, []float64{1}, 0, 0},
		"reversed":    {[]float64{1}, []float64{2}, 0.5, 1},
		"huge":        {[]float64{1e308, -1}, []float64{-1e308, 1}, 0.25, 0.5},
		"tiny":        {[]float64{5e-324, 1e-323}, []float64{0, 0}, 0, 0},
	} {
		s := must(t, c.targets, c.impostors)
		near(t, name+" EER", s.EER(), c.eer, 1e-12)
		near(t, name+" minimum Cllr", s.MinCllr(), c.minCllr, 1e-12)
	}
	near(t, "Cllr of no evidence", must(t, []float64{0}, []float64{0}).Cllr(), 1, 1e-12)
	near(t, "Cllr of a gross error", must(t, []float64{-2000}, []float64{-2000}).Cllr(), 1000/math.Ln2, 1e-9)
	near(t, "SRE08 threshold", SRE08().Threshold(), math.Log(9.9), 1e-12)
	near(t, "SRE10 threshold", SRE10().Threshold(), math.Log(999), 1e-12)
	near(t, "VoxCeleb threshold", VoxCeleb().Threshold(), math.Log(99), 1e-12)
}

func countErrors(targets, impostors []float64, threshold float64) Point {
	below := func(scores []float64) float64 {
		kept := slices.DeleteFunc(slices.Clone(scores), func(s float64) bool { return s >= threshold })
		return float64(len(kept)) / float64(len(scores))
	}
	return Point{threshold, below(targets), 1 - below(impostors)}
}

// bruteEER tries every mixture of two thresholds.
func bruteEER(roc []Point) float64 {
	best := 1.0
	for _, a := range roc {
		for _, b := range roc {
			if under, over := a.FalseAccept-a.Miss, b.Miss-b.FalseAccept; under > 0 && over >= 0 {
				best = min(best, (a.Miss*over+b.Miss*under)/(under+over))
			}
		}
	}
	return best
}

// bruteMinCllr uses the max-min formula of isotonic regression, on the steps between the ROC's points.
func bruteMinCllr(roc []Point) (cllr float64) {
	for k := range len(roc) - 1 {
		posterior := 0.0
		for _, a := range roc[:k+1] {
			least := 1.0
			for _, b := range roc[k+1:] {
				least = min(least, (b.Miss-a.Miss)/(b.Miss-a.Miss+a.FalseAccept-b.FalseAccept))
			}
			posterior = max(posterior, least)
		}
		cllr -= (roc[k+1].Miss - roc[k].Miss) * math.Log2(max(posterior, 1e-300)) / 2
		cllr -= (roc[k].FalseAccept - roc[k+1].FalseAccept) * math.Log2(max(1-posterior, 1e-300)) / 2
	}
	return cllr
}

func TestAgainstBruteForce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for round := range 300 {
		grid := []float64{1, 0.25, 1e-9}[round%3] // coarse grids make ties
		targets := normal(rng, 1+rng.IntN(25), 4*rng.Float64()-1, 2, grid)
		impostors := normal(rng, 1+rng.IntN(40), -1, 2, grid)
		before := slices.Concat(targets, impostors)
		s := must(t, targets, impostors)
		if !slices.Equal(before, slices.Concat(targets, impostors)) {
			t.Fatal("New changed its input")
		}
		var roc []Point
		for _, threshold := range append(slices.Compact(slices.Sorted(slices.Values(before))), math.Inf(1)) {
			roc = append(roc, countErrors(targets, impostors, threshold))
		}
		near(t, "EER", s.EER(), bruteEER(roc), 1e-12)
		near(t, "minimum Cllr", s.MinCllr(), bruteMinCllr(roc), 1e-9)
		for _, c := range []Costs{SRE08(), SRE10(), {Miss: 3, FalseAccept: 1, Prior: 0.6}} {
			cost := func(p Point) float64 {
				return (c.Miss*c.Prior*p.Miss + c.FalseAccept*(1-c.Prior)*p.FalseAccept) / min(c.Miss*c.Prior, c.FalseAccept*(1-c.Prior))
			}
			best := math.Inf(1)
			for _, p := range roc {
				best = min(best, cost(p))
			}
			near(t, "minimum DCF", s.MinDCF(c), best, 1e-9)
			near(t, "actual DCF", s.ActualDCF(c), cost(countErrors(targets, impostors, c.Threshold())), 1e-9)
		}
		for _, p := range append(s.DET(), s.At(0), s.At(1)) {
			want := countErrors(targets, impostors, p.Threshold)
			near(t, "misses", p.Miss, want.Miss, 1e-12)
			near(t, "false accepts", p.FalseAccept, want.FalseAccept, 1e-12)
		}
	}
}

// Scores drawn from N(±μ, 2μ) are true log-likelihood ratios, with an EER of Φ(−√(μ/2)).
func TestCalibratedGaussians(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	s := must(t, normal(rng, 100_000, 2, 2, 1e-9), normal(rng, 200_000, -2, 2, 1e-9))
	near(t, "EER", s.EER(), 0.158655, 0.003)
	near(t, "deviate", Deviate(0.158655), -1, 1e-5)
	near(t, "Cllr", s.Cllr(), s.MinCllr(), 0.003)
	curve := s.DET()
	if len(curve) < 200 || len(curve) > 1000 {
		t.Errorf("the DET curve has %d points", len(curve))
	}
	for _, vertex := range s.Vertices() {
		if !slices.Contains(curve, vertex) {
			t.Errorf("the DET curve lacks the vertex %v", vertex)
		}
	}
}

func TestThresholdForFalseAccepts(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, mean := range []float64{1, 4, 16} {
		deviation := math.Sqrt(2 * mean)
		s := must(t, normal(rng, 100, mean, deviation, 1e-9), normal(rng, 50_000, -mean, deviation, 1e-9))
		for _, rate := range []float64{0.2, 0.01, 0.001} {
			threshold, err := ThresholdForFalseAccepts(rate)
			if got := s.At(threshold).FalseAccept; err != nil || got > rate {
				t.Errorf("mean %g: asked for %g, got %g (%v)", mean, rate, got, err)
			}
		}
	}
	for _, rate := range []float64{0, 1, -0.1, 5, math.NaN()} {
		if _, err := ThresholdForFalseAccepts(rate); err == nil {
			t.Errorf("a rate of %g was accepted", rate)
		}
	}
}

func TestBadInput(t *testing.T) {
	for _, bad := range [][]float64{nil, {1, math.NaN()}, {math.Inf(1), 1}, {1, math.Inf(-1)}} {
		if _, err := New(bad, []float64{0}); err == nil {
			t.Errorf("targets %v were accepted", bad)
		}
		if _, err := New([]float64{0}, bad); err == nil {
			t.Errorf("impostors %v were accepted", bad)
		}
	}
	for _, c := range []Costs{{}, {1, 1, 1}, {0, 1, 0.5}, {-1, -1, 0.5}, {1, math.Inf(1), 0.5}, {1, 1, math.NaN()}} {
		if c.Validate() == nil {
			t.Errorf("costs %v were accepted", c)
		}
	}
	if h := NewHull(slices.Values([]Bin{{Targets: 2}})); !math.IsNaN(h.EER()) || !math.IsNaN(h.MinCllr()) || !math.IsNaN(h.MinDCF(SRE08())) {
		t.Error("a hull without impostors has measures")
	}
}

func BenchmarkNew(b *testing.B) {
	rng := rand.New(rand.NewPCG(5, 6))
	targets, impostors := normal(rng, 10_000, 5, 3, 1e-9), normal(rng, 490_000, -5, 3, 1e-9)
	for b.Loop() {
		must(b, targets, impostors)
	}
}

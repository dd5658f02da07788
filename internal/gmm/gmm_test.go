package gmm

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"example.com/timbre/internal/linalg"
)

func threeGaussians() *Mixture {
	return &Mixture{
		Weights:   []float32{0.5, 0.3, 0.2},
		Means:     linalg.Of(3, 2, []float32{0, 0, 4, 1, -2, 5}),
		Variances: linalg.Of(3, 2, []float32{1, 0.5, 0.3, 1, 2, 0.7}),
	}
}

func draw(m *Mixture, n int, random *rand.Rand) linalg.Matrix[float32] {
	frames := linalg.New[float32](n, m.Means.Cols)
	for t := range n {
		c := 0
		for u := random.Float32() - m.Weights[0]; u > 0 && c < len(m.Weights)-1; u -= m.Weights[c] {
			c++
		}
		for j := range frames.Cols {
			frames.Set(t, j, m.Means.At(c, j)+float32(random.NormFloat64()*math.Sqrt(float64(m.Variances.At(c, j)))))
		}
	}
	return frames
}

func expect(m *Mixture, frames linalg.Matrix[float32]) *Statistics {
	statistics := NewStatistics(len(m.Weights), frames.Cols)
	sums := linalg.New[float32](statistics.Sums.Rows, statistics.Sums.Cols)
	statistics.Merge(sums, new(Aligner).Accumulate(sums, m, frames, 0))
	return statistics
}

func TestStatisticsMatchTheDensities(t *testing.T) {
	m := threeGaussians()
	frames := draw(m, 101, rand.New(rand.NewPCG(1, 1)))
	want, likelihood := linalg.New[float64](3, 5), 0.0
	for i := range frames.Rows {
		x, y := float64(frames.At(i, 0)), float64(frames.At(i, 1))
		var densities [3]float64
		for c := range densities {
			densities[c] = float64(m.Weights[c])
			for j, v := range []float64{x, y} {
				densities[c] *= distuv.Normal{Mu: float64(m.Means.At(c, j)), Sigma: math.Sqrt(float64(m.Variances.At(c, j)))}.Prob(v)
			}
		}
		total := densities[0] + densities[1] + densities[2]
		likelihood += math.Log(total)
		for c, density := range densities {
			for j, moment := range []float64{1, x, y, x * x, y * y} {
				want.Row(c)[j] += density / total * moment
			}
		}
	}
	got := expect(m, frames)
	if math.Abs(got.Likelihood-likelihood) > 1e-3*float64(frames.Rows) {
		t.Errorf("log-likelihood %g, want %g", got.Likelihood, likelihood)
	}
	for i, v := range want.Data {
		if math.Abs(got.Sums.Data[i]-v) > 1e-2 {
			t.Errorf("sum %d is %g, want %g", i, got.Sums.Data[i], v)
		}
	}
}

func TestEMRisesAndRecoversTheMixture(t *testing.T) {
	random, truth := rand.New(rand.NewPCG(2, 2)), threeGaussians()
	frames := draw(truth, 10000, random)
	m, last := Scatter(frames, 3, random), math.Inf(-1)
	for step := range 100 {
		statistics := expect(m, frames)
		if statistics.Likelihood < last-2e-4*float64(frames.Rows) { // the rounding of the product
			t.Fatalf("step %d lowered the log-likelihood from %g to %g", step, last, statistics.Likelihood)
		}
		m, last = statistics.Update(3, random), statistics.Likelihood
	}
	near := func(a, b, tolerance float32) bool { return max(a-b, b-a) < tolerance }
	for c := range 3 {
		found := false
		for k := range 3 {
			found = found || near(m.Weights[k], truth.Weights[c], 0.02) &&
				near(m.Means.At(k, 0), truth.Means.At(c, 0), 0.1) && near(m.Means.At(k, 1), truth.Means.At(c, 1), 0.1) &&
				near(m.Variances.At(k, 0), truth.Variances.At(c, 0), 0.15) && near(m.Variances.At(k, 1), truth.Variances.At(c, 1), 0.15)
		}
		if !found {
			t.Errorf("Gaussian %d is not among %v, %v and %v", c, m.Weights, m.Means.Data, m.Variances.Data)
		}
	}
}

func TestEmptyGaussiansAndCollapsedVariancesAreMended(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	frames := draw(threeGaussians(), 1000, random)
	for i := range 200 {
		copy(frames.Row(i), []float32{20, 20})
	}
	m := threeGaussians()
	copy(m.Means.Row(1), []float32{20, 20})
	copy(m.Means.Row(2), []float32{-1000, 0})
	m = expect(m, frames).Update(3, random)
	if err := m.Validate(2); err != nil {
		t.Fatal(err)
	}
	for c, weight := range m.Weights {
		if weight < 0.1 || m.Variances.At(c, 0) < 1e-2 {
			t.Errorf("Gaussian %d has weight %g and variance %g", c, weight, m.Variances.At(c, 0))
		}
	}
}

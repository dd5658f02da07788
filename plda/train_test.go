package plda

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// draw samples speakers from a group, each with one to three recordings in every condition.
func draw(rng *rand.Rand, g Group, speakers int) []Sample {
	var samples []Sample
	dim, rank := g.Spaces[0].Loadings.Dims()
	for s := range speakers {
		factor := column(normals(rng, rank, 1))
		for _, c := range g.Conditions {
			space := g.Spaces[c.Space]
			var cholesky mat.Cholesky
			cholesky.Factorize(mat.NewSymDense(dim, space.Residual.RawMatrix().Data))
			for range 1 + rng.IntN(3) {
				x := plus(product(space.Loadings, factor), product(cholesky.RawU().T(), column(normals(rng, dim, 1))))
				samples = append(samples, Sample{plus(x, column(c.Mean)).RawMatrix().Data, fmt.Sprint(s), c.Name})
			}
		}
	}
	return samples
}

func between(a, b Space) *mat.Dense { return product(a.Loadings, b.Loadings.T()) }

func expectMatrix(t *testing.T, what string, got, want mat.Matrix, tolerance float64) {
	t.Helper()
	expectNear(t, "the relative error of "+what, mat.Norm(plus(got, times(-1, want)), 2)/mat.Norm(want, 2), 0, tolerance)
}

func TestEMNeverLowersTheLikelihood(t *testing.T) {
	samples := draw(seeded(1), structures()["tied all"].Groups[0], 15)
	for _, training := range []Training{Pooled, Tied} {
		var likelihoods []float64
		for iterations := range 7 {
			model := must(Train(t.Context(), samples, Config{Training: training, Rank: rank, Iterations: iterations}))
			speakers, total := map[string][]observation{}, 0.0
			for _, s := range samples {
				speakers[s.Speaker] = append(speakers[s.Speaker], model.observe(s.Condition, s.Vector))
			}
			for _, all := range speakers {
				total += logDensity(all...)
			}
			if iterations > 0 && total <= likelihoods[iterations-1] {
				t.Errorf("training %d: the likelihood went from %v to %v", training, likelihoods, total)
			}
			likelihoods = append(likelihoods, total)
		}
	}
}

func TestEMRecoversTheParameters(t *testing.T) {
	for training, tied := range map[Training]bool{Pooled: false, Tied: true} {
		rng := seeded(2)
		truth := randomModel(rng, dim, rank, tied, []string{Clean, "car@0"}).Groups[0]
		got := must(Train(t.Context(), draw(rng, truth, 5000), Config{Training: training, Rank: rank, Iterations: 25})).Groups[0]
		for k, space := range truth.Spaces {
			expectMatrix(t, "Σ", got.Spaces[k].Residual, space.Residual, 0.06)
			expectMatrix(t, "ΦΦᵀ", between(got.Spaces[k], got.Spaces[k]), between(space, space), 0.06)
			expectMatrix(t, "ΦₖΦ₀ᵀ", between(got.Spaces[k], got.Spaces[0]), between(space, truth.Spaces[0]), 0.08)
		}
		for k, c := range truth.Conditions {
			expectMatrix(t, "the mean", column(got.Conditions[k].Mean), column(c.Mean), 0.1)
		}
	}
}

func TestTwoCovarianceAndItsShrinkage(t *testing.T) {
	samples := []Sample{
		{[]float64{4, 2}, "a", ""}, {[]float64{4, 0}, "a", ""}, {[]float64{0, 2}, "b", ""}, {[]float64{0, 0}, "b", ""},
	}
	for shrinkage, want := range map[float64][2][]float64{0: {{4, 0}, {0, 1}}, 0.5: {{3, 1}, {0.25, 0.75}}} {
		config := Config{BetweenShrinkage: shrinkage, WithinShrinkage: shrinkage}
		space := must(Train(t.Context(), samples, config)).Groups[0].Spaces[0]
		expectMatrix(t, "B", between(space, space), mat.NewDiagDense(2, want[0]), 1e-5)
		expectMatrix(t, "W", space.Residual, mat.NewDiagDense(2, want[1]), 1e-5)
	}
}

func TestEveryTrainingOfOneConditionIsGPLDA(t *testing.T) {
	samples := draw(seeded(3), structures()["G-PLDA"].Groups[0], 30)
	config := DefaultConfig()
	want := must(Train(t.Context(), samples, config))
	for _, config.Training = range []Training{Pooled, Tied, Independent, MultiStyle} {
		for _, config.Structure = range []Structure{All, Pair, Block} {
			if got := must(Train(t.Context(), samples, config)); !reflect.DeepEqual(got, want) {
				t.Errorf("%+v differs from G-PLDA", config)
			}
		}
	}
}

func TestStructures(t *testing.T) {
	samples := draw(seeded(4), structures()["tied all"].Groups[0], 20)
	for want, config := range map[string]Config{
		"clean0 car@00 car@100 room@0.30 |":                            {},
		"clean0 car@01 car@102 room@0.33 |":                            {Training: Tied},
		"clean0 |":                                                     {Training: MultiStyle},
		"clean0 |car@00 |car@100 |room@0.30 |":                         {Training: Independent},
		"clean0 |*clean0 car@00 |*clean0 car@100 |*clean0 room@0.30 |": {Structure: Pair},
		"clean0 |*clean0 car@01 car@102 |*clean0 room@0.31 |":          {Training: Tied, Structure: Block},
	} {
		var got strings.Builder
		for _, g := range must(Train(t.Context(), samples, config)).Groups {
			for _, c := range g.Conditions {
				fmt.Fprintf(&got, "%s%s%d ", map[bool]string{true: "*"}[c.Guest], c.Name, c.Space)
			}
			got.WriteString("|")
		}
		if got.String() != want {
			t.Errorf("%+v gives %s, want %s", config, got.String(), want)
		}
	}
}

func TestPoolingWithOneMeanIsMultiStyle(t *testing.T) {
	rng := seeded(5)
	samples := draw(rng, structures()["tied all"].Groups[0], 20)
	e, x := one(normals(rng, dim, 1), ""), one(normals(rng, dim, 1), "")
	llr := func(config Config) float64 {
		return score(must(NewSystem(must(Train(t.Context(), samples, config)), Mixing{})), e, x)
	}
	expectNear(t, "the score", llr(Config{SharedMeans: true, Iterations: 3}), llr(Config{Training: MultiStyle, Iterations: 3}), 1e-7)
}

func TestMergedStatisticsEqualTheWhole(t *testing.T) {
	samples := draw(seeded(6), structures()["tied all"].Groups[0], 20)
	stats := must(Accumulate(samples[:3]))
	if err := stats.Merge(must(Accumulate(samples[3:]))); err != nil {
		t.Fatal(err)
	}
	got := must(stats.Train(t.Context(), DefaultConfig())).Groups[0].Spaces[0]
	want := must(Train(t.Context(), samples, DefaultConfig())).Groups[0].Spaces[0]
	expectMatrix(t, "Φ", got.Loadings, want.Loadings, 1e-9)
	expectMatrix(t, "Σ", got.Residual, want.Residual, 1e-9)
}

func TestFewerSamplesThanDimensions(t *testing.T) {
	rng := seeded(7)
	samples := draw(rng, randomModel(rng, 60, 60, false, []string{Clean, "car@0"}).Groups[0], 4)
	config := DefaultConfig()
	for _, config.Training = range []Training{Pooled, Tied} {
		for _, config.Rank = range []int{0, 20} {
			s := must(NewSystem(must(Train(t.Context(), samples, config)), Mixing{}))
			first := one(samples[0].Vector, "")
			same, other := score(s, first, one(samples[1].Vector, "")), score(s, first, one(samples[len(samples)-1].Vector, ""))
			if !(same > 0 && other < 0) || math.IsInf(same-other, 0) {
				t.Errorf("%+v: a target scores %g and an impostor %g", config, same, other)
			}
		}
	}
}

func TestUntrainableSamples(t *testing.T) {
	a, b := []float64{1, 2}, []float64{3, 1}
	for want, samples := range map[string][]Sample{
		"no vectors":                nil,
		"sample 2":                  {{a, "a", ""}, {b[:1], "b", ""}},
		`"rain" has one speaker`:    {{a, "a", ""}, {b, "b", ""}, {a, "a", "rain"}},
		"no speaker has two":        {{a, "a", ""}, {b, "b", ""}},
		"do not differ":             {{a, "a", ""}, {a, "a", ""}, {a, "b", ""}},
		`a condition named "clean"`: {{a, "a", "rain"}, {b, "b", "rain"}},
	} {
		if _, err := Train(t.Context(), samples, Config{Structure: Pair}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

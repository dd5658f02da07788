package backend

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/scorer"
	"example.com/timbre/metric"
)

// simulate makes speakers with two sessions of two recordings, each clean and in two noises.
func simulate(seed uint64, speakers, dim int) []Sample {
	rng := rand.New(rand.NewPCG(seed, 0))
	near := func(centre []float32, shift, spread float64) []float32 {
		v := make([]float32, dim)
		for i := range v {
			v[i] = centre[i] + float32(shift*float64(i%2)+spread*rng.NormFloat64())
		}
		return v
	}
	var samples []Sample
	for s := range speakers {
		voice := near(make([]float32, dim), 0, 1)
		for session := range 2 {
			channel := near(voice, 0, 0.6)
			for take := range 2 {
				clean := near(channel, 0, 0.3)
				for k, condition := range []string{"", "car@0", "car@10"} {
					samples = append(samples, Sample{
						Vector: near(clean, []float64{0, 3, -2}[k], 0.4*float64(min(k, 1))), Embedder: "made-up",
						Speaker: fmt.Sprint(s), Session: fmt.Sprint(session), Source: fmt.Sprint(s, session, take), Condition: condition,
					})
				}
			}
		}
	}
	return samples
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fit(t *testing.T, method string, samples []Sample) *Backend {
	t.Helper()
	return must(Fit(t.Context(), parallel.Pool{}, DefaultConfig(), method, samples))
}

func sidesOf(samples []Sample) []Side {
	var all []embedding.Embedding
	for _, s := range samples {
		all = append(all, s.Embedding)
	}
	return Singles(all)
}

func matchAll(b *Backend, sides []Side) *Trials {
	prepared := must(b.Prepare(sides))
	return must(b.Match(prepared, prepared))
}

func measure(b *Backend, samples []Sample) *metric.Scores {
	trials := matchAll(b, sidesOf(samples))
	scores := map[bool][]float64{}
	for _, pair := range scorer.SelectPairs(samples, foldTrials, nil) {
		scores[pair.Target] = append(scores[pair.Target], trials.Score(pair.Enroll, pair.Test))
	}
	return must(metric.New(scores[true], scores[false]))
}

func TestNoiseMethodsAreCalibratedAndBeatTheBaseline(t *testing.T) {
	train, test := simulate(1, 60, 12), simulate(2, 40, 12)
	baseline := measure(fit(t, MethodBaseline, train), test).EER()
	for _, method := range []string{"multistyle", "pooled", "tied", "imap"} {
		s := measure(fit(t, method, train), test)
		if s.EER() > 0.75*baseline || s.Cllr() > s.MinCllr()+0.05 {
			t.Errorf("%s: EER %.3f against %.3f, Cllr %.3f against %.3f", method, s.EER(), baseline, s.Cllr(), s.MinCllr())
		}
	}
}

func TestEveryMethodIsSymmetricAndIgnoresSilence(t *testing.T) {
	train, sides := simulate(1, 10, 8), sidesOf(simulate(2, 1, 8))
	silence := embedding.Embedding{Embedder: "made-up"}
	sides = append(sides, Side{Clips: []embedding.Embedding{silence, sides[0].Clips[0]}}, Side{Clips: []embedding.Embedding{silence}})
	n := len(sides)
	for _, method := range Methods() {
		b := fit(t, method, train)
		trials, block := matchAll(b, sides), make([]float64, n*n)
		trials.Block(block, 0, n)
		for cell, got := range block {
			i, j := cell/n, cell%n
			if want := trials.Score(j, i); !(math.Abs(got-want) < getTolerance(b)) || (got == 0) != (max(i, j) == n-1) {
				t.Fatalf("%s: sides %d and %d score %g, and %g when swapped", method, i, j, got, want)
			}
		}
		if math.Abs(trials.Score(n-2, 5)-trials.Score(0, 5)) > 1e-9 {
			t.Errorf("%s: a silent clip changed its side's score", method)
		}
		got := []float64{1}
		must(b.Match(must(b.Prepare(sides[:1])), must(b.Prepare(sides[n-1:])))).Block(got, 0, 1)
		if got[0] != 0 {
			t.Errorf("%s: a set without speech scores %g", method, got[0])
		}
	}
}

// getTolerance allows for the float32 arithmetic of the default method.
func getTolerance(b *Backend) float64 {
	if b.Scorer != nil {
		return 1e-4
	}
	return 1e-9
}

func TestTinyCorporaTrainAndGiveWeakEvidence(t *testing.T) {
	for speakers := 2; speakers <= 5; speakers++ {
		samples := simulate(3, speakers, 40)
		for _, method := range []string{MethodBaseline, "tied", "imap"} {
			trials := matchAll(fit(t, method, samples), sidesOf(samples))
			if same, other := trials.Score(0, 6), trials.Score(0, 12); !(same > other && same <= math.Log(float64(speakers))) {
				t.Errorf("%s on %d speakers: a target scores %g and an impostor %g", method, speakers, same, other)
			}
		}
	}
}

func TestWorkersDoNotChangeTheResult(t *testing.T) {
	samples := simulate(4, 20, 8)
	a := must(Fit(t.Context(), parallel.Pool{Jobs: 1}, DefaultConfig(), "tied", samples))
	b := must(Fit(t.Context(), parallel.Pool{Jobs: 5}, DefaultConfig(), "tied", samples))
	if !reflect.DeepEqual(a.clone(), b.clone()) {
		t.Error("one worker and five gave different back ends")
	}
}

func TestCosine(t *testing.T) {
	sides := Singles([]embedding.Embedding{{Vector: []float32{3, 4}}, {Vector: []float32{2, 0}}})
	if got := matchAll(Cosine(), sides).Score(0, 1); math.Abs(got-0.6) > 1e-12 {
		t.Errorf("the cosine is %g", got)
	}
}

func TestBadInputIsAnError(t *testing.T) {
	samples := simulate(5, 6, 4)
	b := fit(t, "imap", samples)
	prepare := func(b *Backend, clips ...embedding.Embedding) error {
		_, err := b.Prepare(Singles(clips))
		return err
	}
	train := func(method string, samples []Sample) error {
		_, err := Fit(t.Context(), parallel.Pool{}, DefaultConfig(), method, samples)
		return err
	}
	damaged := func(damage func(*Backend)) error {
		b := fit(t, "imap", samples).clone()
		damage(b)
		return b.Validate()
	}
	_, priors := b.WithPriors(map[string]float64{"rain": 2})
	foreign := embedding.Embedding{Vector: make([]float32, 4), Embedder: "other"}
	for want, err := range map[string]error{
		"from embedder other": prepare(b, foreign),
		"two embedders":       prepare(Cosine(), foreign, samples[0].Embedding),
		"3 dimensions":        prepare(b, embedding.Embedding{Vector: make([]float32, 3)}),
		"not finite":          prepare(Cosine(), embedding.Embedding{Vector: []float32{float32(math.NaN())}}),
		`"rain"`:              priors,
		"no method":           train("magic", samples),
		"two speakers":        train("pooled", samples[:12]),
		"there is none":       train("imap", without(samples, func(s Sample) bool { return !isNoisy(s) })),
		"finite loadings":     damaged(func(b *Backend) { b.Groups[0].Spaces[0].Residual = linalg.Matrix[float64]{} }),
		"do not fit":          damaged(func(b *Backend) { b.Projection.Mean = b.Projection.Mean[1:] }),
		`noise "car@0"`:       damaged(func(b *Backend) { b.Bank[0].Mean = nil }),
		"calibration":         damaged(func(b *Backend) { b.Calibration.Scale = 0 }),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

package backend

import (
	"math"
	"slices"
	"testing"

	"example.com/timbre/embedding"
)

func TestEveryWayOfScoringAgreesOnOddSides(t *testing.T) {
	samples := simulate(1, 40, 12)
	a, b, silent := samples[0].Embedding, samples[30].Embedding, embedding.Embedding{}
	a.Quality = embedding.Quality{Speech: 8, SNR: 7, Bandwidth: 7600}
	bare := embedding.FromVector(b.Vector)
	var odd []Side
	for _, clips := range [][]embedding.Embedding{nil, {silent}, {silent, silent}, {a}, {bare}, {silent, a}, {a, silent, b}, {bare, a}} {
		odd = append(odd, Side{Clips: clips})
	}
	sets := [][]Side{nil, odd[:3], odd}
	for _, backend := range []*Backend{Cosine(), must(fit(t, MethodBaseline, samples).WithSite(samples)), must(fit(t, MethodRobust, samples).WithSite(samples))} {
		for _, enroll := range sets {
			for _, test := range sets {
				trials := must(backend.Match(must(backend.Prepare(enroll)), must(backend.Prepare(test))))
				block, listed := make([]float64, len(enroll)*len(test)), make([]float64, len(enroll)*len(test))
				trials.Block(block, 0, len(enroll))
				trials.Lists(listed, slices.Repeat([][]int32{[]int32{0, 1, 2, 3, 4, 5, 6, 7}[:len(enroll)]}, len(test)))
				for i, got := range block {
					e, c := i/len(test), i%len(test)
					want, inList := matchAll(backend, []Side{test[c], enroll[e]}).Score(0, 1), listed[c*len(enroll)+e]
					if !(math.Abs(got-want)+math.Abs(inList-want) < getTolerance(backend)) || (want == 0) != (min(e, c) < 3) {
						t.Errorf("%s: sides %d and %d score %g alone, %g in a block and %g in a list", backend.Name, e, c, want, got, inList)
					}
				}
			}
		}
	}
}

func TestAQualityThatIsNotFiniteIsRefused(t *testing.T) {
	samples := simulate(1, 40, 12)
	b, clip := must(fit(t, MethodRobust, samples).WithSite(samples)), samples[0].Embedding
	clip.Quality = embedding.Quality{Speech: 8, SNR: math.NaN()}
	if sides, err := b.Prepare(Singles([]embedding.Embedding{clip})); err == nil {
		t.Errorf("the clip scores %g", must(b.Match(sides, sides)).Score(0, 0))
	}
}

package evaluate

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/corpus"
)

// allPairs meets every clip with every clip, itself included. Clip 0 has no speech. The true ratios
// are N(±2, 4), which is calibrated, and the scores are 3·ratio + 5.
func allPairs(t *testing.T, speakers, clipsEach int) (*Clips, []float64) {
	set, random := new(embedding.Set), rand.New(rand.NewPCG(1, 2))
	for i := range speakers * clipsEach {
		set.IDs, set.Embeddings = append(set.IDs, strconv.Itoa(i)), append(set.Embeddings, embedding.Embedding{Vector: []float32{1}})
	}
	set.Embeddings[0] = embedding.Embedding{}
	trials := &corpus.Trials{Enroll: set.IDs, Test: set.IDs}
	var scores []float64
	for e := range set.IDs {
		for c := range set.IDs {
			label, ratio := corpus.Nontarget, 2*random.NormFloat64()-2
			if e/clipsEach == c/clipsEach {
				label, ratio = corpus.Target, ratio+4
			}
			if e == c || e == 0 || c == 0 {
				ratio = -1000 // These must not count.
			}
			trials.Pairs = append(trials.Pairs, corpus.Pair{Enroll: int32(e), Test: int32(c)})
			trials.Labels, scores = append(trials.Labels, label), append(scores, 3*ratio+5)
		}
	}
	source := &Source{Set: set}
	clips, err := FindClips(trials, "trials", source, source)
	if err != nil {
		t.Fatal(err)
	}
	return clips, scores
}

func TestRefitFindsTheTrueRatios(t *testing.T) {
	const n = 20 * 18 // enough for more impostors than a fit takes
	clips, scores := allPairs(t, 20, 18)
	r, err := clips.Refit(scores, 0.1, 0)
	if err != nil {
		t.Fatal(err)
	}
	if math.Abs(r.Scale-1.0/3) > 0.01 || math.Abs(r.Offset+5.0/3) > 0.08 {
		t.Errorf("the fit is %+v, want a scale of 1/3 and an offset of -5/3", r.Linear)
	}
	if !r.HeldOut || r.Speakers != 20 || r.LeftOut != 3*n-2 || r.After.Cllr > r.MinCllr+0.01 || r.Before.Cllr < r.MinCllr+0.5 {
		t.Errorf("got %+v", r)
	}
}

func TestRefitIsJudgedOnUnheardSpeakers(t *testing.T) {
	// With four speakers, 0 and 2 share a fold. Only their trials are shifted, which no fit without them can know.
	clips, scores := allPairs(t, 4, 10)
	for i, pair := range clips.trials.Pairs {
		if pair.Enroll/10%2 == 0 && pair.Test/10%2 == 0 {
			scores[i] += 60
		}
	}
	r, err := clips.Refit(scores, 0.5, 0)
	if err != nil || !r.HeldOut || r.After.Cllr < 3 {
		t.Errorf("got %+v, %v: a fit on these very trials would cost under 1 bit", r, err)
	}
}

func TestRefitWithFewSpeakers(t *testing.T) {
	clips, scores := allPairs(t, 3, 10)
	if r, err := clips.Refit(scores, 0.1, 0); err != nil || r.HeldOut || !strings.Contains(r.Text(), "flatters") {
		t.Errorf("got %+v, %v", r, err)
	}
	for i := range scores {
		scores[i] *= -1
	}
	if _, err := clips.Refit(scores, 0.1, 0); err == nil || !strings.Contains(err.Error(), "swapped") {
		t.Errorf("swapped labels give %v", err)
	}
	clips, scores = allPairs(t, 10, 2)
	if _, err := clips.Refit(scores, 0.1, 0); err == nil || !strings.Contains(err.Error(), "there are 18 and 324, after leaving out 58") {
		t.Errorf("too few usable trials give %v", err)
	}
}

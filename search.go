package timbre

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/parallel"
)

// Hit is a clip of a collection, with its score against a voice.
type Hit struct {
	// Index is the clip's index in the collection.
	Index int
	LLR   float64
}

// Ranking is the result of a search.
type Ranking struct {
	// Hits has every clip with speech, best first. The first Matches of them reach the threshold, and
	// the next NearMatches reach only the threshold of a single comparison.
	Hits                 []Hit
	Matches, NearMatches int
	Threshold            float64
}

// Search ranks a collection by the evidence that each clip is of the voice in the query's clips. It uses every core.
//
// The threshold allows for the size of the collection: k matches among n clips must each reach the model's
// threshold t plus log(n/k). With calibrated scores, the expected share of false matches is then at most e⁻ᵗ.
func (m *Model) Search(ctx context.Context, query, collection []embedding.Embedding) (Ranking, error) {
	if _, err := m.Prepare(query...); err != nil { // Their mean would hide one from another embedder.
		return Ranking{}, err
	}
	voice := embedding.Mean(query)
	if !voice.HasSpeech() {
		return Ranking{}, errors.New("the query has no speech, or too little")
	}
	scores, err := m.scoreCollection(ctx, voice, collection)
	if err != nil {
		return Ranking{}, err
	}
	var r Ranking
	for i, llr := range scores {
		if collection[i].HasSpeech() {
			r.Hits = append(r.Hits, Hit{i, llr})
		}
	}
	slices.SortStableFunc(r.Hits, func(a, b Hit) int { return cmp.Compare(b.LLR, a.LLR) })
	getThreshold := func(matchCount int) float64 {
		if !m.IsCalibrated() {
			return m.Threshold()
		}
		return m.Threshold() + math.Log(float64(max(len(r.Hits), 1))/float64(max(matchCount, 1)))
	}
	for r.Matches = len(r.Hits); r.Matches > 0 && r.Hits[r.Matches-1].LLR < getThreshold(r.Matches); {
		r.Matches--
	}
	r.Threshold = getThreshold(r.Matches)
	for _, hit := range r.Hits[r.Matches:] {
		if hit.LLR >= m.Threshold() {
			r.NearMatches++
		}
	}
	return r, nil
}

// scoreCollection prepares one block at a time, so that its memory does not grow with the collection.
func (m *Model) scoreCollection(
	ctx context.Context, voice embedding.Embedding, collection []embedding.Embedding,
) ([]float64, error) {
	test, err := m.Prepare(voice)
	if err != nil {
		return nil, err
	}
	scores := make([]float64, len(collection))
	return scores, parallel.Pool{}.Ranges(ctx, len(collection), blockSize, func(_, first, end int) error {
		block, err := m.Prepare(collection[first:end]...)
		if err != nil {
			return err
		}
		blockScores, err := test.Scores(block)
		copy(scores[first:], blockScores)
		return err
	})
}

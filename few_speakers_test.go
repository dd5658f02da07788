package timbre_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"example.com/timbre"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/scorer"
	"example.com/timbre/internal/testenv"
)

// embedFirstSpeakers returns samples of three clips of each of the first speakerCount speakers of a corpus.
func embedFirstSpeakers(t *testing.T, m *timbre.Model, table string, speakerCount int) (samples []scorer.Sample) {
	t.Helper()
	clipCounts := map[string]int{}
	for _, row := range ok(corpus.Read(testenv.Data(t, table), corpus.Options{})) {
		if clipCounts[row.Speaker]++; len(clipCounts) > speakerCount {
			break
		}
		if clipCounts[row.Speaker] <= 3 {
			e := ok(m.Embed(t.Context(), timbre.Samples(readFirstSeconds(t, row.Path), exampleRate)))
			samples = append(samples, scorer.Sample{Embedding: e, Speaker: row.Speaker, Source: row.ID})
		}
	}
	return samples
}

func TestHardTrialsGetNoMoreEvidenceThanFewSpeakersCanShow(t *testing.T) {
	const speakerCount = 4
	original := ok(timbre.Load(testenv.GetModelName()))
	reference := embedFirstSpeakers(t, original, "corpus/train.tsv", speakerCount)
	fitted, _, err := scorer.Fit(t.Context(), parallel.Pool{}, reference, scorer.DefaultThreshold)
	embedder := ok(model.Open(testenv.GetModelName())).Embedder
	var file bytes.Buffer
	ok(0, (&model.Model{
		Embedder: embedder, Threshold: scorer.DefaultThreshold,
		Backends: []*backend.Backend{backend.FromScorer(ok(fitted, err), embedder.ID)},
	}).Write(&file))
	refitted := ok(timbre.Read(bytes.NewReader(file.Bytes()), int64(file.Len())))

	clips := scorer.GetEmbeddings(embedFirstSpeakers(t, original, "corpus/eval.tsv", 3))
	voices := ok(refitted.Prepare(clips...))
	scores := ok(voices.Scores(voices))
	if low, high := slices.Min(scores), slices.Max(scores); low == high || max(-low, high) > math.Log(speakerCount) {
		t.Errorf("the scores are from %g to %g, expected a range within ±ln %d", low, high, speakerCount)
	}
}

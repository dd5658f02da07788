package speakers

import (
	"errors"
	"os"
	"slices"
	"testing"

	"example.com/timbre"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/testenv"
)

// loadModelUnderTest returns the model at TIMBRE_TEST_MODEL, or else the built-in one.
func loadModelUnderTest() *timbre.Model {
	if path := os.Getenv("TIMBRE_TEST_MODEL"); path != "" {
		return must(timbre.Load(path))
	}
	return must(timbre.Default())
}

// Each ordered pair of the first clips of the evaluation sessions is one attempt to join a voiceprint of one clip.
func TestJoinErrorRatesOnEvaluationSpeakers(t *testing.T) {
	const maxStrangerRate, maxRefusalRate = 0.02, 0.15
	rows := must(corpus.Read(testenv.Data(t, "corpus/eval.tsv"), corpus.Options{}))
	rows = slices.CompactFunc(rows, func(a, b corpus.Row) bool { return a.Speaker == b.Speaker && a.Session == b.Session })
	m, clips := loadModelUnderTest(), make([]embedding.Embedding, len(rows))
	check(t, parallel.Pool{}.Each(t.Context(), len(rows), func(_, i int) (err error) {
		clips[i], err = m.Embed(t.Context(), timbre.File(rows[i].Path))
		return err
	}))
	s := openAt(t, sqliteLocation(t), Options{Model: m})
	var strangerCount, joinedCount, ownCount, refusedCount float64
	for i, enrolled := range rows {
		for j, joining := range rows {
			if i == j || enrolled.Sex != joining.Sex {
				continue
			}
			refused := must(s.newJoinCheck("", m).findRefused(clips[i:i+1], clips[j:j+1]))
			if enrolled.Speaker == joining.Speaker {
				ownCount, refusedCount = ownCount+1, refusedCount+float64(len(refused))
			} else {
				strangerCount, joinedCount = strangerCount+1, joinedCount+float64(1-len(refused))
			}
		}
	}
	t.Logf("%.2f%% of %.0f same-sex strangers join, and %.1f%% of %.0f own clips from other sessions are refused",
		100*joinedCount/strangerCount, strangerCount, 100*refusedCount/ownCount, ownCount)
	if !(joinedCount/strangerCount <= maxStrangerRate && refusedCount/ownCount <= maxRefusalRate) {
		t.Errorf("the limits are %v and %v", maxStrangerRate, maxRefusalRate)
	}
	findClip := func(id string) embedding.Embedding {
		return clips[slices.IndexFunc(rows, func(row corpus.Row) bool { return row.ID == id })]
	}
	strangers := []embedding.Embedding{findClip("ls260-123286-00"), findClip("ls8230-279154-00")}
	if _, err := s.EnrollEmbeddings(t.Context(), "one", strangers, false); !errors.Is(err, ErrOtherVoice) {
		t.Errorf("two strangers under one name give %v", err)
	}
}

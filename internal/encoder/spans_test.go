package encoder

import (
	"slices"
	"testing"

	"example.com/timbre/embedding"
)

func TestASpanOfAWholeStreamGivesTheClipsVector(t *testing.T) {
	samples := slices.Concat(make([]float32, 40_000), readExample(t), make([]float32, 40_000))
	for name, e := range newStreamingEmbedders() {
		w, spans := e.NewWorker(), (&WorkerPool{Embedder: e}).NewSpanEncoder()
		expected := must(w.Finish([]*Statistics{w.Gather(samples)}))[0]
		for block := range slices.Chunk(samples, 1234) {
			must(0, spans.Write(block))
		}
		must(0, spans.Flush())
		if got := must(spans.Embed(0, spans.End())); !got.HasSpeech() || !slices.Equal(got.Vector, expected.Vector) {
			t.Errorf("%s: got %v, expected %v", name, got.Vector, expected.Vector)
		}
		if silence := must(spans.Embed(0, 150)); silence.HasSpeech() {
			t.Errorf("%s: silence has a vector", name)
		}
		var before, after embedding.Embedding
		before = must(spans.Embed(600, 800))
		spans.Discard(600)
		if after = must(spans.Embed(600, 800)); !after.HasSpeech() || !slices.Equal(after.Vector, before.Vector) {
			t.Errorf("%s: Discard changed a later span", name)
		}
	}
}

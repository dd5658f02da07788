package timbre_test

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/timbre"
	"example.com/timbre/embedding"
)

// The clips are those of testdata/released/main.go.
func TestReleasedEmbeddersGiveTheirVectors(t *testing.T) {
	voice := spoken(t, "slt-1")
	silence, delayed := make([]float32, 3*exampleRate), slices.Concat(make([]float32, 40), voice)[:len(voice)]
	for _, path := range []string{
		"released/builtin.timbre", "released/network.timbre", "compat/0.1.0/model.timbre", "compat/0.1.0/onnx.timbre",
	} {
		clips := map[string]timbre.Clip{
			"plain":  timbre.Samples(voice, exampleRate),
			"padded": timbre.Samples(slices.Concat(silence, voice, silence), exampleRate),
			"long":   timbre.Samples(slices.Repeat(voice, 16), exampleRate),
			"stereo": stereo(voice, delayed),
		}
		model, name := ok(timbre.Load("testdata/"+path)), strings.TrimSuffix(filepath.Base(path), ".timbre")
		set := ok(embedding.Load("testdata/released/" + name + ".npz"))
		if len(set.IDs) != len(clips) || model.Embedder() != set.Embedder() {
			t.Fatalf("%s: %d clips of embedder %s, and the model has %s",
				name, len(set.IDs), set.Embedder(), model.Embedder())
		}
		for i, id := range set.IDs {
			got, expected := ok(model.Embed(t.Context(), clips[id])), set.Embeddings[i]
			t.Logf("%s, %s: cosine %.7f", name, id, cosine(got, expected))
			if id == "long" { // The release counted each repetition.
				expected.Speech = min(got.Speech, expected.Speech/12)
			}
			// Processors round differently, which can move a frame across the mask's threshold.
			if !(cosine(got, expected) > 0.999) || math.Abs(got.Speech/expected.Speech-1) > 0.01 ||
				math.Abs(got.SNR-expected.SNR) > 0.5 {
				t.Errorf("%s, %s: quality %+v, expected %+v", name, id, got.Quality, expected.Quality)
			}
		}
	}
}

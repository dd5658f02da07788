package encoder

import (
	"runtime"
	"slices"
	"testing"

	"example.com/timbre/audio"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/pretrained"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newStreamingEmbedders returns a small network behind each normalisation.
func newStreamingEmbedders() map[string]*Embedder {
	const path = "../../testdata/compat/tiny.onnx"
	sliding := must(pretrained.Import(path))
	sliding.Sliding, sliding.SpeechMarginMS = &frontend.SlidingConfig{MeanFrames: 301, FloorDB: -55}, new(100)
	global := must(pretrained.Import(path))
	return map[string]*Embedder{"global": NewFromNetwork(global), "sliding": NewFromNetwork(sliding)}
}

func readExample(t *testing.T) []float32 {
	t.Helper()
	r := must(audio.Open(t.Context(), "../../examples/slt-1.flac", audio.Options{Rate: 16000}))
	defer r.Close()
	return must(r.ReadAll())[0]
}

func embedInBlocks(w *Worker, samples []float32, blockSize int) embedding.Embedding {
	s := w.NewStatistics()
	write := w.newWriter(s, nil)
	for block := range slices.Chunk(samples, blockSize) {
		must(0, write(block, false))
	}
	must(0, write(nil, true))
	return must(w.Finish([]*Statistics{s}))[0]
}

func TestBlockSizesChangeNoEmbedding(t *testing.T) {
	voice := readExample(t)
	samples := slices.Repeat(slices.Concat(voice, make([]float32, 50_000)), 10) // over two windows of speech
	for name, e := range newStreamingEmbedders() {
		w := e.NewWorker()
		expected := must(w.Finish([]*Statistics{w.Gather(samples)}))[0]
		if !e.IsStreaming() || expected.Speech < 0.7*float64(len(voice))/16000 {
			t.Fatalf("%s: streaming is %v, and the quality %+v", name, e.IsStreaming(), expected.Quality)
		}
		must(0, w.newWriter(w.NewStatistics(), nil)(voice, false)) // An abandoned clip must leave no trace.
		for _, blockSize := range []int{161, 44_100} {
			got := embedInBlocks(w, samples, blockSize)
			if !slices.Equal(got.Vector, expected.Vector) || got.Quality != expected.Quality {
				t.Errorf("%s: blocks of %d samples change the embedding", name, blockSize)
			}
		}
	}
}

func TestASegmentGivesTheVectorOfItsStream(t *testing.T) {
	samples := slices.Concat(make([]float32, 40_000), readExample(t), make([]float32, 40_000))
	for name, e := range newStreamingEmbedders() {
		w := e.NewWorker()
		s := w.NewStatistics()
		w.Add(s, w.Analyse(samples))
		both := must(w.Finish([]*Statistics{s, w.Gather(samples)}))
		if !both[0].HasSpeech() || !slices.Equal(both[0].Vector, both[1].Vector) {
			t.Errorf("%s: %v from a segment, and %v from a stream", name, both[0].Vector, both[1].Vector)
		}
	}
}

func TestMemoryDoesNotGrowWithAStream(t *testing.T) {
	w, voice := newStreamingEmbedders()["sliding"].NewWorker(), readExample(t)
	write := w.newWriter(w.NewStatistics(), nil)
	var heap [2]runtime.MemStats
	for i := range heap {
		for sampleCount := 0; sampleCount < 200*16000; sampleCount += len(voice) {
			must(0, write(voice, false))
		}
		runtime.GC()
		runtime.ReadMemStats(&heap[i])
	}
	// Keeping the frames of 200 s would take 6 MB.
	if growth := int64(heap[1].HeapAlloc) - int64(heap[0].HeapAlloc); growth > 2<<20 {
		t.Errorf("200 s more took %d bytes more", growth)
	}
	must(0, write(nil, true))
}

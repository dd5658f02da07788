// Package modeltest makes synthetic embeddings, and small models that score them, for tests.
package modeltest

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
)

// Dimension is the length of MakeClip's vectors.
const Dimension = 48

// MakeClip returns clip n of a numbered speaker. The speakers lie far apart.
func MakeClip(speaker, n int) embedding.Embedding {
	voice, session := rand.New(rand.NewPCG(1, uint64(speaker))), rand.New(rand.NewPCG(uint64(2+n), uint64(speaker)))
	e := embedding.Embedding{Vector: make([]float32, Dimension), Embedder: "made-up"}
	e.Quality = embedding.Quality{Speech: 10, SNR: 25, Bandwidth: 7000}
	for i := range e.Vector {
		e.Vector[i] = float32(voice.NormFloat64() + 0.4*session.NormFloat64())
	}
	return e
}

// Fit trains a back end on makeClip's speakers below 0. It returns a function that writes a model file with it.
func Fit(makeClip func(speaker, n int) embedding.Embedding) func(threshold float64) (*bytes.Reader, int64) {
	var samples []backend.Sample
	for speaker := -300; speaker < 0; speaker++ {
		for n := range 4 {
			id := fmt.Sprint(speaker, "/", n)
			sample := backend.Sample{Embedding: makeClip(speaker, n), Speaker: fmt.Sprint(speaker), Session: id, Source: id}
			samples = append(samples, sample)
		}
	}
	config := backend.DefaultConfig()
	config.Folds = 0
	fitted, err := backend.Fit(context.Background(), parallel.Pool{}, config, "baseline", samples)
	if err != nil {
		panic(err)
	}
	return func(threshold float64) (*bytes.Reader, int64) {
		var file bytes.Buffer
		if err := (&model.Model{Backends: []*backend.Backend{fitted}, Threshold: threshold}).Write(&file); err != nil {
			panic(err)
		}
		return bytes.NewReader(file.Bytes()), int64(file.Len())
	}
}

var fitDefault = sync.OnceValue(func() func(float64) (*bytes.Reader, int64) { return Fit(MakeClip) })

// WriteModel returns the file of a model that scores MakeClip's vectors, and its size.
func WriteModel(threshold float64) (*bytes.Reader, int64) { return fitDefault()(threshold) }

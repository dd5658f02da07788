package main

import (
	"fmt"
	"math"
	"slices"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/gmm"
	"example.com/timbre/internal/ivector"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/neural"
)

func hotStages(samples []float32, paths []string) (stages []stage, err error) {
	for i, path := range paths {
		m, err := model.Load(path)
		if err != nil {
			return nil, err
		}
		if m.Embedder == nil || m.Embedder.Parts[0].Extractor == nil {
			return nil, fmt.Errorf("%s does not start with an i-vector extractor", path)
		}
		own := extractorStages(m.Embedder, samples)
		if i > 0 { // Only the last stage depends on the rank.
			own = own[len(own)-1:]
		}
		stages = append(stages, own...)
	}
	m, err := model.Builtin()
	if err != nil {
		return nil, err
	}
	w := m.Embedder.NewWorker()
	segment := w.Analyse(samples)
	frames := segment.Spectrogram.Mel.Rows
	if m.Embedder.Mask != nil {
		stages = append(stages, networkStage("Built-in mask", m.Embedder.Mask, frames))
	}
	for _, part := range m.Embedder.Parts {
		if part.Network != nil {
			stages = append(stages, networkStage("Built-in x-vector", part.Network.Frames, frames))
		}
	}
	embeddings, err := w.Finish([]*encoder.Statistics{w.Gather(samples)})
	if err != nil {
		return nil, err
	}
	scoring, err := scoringStage(m.Backends[0], embeddings[0])
	return append(stages, scoring), err
}

func extractorStages(e *encoder.Embedder, samples []float32) []stage {
	w, part, config := e.NewWorker(), e.Parts[0], e.Spectrum
	segment, analyser, background := w.Analyse(samples), frontend.NewAnalyser(config), part.Extractor.Background
	all, frames := segment.Spectrogram.Mel.Rows, w.Frames(0, segment).Clone()
	var spectrogram frontend.Spectrogram
	var aligner gmm.Aligner
	var solver ivector.Solver
	sums := linalg.New[float32](len(background.Weights), 1+frames.Cols)
	aligner.Accumulate(sums, background, frames, part.Prune)
	batch := linalg.Of(encoder.BatchSize, len(sums.Data), slices.Repeat(sums.Data, encoder.BatchSize))
	vectors := linalg.New[float32](batch.Rows, part.Dimension())

	window, bands := float64(config.Rate*config.WindowMS/1000), float64(config.Bands)
	size := math.Exp2(math.Ceil(math.Log2(window)))
	gaussians, dimension, rank := float64(sums.Rows), float64(frames.Cols), float64(part.Dimension())
	modelSize := gaussians * (rank*(rank+1)/2 + dimension*rank)
	return []stage{
		{"Spectrum", "frame", all, single, 7*window + 2.5*size*math.Log2(size) + 3.5*size, 4 * (float64(config.Hop()) + bands),
			func() { analyser.Analyse(&spectrogram, samples) }},
		// A logarithm counts as 20 operations.
		{"Cepstra", "frame", all, single, 20*bands + 2*bands*dimension/3 + dimension*float64(3+4*part.Cepstra.DeltaWindow), 4 * (bands + dimension),
			func() { w.Frames(0, segment) }},
		{fmt.Sprintf("Posteriors and sums, %d Gaussians", sums.Rows), "frame", frames.Rows, rounded, 4 * gaussians * dimension, 4 * dimension,
			func() { aligner.Accumulate(sums, background, frames, part.Prune) }},
		{fmt.Sprintf("I-vector, %d×%d, %d at a time", sums.Rows, vectors.Cols, batch.Rows), "clip", batch.Rows, single,
			2*modelSize + rank*rank*rank/3, 4 * (modelSize/float64(batch.Rows) + float64(batch.Cols)),
			func() { _ = solver.Extract(vectors, part.Extractor, batch) }},
	}
}

func networkStage(name string, n *neural.Network, frames int) stage {
	var pass neural.Pass
	var weights int
	for _, l := range n.Layers {
		weights += len(l.Weights.Data)
	}
	x := linalg.Constant[float32](frames, n.Layers[0].Weights.Rows/n.Layers[0].Taps, 1).Clone()
	return stage{name, "frame", frames, rounded, 2 * float64(weights), 4 * float64(x.Cols+n.Outputs()), func() { pass.Forward(n, x) }}
}

func scoringStage(b *backend.Backend, clip embedding.Embedding) (stage, error) {
	const clips = 512
	sides, err := b.Prepare(backend.Singles(slices.Repeat([]embedding.Embedding{clip}, clips)))
	if err != nil {
		return stage{}, err
	}
	trials, err := b.Match(sides, sides)
	scores := make([]float64, clips*clips)
	return stage{"Built-in back end", "trial", len(scores), single, 2 * float64(b.Dimension()), 8,
		func() { trials.Block(scores, 0, clips) }}, err
}

package encoder

import (
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/gmm"
	"example.com/timbre/internal/ivector"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/neural"
)

// cepstralEncoder is what the encoders of cepstra share. They normalise over a whole segment, and so serve files only.
type cepstralEncoder struct {
	Part
	cepstra *frontend.Cepstra
	batch   linalg.Matrix[float32]
}

func (e *cepstralEncoder) computeFeatures(segment Segment) linalg.Matrix[float32] {
	return e.cepstra.Frames(segment.clean, segment.Speech)
}

// stackSums returns a row for each clip's sums. It is valid until the next call.
func (e *cepstralEncoder) stackSums(sums [][]float32) linalg.Matrix[float32] {
	e.batch.Resize(len(sums), len(sums[0]))
	for i, clip := range sums {
		copy(e.batch.Row(i), clip)
	}
	return e.batch
}

// ivectorEncoder sums frames by Gaussian, and solves for the i-vector.
type ivectorEncoder struct {
	cepstralEncoder
	aligner gmm.Aligner
	solver  ivector.Solver
}

func (e *ivectorEncoder) SumsLength() int {
	return len(e.Extractor.Background.Weights) * (1 + e.Cepstra.Dimension())
}

func (e *ivectorEncoder) Accumulate(sums []float32, segment Segment) error {
	moments := linalg.Of(len(e.Extractor.Background.Weights), 1+e.Cepstra.Dimension(), sums)
	e.aligner.Accumulate(moments, e.Extractor.Background, e.computeFeatures(segment), e.Prune)
	return nil
}

func (e *ivectorEncoder) Extract(dst linalg.Matrix[float32], sums [][]float32) error {
	return e.solver.Extract(dst, e.Extractor, e.stackSums(sums))
}

// xvectorEncoder sums a network's frame outputs, and projects their mean and deviation.
type xvectorEncoder struct {
	cepstralEncoder
	runner neural.Embedder
}

func (e *xvectorEncoder) SumsLength() int { return e.Network.SumsLength() }

func (e *xvectorEncoder) Accumulate(sums []float32, segment Segment) error {
	e.runner.Accumulate(sums, e.Network, e.computeFeatures(segment))
	return nil
}

func (e *xvectorEncoder) Extract(dst linalg.Matrix[float32], sums [][]float32) error {
	linalg.Copy(dst, e.runner.Extract(e.Network, e.stackSums(sums)))
	return nil
}

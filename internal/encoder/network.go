package encoder

import (
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/pretrained"
)

// networkEncoder averages an ONNX network's vectors over windows of speech.
type networkEncoder struct {
	network  *pretrained.Network
	runner   *pretrained.Runner
	spectrum frontend.SpectrumConfig // of a segment's marks
}

func (e *networkEncoder) Dimension() int { return e.network.Dimension }

func (e *networkEncoder) SumsLength() int { return e.network.SumsLength() }

func (e *networkEncoder) Write(sums []float32, frames frontend.Frames, last bool) error {
	return e.runner.Write(sums, frames, last)
}

func (e *networkEncoder) Accumulate(sums []float32, segment Segment) error {
	return e.runner.Accumulate(sums, segment.samples, e.spectrum, segment.Speech)
}

func (e *networkEncoder) computeFeatures(segment Segment) linalg.Matrix[float32] {
	return e.runner.ComputeFeatures(segment.samples, e.spectrum, segment.Speech)
}

func (e *networkEncoder) Extract(dst linalg.Matrix[float32], sums [][]float32) error {
	for i, clip := range sums {
		pretrained.Mean(dst.Row(i), clip)
	}
	return nil
}

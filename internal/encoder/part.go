package encoder

import (
	"errors"

	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/gmm"
	"example.com/timbre/internal/ivector"
	"example.com/timbre/internal/neural"
	"example.com/timbre/internal/pretrained"
)

// Part is the stored form of one encoder: an i-vector extractor, an x-vector network or an ONNX network.
type Part struct {
	Cepstra   frontend.CepstraConfig `json:"cepstra,omitzero"`
	Extractor *ivector.Extractor     `json:"ivector,omitempty"`
	Network   *neural.XVector        `json:"xvector,omitempty"`
	ONNX      *pretrained.Network    `json:"onnx,omitempty"`
	// Background is what release 0.1.0 stored before an ONNX network. Such a part has features, but no vector.
	Background *gmm.Mixture `json:"background,omitempty"`
	// Prune is the share of a frame's best posterior below which a Gaussian gets none of the frame.
	Prune float64 `json:"prune"`
}

func (p Part) validate(bands int) error {
	if p.ONNX != nil {
		return p.ONNX.Validate()
	}
	if err := p.Cepstra.Validate(bands); err != nil {
		return err
	}
	if p.Network != nil {
		return p.Network.Validate(p.Cepstra.Dimension())
	}
	if p.Extractor == nil && p.Background == nil || !(p.Prune >= 0 && p.Prune < 1) {
		return errors.New("it needs an extractor, and a pruning share from 0 to below 1")
	}
	if p.Extractor == nil {
		return p.Background.Validate(p.Cepstra.Dimension())
	}
	return p.Extractor.Validate(p.Cepstra.Dimension())
}

// Dimension is the length of the part's vector.
func (p Part) Dimension() int {
	switch {
	case p.ONNX != nil:
		return p.ONNX.Dimension
	case p.Network != nil:
		return p.Network.Projection.Outputs()
	case p.Extractor != nil:
		return p.Extractor.Rank()
	}
	return 0
}

// FeatureDimension is the length of one of the part's input frames.
func (p Part) FeatureDimension() int {
	if p.ONNX != nil {
		return p.ONNX.Spectrum.Bands
	}
	return p.Cepstra.Dimension()
}

// newEncoder takes the embedder's spectrum. For a part without a vector, the result only computes features.
func (p Part) newEncoder(spectrum frontend.SpectrumConfig) partEncoder {
	if p.ONNX != nil {
		return &networkEncoder{p.ONNX, p.ONNX.NewRunner(), spectrum}
	}
	base := cepstralEncoder{Part: p, cepstra: frontend.NewCepstra(p.Cepstra, spectrum.Bands)}
	if p.Network != nil {
		return &xvectorEncoder{cepstralEncoder: base}
	}
	return &ivectorEncoder{cepstralEncoder: base}
}

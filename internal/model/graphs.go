package model

import (
	"archive/zip"
	"fmt"
	"io/fs"

	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/pretrained"
)

// defaultThreshold is the log-likelihood ratio at which a new model decides.
const defaultThreshold = 3

// FromNetwork returns a model to fit a scorer to: the default speech detector, and the network in an ONNX file.
func FromNetwork(path string) (*Model, error) {
	network, err := pretrained.Import(path)
	if err != nil {
		return nil, err
	}
	e, err := Seal(encoder.NewFromNetwork(network))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Model{Embedder: e, Threshold: defaultThreshold}, nil
}

// WithNetwork is FromNetwork or, with join, a model whose vector is this model's followed by the network's.
func (m *Model) WithNetwork(path string, join bool) (*Model, error) {
	if !join {
		return FromNetwork(path)
	}
	if m.Embedder == nil {
		return nil, ErrNoEmbedder
	}
	network, err := pretrained.Import(path)
	if err != nil {
		return nil, err
	}
	e, err := m.Embedder.Join(network)
	if err == nil {
		e, err = Seal(e)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Model{Embedder: e, Threshold: m.Threshold, Trainings: m.Trainings}, nil
}

// graphs yields each ONNX file, which is stored unchanged, with the name of its member.
func (m *Model) graphs(yield func(string, *[]byte) bool) {
	e := m.Embedder
	if e == nil || e.Detector != nil && !yield("embedder/detector/graph.onnx", &e.Detector.Graph) {
		return
	}
	for i, part := range e.Parts {
		if part.ONNX != nil && !yield(fmt.Sprintf("embedder/parts/%d/onnx/graph.onnx", i), &part.ONNX.Graph) {
			return
		}
	}
}

func readGraphs(m *Model, archive *zip.Reader) error {
	for name, graph := range m.graphs {
		info, err := fs.Stat(archive, name)
		if err != nil {
			return err
		}
		if uint64(info.Size()) > pretrained.MaxBytes {
			return fmt.Errorf("%s claims %d bytes", name, info.Size())
		}
		if *graph, err = fs.ReadFile(archive, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// migrateEmbedder gives an embedder of release 0.1.0, which has no detector, the default one and the numbers that
// were constants then. Its ID and its vectors stay as they are.
func migrateEmbedder(e *encoder.Embedder) {
	if e != nil && e.Detector == nil {
		defaults := encoder.NewCepstral(e.Spectrum)
		e.Detector, e.Marking = defaults.Detector, defaults.Marking
	}
}

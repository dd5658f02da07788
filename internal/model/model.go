// Package model holds an embedder with its back ends, and reads and writes them as one file.
package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/encoder"
)

// Model is immutable once it is in use, and then safe to share.
type Model struct {
	// Embedder is nil in a model that was trained on another toolkit's vectors.
	Embedder *encoder.Embedder `json:"embedder,omitempty"`
	// Backends starts with the default one.
	Backends []*backend.Backend `json:"backends"`
	// Threshold is the default log-likelihood ratio from which two clips count as the same speaker.
	Threshold float64 `json:"threshold"`
	// Trainings starts with the run that made the embedder, and has one entry for each that followed.
	Trainings []Training `json:"trainings"`
}

// Training records one run of training.
type Training struct {
	Settings   json.RawMessage `json:"settings"`
	Seed       uint64          `json:"seed"`
	Recordings int             `json:"recordings"`
	Speakers   int             `json:"speakers"`
	Hours      float64         `json:"hours"`
	NoiseTypes []string        `json:"noise_types,omitempty"`
	Credits    string          `json:"credits,omitempty"`
}

// ErrNoEmbedder says that a model cannot take audio.
var ErrNoEmbedder = errors.New("the model has no embedder, so it scores embeddings but not audio")

// ImportKaldi makes a model without an embedder from Kaldi's files. The paths of mean and transform may be empty.
func ImportKaldi(plda, mean, transform string) (*Model, error) {
	b, err := backend.ReadKaldi(plda, mean, transform)
	if err != nil {
		return nil, err
	}
	return &Model{Backends: []*backend.Backend{b}}, nil
}

// CheckAudio says why this program cannot embed audio with the model, if it cannot.
func (m *Model) CheckAudio() error {
	if m.Embedder == nil {
		return ErrNoEmbedder
	}
	return m.Embedder.Start()
}

// Validate checks a model that was read from a file.
func (m *Model) Validate() error {
	if m.Embedder != nil {
		if err := m.Embedder.Validate(); err != nil {
			return err
		}
	}
	for _, b := range m.Backends {
		if b == nil {
			return errors.New("a back end is missing")
		}
		if err := b.Validate(); err != nil {
			return err
		}
	}
	return nil
}

// Methods names the back ends, the default first.
func (m *Model) Methods() []string {
	var names []string
	for _, b := range m.Backends {
		names = append(names, b.Name)
	}
	return names
}

// Backend returns the back end of a method, or the default one if the name is empty.
func (m *Model) Backend(method string) (*backend.Backend, error) {
	for _, b := range m.Backends {
		if method == "" || b.Name == method {
			return b, nil
		}
	}
	switch {
	case method == backend.MethodCosine:
		return backend.Cosine(), nil
	case len(m.Backends) == 0:
		return nil, errors.New("the model has no back end; train one on its embedder, or use the method cosine")
	}
	return nil, fmt.Errorf("the model has no method %q; it has %s and cosine", method, strings.Join(m.Methods(), ", "))
}

// Score is the log-likelihood ratio of two clips under a back end.
func Score(b *backend.Backend, enroll, test embedding.Embedding) (float64, error) {
	sides, err := b.Prepare(backend.Singles([]embedding.Embedding{enroll, test}))
	if err != nil {
		return 0, err
	}
	trials, err := b.Match(sides, sides)
	if err != nil {
		return 0, err
	}
	return trials.Score(0, 1), nil
}

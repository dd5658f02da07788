package embedding

import (
	"errors"
	"fmt"
	"math"
)

// MaxDimension is the longest vector that a set may hold.
const MaxDimension = 8192

// Set is the embeddings of many clips, all from one embedder.
type Set struct {
	IDs        []string
	Embeddings []Embedding
	// Speakers is nil, or holds each clip's speaker, with "" for an unknown one.
	Speakers []string
}

// Dimension is the length of the vectors, or 0 if no clip held speech.
func (s *Set) Dimension() int { return len(s.first().Vector) }

// Embedder identifies what made the vectors. It is empty for vectors from other toolkits.
func (s *Set) Embedder() string { return s.first().Embedder }

func (s *Set) first() (first Embedding) {
	for _, first = range s.Embeddings {
		if first.HasSpeech() {
			break
		}
	}
	return first
}

// Validate checks that the ids are distinct, and that the vectors are finite, of one length and from one embedder.
func (s *Set) Validate() error {
	if len(s.IDs) != len(s.Embeddings) || s.Speakers != nil && len(s.Speakers) != len(s.IDs) {
		return fmt.Errorf("there are %d vectors, but %d ids and %d speakers", len(s.Embeddings), len(s.IDs), len(s.Speakers))
	}
	first := s.first()
	if err := checkDimension(len(first.Vector)); err != nil {
		return err
	}
	seen := make(map[string]bool, len(s.IDs))
	for i, e := range s.Embeddings {
		id := s.IDs[i]
		switch {
		case id == "":
			return errors.New("an id is empty")
		case seen[id]:
			return fmt.Errorf("the id %q comes twice", id)
		case !e.HasSpeech():
		case len(e.Vector) != len(first.Vector):
			return fmt.Errorf("%q has %d dimensions, but others have %d", id, len(e.Vector), len(first.Vector))
		case e.Embedder != first.Embedder:
			return fmt.Errorf("%q is from the embedder %q, but others are from %q", id, e.Embedder, first.Embedder)
		case !e.isFinite():
			return fmt.Errorf("%q holds a value that is not finite", id)
		}
		seen[id] = true
	}
	return nil
}

func checkDimension(n int) error {
	if n > MaxDimension {
		return fmt.Errorf("the vectors have %d dimensions, above the limit of %d", n, MaxDimension)
	}
	return nil
}

func (e Embedding) isFinite() bool {
	sum := e.Speech + e.SNR + e.Bandwidth + e.Clipping
	for _, v := range e.Vector {
		sum += float64(v)
	}
	return !math.IsNaN(sum) && !math.IsInf(sum, 0)
}

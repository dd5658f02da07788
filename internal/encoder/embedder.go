// Package encoder takes a clip to an embedding: it chooses the frames of speech, and encodes them as a vector.
package encoder

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/neural"
	"example.com/timbre/internal/pretrained"
	"example.com/timbre/internal/speech"
)

// minMarkedSeconds is the speech that an embedder with a Marking needs for a vector.
const minMarkedSeconds = 1.0

// Embedder is a speech detector and the encoders whose vectors are joined. It is immutable and safe to share.
type Embedder struct {
	// ID is a hash of the embedder as it was first written. Vectors are comparable if their IDs are equal.
	ID       string                  `json:"id"`
	Spectrum frontend.SpectrumConfig `json:"spectrum"`
	// Detector decides whether a clip holds speech. Without a Marking, it also chooses the frames.
	Detector *speech.Detector `json:"detector,omitempty"`
	// Marking chooses the frames from a whole segment: those that Mask finds, or without one, those above the
	// noise floor. The mask also takes the noise off them.
	Marking *speech.Marking `json:"marking,omitempty"`
	Mask    *neural.Network `json:"mask,omitempty"`
	Parts   []Part          `json:"parts"`
}

// NewCepstral returns an embedder for i-vector and x-vector parts, which it has none of yet.
func NewCepstral(spectrum frontend.SpectrumConfig) *Embedder {
	return &Embedder{Spectrum: spectrum, Detector: speech.DefaultDetector(), Marking: new(speech.DefaultMarking)}
}

// NewFromNetwork returns an embedder of the default detector and a network. It has no ID yet.
func NewFromNetwork(network *pretrained.Network) *Embedder {
	return &Embedder{Spectrum: network.Spectrum, Detector: speech.DefaultDetector(), Parts: []Part{{ONNX: network}}}
}

// Join returns an embedder with a network's vector after this one's. It has no ID yet.
func (e *Embedder) Join(network *pretrained.Network) (*Embedder, error) {
	if network.Spectrum.Rate > e.Spectrum.Rate {
		return nil, fmt.Errorf("the network takes audio at %d Hz, but the model's embedder hears it at %d Hz; "+
			"start from a model with that rate or more", network.Spectrum.Rate, e.Spectrum.Rate)
	}
	joined := *e
	joined.ID, joined.Parts = "", append(slices.Clone(e.Parts), Part{ONNX: network})
	return &joined, nil
}

// Validate checks an embedder that was read from a file.
func (e *Embedder) Validate() error {
	if e.Detector == nil || e.Mask != nil && e.Marking == nil {
		return errors.New("the embedder needs a speech detector, and a marking if it has a mask")
	}
	if err := cmp.Or(e.Spectrum.Validate(), e.Detector.Validate()); err != nil {
		return err
	}
	if e.Marking != nil {
		if err := e.Marking.Validate(); err != nil {
			return err
		}
	}
	if e.Mask != nil {
		if err := speech.ValidateMask(e.Mask, e.Spectrum.Bands); err != nil {
			return err
		}
	}
	for i, part := range e.Parts {
		if err := part.validate(e.Spectrum.Bands); err != nil {
			return fmt.Errorf("embedder part %d: %w", i+1, err)
		}
	}
	if e.Dimension() == 0 {
		return errors.New("the embedder needs a part with a vector")
	}
	return nil
}

// Dimension is the length of the joined vector.
func (e *Embedder) Dimension() (n int) {
	for _, part := range e.Parts {
		n += part.Dimension()
	}
	return n
}

// MinSpeechSeconds is the speech below which a clip gets no vector.
func (e *Embedder) MinSpeechSeconds() float64 {
	if e.Marking != nil {
		return minMarkedSeconds
	}
	return e.Detector.MinSeconds
}

// IsStreaming reports whether the embedder takes audio with a bounded delay. The others take a minute at a time.
func (e *Embedder) IsStreaming() bool {
	return e.Marking == nil && len(e.Parts) == 1 && e.Parts[0].ONNX != nil &&
		e.Parts[0].ONNX.Spectrum == e.Spectrum && e.Detector.Accepts(e.Spectrum)
}

// Pretrained lists the ONNX networks among the parts.
func (e *Embedder) Pretrained() (networks []*pretrained.Network) {
	for _, part := range e.Parts {
		if part.ONNX != nil {
			networks = append(networks, part.ONNX)
		}
	}
	return networks
}

// Start says, ahead of any audio, why this program cannot run one of the embedder's networks.
func (e *Embedder) Start() error {
	for _, network := range e.Pretrained() {
		if err := network.Start(); err != nil {
			return fmt.Errorf("the model's ONNX network cannot run: %w", err)
		}
	}
	return e.Detector.Start()
}

// Package speech finds the speech in a stream and measures its quality.
// Only ratios of power enter, so the level of a recording does not matter.
package speech

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/nn"
	"example.com/timbre/internal/nn/onnx"
)

// Detector is the voice activity detector: a network that gives each frame the log odds that it is speech.
// It is immutable and safe to share.
type Detector struct {
	Spectrum frontend.SpectrumConfig `json:"spectrum"`
	// ContextFrames is the network's receptive field on each side of a frame.
	ContextFrames int `json:"context_frames"`
	// A frame is speech if the mean of the log odds within SmoothingFrames of it is above Threshold.
	SmoothingFrames int     `json:"smoothing_frames"`
	Threshold       float32 `json:"threshold"`
	// MinSeconds is the speech that a clip must hold to get a vector.
	MinSeconds float64 `json:"min_seconds"`
	// A clip holds no speech at all unless that mean is above ConfirmThreshold for ConfirmSeconds. Weak frames are
	// then kept in speech, but do not pass music and machines.
	ConfirmThreshold float32 `json:"confirm_threshold"`
	ConfirmSeconds   float64 `json:"confirm_seconds"`
	// Graph is the ONNX file, which maps feats [1, frames, bands] to speech [1, frames].
	Graph []byte `json:"-"`

	once     sync.Once
	features frontend.SlidingConfig
	program  *nn.Program
	failure  error
}

var (
	//go:embed detector.onnx
	defaultGraph []byte
	//go:embed detector.json
	defaultSettings []byte
)

// DefaultDetector returns the detector that is stored in new models, and given to those that have none.
var DefaultDetector = sync.OnceValue(func() *Detector {
	d := &Detector{Graph: defaultGraph}
	if err := json.Unmarshal(defaultSettings, d); err != nil {
		panic(err)
	}
	return d
})

// Validate checks a detector that was read from a file, apart from the content of its graph.
func (d *Detector) Validate() error {
	const maxFrames = 1000
	switch {
	case len(d.Graph) == 0:
		return errors.New("the speech detector's graph is missing")
	case min(d.ContextFrames, d.SmoothingFrames) < 0 || max(d.ContextFrames, d.SmoothingFrames) > maxFrames:
		return fmt.Errorf("the speech detector's context_frames and smoothing_frames must be from 0 to %d", maxFrames)
	case !(d.MinSeconds > 0):
		return errors.New("the speech detector's min_seconds must be above 0")
	}
	return d.Spectrum.Validate()
}

// Start compiles the graph, once, and says why if it cannot run.
func (d *Detector) Start() error {
	d.once.Do(func() {
		model, err := onnx.Parse(d.Graph)
		if err == nil {
			d.features, err = frontend.ParseSlidingConfig(model.Metadata)
		}
		if err == nil {
			d.program, err = nn.Compile(&model.Graph, "feats", "speech")
		}
		if err != nil {
			d.failure = fmt.Errorf("the speech detector: %w", err)
		}
	})
	return d.failure
}

// Accepts reports whether the detector can share the frames of a spectrum. It was trained on either window.
func (d *Detector) Accepts(spectrum frontend.SpectrumConfig) bool {
	spectrum.Window = d.Spectrum.Window
	return spectrum == d.Spectrum
}

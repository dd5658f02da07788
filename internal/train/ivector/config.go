package ivector

import (
	"errors"
	"fmt"

	"example.com/timbre/internal/ivector"
)

// Config sets the sizes and the iterations of an i-vector extractor.
type Config struct {
	Gaussians int `json:"gaussians" toml:"gaussians"`
	Rank      int `json:"rank" toml:"rank"`
	// The background model grows to its size on a sample of frames, and is then refined on every Stride-th frame.
	SampleFrames     int `json:"sample_frames" toml:"sample_frames"`
	SampleIterations int `json:"sample_iterations" toml:"sample_iterations"`
	Stride           int `json:"stride" toml:"stride"`
	StrideIterations int `json:"stride_iterations" toml:"stride_iterations"`
	// Iterations counts the rounds of EM for the total-variability matrix.
	Iterations int `json:"iterations" toml:"iterations"`
	// Copies is the number of corrupted copies to learn from, for each recording.
	Copies int `json:"copies" toml:"copies"`
	// Prune is the share of a frame's best posterior below which a Gaussian gets none of the frame.
	Prune float64 `json:"prune" toml:"prune"`
}

// Validate reports settings that are out of range.
func (c Config) Validate() error {
	switch {
	case c.Gaussians < 1 || c.Gaussians > 8192:
		return fmt.Errorf("gaussians is %d; it must be from 1 to 8192", c.Gaussians)
	case c.Rank < 1 || c.Rank > ivector.MaxRank:
		return fmt.Errorf("rank is %d; it must be from 1 to %d", c.Rank, ivector.MaxRank)
	case c.SampleFrames < framesPerGaussian*c.Gaussians:
		return fmt.Errorf("sample_frames must be at least %d times gaussians", framesPerGaussian)
	case min(c.SampleIterations, c.Stride, c.Iterations) < 1 || c.StrideIterations < 0:
		return errors.New("sample_iterations, stride and iterations must be at least 1, and stride_iterations at least 0")
	case !(c.Prune >= 0 && c.Prune < 1):
		return errors.New("prune must be from 0 to below 1")
	}
	return nil
}

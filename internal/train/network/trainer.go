// Package network trains the mask and the x-vector network.
package network

import (
	"errors"

	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/neural"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/train/dataset"
)

// Trainer holds the data that the networks learn from.
type Trainer struct {
	Pool       parallel.Pool
	Spectrum   frontend.SpectrumConfig
	Recordings *dataset.Recordings
	Variety    *dataset.Variety
}

// StackConfig sets the shape of a network over frames, and its training. A width of zero means no network.
type StackConfig struct {
	Width     int   `json:"width" toml:"width"`
	Dilations []int `json:"dilations" toml:"dilations"`
	// Seconds is the length of a training clip.
	Seconds float64 `json:"seconds" toml:"seconds"`
	neural.Schedule
}

// Validate reports settings that are out of range.
func (c StackConfig) Validate() error {
	for _, dilation := range c.Dilations {
		if dilation < 1 || dilation > 1000 {
			return errors.New("dilations must be from 1 to 1000")
		}
	}
	if c.Width < 1 || c.Width > 4096 || !(c.Seconds >= 1 && c.Seconds <= 60) {
		return errors.New("a network's width must be from 1 to 4096, and its seconds from 1 to 60")
	}
	return c.Schedule.Validate()
}

// Scale cuts the steps to a share, but leaves enough to get past the first rough ones.
func (c StackConfig) Scale(share float64) StackConfig {
	const leastSteps = 500
	c.Steps = max(int(share*float64(c.Steps)), min(c.Steps, leastSteps))
	return c
}

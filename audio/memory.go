package audio

import (
	"fmt"
	"io"
	"slices"

	"github.com/tphakala/simd/f32"
)

// memory is what is left to read of each channel.
type memory [][]float32

func memoryTrack(rate int, channels [][]float32) (*track, error) {
	if len(channels) == 0 {
		return nil, errNoSamples
	}
	for c, samples := range channels {
		if len(samples) != len(channels[0]) {
			return nil, fmt.Errorf("channel %d has %d samples, but channel 1 has %d", c+1, len(samples), len(channels[0]))
		}
	}
	rest := memory(slices.Clone(channels))
	return &track{decoder: rest, rate: rate, channels: len(channels), frames: int64(len(channels[0]))}, nil
}

func (m memory) decode(dst []float32) (int, error) {
	frames := min(len(dst)/len(m), len(m[0]))
	if frames == 0 {
		return 0, io.EOF
	}
	dst = dst[:frames*len(m)]
	f32.InterleaveN(dst, m)
	if err := checkFinite(dst); err != nil {
		return 0, err
	}
	_, err := m.skip(int64(frames))
	return len(dst), err
}

func (m memory) skip(frames int64) (int64, error) {
	frames = min(frames, int64(len(m[0])))
	for c := range m {
		m[c] = m[c][frames:]
	}
	return frames, nil
}

package frontend

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"example.com/timbre/audio"
)

// segmentSeconds bounds the audio in memory. The last segment may be half as long again, so that it is never short.
const segmentSeconds = 60

// A Segmenter cuts a stream into segments for the steps that need a minute of audio at once, and so serve files only.
// The cuts do not depend on the sizes of the blocks. Its zero value is ready.
type Segmenter struct {
	buffers [][]float32 // one for each channel
}

// Reset discards the buffered samples.
func (s *Segmenter) Reset() {
	for c := range s.buffers {
		s.buffers[c] = s.buffers[c][:0]
	}
}

// Write adds a block of channels at a rate in Hz, and calls use with each segment that is complete.
func (s *Segmenter) Write(block [][]float32, rate int, last bool, use func(channels [][]float32) error) error {
	for len(s.buffers) < len(block) {
		s.buffers = append(s.buffers, nil)
	}
	rest, segment := make([][]float32, len(block)), make([][]float32, len(block))
	for c, samples := range block {
		if rest[c] = samples; !last || len(s.buffers[c]) > 0 { // A whole clip is not copied.
			s.buffers[c] = append(s.buffers[c], samples...)
			rest[c] = s.buffers[c]
		}
	}
	for len(rest[0]) > 0 {
		length := segmentSeconds * rate
		if len(rest[0]) < length*3/2 {
			if length = len(rest[0]); !last {
				break
			}
		}
		for c := range rest {
			segment[c], rest[c] = rest[c][:length], rest[c][length:]
		}
		if err := use(segment); err != nil {
			return err
		}
	}
	for c := range rest {
		if len(rest[c]) < len(s.buffers[c]) {
			s.buffers[c] = append(s.buffers[c][:0], rest[c]...)
		}
	}
	return nil
}

// A Source reads recordings in blocks. It holds scratch memory for one goroutine; its zero value is ready.
type Source struct {
	block     []float32
	segmenter Segmenter
}

// readBlocks calls use with each second of the chosen channel, which counts from 1, or of all if it is 0.
// The last block is empty.
func (s *Source) readBlocks(
	ctx context.Context, r *audio.Reader, channel int, use func(channels [][]float32, last bool) error,
) error {
	if channel < 0 || channel > r.Channels() {
		return fmt.Errorf("there is no channel %d; the recording has %d", channel, r.Channels())
	}
	s.block = slices.Grow(s.block[:0], r.Channels()*r.Rate())[:r.Channels()*r.Rate()]
	block := slices.Collect(slices.Chunk(s.block, r.Rate()))
	var filled [][]float32
	for last := false; !last; {
		if err := ctx.Err(); err != nil {
			return err
		}
		n, err := r.Read(block)
		if last = errors.Is(err, io.EOF); err != nil && !last {
			return err
		}
		filled = filled[:0]
		for c, samples := range block {
			if channel == 0 || channel == c+1 {
				filled = append(filled, samples[:n])
			}
		}
		if err := use(filled, last); err != nil {
			return err
		}
	}
	return nil
}

// ReadSegments calls use with each segment of the chosen channel, which counts from 1, or of all if it is 0.
func (s *Source) ReadSegments(ctx context.Context, r *audio.Reader, channel int, use func([][]float32) error) error {
	s.segmenter.Reset()
	return s.readBlocks(ctx, r, channel, func(block [][]float32, last bool) error {
		return s.segmenter.Write(block, r.Rate(), last, use)
	})
}

package timbre

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"example.com/timbre/audio"
)

// Clip says where some audio is. Make one with File, Reader, Bytes or Samples.
type Clip struct {
	name       string
	source     func(context.Context, audio.Options) (*audio.Reader, error)
	stream     io.Reader // what source reads, if it is from Reader
	isReusable bool
	// isExternal says that reading the clip runs the caller's code.
	isExternal bool
	channel    int
	start, end time.Duration
	limit      time.Duration
}

// File is the recording at a path, in any format that package audio reads.
func File(path string) Clip {
	return Clip{name: path, source: func(ctx context.Context, options audio.Options) (*audio.Reader, error) {
		return audio.Open(ctx, path, options)
	}}
}

// Reader is an encoded recording that is read once, as a stream.
func Reader(r io.Reader) Clip {
	return Clip{stream: r, isExternal: true, source: func(ctx context.Context, options audio.Options) (*audio.Reader, error) {
		return audio.NewReader(ctx, r, options)
	}}
}

// Bytes is an encoded recording in memory.
func Bytes(file []byte) Clip {
	return Clip{source: func(ctx context.Context, options audio.Options) (*audio.Reader, error) {
		return audio.NewReader(ctx, bytes.NewReader(file), options)
	}}
}

// Samples is one channel of audio at a rate in Hz. Its scale does not matter.
func Samples(samples []float32, rate int) Clip { return Channels([][]float32{samples}, rate) }

// Channels is Samples for several channels of equal length.
func Channels(channels [][]float32, rate int) Clip {
	return Clip{source: func(_ context.Context, options audio.Options) (*audio.Reader, error) {
		return audio.FromSamples(rate, channels, options)
	}}
}

// Source is the audio that open returns, which must honour the options. It is closed after use.
func Source(open func(context.Context, audio.Options) (*audio.Reader, error)) Clip {
	return Clip{source: open, isExternal: true}
}

// Channel chooses one channel, counted from 1. Otherwise those with speech are mixed, if they hold one voice.
func (c Clip) Channel(channel int) Clip {
	c.channel = channel
	return c
}

// Part chooses the audio from start to end. An end of 0 is the recording's end.
func (c Clip) Part(start, end time.Duration) Clip {
	c.start, c.end = start, end
	return c
}

// Within makes a clip fail with [audio.ErrLimit] if it is longer than limit, which bounds the work on untrusted audio.
func (c Clip) Within(limit time.Duration) Clip {
	c.limit = limit
	return c
}

// Reusable returns a clip that can be embedded more than once, as by several models.
// Of a Reader or a named pipe, it keeps in memory the bytes that have been read.
func (c Clip) Reusable() Clip {
	stream, path := c.stream, c.name
	if info, err := os.Stat(path); c.isReusable || stream == nil && (err != nil || info.Mode()&os.ModeNamedPipe == 0) {
		return c
	}
	getBuffer := sync.OnceValues(func() (_ *replayBuffer, err error) {
		if stream == nil {
			stream, err = os.Open(path) // The garbage collector closes it.
		}
		return &replayBuffer{stream: stream}, err
	})
	c.isReusable, c.source = true, func(ctx context.Context, options audio.Options) (*audio.Reader, error) {
		buffer, err := getBuffer()
		if err != nil {
			return nil, err
		}
		return audio.NewReader(ctx, buffer.newReader(), options)
	}
	return c
}

func (c Clip) open(ctx context.Context, rate int) (*audio.Reader, error) {
	if c.source == nil {
		return nil, errors.New("the clip is empty; make it with File, Reader, Bytes or Samples")
	}
	return c.source(ctx, audio.Options{Rate: rate, Start: c.start, End: c.end, Limit: c.limit})
}

// named puts the clip's name before an error, unless it has none or the error holds it already.
func (c Clip) named(err error) error {
	if c.name == "" || strings.Contains(err.Error(), c.name+": ") {
		return err
	}
	return fmt.Errorf("%s: %w", c.name, err)
}

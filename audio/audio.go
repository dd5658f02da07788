// Package audio decodes recordings as a stream of blocks, with their channels apart.
//
// A format is recognised by its first bytes, never by a file's name. WAV, FLAC, Ogg Opus, MP3 and
// NIST SPHERE are built in; other formats need ffmpeg on PATH. Samples are float32, with full scale
// at ±1. A frame is one sample of every channel.
package audio

import (
	"errors"
	"fmt"
	"io"
	"time"
)

// Limits on a recording. One whose header claims more is refused before anything is decoded.
const (
	MaxDuration = 24 * time.Hour
	MaxChannels = 32
	MinRate     = 1000
	MaxRate     = 768000
)

// The causes of failure that callers can tell apart with [errors.Is].
var (
	ErrDamaged     = errors.New("damaged audio")
	ErrUnsupported = errors.New("not readable as audio")
	ErrLimit       = errors.New("audio past a limit")
)

var (
	errTruncated = damaged("the file is truncated")
	errNoSamples = fmt.Errorf("%w: it holds no samples", ErrUnsupported)
	errTooLong   = fmt.Errorf("%w: it is longer than %g hours; split it", ErrLimit, MaxDuration.Hours())
)

// Options select the rate and the part of a recording. The zero value reads all of it as it is.
type Options struct {
	Rate  int           // samples per second to deliver; 0 keeps the file's
	Start time.Duration // where the part begins
	End   time.Duration // where it stops; 0, or a time past the end, reads to the end
	Limit time.Duration // above 0, a longer part is refused, at once if the header tells
	// Offset is the byte at which the recording starts in a file, as in a Kaldi archive.
	Offset int64
}

// Validate reports an option that no recording could satisfy.
func (o Options) Validate() error {
	switch {
	case o.Rate != 0 && !validRate(o.Rate):
		return fmt.Errorf("cannot resample to %d Hz: the rate must be from %d to %d", o.Rate, MinRate, MaxRate)
	case o.Offset < 0:
		return fmt.Errorf("the offset (%d) is negative", o.Offset)
	case o.Start < 0:
		return fmt.Errorf("the start (%v) is negative", o.Start)
	case o.End != 0 && o.End <= o.Start:
		return fmt.Errorf("the end (%v) is not after the start (%v)", o.End, o.Start)
	}
	return nil
}

// unknown stands for a length that a stream does not state.
const unknown = -1

// A decoder delivers interleaved samples. It may also be a skipper or an [io.Closer].
type decoder interface {
	// decode writes whole frames to dst and returns the number of samples, or 0 and an error.
	decode(dst []float32) (int, error)
}

// A skipper passes over the start of a recording faster than by decoding it.
type skipper interface {
	// skip is called before decode. It may pass fewer frames than it is asked to.
	skip(frames int64) (int64, error)
}

var _ = []skipper{
	memory{}, storedPCM{}, (*flacDecoder)(nil), (*opusDecoder)(nil), (*mp3Decoder)(nil),
	(*ffmpegDecoder)(nil),
}

// A track is a decoder with the shape of what it delivers.
type track struct {
	decoder
	rate         int
	channels     int
	frames       int64 // as far as the header tells, or unknown
	recordedRate int   // set where the codec's rate is not the recording's
}

func (t *track) checkLimits() error {
	switch {
	case t.channels < 1:
		return damaged("it has no channels")
	case t.channels > MaxChannels:
		return fmt.Errorf("%w: it has %d channels, and the most is %d", ErrLimit, t.channels, MaxChannels)
	case !validRate(t.rate):
		return fmt.Errorf("%w: its rate of %d Hz is outside %d to %d", ErrLimit, t.rate, MinRate, MaxRate)
	case t.frames > framesIn(MaxDuration, t.rate):
		return errTooLong
	}
	return nil
}

func validRate(rate int) bool { return rate >= MinRate && rate <= MaxRate }

// framesIn rounds a duration to the nearest frame.
func framesIn(d time.Duration, rate int) int64 {
	whole, part := int64(d/time.Second), int64(d%time.Second)
	return whole*int64(rate) + (part*int64(rate)+int64(time.Second/2))/int64(time.Second)
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrDamaged, fmt.Errorf(format, args...))
}

func endOfInput(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// cutShort explains an end of input that came inside the given part of a file.
func cutShort(err error, part string) error {
	if endOfInput(err) {
		return fmt.Errorf("%w inside %s", errTruncated, part)
	}
	return err
}

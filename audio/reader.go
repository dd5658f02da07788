package audio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/tphakala/simd/f32"
)

// blockFrames is the most that is decoded at once: enough to hide a system call, and within the cache.
const blockFrames = 16384

// A Reader delivers a recording in blocks. It is not safe for concurrent use.
type Reader struct {
	ctx   context.Context
	track *track
	file  *os.File // nil unless the Reader opened it
	rate  int
	err   error // what Read returns from now on

	position, start, end int64 // frames at the track's rate
	limit                time.Duration

	clipping    []clipMeter // one a channel
	interleaved []float32
	views       [][]float32  // the part of the caller's block that is still to fill
	resamplers  []*resampler // one a channel; nil at the track's own rate
	decoded     [][]float32  // their input
	resampled   [][]float32  // their output, delivered up to offset
	offset      int
	flushed     bool
}

// newReader takes charge of the track, and closes it on failure.
func newReader(ctx context.Context, t *track, options Options) (*Reader, error) {
	r := &Reader{ctx: ctx, track: t, end: math.MaxInt64, limit: options.Limit}
	if err := t.checkLimits(); err != nil {
		_ = r.Close()
		return nil, err
	}
	r.rate = cmp.Or(options.Rate, r.SourceRate())
	r.start = framesIn(options.Start, t.rate)
	if options.End != 0 {
		r.end = max(framesIn(options.End, t.rate), r.start+1)
	}
	if err := r.checkLength(min(t.frames, r.end)); err != nil {
		_ = r.Close()
		return nil, err
	}
	r.views, r.clipping = make([][]float32, t.channels), make([]clipMeter, t.channels)
	if r.rate != t.rate {
		filter := filterFor(t.rate, r.rate)
		r.resampled = make([][]float32, t.channels)
		for range t.channels {
			r.resamplers = append(r.resamplers, newResampler(filter))
			r.decoded = append(r.decoded, make([]float32, filter.chunk()))
		}
	}
	return r, nil
}

// Rate is the number of frames per second that Read delivers.
func (r *Reader) Rate() int { return r.rate }

// SourceRate is the rate of the recording itself, which bounds its bandwidth.
func (r *Reader) SourceRate() int { return cmp.Or(r.track.recordedRate, r.track.rate) }

// Channels is the number of channels.
func (r *Reader) Channels() int { return r.track.channels }

// Read fills block, which holds a slice of equal length for each channel, and returns the number of
// frames. Only the last block falls short. After it, Read returns 0 and [io.EOF].
func (r *Reader) Read(block [][]float32) (frames int, err error) {
	if len(block) != r.Channels() {
		panic(fmt.Sprintf("audio: a block of %d channels for a recording of %d", len(block), r.Channels()))
	}
	for size := len(block[0]); frames < size && r.err == nil; {
		for c := range block {
			r.views[c] = block[c][frames:size]
		}
		var n int
		if r.resamplers == nil {
			n, err = r.readDecoded(r.views)
		} else {
			n, err = r.readResampled(r.views)
		}
		frames += n
		if r.err = err; err != nil && !errors.Is(err, io.EOF) && r.file != nil {
			r.err = named(r.file.Name(), err)
		}
	}
	if frames > 0 && (r.err == nil || errors.Is(r.err, io.EOF)) {
		return frames, nil
	}
	return 0, r.err
}

// ReadAll returns the rest of each channel. It takes four bytes a sample, so read long or untrusted
// recordings in blocks.
func (r *Reader) ReadAll() ([][]float32, error) {
	// A header's length is believed only up to a size that costs little if it is false.
	const trustedSamples = 1 << 23
	expected := (min(r.track.frames, r.end) - max(r.position, r.start)) * int64(r.rate) / int64(r.track.rate)
	room := int(min(max(expected, 0), trustedSamples/int64(r.Channels()))) + blockFrames

	all, block := make([][]float32, r.Channels()), make([][]float32, r.Channels())
	for ; ; room = 1 {
		for c := range all {
			all[c] = slices.Grow(all[c], room)
			block[c] = all[c][len(all[c]):cap(all[c])]
		}
		n, err := r.Read(block)
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		for c := range all {
			all[c] = all[c][:len(all[c])+n]
		}
	}
}

// Close releases the file and stops ffmpeg, where there are any. It may be called more than once.
func (r *Reader) Close() error {
	if errors.Is(r.err, os.ErrClosed) {
		return nil
	}
	r.err = os.ErrClosed
	var err error
	if closer, ok := r.track.decoder.(io.Closer); ok {
		err = closer.Close()
	}
	if r.file != nil {
		err = errors.Join(err, r.file.Close())
	}
	return err
}

func (r *Reader) readResampled(dst [][]float32) (int, error) {
	for r.offset == len(r.resampled[0]) {
		if r.flushed {
			return 0, io.EOF
		}
		n, err := r.readDecoded(r.decoded)
		if r.flushed = errors.Is(err, io.EOF); err != nil && !r.flushed {
			return 0, err
		}
		for c, resampler := range r.resamplers {
			if r.flushed {
				r.resampled[c] = resampler.flush(r.resampled[c][:0])
			} else {
				r.resampled[c] = resampler.push(r.resampled[c][:0], r.decoded[c][:n])
			}
		}
		r.offset = 0
	}
	var n int
	for c := range dst {
		n = copy(dst[c], r.resampled[c][r.offset:])
	}
	r.offset += n
	return n, nil
}

// readDecoded delivers some frames of the chosen part, at the track's rate.
func (r *Reader) readDecoded(dst [][]float32) (int, error) {
	if err := r.reachStart(); err != nil {
		return 0, err
	}
	frames := int(min(int64(len(dst[0])), blockFrames, r.end-r.position))
	if frames == 0 {
		return 0, io.EOF
	}
	var err error
	if len(dst) == 1 {
		frames, err = r.decode(dst[0][:frames])
	} else {
		frames, err = r.decode(r.scratch(frames))
		f32.DeinterleaveN(dst, r.scratch(frames))
	}
	for c := range dst {
		r.clipping[c].add(dst[c][:frames])
	}
	return frames, err
}

func (r *Reader) reachStart() (err error) {
	if fast, ok := r.track.decoder.(skipper); ok && r.position == 0 && r.start > 0 {
		r.position, err = fast.skip(r.start)
	}
	for err == nil && r.position < r.start {
		_, err = r.decode(r.scratch(int(min(blockFrames, r.start-r.position))))
	}
	return err
}

func (r *Reader) scratch(frames int) []float32 {
	samples := frames * r.Channels()
	r.interleaved = slices.Grow(r.interleaved[:0], samples)
	return r.interleaved[:samples]
}

// decode runs the decoder once and returns the number of frames.
func (r *Reader) decode(dst []float32) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	samples, err := r.track.decode(dst)
	frames := samples / r.Channels()
	r.position += int64(frames)
	if err := r.checkLength(r.position); err != nil {
		return 0, err
	}
	switch {
	case r.position > framesIn(MaxDuration, r.track.rate):
		return 0, errTooLong
	case !errors.Is(err, io.EOF) || r.position > r.start:
		return frames, err
	case r.position == 0:
		return 0, errNoSamples
	default:
		return 0, fmt.Errorf("the start (%v) is not before the end of the recording (%v)", r.timeOf(r.start), r.timeOf(r.position))
	}
}

func (r *Reader) checkLength(end int64) error {
	if r.limit <= 0 || end-r.start <= framesIn(r.limit, r.track.rate) {
		return nil
	}
	return fmt.Errorf("%w: it is longer than %g s; use a part of it", ErrLimit, r.limit.Seconds())
}

func (r *Reader) timeOf(frame int64) time.Duration {
	return time.Duration(float64(frame) / float64(r.track.rate) * float64(time.Second)).Round(time.Millisecond)
}

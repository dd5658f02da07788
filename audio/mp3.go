package audio

import (
	"errors"
	"fmt"
	"io"

	mp3 "github.com/tphakala/go-mp3"
)

// mp3PreRoll is the number of MP3 frames that refill the bit reservoir at the lowest bit rate.
const mp3PreRoll = 90

// mp3Decoder adds to go-mp3's frame decoder the trimming of the encoder's delay and padding, and errors
// for a truncated file.
type mp3Decoder struct {
	frames       mp3Frames
	note         mp3Note
	codec        *mp3.Decoder
	failureCount int // consecutive MP3 frames that gave no samples
	buffer       [2 * 1152]float32
	pending      []float32
}

func openMP3(in *input) (*track, error) {
	if err := findFirstMP3Frame(in); err != nil {
		return nil, err
	}
	head, _ := in.Peek(mp3HeaderSize) // findFirstMP3Frame has seen the whole frame
	h := parseMP3Header(head)
	first, _ := in.Peek(h.size())
	d := &mp3Decoder{frames: mp3Frames{in: in, first: h}, note: parseMP3Note(first), codec: mp3.NewDecoder()}
	if d.note.present {
		if err := in.skip(int64(h.size())); err != nil {
			return nil, err
		}
	}
	t := &track{decoder: d, rate: h.rate(), channels: h.channels(), frames: d.note.count * h.frames()}
	if t.frames > 0 || in.file == nil {
		return t, nil
	}
	// Nothing states the length, but counting frames costs little beside decoding them.
	for scan := (mp3Frames{in: fileInput(in.rest(), ""), first: h}); t.checkLimits() == nil; t.frames += h.frames() {
		if _, err := scan.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (d *mp3Decoder) decode(dst []float32) (int, error) {
	for len(d.pending) == 0 {
		frame, err := d.nextFrame()
		if err != nil {
			return 0, err
		}
		samples, err := d.decodeFrame(frame)
		if err != nil {
			return 0, err
		}
		d.pending = d.trimGaps(samples)
	}
	n := copy(dst, d.pending)
	d.pending = d.pending[n:]
	return n, nil
}

func (d *mp3Decoder) nextFrame() ([]byte, error) {
	frame, err := d.frames.next()
	if errors.Is(err, io.EOF) && d.frames.count+1 < d.note.count { // some encoders count the note's own frame
		return nil, fmt.Errorf("%w: its header promises %d MP3 frames, but only %d follow",
			errTruncated, d.note.count, d.frames.count)
	}
	return frame, err
}

// decodeFrame returns interleaved samples with the channel count of the first frame.
func (d *mp3Decoder) decodeFrame(frame []byte) ([]float32, error) {
	channels := d.frames.first.channels()
	samples := d.buffer[:int(d.frames.first.frames())*channels]
	n, info, err := d.codec.DecodeFrame(frame, d.buffer[:])
	if err != nil || n == 0 {
		// After a cut, frames refer to a bit reservoir that is missing. Silence keeps the timing.
		if d.failureCount++; d.failureCount > mp3PreRoll {
			return nil, damaged("%d consecutive MP3 frames are invalid", d.failureCount)
		}
		clear(samples)
		return samples, nil
	}
	d.failureCount = 0
	for i := 0; info.Channels > channels && i < n; i++ {
		samples[i] = (d.buffer[2*i] + d.buffer[2*i+1]) / 2
	}
	for i := n - 1; info.Channels < channels && i >= 0; i-- {
		samples[2*i], samples[2*i+1] = samples[i], samples[i]
	}
	return samples, checkFinite(samples)
}

// trimGaps removes the encoder's delay and padding from the latest frame's samples. Files are sometimes
// concatenated, so frames after the stated count are kept.
func (d *mp3Decoder) trimGaps(samples []float32) []float32 {
	size, channels := d.frames.first.frames(), int64(d.frames.first.channels())
	position, end := (d.frames.count-1)*size, size
	if d.frames.count <= d.note.count {
		end = min(max(d.note.count*size-d.note.padding-position, 0), size)
	}
	return samples[min(max(d.note.delay-position, 0), end)*channels : end*channels]
}

func (d *mp3Decoder) skip(frames int64) (int64, error) {
	size := d.frames.first.frames()
	target := frames/size - mp3PreRoll
	if d.note.count > 0 {
		target = min(target, d.note.count-mp3PreRoll)
	}
	for d.frames.count < target {
		if _, err := d.nextFrame(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return 0, err
		}
	}
	return max(0, d.frames.count*size-d.note.delay), nil
}

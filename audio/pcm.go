package audio

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"unsafe"

	"github.com/tphakala/simd/f32"
	"github.com/zaf/g711"
)

// A coding is a way to store a sample in a fixed number of bytes.
type coding struct {
	width   int
	convert func(dst []float32, src []byte) error
}

var (
	unsigned8 = byteCoding(func(b byte) int16 { return (int16(b) - 128) << 8 })
	muLaw     = byteCoding(g711.DecodeUlawFrame)
	aLaw      = byteCoding(g711.DecodeAlawFrame)
)

func byteCoding(expand func(byte) int16) coding {
	var values [256]float32
	for b := range values {
		values[b] = float32(expand(byte(b))) / (1 << 15)
	}
	return coding{1, func(dst []float32, src []byte) error {
		for i, b := range src {
			dst[i] = values[b]
		}
		return nil
	}}
}

// signedCoding reads integers of width bytes, whose full scale is that of the given bits.
func signedCoding(width, bits int, order binary.ByteOrder) coding {
	scale := float32(math.Ldexp(1, 1-bits))
	if probe := []byte{1, 0}; width == 2 && order.Uint16(probe) == binary.NativeEndian.Uint16(probe) {
		return coding{width, func(dst []float32, src []byte) error {
			// src is the start of a buffer of its own, so it is aligned.
			f32.Int16ToFloat32Scale(dst, unsafe.Slice((*int16)(unsafe.Pointer(unsafe.SliceData(src))), len(dst)), scale)
			return nil
		}}
	}
	if width == 3 && order == binary.LittleEndian {
		return coding{width, func(dst []float32, src []byte) error {
			for i := range dst {
				b := src[3*i : 3*i+3]
				dst[i] = float32(int32(b[0])|int32(b[1])<<8|int32(int8(b[2]))<<16) * scale
			}
			return nil
		}}
	}
	highest, step := width-1, -1
	if order == binary.BigEndian {
		highest, step = 0, 1
	}
	return coding{width, func(dst []float32, src []byte) error {
		for i := range dst {
			at := i*width + highest
			value := int64(int8(src[at]))
			for range width - 1 {
				at += step
				value = value<<8 | int64(src[at])
			}
			dst[i] = float32(value) * scale
		}
		return nil
	}}
}

// padded24Coding reads 24 bits stored in four bytes. The specification pads the low byte, but some
// recorders pad the high one under the same header, so only the samples can tell.
func padded24Coding() coding {
	var used uint32
	return coding{4, func(dst []float32, src []byte) error {
		for word := range slices.Chunk(src, 4) {
			used |= binary.LittleEndian.Uint32(word)
		}
		shift := 0
		if used>>24 == 0 && used&0xff != 0 {
			shift = 8
		}
		for i := range dst {
			dst[i] = float32(int32(binary.LittleEndian.Uint32(src[4*i:])<<shift)) / (1 << 31)
		}
		return nil
	}}
}

func floatCoding(width int, order binary.ByteOrder) coding {
	return coding{width, func(dst []float32, src []byte) error {
		for i := range dst {
			if width == 4 {
				dst[i] = math.Float32frombits(order.Uint32(src[4*i:]))
			} else {
				dst[i] = float32(math.Float64frombits(order.Uint64(src[8*i:])))
			}
		}
		return checkFinite(dst)
	}}
}

// checkFinite also refuses samples so large that their energy is not a number.
func checkFinite(samples []float32) error {
	if energy := float64(f32.SumOfSquares(samples)); math.IsNaN(energy) || math.IsInf(energy, 0) {
		return damaged("it holds samples that are NaN, infinite or far out of range")
	}
	return nil
}

// pcm decodes interleaved samples of a fixed size.
type pcm struct {
	coding
	src       io.Reader
	frameSize int
	left      int64 // frames that the header promises, or unknown to read to the end
	optional  int64 // how many of those may be missing at the end
	raw       []byte
}

func newPCM(src io.Reader, c coding, channels int) *pcm {
	return &pcm{coding: c, src: src, frameSize: c.width * channels, left: unknown}
}

func (p *pcm) decode(dst []float32) (int, error) {
	frames := len(dst) * p.width / p.frameSize
	if p.left != unknown {
		frames = int(min(int64(frames), p.left))
	}
	p.raw = slices.Grow(p.raw[:0], frames*p.frameSize)[:frames*p.frameSize]
	n, err := io.ReadFull(p.src, p.raw)
	if err != nil && (p.left-int64(n/p.frameSize) > p.optional || !endOfInput(err)) {
		return 0, cutShort(err, "its samples")
	}
	if frames = n / p.frameSize; frames == 0 {
		return 0, io.EOF
	}
	if p.left != unknown {
		p.left -= int64(frames)
	}
	dst = dst[:frames*p.frameSize/p.width]
	if err := p.convert(dst, p.raw[:frames*p.frameSize]); err != nil {
		return 0, err
	}
	return len(dst), nil
}

// storedPCM is pcm that lies in the input as it is, so that any frame can be reached at once.
type storedPCM struct {
	*pcm
	in *input
}

// openPCM reads the samples that follow a header, which says that there are so many frames, or unknown.
// The input may end up to optionalFrames early.
func openPCM(in *input, c coding, rate, channels int, frames, optionalFrames int64) (*track, error) {
	t := &track{rate: rate, channels: channels, frames: frames}
	if err := t.checkLimits(); err != nil {
		return nil, err
	}
	p := newPCM(in, c, channels)
	p.optional = optionalFrames
	size := in.remaining()
	if present := size / int64(p.frameSize); size != unknown && (frames == unknown || frames-present <= optionalFrames) {
		if frames == unknown || present < frames {
			t.frames = present
		}
	} else if err := checkPresent(in, frames*int64(p.frameSize)); err != nil {
		return nil, err
	}
	p.left = t.frames
	t.decoder = storedPCM{p, in}
	return t, nil
}

// checkPresent finds a truncated file before any work is spent on it.
func checkPresent(in *input, promised int64) error {
	if size := in.remaining(); size != unknown && size < promised {
		return fmt.Errorf("%w: its header promises %d bytes, but only %d follow", errTruncated, promised, size)
	}
	return nil
}

func (s storedPCM) skip(frames int64) (int64, error) {
	if s.left == unknown {
		return 0, nil
	}
	frames = min(frames, s.left)
	s.left -= frames
	return frames, cutShort(s.in.skip(frames*int64(s.frameSize)), "its samples")
}

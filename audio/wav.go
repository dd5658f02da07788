package audio

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	wavpcm "github.com/tphakala/go-wav/pcm"
	"github.com/tphakala/simd/f32"
)

// WriteWAV writes channels of equal length as 16-bit PCM, clipping what lies beyond ±1.
func WriteWAV(w io.Writer, rate int, channels [][]float32) error {
	t, err := memoryTrack(rate, channels)
	if err != nil {
		return err
	}
	if err := t.checkLimits(); err != nil {
		return err
	}
	samples := make([]float32, int(t.frames)*t.channels)
	if _, err := t.decode(samples); err != nil && !endOfInput(err) {
		return err
	}
	integers := make([]int16, len(samples))
	f32.Float32ToInt16Scale(integers, samples, 1<<15)
	data, err := binary.Append(nil, binary.LittleEndian, integers)
	if err != nil {
		return err
	}
	return wavpcm.EncodeInterleaved(w, wavpcm.Config{SampleRate: rate, BitDepth: 16, Channels: t.channels}, data)
}

// The format tags of a fmt chunk.
const (
	tagPCM        = 1
	tagFloat      = 3
	tagALaw       = 6
	tagMuLaw      = 7
	tagExtensible = 0xfffe
)

const maxWAVChunks = 10000

// wavHeader is parsed here because go-wav reads neither RIFX nor samples of unusual sizes.
type wavHeader struct {
	order     binary.ByteOrder
	hasFormat bool
	tag       int
	channels  int
	rate      int
	frameSize int
	bits      int // the room that a sample takes
	validBits int
	dataSize  int64
	size      int64 // bytes before the first sample
}

func openWAV(in *input) (*track, error) {
	h, err := readWAVHeader(in)
	if err != nil {
		return nil, cutShort(err, "its WAV header, before any samples")
	}
	shape := track{rate: h.rate, channels: h.channels}
	if err := shape.checkLimits(); err != nil {
		return nil, err
	}
	if !slices.Contains([]int{tagPCM, tagFloat, tagALaw, tagMuLaw}, h.tag) {
		if err := checkPresent(in, h.dataSize-h.sizeTolerance()); err != nil {
			return nil, err
		}
		return nil, foreignFormatError(fmt.Sprintf("it is a compressed WAV (format %#x)", h.tag))
	}
	c, ok := h.coding()
	// Other readers ignore the block align, so writers leave 0 or that of another channel count.
	if width := (h.bits + 7) / 8; !ok && width > 0 && h.frameSize%width == 0 {
		h.frameSize = width * h.channels
		c, ok = h.coding()
	}
	if !ok {
		return nil, damaged("its WAV header is inconsistent: %d channels of %d bits in frames of %d bytes", h.channels, h.bits, h.frameSize)
	}
	frames := int64(unknown)
	if h.dataSize != unknown {
		frames = h.dataSize / int64(h.frameSize)
	}
	optionalFrames := (h.sizeTolerance() + int64(h.frameSize) - 1) / int64(h.frameSize)
	return openPCM(in, c, h.rate, h.channels, frames, optionalFrames)
}

// sizeTolerance is the number of bytes by which the data size may be too large: some writers count the header in it.
func (h *wavHeader) sizeTolerance() int64 { return min(h.size, 4096) }

// readWAVHeader reads up to the first sample. It ignores the RIFF size, which is often wrong.
func readWAVHeader(in *input) (*wavHeader, error) {
	var buffer [12]byte
	if _, err := io.ReadFull(in, buffer[:]); err != nil {
		return nil, err
	}
	if string(buffer[8:]) != "WAVE" {
		return nil, errUnrecognised
	}
	h := &wavHeader{order: binary.LittleEndian, dataSize: unknown, size: int64(len(buffer))}
	if string(buffer[:4]) == "RIFX" {
		h.order = binary.BigEndian
	}
	for range maxWAVChunks {
		if _, err := io.ReadFull(in, buffer[:8]); err != nil {
			return nil, err
		}
		id, size := string(buffer[:4]), h.order.Uint32(buffer[4:])
		if h.size += 8; id != "data" {
			h.size += int64(size)
			if err := h.readChunk(in, id, int64(size)); err != nil {
				return nil, err
			}
			continue
		}
		if !h.hasFormat {
			return nil, damaged("its WAV header has no fmt chunk before the samples")
		}
		if h.dataSize == unknown && !placeholderSize(size) {
			h.dataSize = int64(size)
		}
		return h, nil
	}
	return nil, damaged("its WAV header has no data chunk")
}

// placeholderSize reports a length that a writer leaves when it cannot go back: zero, or just about
// the largest signed or unsigned number.
func placeholderSize(size uint32) bool {
	const slack = 1 << 16
	return size == 0 || size >= 1<<31-slack && size <= 1<<31 || size >= 1<<32-slack
}

func (h *wavHeader) readChunk(in *input, id string, size int64) error {
	const basicFormat, extensibleFormat = 16, 28
	body, err := in.Peek(int(min(size, extensibleFormat)))
	if err != nil {
		return err
	}
	u16 := func(at int) int { return int(h.order.Uint16(body[at:])) }
	switch {
	case id == "ds64" && len(body) >= 16:
		if dataSize := h.order.Uint64(body[8:]); dataSize > 0 && dataSize < math.MaxInt64 {
			h.dataSize = int64(dataSize)
		}
	case id == "fmt " && len(body) >= basicFormat:
		h.hasFormat = true
		h.tag, h.channels, h.rate = u16(0), u16(2), int(h.order.Uint32(body[4:]))
		h.frameSize, h.bits, h.validBits = u16(12), u16(14), u16(14)
		if h.tag == tagExtensible && len(body) == extensibleFormat {
			h.validBits, h.tag = u16(18), int(h.order.Uint32(body[24:]))
		}
	}
	if err := in.skip(size); err != nil || size%2 == 0 {
		return err
	}
	// Some writers leave out the byte that pads an odd chunk, and then the next name comes at once.
	if next, _ := in.Peek(1); len(next) == 1 && next[0]|0x20 >= 'a' && next[0]|0x20 <= 'z' {
		return nil
	}
	return in.skip(1)
}

// coding reports false when the header's sizes contradict each other.
func (h *wavHeader) coding() (coding, bool) {
	width := h.frameSize / h.channels
	switch {
	case h.frameSize%h.channels != 0 || h.bits < 1 || h.bits > 8*width || width > 8:
		return coding{}, false
	case h.tag == tagALaw:
		return aLaw, width == 1
	case h.tag == tagMuLaw:
		return muLaw, width == 1
	case h.tag == tagFloat:
		return floatCoding(width, h.order), h.bits == 8*width && (width == 4 || width == 8)
	case width == 1:
		return unsigned8, true
	case width == 4 && h.validBits == 24 && h.order == binary.LittleEndian:
		return padded24Coding(), true
	default:
		return signedCoding(width, 8*width, h.order), h.bits > 8*(width-1)
	}
}

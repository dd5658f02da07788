package audio

import (
	"bytes"
	"encoding/binary"
	"regexp"
)

// An mp3Header is the four bytes that start a frame. Zero is no header.
type mp3Header uint32

const mp3HeaderSize = 4

// parseMP3Header accepts layer III of MPEG-1, 2 and 2.5 at a listed bit rate.
func parseMP3Header(b []byte) mp3Header {
	const fixedBits, layer3 = 0xffe60000, 0xffe20000
	if len(b) < mp3HeaderSize {
		return 0
	}
	h := mp3Header(binary.BigEndian.Uint32(b))
	bitRate := h >> 12 & 15
	if h&fixedBits != layer3 || h.version() == 1 || bitRate == 0 || bitRate == 15 || h>>10&3 == 3 {
		return 0
	}
	return h
}

// version is 3 for MPEG-1, 2 for MPEG-2 and 0 for MPEG-2.5.
func (h mp3Header) version() int { return int(h >> 19 & 3) }

func (h mp3Header) mpeg1() bool { return h>>19&1 == 1 }

func (h mp3Header) channels() int {
	if h>>6&3 == 3 {
		return 1
	}
	return 2
}

// granules is the number of runs of 576 frames that the MP3 frame holds.
func (h mp3Header) granules() int { return 1 + int(h>>19&1) }

func (h mp3Header) frames() int64 { return 576 * int64(h.granules()) }

func (h mp3Header) rate() int { return [...]int{11025, 12000, 8000}[h>>10&3] << max(0, h.version()-1) }

func (h mp3Header) size() int {
	kilobits := [...]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}
	if h.mpeg1() {
		kilobits = [...]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}
	}
	return int(h.frames())/8*1000*kilobits[h>>12&15]/h.rate() + int(h>>9&1)
}

// sideInfoEnd is the offset at which a frame's main data, or an encoder's note, begins.
func (h mp3Header) sideInfoEnd() int {
	return mp3HeaderSize + [2][2]int{{9, 17}, {17, 32}}[h.granules()-1][h.channels()-1]
}

// An mp3Note is what LAME and ffmpeg leave in a first frame that holds no sound.
type mp3Note struct {
	present        bool
	count          int64 // MP3 frames after this one, or 0
	delay, padding int64 // frames to drop at each end
}

func parseMP3Note(frame []byte) mp3Note {
	const (
		delayAt      = 21  // in the encoder's extension
		decoderDelay = 529 // that of the layer III filter bank
	)
	const vbriAt, vbriCountAt = 36, 50 // Fraunhofer's header
	if len(frame) >= vbriCountAt+4 && bytes.HasPrefix(frame[vbriAt:], []byte("VBRI")) {
		return mp3Note{present: true, count: int64(binary.BigEndian.Uint32(frame[vbriCountAt:]))}
	}
	note := frame[min(parseMP3Header(frame).sideInfoEnd(), len(frame)):]
	if len(note) < 12 || string(note[:4]) != "Xing" && string(note[:4]) != "Info" {
		return mp3Note{}
	}
	n, flags, at := mp3Note{present: true}, note[7], 8
	if flags&1 != 0 {
		n.count = int64(binary.BigEndian.Uint32(note[at:]))
	}
	for bit, size := range []int{4, 4, 100, 4} {
		at += size * int(flags>>bit&1)
	}
	if len(note) < at+delayAt+3 || !bytes.HasPrefix(note[at:], []byte("LAME")) && !bytes.HasPrefix(note[at:], []byte("Lav")) {
		return n
	}
	gaps := int64(binary.BigEndian.Uint32(note[at+delayAt-1:]))
	n.delay, n.padding = gaps>>12&0xfff+decoderDelay, max(0, gaps&0xfff-decoderDelay)
	return n
}

// mp3Frames finds the MP3 frames of one stream among tags and stray bytes.
type mp3Frames struct {
	in    *input
	first mp3Header
	count int64 // so far
}

// next returns a frame that stays valid until the next call.
func (m *mp3Frames) next() ([]byte, error) {
	for inStep := true; ; inStep = false {
		if err := skipID3(m.in); err != nil {
			return nil, err
		}
		head, err := m.in.Peek(mp3HeaderSize)
		if err != nil {
			return nil, err
		}
		h := parseMP3Header(head)
		switch {
		case h != 0 && h.rate() == m.first.rate() && (inStep || startsMP3(m.in)):
			frame, err := m.in.Peek(h.size())
			if err != nil {
				return nil, cutShort(err, "an MP3 frame")
			}
			m.count++
			_, err = m.in.Discard(len(frame))
			return frame, err
		case h != 0 && inStep && startsMP3(m.in):
			return nil, damaged("its rate changes from %d to %d Hz; split it", m.first.rate(), h.rate())
		}
		if _, err := m.in.Discard(1); err != nil {
			return nil, err
		}
	}
}

// containerSignature matches the containers that can hold consecutive MP3 frames near their start.
var containerSignature = regexp.MustCompile(`^(?:(?s:.{1,4})(?:ftyp|moov|mdat|wide|free)|\x1aE|FLV|caff|riff|0&)`)

// findFirstMP3Frame advances past zero padding, and past the rest of a frame if the file was cut inside one.
func findFirstMP3Frame(in *input) error {
	const maxFrameSize, windowSize = 1441, 4096
	if head, _ := in.Peek(8); containerSignature.Match(head) {
		return errUnrecognised
	}
	for padding := 0; padding < maxStreamHeader/2; {
		window, _ := in.Peek(windowSize)
		zeroCount := len(window) - len(bytes.TrimLeft(window, "\x00"))
		if zeroCount == 0 {
			break
		}
		padding += zeroCount
		_, _ = in.Discard(zeroCount) // they are buffered
		if err := skipID3(in); err != nil {
			return err
		}
	}
	if startsMP3(in) {
		return nil
	}
	window, _ := in.Peek(windowSize)
	for offset := range min(maxFrameSize, len(window)) {
		if isMP3Sequence(window[offset:]) {
			return in.skip(int64(offset))
		}
	}
	return errUnrecognised
}

// isMP3Sequence reports whether data is two or more consecutive frames of one rate. The last may be incomplete.
func isMP3Sequence(data []byte) bool {
	first, count := parseMP3Header(data), 0
	for ; len(data) >= mp3HeaderSize; count++ {
		h := parseMP3Header(data)
		if h == 0 || h.rate() != first.rate() {
			return false
		}
		data = data[min(h.size(), len(data)):]
	}
	return count >= 2
}

// startsMP3 tells a frame from bytes that look like a header by chance: another frame follows it.
func startsMP3(in *input) bool {
	head, _ := in.Peek(mp3HeaderSize)
	h := parseMP3Header(head)
	if h == 0 {
		return false
	}
	head, _ = in.Peek(h.size() + mp3HeaderSize)
	next := parseMP3Header(head[min(h.size(), len(head)):])
	return next != 0 && next.rate() == h.rate()
}

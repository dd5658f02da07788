package audio

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/pion/opus"
	"github.com/tphakala/simd/f32"
)

// Ogg Opus counts time in ticks of 1/48000 s, whatever the rate (RFC 7845).
const (
	opusTicks     = 48000
	opusMaxPacket = opusTicks * 120 / 1000
	opusPreRoll   = opusTicks / 2 // decoded before a chosen start, for the decoder to settle
)

// opusHead is the identification header (RFC 7845, section 5.1).
type opusHead struct {
	Magic     [8]byte
	Version   uint8
	Channels  uint8
	PreSkip   uint16
	InputRate uint32
	Gain      int16 // in 1/256 dB
	Mapping   uint8
}

func parseOpusHead(packet []byte) (head opusHead, ok bool) {
	if !bytes.HasPrefix(packet, []byte("OpusHead")) {
		return head, false
	}
	_, err := binary.Decode(packet, binary.LittleEndian, &head)
	return head, err == nil && head.Version < 16 && head.Mapping == 0 && (head.Channels == 1 || head.Channels == 2)
}

type opusDecoder struct {
	packets oggPackets
	codec   opus.Decoder
	head    opusHead
	step    int64 // ticks per frame
	ticks   int64 // of the packets so far in this logical stream
	origin  int64 // the granule position at which it starts
	buffer  []float32
	pending []float32
}

// openOpus decodes straight to the wanted rate where the codec can.
func openOpus(in *input, rate int) (*track, error) {
	granule := int64(unknown)
	if in.file != nil {
		var err error
		if granule, err = finalGranule(in.file); err != nil {
			return nil, err
		}
	}
	d := &opusDecoder{packets: oggPackets{in: in}}
	packet, err := d.packets.next()
	if err != nil {
		return nil, cutShort(err, "its Ogg header")
	}
	head, ok := parseOpusHead(packet)
	if !ok {
		return nil, foreignFormatError("it is Ogg, but not mono or stereo Opus")
	}
	t := &track{decoder: d, rate: opusTicks, channels: int(head.Channels), frames: unknown, recordedRate: opusTicks}
	if validRate(int(head.InputRate)) {
		t.recordedRate = int(head.InputRate)
	}
	if rate == 0 {
		rate = t.recordedRate
	}
	if slices.Contains([]int{8000, 12000, 16000, 24000}, rate) {
		t.rate = rate
	}
	d.step = int64(opusTicks / t.rate)
	d.buffer = make([]float32, opusMaxPacket/int(d.step)*t.channels)
	if err := d.begin(head); err != nil {
		return nil, err
	}
	if granule -= d.origin; granule > int64(head.PreSkip) {
		t.frames = (granule - int64(head.PreSkip)) / d.step
	}
	return t, nil
}

// begin starts a logical stream, and passes its tags.
func (d *opusDecoder) begin(head opusHead) (err error) {
	d.head, d.ticks = head, 0
	if d.codec, err = opus.NewDecoderWithOutput(opusTicks/int(d.step), int(head.Channels)); err != nil {
		return err
	}
	if _, err = d.packets.next(); err != nil {
		return cutShort(err, "its Opus header")
	}
	return d.findOrigin()
}

// findOrigin reads the first audio page. A stream that was cut from a longer one starts its granule positions
// anywhere (RFC 7845, section 4.5).
func (d *opusDecoder) findOrigin() error {
	o := &d.packets
	for o.inStream && len(o.lacing) == 0 {
		if err := o.nextPage(); err != nil {
			return cutShort(err, "its Opus header")
		}
	}
	origin, start, end := o.page.granule(), 0, 0
	for _, size := range o.lacing {
		if end += int(size); size < 255 {
			origin, start = origin-opusPacketTicks(o.body[start:end]), end
		}
	}
	d.origin = max(origin, 0)
	return nil
}

func (d *opusDecoder) decode(dst []float32) (int, error) {
	for len(d.pending) == 0 {
		packet, err := d.packets.next()
		if err == nil {
			err = d.decodePacket(packet)
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(dst, d.pending)
	d.pending = d.pending[n:]
	return n, nil
}

func (d *opusDecoder) decodePacket(packet []byte) error {
	if d.packets.page.is(oggFirstPage) {
		head, ok := parseOpusHead(packet)
		if !ok || head.Channels != d.head.Channels {
			return fmt.Errorf("%w: it chains Ogg streams of different kinds; split it", ErrUnsupported)
		}
		return d.begin(head)
	}
	if len(packet) == 0 {
		return nil
	}
	n, err := d.codec.DecodeToFloat32(packet, d.buffer)
	if err != nil {
		return damaged("an Opus packet is invalid: %w", err)
	}
	frames := int64(n)
	from, to := (int64(d.head.PreSkip)-d.ticks)/d.step, frames
	if end := d.packets.page.granule(); d.packets.page.is(oggLastPage) && end >= 0 {
		to = min(frames, max(0, end-d.origin-d.ticks+d.step-1)/d.step)
	}
	d.ticks += frames * d.step
	channels := int64(d.head.Channels)
	d.pending = d.buffer[min(max(from, 0), to)*channels : to*channels]
	if d.head.Gain != 0 {
		f32.Scale(d.pending, d.pending, float32(math.Pow(10, float64(d.head.Gain)/(20*256))))
	}
	return checkFinite(d.pending)
}

// skip counts packets without decoding them, and leaves the stream's last page to decode.
func (d *opusDecoder) skip(frames int64) (int64, error) {
	preSkip := int64(d.head.PreSkip)
	target := min(frames*d.step, framesIn(MaxDuration, opusTicks)) + preSkip - opusPreRoll
	for d.ticks < target {
		packet, err := d.packets.next()
		if endOfInput(err) {
			break
		} else if err != nil {
			return 0, err
		}
		if !d.packets.inStream {
			passed := max(0, d.ticks/d.step-preSkip/d.step)
			return passed, d.decodePacket(packet)
		}
		d.ticks += opusPacketTicks(packet)
	}
	return max(0, d.ticks/d.step-preSkip/d.step), nil
}

// opusPacketTicks reads a packet's duration from its first bytes (RFC 6716, section 3.1).
func opusPacketTicks(packet []byte) int64 {
	if len(packet) == 0 {
		return 0
	}
	var ticks int64
	switch config := packet[0] >> 3; {
	case config < 12: // SILK
		ticks = [...]int64{480, 960, 1920, 2880}[config%4]
	case config < 16: // hybrid
		ticks = 480 << (config % 2)
	default: // CELT
		ticks = 120 << (config % 4)
	}
	switch code := packet[0] & 3; {
	case code == 0:
		return ticks
	case code == 3 && len(packet) > 1:
		return min(ticks*int64(packet[1]&0x3f), opusMaxPacket)
	default:
		return 2 * ticks
	}
}

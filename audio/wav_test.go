package audio

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"testing"
)

func pack(order binary.ByteOrder, values ...any) []byte {
	var packed []byte
	for _, value := range values {
		if text, ok := value.(string); ok {
			value = []byte(text)
		}
		var err error
		if packed, err = binary.Append(packed, order, value); err != nil {
			panic(err)
		}
	}
	return packed
}

func little(values ...any) []byte { return pack(binary.LittleEndian, values...) }

func formatChunk(tag, channels uint16, rate uint32, width, bits uint16) []byte {
	return little("fmt ", uint32(16), tag, channels, rate, rate*uint32(channels*width), channels*width, bits)
}

func dataChunk(samples any) []byte {
	return little("data", uint32(binary.Size(samples)), samples)
}

func riff(chunks ...[]byte) []byte {
	body := slices.Concat(chunks...)
	return little("RIFF", uint32(4+len(body)), "WAVE", body)
}

func sphere(fields string, samples []byte) []byte {
	return append(fmt.Appendf(nil, "%-256s", "NIST_1A\n    256\n"+fields+"end_head\n"), samples...)
}

var mono16 = formatChunk(tagPCM, 1, 8000, 2, 16)

// variants holds the samples 0.5 and -0.25 in every uncompressed form.
func variants() map[string][]byte {
	halves := []int16{1 << 14, -1 << 13}
	extensible := func(tag uint32, bits, valid uint16) []byte {
		basic := formatChunk(tagExtensible, 1, 8000, bits/8, bits)[8:]
		return little("fmt ", uint32(40), basic, uint16(22), valid, uint32(4), tag, [12]byte{})
	}
	const shape = "sample_rate -i 8000\nchannel_count -i 1\nsample_count -i 2\n"
	return map[string][]byte{
		"8 bits":                 riff(formatChunk(tagPCM, 1, 8000, 1, 8), dataChunk([]byte{192, 96})),
		"12 bits":                riff(formatChunk(tagPCM, 1, 8000, 2, 12), dataChunk(halves)),
		"16 bits":                riff(mono16, dataChunk(halves)),
		"24 bits":                riff(formatChunk(tagPCM, 1, 8000, 3, 24), dataChunk([]byte{0, 0, 0x40, 0, 0, 0xe0})),
		"24 high bits":           riff(extensible(tagPCM, 32, 24), dataChunk([]int32{1 << 30, -1 << 29})),
		"24 low bits":            riff(extensible(tagPCM, 32, 24), dataChunk([]int32{0x400001, 0xe00000})),
		"32 bits":                riff(formatChunk(tagPCM, 1, 8000, 4, 32), dataChunk([]int32{1 << 30, -1 << 29})),
		"float":                  riff(extensible(tagFloat, 32, 32), dataChunk([]float32{0.5, -0.25})),
		"double":                 riff(formatChunk(tagFloat, 1, 8000, 8, 64), dataChunk([]float64{0.5, -0.25})),
		"µ-law":                  riff(formatChunk(tagMuLaw, 1, 8000, 1, 8), dataChunk([]byte{0x8f, 0x1f})),
		"A-law":                  riff(formatChunk(tagALaw, 1, 8000, 1, 8), dataChunk([]byte{0xba, 0x0a})),
		"odd chunk":              riff(mono16, little("note", uint32(3), "abc\x00"), dataChunk(halves), little("LIST", uint32(0))),
		"missing pad":            riff(mono16, little("note", uint32(3), "abc"), dataChunk(halves)),
		"size zero":              riff(mono16, little("data", uint32(0), halves)),
		"ffmpeg pipe":            riff(mono16, little("data", uint32(0xffffffff), halves)),
		"sox pipe":               riff(mono16, little("data", uint32(0x7ffff000), halves)),
		"arecord pipe":           riff(mono16, little("data", uint32(0x80000000), halves)),
		"block align 4":          riff(formatChunk(tagPCM, 1, 8000, 4, 16), dataChunk(halves)),
		"block align 0":          riff(formatChunk(tagPCM, 1, 8000, 0, 16), dataChunk(halves)),
		"µ-law block align 2":    riff(formatChunk(tagMuLaw, 1, 8000, 2, 8), dataChunk([]byte{0x8f, 0x1f})),
		"size of the file":       riff(mono16, little("data", uint32(4+44), halves)),
		"size of the RIFF chunk": riff(mono16, little("data", uint32(4+36), halves)),
		"after ID3":              little("ID3\x04\x00\x00\x00\x00\x00\x02..", riff(mono16, dataChunk(halves))),
		"RF64": little("RF64", int32(-1), "WAVE", "ds64", uint32(28), []uint64{0, 4, 2}, uint32(0),
			mono16, "data", int32(-1), halves, "LIST", uint32(0)),
		"RIFX": pack(binary.BigEndian, "RIFX", uint32(40), "WAVEfmt ", uint32(16), []uint16{tagPCM, 1},
			[]uint32{8000, 16000}, []uint16{2, 16}, "data", uint32(4), halves),
		"SPHERE":            sphere(shape+"sample_n_bytes -i 2\nsample_byte_format -s2 01\n", little(halves)),
		"SPHERE big-endian": sphere(shape+"sample_n_bytes -i 2\nsample_byte_format -s2 10\n", pack(binary.BigEndian, halves)),
		"SPHERE µ-law":      sphere("sample_rate -r 8000.0\nsample_coding -s4 ulaw\n", []byte{0x8f, 0x1f}),
	}
}

func TestUncompressedVariants(t *testing.T) {
	for name, data := range variants() {
		t.Run(name, func(t *testing.T) {
			snr := 130.0
			if bytes.Contains([]byte(name), []byte("-law")) {
				snr = 28
			}
			for _, src := range sources(data) {
				channels, err := readBytes(t, src, Options{})
				if err != nil {
					t.Fatal(err)
				}
				checkClose(t, interleave(channels), []float32{0.5, -0.25}, snr)
			}
		})
	}
}

func TestWriteWAV(t *testing.T) {
	var file bytes.Buffer
	if err := WriteWAV(&file, 8000, [][]float32{{0.5, 2}, {-0.25, -2}}); err != nil {
		t.Fatal(err)
	}
	want := riff(formatChunk(tagPCM, 2, 8000, 2, 16), dataChunk([]int16{1 << 14, -1 << 13, math.MaxInt16, math.MinInt16}))
	if !bytes.Equal(file.Bytes(), want) {
		t.Errorf("wrote %x, want %x", file.Bytes(), want)
	}
	checkError(t, WriteWAV(&file, 8000, [][]float32{{float32(math.NaN())}}), ErrDamaged, "NaN")
}

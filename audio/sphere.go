package audio

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const maxSPHEREHeader = 1 << 20

func openSPHERE(in *input) (*track, error) {
	fields, err := readSPHEREHeader(in)
	if err != nil {
		return nil, cutShort(err, "its SPHERE header")
	}
	number := func(name, fallback string) int64 {
		// Some corpora store the rate as a real number.
		value, parseErr := strconv.ParseFloat(cmp.Or(fields[name], fallback), 64)
		if parseErr != nil || !(value >= 0) {
			err = damaged("its SPHERE header has no valid %s", name)
		}
		return int64(min(value, 1<<53))
	}
	rate, channels := int(number("sample_rate", "")), int(number("channel_count", "1"))
	width, frames := int(number("sample_n_bytes", "2")), cmp.Or(number("sample_count", "0"), unknown)
	if err != nil {
		return nil, err
	}

	var c coding
	switch name, order := cmp.Or(fields["sample_coding"], "pcm"), fields["sample_byte_format"]; {
	case name == "ulaw" || name == "mu-law" || order == "mu-law":
		c = muLaw
	case name == "alaw":
		c = aLaw
	case strings.Contains(name, "law,"):
		return nil, fmt.Errorf("%w: it is a SPHERE of compressed µ-law or A-law (%.40q), which ffmpeg cannot decode "+
			"either; convert it with sph2pipe -f wav", ErrUnsupported, name)
	case name != "pcm" || strings.HasPrefix(order, "shortpack"):
		return nil, foreignFormatError(fmt.Sprintf("it is a compressed SPHERE (%.40q)", name))
	case width < 1 || width > 4:
		return nil, damaged("its SPHERE header claims samples of %d bytes", width)
	case width == 1 || strings.HasPrefix(order, "0"):
		c = signedCoding(width, 8*width, binary.LittleEndian)
	case strings.HasSuffix(order, "0"):
		c = signedCoding(width, 8*width, binary.BigEndian)
	default:
		return nil, damaged("its SPHERE header has no valid sample_byte_format")
	}
	return openPCM(in, c, rate, channels, frames, 0)
}

// readSPHEREHeader returns the values of the header's "name -type value" lines.
func readSPHEREHeader(in *input) (map[string]string, error) {
	const magicSize, preambleSize = 8, 16
	preamble, err := in.Peek(preambleSize)
	if err != nil {
		return nil, err
	}
	size, err := strconv.Atoi(strings.TrimSpace(string(preamble[magicSize:])))
	if err != nil || size < preambleSize || size > maxSPHEREHeader {
		return nil, damaged("its SPHERE header has no valid size")
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(in, text); err != nil {
		return nil, err
	}
	lines, _, _ := strings.Cut(string(text), "\nend_head")
	fields := map[string]string{}
	for line := range strings.Lines(lines) {
		if words := strings.Fields(line); len(words) >= 3 {
			fields[words[0]] = words[2]
		}
	}
	return fields, nil
}

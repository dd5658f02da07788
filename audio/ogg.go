package audio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
)

// The layout of an Ogg page (RFC 3533, section 6).
const (
	oggMagic      = "OggS\x00"
	oggFlagsAt    = 5
	oggGranuleAt  = 6
	oggSerialAt   = 14
	oggChecksumAt = 22
	oggHeaderSize = 27
	oggMaxPage    = oggHeaderSize + 255 + 255*255

	oggFirstPage = 2
	oggLastPage  = 4
)

// An oggPage is a header, a table of segment sizes, and the segments.
type oggPage []byte

func (p oggPage) is(flag byte) bool { return p[oggFlagsAt]&flag != 0 }
func (p oggPage) granule() int64    { return int64(binary.LittleEndian.Uint64(p[oggGranuleAt:])) }
func (p oggPage) serial() uint32    { return binary.LittleEndian.Uint32(p[oggSerialAt:]) }
func (p oggPage) lacing() []byte    { return p[oggHeaderSize:][:p[oggHeaderSize-1]] }

// read fills the page from src, reusing its memory. It returns io.EOF only between pages.
func (p *oggPage) read(src io.Reader) error {
	*p = (*p)[:0]
	err := p.extend(src, oggHeaderSize)
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	if err == nil && !bytes.HasPrefix(*p, []byte(oggMagic)) {
		return damaged("an Ogg page is missing")
	}
	if err == nil {
		err = p.extend(src, int((*p)[oggHeaderSize-1]))
	}
	if err == nil {
		size := 0
		for _, segment := range p.lacing() {
			size += int(segment)
		}
		err = p.extend(src, size)
	}
	return cutShort(err, "an Ogg page")
}

func (p *oggPage) extend(src io.Reader, n int) error {
	*p = slices.Grow(*p, n)[:len(*p)+n]
	_, err := io.ReadFull(src, (*p)[len(*p)-n:])
	return err
}

// checksum is Ogg's CRC, which is the standard library's with every bit order reversed.
func (p oggPage) checksum() uint32 {
	mirrored := make([]byte, len(p))
	for i, b := range p {
		mirrored[i] = bits.Reverse8(b)
	}
	clear(mirrored[oggChecksumAt:][:4])
	return bits.Reverse32(^crc32.Update(^uint32(0), crc32.IEEETable, mirrored))
}

// finalGranule returns the position on a file's last page, or unknown. It fails if that page is cut.
func finalGranule(file *io.SectionReader) (int64, error) {
	tail := make([]byte, min(file.Size(), oggMaxPage))
	if _, err := file.ReadAt(tail, file.Size()-int64(len(tail))); err != nil {
		return 0, err
	}
	at := bytes.LastIndex(tail, []byte(oggMagic))
	if at < 0 {
		return unknown, nil
	}
	var page oggPage
	if err := page.read(bytes.NewReader(tail[at:])); err != nil {
		return 0, err
	}
	return max(page.granule(), unknown), nil
}

// oggPackets follows the first logical stream, and those chained after it. It stands in for pion's
// oggreader, which shows neither a stream's serial number nor its end, nor every truncation.
type oggPackets struct {
	in           *input
	page         oggPage
	lacing, body []byte // what is left of the page
	serial       uint32
	inStream     bool
	packet       []byte
}

// next returns a packet that stays valid until the next call. Only the start of a very long one is
// kept: it can be nothing but tags.
func (o *oggPackets) next() ([]byte, error) {
	o.packet = o.packet[:0]
	for {
		for len(o.lacing) == 0 {
			if err := o.nextPage(); errors.Is(err, io.EOF) && len(o.packet) > 0 {
				return nil, fmt.Errorf("%w inside an Ogg packet", errTruncated)
			} else if err != nil {
				return nil, err
			}
		}
		size := int(o.lacing[0])
		if len(o.packet) < oggMaxPage {
			o.packet = append(o.packet, o.body[:size]...)
		}
		o.lacing, o.body = o.lacing[1:], o.body[size:]
		if size < 255 {
			return o.packet, nil
		}
	}
}

func (o *oggPackets) nextPage() error {
	if !o.inStream && !o.in.startsWith(oggMagic) { // a tag may follow the last page
		return io.EOF
	}
	if err := o.page.read(o.in); err != nil {
		return err
	}
	if o.page.checksum() != binary.LittleEndian.Uint32(o.page[oggChecksumAt:]) {
		return damaged("an Ogg page fails its checksum")
	}
	if !o.inStream && o.page.is(oggFirstPage) {
		o.serial, o.inStream = o.page.serial(), true
	}
	if o.inStream && o.page.serial() == o.serial {
		o.lacing = o.page.lacing()
		o.body = o.page[oggHeaderSize+len(o.lacing):]
		o.inStream = !o.page.is(oggLastPage)
	}
	return nil
}

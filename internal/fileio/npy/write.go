package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/tphakala/simd/f16"
)

// Write writes row-major numbers of the given shape.
func Write[T float32 | float64](w io.Writer, shape []int, values []T) error {
	return write(w, fmt.Sprintf("<f%d", binary.Size(T(0))), shape, len(values), view[byte](values))
}

// WriteFloat16 writes numbers rounded to half precision.
func WriteFloat16(w io.Writer, shape []int, values []float32) error {
	halves := make([]f16.Float16, len(values))
	f16.FromFloat32Slice(halves, values)
	return write(w, "<f2", shape, len(values), view[byte](halves))
}

// WriteStrings writes text as a Unicode array, which numpy opens without pickle.
func WriteStrings(w io.Writer, shape []int, texts []string) error {
	width := 1
	for _, text := range texts {
		width = max(width, utf8.RuneCountInString(text))
	}
	runes := make([]rune, width*len(texts))
	for i, text := range texts {
		copy(runes[i*width:], []rune(text))
	}
	return write(w, fmt.Sprintf("<U%d", width), shape, len(texts), view[byte](runes))
}

func write(w io.Writer, descr string, shape []int, count int, payload []byte) error {
	var axes strings.Builder
	elements := 1
	for _, n := range shape {
		fmt.Fprintf(&axes, "%d,", n)
		elements *= n
	}
	if elements != count {
		panic(fmt.Sprintf("npy: %d values for shape %v", count, shape))
	}
	const version, alignment = "\x01\x00", 64
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, &axes)
	used := len(magic) + len(version) + 2 + len(header) + 1
	header += strings.Repeat(" ", -used&(alignment-1)) + "\n"
	start := binary.LittleEndian.AppendUint16([]byte(magic+version), uint16(len(header)))
	if _, err := w.Write(append(start, header...)); err != nil {
		return err
	}
	_, err := w.Write(payload)
	return err
}

// Package npy reads and writes NumPy arrays of numbers and text.
//
// Payloads move in bulk, and no claim in a header is trusted beyond the bytes that are there.
package npy

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tphakala/simd/f16"
)

const (
	magic     = "\x93NUMPY"
	maxHeader = 1 << 16
	maxAxes   = 8
	runeSize  = 4
)

var (
	typePattern  = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)(\w)(\d{0,7})['"]`)
	shapePattern = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\dL,\s]*)\)`)
	orderPattern = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)

	errTruncated = errors.New("the array is cut short")
)

// Array is an array in row-major order. A scalar has an empty Shape.
type Array struct {
	Shape []int
	kind  byte   // NumPy's letter: f, i, u, S or U
	width int    // bytes per element
	data  []byte // little-endian
}

// ShapeCheck may refuse an array before memory is set aside for it.
type ShapeCheck func(shape []int) error

// Read reads a .npy file of size bytes.
func Read(r io.Reader, size int64, checks ...ShapeCheck) (*Array, error) {
	header, used, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	descr, shape, order := typePattern.FindStringSubmatch(header), shapePattern.FindStringSubmatch(header), orderPattern.FindStringSubmatch(header)
	if descr == nil || shape == nil || order == nil {
		return nil, errors.New("the header does not describe a plain array of numbers or text")
	}
	a := new(Array)
	if err := a.setType(descr[2][0], descr[3]); err != nil {
		return nil, err
	}
	payload, err := a.setShape(shape[1], size-used)
	for _, check := range checks {
		err = cmp.Or(err, check(a.Shape))
	}
	if err != nil {
		return nil, err
	}
	if a.isFloat() && a.width == 2 {
		err = a.readHalves(r, payload, descr[1] == ">")
	} else {
		a.data = make([]byte, payload)
		err = a.fill(a.data, r, descr[1] == ">")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errTruncated, err)
	}
	if order[1] == "True" {
		a.reorder()
	}
	return a, nil
}

func readHeader(r io.Reader) (header string, used int64, err error) {
	var start [len(magic) + 2]byte
	if _, err := io.ReadFull(r, start[:]); err != nil || !bytes.HasPrefix(start[:], []byte(magic)) {
		return "", 0, errors.New("not a NumPy array")
	}
	var length [4]byte
	field := length[:]
	if version := start[len(magic)]; version == 1 {
		field = length[:2]
	}
	if _, err := io.ReadFull(r, field); err != nil {
		return "", 0, errTruncated
	}
	n := binary.LittleEndian.Uint32(length[:])
	if n > maxHeader {
		return "", 0, fmt.Errorf("the header claims %d bytes, above the limit of %d", n, maxHeader)
	}
	text := make([]byte, n)
	if _, err := io.ReadFull(r, text); err != nil {
		return "", 0, errTruncated
	}
	return string(text), int64(len(start) + len(field) + len(text)), nil
}

func (a *Array) setType(kind byte, digits string) error {
	a.kind = kind
	a.width, _ = strconv.Atoi(digits) // No digits leave a width of 0, which is refused below.
	supported := false
	switch kind {
	case 'f':
		supported = slices.Contains([]int{2, 4, 8}, a.width)
	case 'i', 'u':
		supported = slices.Contains([]int{1, 2, 4, 8}, a.width)
	case 'U':
		a.width *= runeSize
		fallthrough
	case 'S':
		supported = a.width > 0
	case 'O':
		return errors.New("the array holds pickled Python objects: convert it with .astype(str) or .astype(float) before saving")
	}
	if !supported {
		return fmt.Errorf("arrays of type %c%s are not supported", kind, digits)
	}
	return nil
}

// setShape parses the lengths of the axes and returns the payload's size.
func (a *Array) setShape(list string, available int64) (int64, error) {
	axes := strings.Fields(strings.NewReplacer(",", " ", "L", " ").Replace(list))
	if len(axes) > maxAxes {
		return 0, fmt.Errorf("the array has %d axes, above the limit of %d", len(axes), maxAxes)
	}
	payload := float64(a.width) // A float cannot overflow, and is exact for any real size.
	for _, axis := range axes {
		n, err := strconv.ParseInt(axis, 10, 32)
		if err != nil {
			return 0, fmt.Errorf("an axis of length %s is too long", axis)
		}
		a.Shape = append(a.Shape, int(n))
		payload *= float64(n)
	}
	if payload > float64(available) {
		return 0, fmt.Errorf("%w: shape %v needs %.0f bytes, and %d are there", errTruncated, a.Shape, payload, available)
	}
	return int64(payload), nil
}

// fill reads elements, and makes them little-endian.
func (a *Array) fill(data []byte, r io.Reader, bigEndian bool) error {
	_, err := io.ReadFull(r, data)
	if unit := a.width; bigEndian && a.kind != 'S' {
		if a.kind == 'U' {
			unit = runeSize
		}
		for word := range slices.Chunk(data, unit) {
			slices.Reverse(word)
		}
	}
	return err
}

// readHalves widens half precision a block at a time, so that a large array is never held twice.
func (a *Array) readHalves(r io.Reader, payload int64, bigEndian bool) error {
	const blockLength = 1 << 15
	values, halves := make([]float32, payload/2), make([]f16.Float16, min(payload/2, blockLength))
	for block := range slices.Chunk(values, blockLength) {
		if err := a.fill(view[byte](halves[:len(block)]), r, bigEndian); err != nil {
			return err
		}
		f16.ToFloat32Slice(block, halves[:len(block)])
	}
	a.data, a.width = view[byte](values), 4
	return nil
}

// reorder turns column-major data into row-major.
func (a *Array) reorder() {
	ordered := make([]byte, len(a.data))
	for from := range a.Len() {
		to, rest := 0, from
		for _, n := range a.Shape {
			to, rest = to*n+rest%n, rest/n
		}
		copy(ordered[to*a.width:][:a.width], a.data[from*a.width:])
	}
	a.data = ordered
}

package npy

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// Len is the number of elements.
func (a *Array) Len() int { return len(a.data) / a.width }

func (a *Array) isFloat() bool { return a.kind == 'f' }

// Float32s returns the numbers. The result may share the array's memory.
func (a *Array) Float32s() ([]float32, error) { return numbers[float32](a) }

// Float64s returns the numbers. The result may share the array's memory.
func (a *Array) Float64s() ([]float64, error) { return numbers[float64](a) }

// Strings returns text, or integers in decimal.
func (a *Array) Strings() ([]string, error) {
	if a.isFloat() {
		return nil, errors.New("the array holds floating-point numbers, not text")
	}
	texts := make([]string, 0, a.Len())
	for element := range slices.Chunk(a.data, a.width) {
		switch a.kind {
		case 'S':
			texts = append(texts, strings.TrimRight(string(element), "\x00"))
		case 'U':
			texts = append(texts, strings.TrimRight(string(view[rune](element)), "\x00"))
		default:
			texts = append(texts, strconv.FormatInt(a.integer(element), 10))
		}
	}
	return texts, nil
}

func numbers[T float32 | float64](a *Array) ([]T, error) {
	switch {
	case a.kind == 'S' || a.kind == 'U':
		return nil, errors.New("the array holds text, not numbers")
	case !a.isFloat():
		values := make([]T, a.Len())
		for i := range values {
			values[i] = T(a.integer(a.data[i*a.width:][:a.width]))
		}
		return values, nil
	case a.width == 4:
		return convert[T](view[float32](a.data)), nil
	}
	return convert[T](view[float64](a.data)), nil
}

func (a *Array) integer(element []byte) int64 {
	var n int64
	if a.kind == 'i' && int8(element[len(element)-1]) < 0 {
		n = -1
	}
	for _, b := range slices.Backward(element) {
		n = n<<8 | int64(b)
	}
	return n
}

func convert[To, From float32 | float64](values []From) []To {
	if same, ok := any(values).([]To); ok {
		return same
	}
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = To(v)
	}
	return converted
}

// view reinterprets a slice's memory. Every processor that Timbre supports is little-endian.
func view[To, From any](values []From) []To {
	var from From
	var to To
	n := len(values) * int(unsafe.Sizeof(from)) / int(unsafe.Sizeof(to))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), n)
}

package onnx

import (
	"errors"
	"fmt"
	"iter"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// maxFieldCount and maxDecodedBytes bound the memory of a parsed file, beyond the file itself.
	maxFieldCount   = 1 << 20
	maxDecodedBytes = 512 << 20
	maxTextBytes    = 4 << 10
)

var errMalformed = errors.New("it is not an ONNX file, or it is truncated or damaged; copy or export it again")

// decoder reads protocol buffers without generated code, so that weights are not copied and limits apply before
// allocation. After its first error, every message is empty.
type decoder struct {
	err                      error
	fieldCount, decodedBytes int
}

// field is one field of a message. data is the content of a length-delimited field, or the encoding of a number,
// so a repeated number is read the same way whether it is packed or not.
type field struct {
	number protowire.Number
	data   []byte
}

func (d *decoder) failf(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

// reserve reports whether byteCount more bytes may be allocated.
func (d *decoder) reserve(byteCount int) bool {
	if d.decodedBytes += byteCount; d.decodedBytes > maxDecodedBytes {
		d.failf("its decoded tensors exceed the limit of %d MiB", maxDecodedBytes>>20)
	}
	return d.err == nil
}

func (d *decoder) readFields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(message) > 0 && d.err == nil {
			number, wireType, tagLength := protowire.ConsumeTag(message)
			if tagLength < 0 || wireType == protowire.StartGroupType {
				d.failf("%w", errMalformed)
				return
			}
			length := protowire.ConsumeFieldValue(number, wireType, message[tagLength:])
			if length < 0 {
				d.failf("%w", errMalformed)
				return
			}
			data := message[tagLength:][:length]
			if message = message[tagLength+length:]; wireType == protowire.BytesType {
				data, _ = protowire.ConsumeBytes(data)
			}
			if d.fieldCount++; d.fieldCount > maxFieldCount {
				d.failf("it exceeds the limit of %d protocol buffer fields", maxFieldCount)
			} else if !yield(field{number, data}) {
				return
			}
		}
	}
}

// findField returns the data of the last field of that number, or nil.
func (d *decoder) findField(message []byte, number protowire.Number) (data []byte) {
	for f := range d.readFields(message) {
		if f.number == number {
			data = f.data
		}
	}
	return data
}

func (d *decoder) readIntegers(data []byte) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for len(data) > 0 && d.err == nil {
			value, length := protowire.ConsumeVarint(data)
			if length < 0 {
				d.failf("%w", errMalformed)
				return
			}
			if data = data[length:]; !yield(int64(value)) {
				return
			}
		}
	}
}

func (d *decoder) readInteger(data []byte) int64 {
	for value := range d.readIntegers(data) {
		return value
	}
	return 0
}

// readText refers to data. It truncates, since no name and no metadata that is used is that long.
func readText(data []byte) string {
	return unsafe.String(unsafe.SliceData(data), min(len(data), maxTextBytes))
}

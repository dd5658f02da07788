package onnx

import (
	"encoding/binary"
	"math"
	"runtime"
	"slices"
	"unsafe"

	"github.com/tphakala/simd/f16"

	"example.com/timbre/internal/nn"
)

// The values of TensorProto.DataType.
const (
	float32Type = 1
	int32Type   = 6
	int64Type   = 7
	boolType    = 9
	float16Type = 10
	float64Type = 11
)

// canAlias says that the processor is little-endian and loads unaligned numbers.
const canAlias = runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64"

var elementBytes = map[int64]int{
	float32Type: 4, int32Type: 4, int64Type: 8, boolType: 1, float16Type: 2, float64Type: 8,
}

// readTensor reads a TensorProto. nn.Compile checks the number of values against the shape.
func (d *decoder) readTensor(message []byte) (name string, t nn.Tensor) {
	var dataType int64
	var raw []byte
	for f := range d.readFields(message) {
		switch f.number {
		case 1: // dims
			for length := range d.readIntegers(f.data) {
				if t.Shape = append(t.Shape, clampLength(length)); len(t.Shape) > nn.MaxRank {
					d.failf("a tensor has more than %d axes", nn.MaxRank)
				}
			}
		case 2:
			dataType = d.readInteger(f.data)
		case 4: // float_data
			t.Data = d.appendValues(t.Data, float32Type, f.data)
		case 5, 7: // int32_data, int64_data
			t.Data = d.appendIntegers(t.Data, f.data)
		case 8:
			name = readText(f.data)
		case 9:
			raw = f.data
		case 10: // double_data
			t.Data = d.appendValues(t.Data, float64Type, f.data)
		case 13: // external_data
			d.failf("its weights are in another file; write it as one file")
		}
	}
	t.Integer = dataType == int32Type || dataType == int64Type || dataType == boolType
	switch {
	case elementBytes[dataType] == 0:
		d.failf("the tensor %.80q has the unsupported data_type %d; export a graph that is not quantized",
			name, dataType)
	case dataType == float32Type && len(raw) >= 4 && canAlias:
		t.Data = unsafe.Slice((*float32)(unsafe.Pointer(&raw[0])), len(raw)/4)
	case raw != nil:
		t.Data = d.appendValues(nil, dataType, raw)
	case dataType == float16Type: // int32_data has the bits
		for i, bits := range t.Data {
			t.Data[i] = f16.ToFloat32(f16.Float16(int32(bits)))
		}
	}
	return name, t
}

// clampLength keeps a length that is out of range so on 32-bit platforms.
func clampLength(length int64) int { return int(min(max(length, -1), math.MaxInt32)) }

func (d *decoder) appendIntegers(values []float32, data []byte) []float32 {
	if !d.reserve(4 * len(data)) {
		return nil
	}
	values = slices.Grow(values, len(data))
	for value := range d.readIntegers(data) {
		values = append(values, float32(value))
	}
	return values
}

// appendValues decodes little-endian numbers.
func (d *decoder) appendValues(values []float32, dataType int64, data []byte) []float32 {
	count := len(data) / elementBytes[dataType]
	if count == 0 || !d.reserve(4*count) {
		return values
	}
	values = slices.Grow(values, count)
	if dataType == float16Type && canAlias {
		f16.ToFloat32Slice(values[len(values):][:count], unsafe.Slice((*f16.Float16)(unsafe.Pointer(&data[0])), count))
		return values[:len(values)+count]
	}
	for element := range slices.Chunk(data[:count*elementBytes[dataType]], elementBytes[dataType]) {
		var value float32
		switch order := binary.LittleEndian; dataType {
		case float32Type:
			value = math.Float32frombits(order.Uint32(element))
		case float16Type:
			value = f16.ToFloat32(order.Uint16(element))
		case float64Type:
			value = float32(math.Float64frombits(order.Uint64(element)))
		case int32Type:
			value = float32(int32(order.Uint32(element)))
		case int64Type:
			value = float32(int64(order.Uint64(element)))
		case boolType:
			value = float32(element[0])
		}
		values = append(values, value)
	}
	return values
}

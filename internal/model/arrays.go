package model

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/fileio/npy"
	"example.com/timbre/internal/linalg"
)

// array is a field tagged `npy:"name"`, with `,half` or `,single` after the name to be stored at half its precision.
// Its name in the file is its place in the manifest, such as backends/0/projection/mean.
type array struct {
	name  string
	halve bool
	field any // a pointer to a slice or a matrix of floats
}

func arraysOf(value reflect.Value, place string) (arrays []array) {
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.Slice:
		if kind := value.Type().Elem().Kind(); kind == reflect.Struct || kind == reflect.Pointer {
			for i := range value.Len() {
				arrays = append(arrays, arraysOf(value.Index(i), path.Join(place, strconv.Itoa(i)))...)
			}
		}
	case reflect.Struct:
		for field, member := range value.Fields() {
			if name, option, _ := strings.Cut(field.Tag.Get("npy"), ","); name != "" {
				arrays = append(arrays, array{path.Join(place, name), option != "", member.Addr().Interface()})
			} else if field.IsExported() {
				name, _, _ = strings.Cut(field.Tag.Get("json"), ",")
				arrays = append(arrays, arraysOf(member, path.Join(place, name))...)
			}
		}
	default:
	}
	return arrays
}

func writeArrays(m *Model, create func(name string) io.Writer) error {
	for _, a := range arraysOf(reflect.ValueOf(m), "") {
		var err error
		switch field := a.field.(type) {
		case *[]float32:
			err = writeArray(create, a, *field, len(*field))
		case *[]float64:
			err = writeArray(create, a, *field, len(*field))
		case *linalg.Matrix[float32]:
			err = writeArray(create, a, field.Clone().Data, field.Rows, field.Cols)
		case *linalg.Matrix[float64]:
			err = writeArray(create, a, field.Clone().Data, field.Rows, field.Cols)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func writeArray[T linalg.Float](create func(name string) io.Writer, a array, values []T, shape ...int) error {
	if len(values) == 0 {
		return nil
	}
	if single, ok := any(values).([]float32); ok && a.halve {
		return npy.WriteFloat16(create(a.name), shape, single)
	}
	if a.halve {
		return npy.Write(create(a.name), shape, linalg.Convert[float32](linalg.Of(1, len(values), values)).Data)
	}
	return npy.Write(create(a.name), shape, values)
}

func readArrays(part any, place string, archive *zip.Reader) error {
	members := map[string]*zip.File{}
	for _, member := range archive.File {
		members[member.Name] = member
	}
	for _, a := range arraysOf(reflect.ValueOf(part), place) {
		member := members[a.name+".npy"]
		if member == nil {
			continue // empty, or else Validate will miss it
		}
		stored, err := npy.ReadMember(member)
		if err != nil {
			return err
		}
		if err := fill(a.field, stored); err != nil {
			return fmt.Errorf("%s: %w", member.Name, err)
		}
	}
	return nil
}

func fill(field any, stored *npy.Array) (err error) {
	switch field := field.(type) {
	case *[]float32:
		*field, err = finite(stored.Float32s())
	case *[]float64:
		*field, err = finite(stored.Float64s())
	case *linalg.Matrix[float32]:
		*field, err = matrix(stored.Shape, stored.Float32s)
	case *linalg.Matrix[float64]:
		*field, err = matrix(stored.Shape, stored.Float64s)
	}
	return err
}

func matrix[T linalg.Float](shape []int, read func() ([]T, error)) (linalg.Matrix[T], error) {
	values, err := finite(read())
	if err != nil || len(shape) != 2 {
		return linalg.Matrix[T]{}, cmp.Or(err, errors.New("it is not a matrix"))
	}
	return linalg.Of(shape[0], shape[1], values), nil
}

func finite[T linalg.Float](values []T, err error) ([]T, error) {
	// A finite sum of squares settles it in vector code.
	if single, ok := any(values).([]float32); ok && f32.SumOfSquares(single) <= math.MaxFloat32 {
		return values, err
	}
	if slices.ContainsFunc(values, func(v T) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }) {
		return nil, errors.New("it holds a value that is not finite")
	}
	return values, err
}

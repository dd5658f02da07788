package onnx_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"example.com/timbre/internal/nn"
	"example.com/timbre/internal/nn/onnx"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// readOperatorFiles returns the graphs that testdata/make_operators.py wrote, by name.
func readOperatorFiles() map[string][]byte {
	archive, files := must(zip.OpenReader("testdata/operators.zip")), map[string][]byte{}
	defer archive.Close()
	for _, file := range archive.File {
		files[file.Name] = must(fs.ReadFile(archive, file.Name))
	}
	return files
}

func runSample(file []byte) (actual, expected nn.Tensor, err error) {
	model, err := onnx.Parse(file)
	if err != nil {
		return actual, expected, err
	}
	program, err := nn.Compile(&model.Graph, "x", "y")
	if err != nil {
		return actual, expected, err
	}
	sample := model.Graph.Constants["sample"]
	actual, err = new(nn.Workspace).Run(program, sample)
	return actual, model.Graph.Constants["expected"], err
}

func TestOperatorsMatchONNXRuntime(t *testing.T) {
	for name, file := range readOperatorFiles() {
		t.Run(name, func(t *testing.T) {
			actual, expected, err := runSample(file)
			if err != nil || !slices.Equal(actual.Shape, expected.Shape) {
				t.Fatalf("got the shape %v and the error %v, expected %v", actual.Shape, err, expected.Shape)
			}
			for i, value := range expected.Data {
				if !(math.Abs(float64(actual.Data[i]-value)) < 3e-5*max(1, math.Abs(float64(value)))) {
					t.Fatalf("value %d is %v, expected %v", i, actual.Data[i], value)
				}
			}
		})
	}
}

func TestEveryTruncatedFileIsRefused(t *testing.T) {
	file := readOperatorFiles()["products.onnx"]
	for length := range file {
		if _, err := onnx.Parse(file[:length]); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("%d of %d bytes gave the error %v", length, len(file), err)
		}
	}
}

func encodeField(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func TestParseRefusesFilesPastItsLimits(t *testing.T) {
	encodeTensor := func(fields ...[]byte) []byte { return encodeField(7, encodeField(5, fields...)) }
	for expected, file := range map[string][]byte{
		"limit of 20000 nodes":   encodeField(7, bytes.Repeat(encodeField(1), nn.MaxNodes+1)),
		"protocol buffer fields": encodeField(7, encodeField(1, bytes.Repeat(encodeField(1), 1<<20))),
		"more than 6 axes":       encodeTensor(encodeField(1, make([]byte, 7))),
		"write it as one file":   encodeTensor(encodeField(13)),
		"data_type 3":            encodeTensor(encodeField(2, []byte{3})),
		"operator set 9": append(readOperatorFiles()["products.onnx"],
			encodeField(8, encodeField(2, []byte{9}))...),
	} {
		if _, err := onnx.Parse(file); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got the error %v, expected %q", err, expected)
		}
	}
}

// mutateGraph changes one operator, edge, attribute or small constant. Most changes to a file's bytes only hit weights.
func mutateGraph(random *rand.Rand, graph *nn.Graph, operators []string) {
	pick := func(names []string) string { return names[random.IntN(len(names))] }
	n, other := &graph.Nodes[random.IntN(len(graph.Nodes))], graph.Nodes[random.IntN(len(graph.Nodes))]
	constant := pick(slices.Sorted(maps.Keys(graph.Constants)))
	mutateTensor := func(t nn.Tensor) nn.Tensor {
		values := []float32{0, 0, 1, 1, 2, 3, 4, 5, -1, -1, -2, -7, 1000, 1 << 24, 9e18, -9e18, float32(math.NaN())}
		if t.Data = slices.Clone(t.Data); len(t.Data) == 0 || random.IntN(4) == 0 {
			t.Shape = []int{random.IntN(5)}
			t.Data = make([]float32, t.Shape[0])
		}
		if len(t.Data) > 0 {
			t.Data[random.IntN(len(t.Data))] = values[random.IntN(len(values))]
		}
		return t
	}
	switch kind := random.IntN(6); {
	case kind == 0:
		n.Operator = pick(operators)
	case kind == 1 && len(n.Inputs) > 0:
		n.Inputs[random.IntN(len(n.Inputs))] = pick([]string{"x", "", constant, other.Outputs[0], other.Outputs[0]})
	case kind == 2:
		n.Inputs = append(n.Inputs[:random.IntN(len(n.Inputs)+1)], constant)
	case kind == 3 && len(n.Attributes) > 0:
		attribute := &n.Attributes[random.IntN(len(n.Attributes))]
		attribute.Tensor = mutateTensor(attribute.Tensor)
	default:
		graph.Constants[constant] = mutateTensor(graph.Constants[constant])
	}
}

// FuzzGraph checks that no change to a valid graph's structure, or to its input's length, makes the engine panic.
func FuzzGraph(f *testing.F) {
	files, operators := readOperatorFiles(), []string{}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		for _, n := range must(onnx.Parse(files[name])).Graph.Nodes {
			operators = append(operators, n.Operator)
		}
	}
	for seed := range uint64(10) {
		f.Add(seed)
	}
	var workspace nn.Workspace
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		for range 200 {
			graph := &must(onnx.Parse(files[names[random.IntN(len(names))]])).Graph
			shape := slices.Clone(graph.Constants["sample"].Shape)
			shape[len(shape)-1] += random.IntN(2) * (random.IntN(12) - 3)
			for range 1 + random.IntN(3) {
				mutateGraph(random, graph, operators)
			}
			output := graph.Nodes[max(random.IntN(len(graph.Nodes)), random.IntN(len(graph.Nodes)))].Outputs[0]
			program, err := nn.Compile(graph, "x", output)
			if err != nil {
				continue
			}
			actual, err := workspace.Run(program, nn.Tensor{Shape: shape, Data: make([]float32, countValues(shape))})
			if err == nil && len(actual.Data) != countValues(actual.Shape) {
				t.Errorf("an output of shape %v has %d values", actual.Shape, len(actual.Data))
			}
		}
	})
}

func countValues(shape []int) int {
	count := 1
	for _, length := range shape {
		count *= length
	}
	return count
}

// FuzzImport checks that no file makes parsing, compiling or running panic.
func FuzzImport(f *testing.F) {
	for _, file := range readOperatorFiles() {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if actual, _, err := runSample(file); err == nil && len(actual.Data) == 0 {
			t.Errorf("an output of shape %v has no values", actual.Shape)
		}
	})
}

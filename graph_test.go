package timbre_test

import (
	"encoding/binary"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

const bands, hidden = 80, 24

// message is a protocol buffer. The numbers of its fields are those of onnx.proto.
type message []byte

func (m message) with(field protowire.Number, value any) message {
	switch value := value.(type) {
	case int:
		return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
	case string:
		return m.with(field, message(value))
	}
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value.(message))
}

// port declares a float32 input or output. An axis of -1 has any length.
func port(name string, axes ...int) message {
	var shape message
	for i, length := range axes {
		axis := message{}.with(1, length)
		if length < 0 {
			axis = message{}.with(2, name+string(rune('0'+i)))
		}
		shape = shape.with(1, axis)
	}
	return message{}.with(1, name).with(2, message{}.with(1, message{}.with(1, 1).with(2, shape)))
}

func node(operator, output string, inputs ...string) message {
	n := message{}.with(4, operator).with(2, output)
	for _, input := range inputs {
		n = n.with(1, input)
	}
	return n
}

// weights are bands × hidden.
var weights = func() (w []float32) {
	random := rand.New(rand.NewPCG(1, 1))
	for range bands * hidden {
		w = append(w, float32(random.NormFloat64()/math.Sqrt(bands)))
	}
	return w
}()

// network describes a graph that averages Relu(frames × weights) over the frames.
type network struct {
	input, output string
	shape         []int // of the input
	metadata      map[string]string
	unpooled      bool   // it gives a vector for each frame
	weightsFile   string // holds the weights, if they are not inside
}

func wespeaker() network { return network{input: "feats", output: "embs", shape: []int{-1, -1, bands}} }

func (n network) file() []byte {
	const intAttribute, intsAttribute = 2, 7
	tensor := message{}.with(1, bands).with(1, hidden).with(2, 1).with(8, "weights")
	if n.weightsFile == "" {
		tensor = tensor.with(9, message(ok(binary.Append(nil, binary.LittleEndian, weights))))
	} else {
		tensor = tensor.with(13, message{}.with(1, "location").with(2, n.weightsFile)).with(14, 1)
	}
	last := node("ReduceMean", n.output, "active").
		with(5, message{}.with(1, "axes").with(8, 1).with(20, intsAttribute)).
		with(5, message{}.with(1, "keepdims").with(3, 0).with(20, intAttribute))
	output := port(n.output, -1, -1)
	if n.unpooled {
		last, output = node("Identity", n.output, "active"), port(n.output, -1, -1, hidden)
	}
	graph := message{}.with(2, "test").with(5, tensor).with(11, port(n.input, n.shape...)).with(12, output).
		with(1, node("MatMul", "sums", n.input, "weights")).with(1, node("Relu", "active", "sums")).with(1, last)
	file := message{}.with(1, 7).with(8, message{}.with(2, 14)).with(7, graph)
	for _, key := range slices.Sorted(maps.Keys(n.metadata)) {
		file = file.with(14, message{}.with(1, key).with(2, n.metadata[key]))
	}
	return file
}

// forward is the toolkits' recipe in plain loops: take the mean off the filterbanks, and apply the graph.
func forward(frames [][]float64) []float64 {
	mean, vector := make([]float64, bands), make([]float64, hidden)
	for _, frame := range frames {
		for band, value := range frame {
			mean[band] += value / float64(len(frames))
		}
	}
	for _, frame := range frames {
		for unit := range vector {
			var sum float64
			for band, value := range frame {
				sum += (value - mean[band]) * float64(weights[band*hidden+unit])
			}
			vector[unit] += max(sum, 0) / float64(len(frames))
		}
	}
	return vector
}

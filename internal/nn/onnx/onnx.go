// Package onnx reads ONNX files into graphs for package nn. The field numbers are those of onnx.proto.
package onnx

import (
	"fmt"
	"slices"
	"strings"

	"example.com/timbre/internal/nn"
)

// MaxBytes is the largest file. A store keeps its model in one value, and databases limit those to a gigabyte.
const MaxBytes = 500_000_000

// minOpset is the first operator set in which Slice takes its range as inputs.
const minOpset = 10

// Model is the content of an ONNX file.
type Model struct {
	Graph           nn.Graph
	Inputs, Outputs []ValueInfo
	Metadata        map[string]string
}

// ValueInfo declares an input or an output.
type ValueInfo struct {
	Name    string
	Float32 bool
	Shape   []int // -1 for an axis of any length
}

func (v ValueInfo) String() string {
	text := fmt.Sprintf("%.80q %s", v.Name, strings.NewReplacer("-1", "any", " ", ", ").Replace(fmt.Sprint(v.Shape)))
	if !v.Float32 {
		text += " (not float32)"
	}
	return text
}

// Parse reads an untrusted file. The model refers to data, which must not change. It opens no other file.
func Parse(data []byte) (*Model, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit for a network is %d", len(data), MaxBytes)
	}
	d, m := &decoder{}, &Model{Metadata: map[string]string{}}
	for f := range d.readFields(data) {
		switch f.number {
		case 7:
			d.readGraph(m, f.data)
		case 8: // opset_import
			if isDefaultDomain(readText(d.findField(f.data, 1))) {
				m.Graph.Opset = clampLength(d.readInteger(d.findField(f.data, 2)))
			}
		case 14: // metadata_props
			m.Metadata[readText(d.findField(f.data, 1))] = readText(d.findField(f.data, 2))
		}
	}
	if len(m.Outputs) == 0 || m.Graph.Opset == 0 {
		d.failf("%w", errMalformed)
	} else if m.Graph.Opset < minOpset {
		d.failf("it has the operator set %d; export it with opset_version=%d or later", m.Graph.Opset, minOpset)
	}
	if d.err != nil {
		return nil, d.err
	}
	return m, nil
}

func isDefaultDomain(domain string) bool { return domain == "" || domain == "ai.onnx" }

func (d *decoder) readGraph(m *Model, message []byte) {
	graph := &m.Graph
	graph.Nodes, graph.Constants, m.Inputs, m.Outputs = nil, map[string]nn.Tensor{}, nil, nil
	for f := range d.readFields(message) {
		switch f.number {
		case 1:
			graph.Nodes = append(graph.Nodes, d.readNode(f.data))
		case 5:
			name, tensor := d.readTensor(f.data)
			graph.Constants[name] = tensor
		case 11:
			m.Inputs = append(m.Inputs, d.readValueInfo(f.data))
		case 12:
			m.Outputs = append(m.Outputs, d.readValueInfo(f.data))
		}
		if max(len(graph.Nodes), len(graph.Constants), len(m.Inputs), len(m.Outputs)) > nn.MaxNodes {
			d.failf("its graph exceeds the limit of %d nodes, initializers, inputs or outputs", nn.MaxNodes)
		}
	}
	// Old exporters also list the initializers as inputs.
	m.Inputs = slices.DeleteFunc(m.Inputs, func(v ValueInfo) bool {
		_, isConstant := graph.Constants[v.Name]
		return isConstant
	})
}

func (d *decoder) readNode(message []byte) (n nn.Node) {
	var domain string
	for f := range d.readFields(message) {
		switch f.number {
		case 1:
			n.Inputs = append(n.Inputs, readText(f.data))
		case 2:
			n.Outputs = append(n.Outputs, readText(f.data))
		case 4:
			n.Operator = readText(f.data)
		case 5:
			n.Attributes = append(n.Attributes, d.readAttribute(f.data))
		case 7:
			domain = readText(f.data)
		}
	}
	if !isDefaultDomain(domain) {
		n.Operator = domain + "." + n.Operator
	}
	return n
}

func (d *decoder) readAttribute(message []byte) (a nn.Attribute) {
	isList := false
	for f := range d.readFields(message) {
		switch f.number {
		case 1:
			a.Name = readText(f.data)
		case 2, 7: // f, floats
			a.Data, isList = d.appendValues(a.Data, float32Type, f.data), f.number == 7
		case 3, 8: // i, ints
			a.Data, a.Integer, isList = d.appendIntegers(a.Data, f.data), true, f.number == 8
		case 4:
			a.Text = readText(f.data)
		case 5:
			_, a.Tensor = d.readTensor(f.data)
		case 20: // type. Writers of proto3 leave out a number that is 0.
			const floatAttribute, intAttribute = 1, 2
			if kind := d.readInteger(f.data); a.Data == nil && (kind == floatAttribute || kind == intAttribute) {
				a.Data, a.Integer = []float32{0}, kind == intAttribute
			}
		}
	}
	if isList {
		a.Shape = []int{len(a.Data)}
	}
	return a
}

func (d *decoder) readValueInfo(message []byte) ValueInfo {
	tensorType := d.findField(d.findField(message, 2), 1)
	v := ValueInfo{Name: readText(d.findField(message, 1))}
	v.Float32 = d.readInteger(d.findField(tensorType, 1)) == float32Type
	for dimension := range d.readFields(d.findField(tensorType, 2)) {
		length := -1
		if data := d.findField(dimension.data, 1); data != nil {
			length = clampLength(d.readInteger(data))
		}
		if v.Shape = append(v.Shape, length); len(v.Shape) > nn.MaxRank {
			d.failf("%.80q has more than %d axes", v.Name, nn.MaxRank)
		}
	}
	return v
}

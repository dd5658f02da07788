package nn

import (
	"encoding/binary"
	"math"
)

// Exporters repeat the same shape arithmetic in every layer: it is most of CAM++'s nodes. Equal small constants are
// one tensor, and equal operations have one signature, so the planner evaluates each distinct expression once.

// expression identifies the result of a node whose inputs are constant.
type expression struct {
	signature int
	inputs    [maxOptionalInputs]*tensor
}

// interner numbers distinct byte strings.
type interner struct {
	key        []byte
	signatures map[string]int
	constants  map[string]*tensor
}

func appendTensor(key []byte, t Tensor) []byte {
	for _, length := range append([]int{len(t.Shape), len(t.Data)}, t.Shape...) {
		key = binary.AppendVarint(key, int64(length))
	}
	for _, value := range t.Data {
		key = binary.LittleEndian.AppendUint32(key, math.Float32bits(value))
	}
	if t.Integer {
		return append(key, 1)
	}
	return append(key, 0)
}

func appendText(key []byte, text string) []byte {
	return append(binary.AppendVarint(key, int64(len(text))), text...)
}

// findSignature returns the same number for nodes with the same operator and attributes.
func (i *interner) findSignature(n *node) int {
	i.key = appendText(i.key[:0], n.Operator)
	for _, attribute := range n.Attributes {
		i.key = appendTensor(appendText(appendText(i.key, attribute.Name), attribute.Text), attribute.Tensor)
	}
	signature, ok := i.signatures[string(i.key)]
	if !ok {
		signature = len(i.signatures) + 1
		i.signatures[string(i.key)] = signature
	}
	return signature
}

// findConstant is newConstant, but returns the same tensor for equal small ones.
func (i *interner) findConstant(t Tensor) *tensor {
	if len(t.Data) > MaxRank {
		return newConstant(t)
	}
	i.key = appendTensor(i.key[:0], t)
	constant := i.constants[string(i.key)]
	if constant == nil {
		constant = newConstant(t)
		i.constants[string(i.key)] = constant
	}
	return constant
}

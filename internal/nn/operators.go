package nn

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
)

// maxOptionalInputs is the length to which a node's inputs are padded with nil, if its operator takes that many.
const maxOptionalInputs = 5

type tracer func(p *planner, n *node, inputs []*tensor) *tensor

type operator struct {
	minInputs, maxInputs int
	trace                tracer
	// elementwise says that each output value depends on the inputs at its own index alone.
	elementwise bool
}

var operators = map[string]operator{
	"Conv":               {2, 3, traceConvolution, false},
	"Gemm":               {2, 3, traceConvolution, false},
	"MatMul":             {2, 2, traceConvolution, false},
	"BatchNormalization": {5, 5, traceNormalization, false},
	"AveragePool":        {1, 1, traceAveragePool, false},
	"Softmax":            {1, 1, traceSoftmax, false},
	"GlobalAveragePool":  {1, 1, traceReduction, false},
	"ReduceL2":           {1, 2, traceReduction, false},
	"ReduceMax":          {1, 2, traceReduction, false},
	"ReduceMean":         {1, 2, traceReduction, false},
	"ReduceProd":         {1, 2, traceReduction, false},
	"ReduceSum":          {1, 2, traceReduction, false},

	"Relu":    {1, 1, traceClamp, true},
	"Clip":    {1, 3, traceClamp, true},
	"Cast":    {1, 1, traceCast, true},
	"Div":     {2, 2, traceDivision, true},
	"Pow":     {2, 2, tracePower, true},
	"Abs":     newElementwise(1, newUnary(f32.Abs)),
	"Exp":     newElementwise(1, newUnary(f32.Exp)),
	"Neg":     newElementwise(1, newUnary(f32.Neg)),
	"Sigmoid": newElementwise(1, newUnary(f32.Sigmoid)),
	"Sqrt":    newElementwise(1, newUnary(f32.Sqrt)),
	"Tanh":    newElementwise(1, newUnary(f32.Tanh)),
	"Add":     newElementwise(2, addValues),
	"Sub":     newElementwise(2, newBinary(f32.Sub)),
	"Mul":     newElementwise(2, multiplyValues),
	"Equal":   newElementwise(2, compareValues),
	"Where":   newElementwise(3, selectValues),

	"Concat":          {1, MaxNodes, traceConcat, false},
	"Constant":        {0, 0, traceConstant, false},
	"ConstantOfShape": {1, 1, traceConstantOfShape, false},
	"Expand":          {2, 2, traceExpand, false},
	"Flatten":         {1, 1, traceFlatten, false},
	"Gather":          {2, 2, traceGather, false},
	"Identity":        {1, 1, func(_ *planner, _ *node, inputs []*tensor) *tensor { return inputs[0] }, false},
	"Pad":             {1, 3, tracePad, false},
	"Reshape":         {2, 2, traceReshape, false},
	"Shape":           {1, 1, traceShape, false},
	"Slice":           {3, 5, traceSlice, false},
	"Split":           {1, 2, nil, false}, // the only one with several outputs
	"Squeeze":         {1, 2, traceSqueeze, false},
	"Transpose":       {1, 1, traceTranspose, false},
	"Unsqueeze":       {1, 2, traceUnsqueeze, false},
}

// findOperator also checks the numbers of inputs and outputs.
func findOperator(n *Node) operator {
	o, ok := operators[n.Operator]
	requiredCount := o.minInputs
	if n.Operator == "Concat" {
		requiredCount = max(len(n.Inputs), 1)
	}
	switch {
	case !ok:
		failf("the operator %.80q is not supported", n.Operator)
	case len(n.Inputs) < requiredCount || len(n.Inputs) > o.maxInputs || slices.Contains(n.Inputs[:requiredCount], ""):
		failf("%s takes %d to %d inputs, and the node %.80q has too many or lacks one",
			n.Operator, o.minInputs, o.maxInputs, n.Outputs[0])
	case len(n.Outputs) > 1 && n.Operator != "Split":
		failf("%s node %.80q has %d outputs, expected 1", n.Operator, n.Outputs[0], len(n.Outputs))
	}
	return o
}

// getAttribute returns the zero Attribute if n lacks it.
func (n *node) getAttribute(name string) Attribute {
	for i := range n.Attributes {
		if n.Attributes[i].Name == name {
			return n.Attributes[i]
		}
	}
	return Attribute{}
}

func (n *node) getFloat(name string, defaultValue float32) float32 {
	if data := n.getAttribute(name).Data; len(data) > 0 {
		return data[0]
	}
	return defaultValue
}

func (n *node) getInt(name string, defaultValue int) int {
	return convertToInt(n.getFloat(name, float32(defaultValue)))
}

func (n *node) getInts(name string) []int { return convertToInts(n.getAttribute(name).Data) }

// readInts returns a list that is an input in later operator sets and an attribute in earlier ones, or nil.
func (p *planner) readInts(input *tensor, attribute string) []int {
	if input == nil {
		return p.node.getInts(attribute)
	}
	return convertToInts(p.readValues(input))
}

// convertToInt saturates, since graphs use the largest int64 for "to the end".
func convertToInt(value float32) int {
	const limit = 1 << 30
	if value > -limit {
		return int(min(value, limit))
	}
	return -limit
}

func convertToInts(values []float32) (ints []int) {
	const maxLength = 1024
	if len(values) > maxLength {
		failf("a list has %d integers, and the limit is %d", len(values), maxLength)
	}
	for _, value := range values {
		ints = append(ints, convertToInt(value))
	}
	return ints
}

func newUnary(function func(dst, a []float32)) kernel {
	return func(dst, a, _, _ []float32) { function(dst, a) }
}

func newBinary(function func(dst, a, b []float32)) kernel {
	return func(dst, a, b, _ []float32) { function(dst, a, b) }
}

func addValues(dst, a, b, _ []float32)      { f32.Add(dst, a, b) }
func multiplyValues(dst, a, b, _ []float32) { f32.Mul(dst, a, b) }

func compareValues(dst, a, b, _ []float32) {
	for i := range dst {
		if dst[i] = 0; a[i] == b[i] {
			dst[i] = 1
		}
	}
}

func selectValues(dst, condition, a, b []float32) {
	for i := range dst {
		if dst[i] = b[i]; condition[i] != 0 {
			dst[i] = a[i]
		}
	}
}

func truncateValues(dst, a, _, _ []float32) {
	for i := range dst {
		dst[i] = float32(math.Trunc(float64(a[i])))
	}
}

func newElementwise(inputCount int, kernel kernel) operator {
	trace := func(p *planner, _ *node, inputs []*tensor) *tensor { return p.mapValues(kernel, inputs...) }
	return operator{inputCount, inputCount, trace, true}
}

// mapValues applies a kernel with broadcasting. The result has the layout of the largest input.
func (p *planner) mapValues(kernel kernel, inputs ...*tensor) *tensor {
	shape, largest := inputs[0].shape, inputs[0]
	for _, input := range inputs[1:] {
		if shape = broadcastShapes(shape, input.shape); input.countStoredValues() > largest.countStoredValues() {
			largest = input
		}
	}
	output := p.allocate(shape, largest.broadcastTo(shape).getAxisOrder())
	output.integer = inputs[len(inputs)-1].integer
	p.emitLoop(kernel, append([]*tensor{output}, inputs...)...)
	return output
}

func traceClamp(p *planner, n *node, inputs []*tensor) *tensor {
	low, high := p.readBounds(n)
	return p.mapValues(func(dst, a, _, _ []float32) { f32.Clamp(dst, a, low, high) }, inputs[0])
}

func traceCast(p *planner, n *node, inputs []*tensor) *tensor {
	const float32Type, int32Type, int64Type = 1, 6, 7
	input, to := inputs[0], n.getInt("to", 0)
	if to != float32Type && to != int32Type && to != int64Type {
		failf("to=%d is not supported: only float32, int32 and int64 are", to)
	}
	if to != float32Type && !input.integer {
		input = p.mapValues(truncateValues, input)
	}
	output := input.newView(input.shape, input.strides)
	output.integer = to != float32Type
	return output
}

func traceDivision(p *planner, _ *node, inputs []*tensor) *tensor {
	quotient := p.mapValues(newBinary(f32.Div), inputs...)
	if quotient.integer {
		return p.mapValues(truncateValues, quotient)
	}
	return quotient
}

func tracePower(p *planner, _ *node, inputs []*tensor) *tensor {
	base, exponent := inputs[0], inputs[1]
	if exponent.isConstant() && len(exponent.shape) == 0 && p.readValues(exponent)[0] == 2 {
		return p.mapValues(multiplyValues, base, base)
	}
	power := p.mapValues(func(dst, a, b, _ []float32) {
		for i := range dst {
			dst[i] = float32(math.Pow(float64(a[i]), float64(b[i])))
		}
	}, base, exponent)
	power.integer = base.integer
	return power
}

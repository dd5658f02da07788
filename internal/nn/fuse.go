package nn

import (
	"cmp"
	"math"
	"slices"

	"example.com/timbre/internal/linalg"
)

// maxAxisSetting bounds a convolution's or a pool's strides, dilations and padding.
const maxAxisSetting = 1 << 15

// fusedConvolution is a Conv, Gemm or MatMul node with the neighbours that it has absorbed.
// The node's inputs become the activations and an optional residual.
type fusedConvolution struct {
	Convolution
	// rank is that of the input, whose channels are on axis 1. It is 0 for MatMul, which has them on the last axis.
	rank       int
	getWeights func(timeTap, frequencyTap int) matrix
}

func (n *node) isConvolution() bool {
	return n.Operator == "Conv" || n.Operator == "Gemm" || n.Operator == "MatMul"
}

func (n *node) isClamp() bool { return n.Operator == "Relu" || n.Operator == "Clip" }

func (program *Program) fuseConvolutions(p *planner) {
	for _, n := range program.nodes {
		if n.isConvolution() {
			p.node = n
			n.fused = p.readConvolution(n)
			n.inputs = []*value{n.inputs[0], nil}
			p.fuseProducers(n)
			for p.fuseConsumer(n) {
			}
		}
	}
	program.dropRemovedNodes()
	slices.SortStableFunc(program.nodes, func(a, b *node) int { return cmp.Compare(a.position, b.position) })
}

// readConvolution reads the geometry, weights and bias of n.
func (p *planner) readConvolution(n *node) *fusedConvolution {
	data, shape := p.readConstantInput(n, 1), n.inputs[1].constant.shape
	c := &fusedConvolution{Time: PointAxis, Frequency: PointAxis, rank: len(shape)}
	c.After.Low, c.After.High = -infinity, infinity
	switch {
	case len(data) == 0 || len(shape) < 2 || len(shape) > 4 || (n.Operator == "Conv") != (len(shape) > 2):
		failf("weights of shape %v are not supported", shape)
	case n.getInt("group", 1) != 1:
		failf("group=%d is not supported", n.getInt("group", 1))
	case n.getInt("transA", 0) != 0 || n.getFloat("alpha", 1) != 1 || n.getFloat("beta", 1) != 1:
		failf("only transA=0, alpha=1 and beta=1 are supported")
	}
	switch n.Operator {
	case "Conv":
		axes := n.readAxes(shape[2:])
		if c.Time = axes[len(axes)-1]; len(axes) == 2 {
			c.Frequency = axes[0]
		}
		if c.Frequency.Dilation != 1 && c.Frequency.Taps > 1 {
			failf("dilation=%d is supported only on the last axis", c.Frequency.Dilation)
		}
	case "MatMul":
		c.rank = 0
	}
	tapCount := c.Time.Taps * c.Frequency.Taps
	weights := matrix{Rows: shape[0], Cols: shape[1], RowStride: shape[1] * tapCount, ColStride: tapCount, Data: data}
	if n.Operator != "Conv" && n.getInt("transB", 0) == 0 {
		weights = weights.T()
	}
	c.OutputChannels, c.InputChannels = weights.Rows, weights.Cols
	c.getWeights = func(timeTap, frequencyTap int) matrix {
		tap := weights
		tap.Data = data[frequencyTap*c.Time.Taps+timeTap:]
		return tap
	}
	p.chargeFolding(c.OutputChannels)
	c.After.Shift = make([]float32, c.OutputChannels)
	if n.Operator != "MatMul" && n.inputs[2] != nil {
		bias := p.readConstantInput(n, 2)
		if len(bias) != c.OutputChannels {
			failf("the bias has %d values for %d channels", len(bias), c.OutputChannels)
		}
		copy(c.After.Shift, bias)
	}
	return c
}

// readAxes reads the geometry of a convolution or a pool with the given kernel shape.
func (n *node) readAxes(kernelShape []int) (axes []Axis) {
	if mode := n.getAttribute("auto_pad").Text; mode != "" && mode != "NOTSET" && mode != "VALID" {
		failf("auto_pad=%.20q is not supported", mode)
	}
	read := func(name string, length, lowest int) []int {
		values := n.getInts(name)
		if values == nil {
			return slices.Repeat([]int{lowest}, length)
		}
		if len(values) != length || slices.Min(values) < lowest || slices.Max(values) > maxAxisSetting {
			failf("%s must be %d integers from %d to %d", name, length, lowest, maxAxisSetting)
		}
		return values
	}
	rank := len(kernelShape)
	strides, dilations, pads := read("strides", rank, 1), read("dilations", rank, 1), read("pads", 2*rank, 0)
	for i, taps := range kernelShape {
		axes = append(axes, Axis{taps, strides[i], dilations[i], pads[i], pads[rank+i]})
	}
	return axes
}

// fuseProducers absorbs a BatchNormalization, and a clamp after it, that only n reads.
func (p *planner) fuseProducers(n *node) {
	getSoleProducer := func(v *value) *node {
		if len(v.consumers) != 1 || v.producer == nil || v.producer.removed {
			return &node{}
		}
		return v.producer
	}
	normalization, clamp := getSoleProducer(n.inputs[0]), &node{}
	if normalization.isClamp() {
		normalization, clamp = getSoleProducer(normalization.inputs[0]), normalization
	}
	if normalization.Operator != "BatchNormalization" || n.fused.rank == 0 {
		return
	}
	before := p.readNormalization(normalization)
	if len(before.Shift) != n.fused.InputChannels {
		return
	}
	if clamp.isClamp() {
		before.Low, before.High = p.readBounds(clamp)
	}
	n.fused.Before, n.inputs[0] = before, normalization.inputs[0]
	normalization.removed, clamp.removed = true, true
}

// fuseConsumer absorbs the only reader of n's output if it can, and reports whether it did.
func (p *planner) fuseConsumer(n *node) bool {
	c, output := n.fused, n.outputs[0]
	next := output.consumers[0]
	if len(output.consumers) != 1 || next == nil || next.removed {
		return false
	}
	hasClamp, hasResidual := c.After.Low != -infinity || c.After.High != infinity, n.inputs[1] != nil
	switch {
	case next.isClamp() && !hasClamp:
		c.After.Low, c.After.High = p.readBounds(next)
	case next.Operator == "BatchNormalization" && !hasClamp && !hasResidual && c.rank != 0 && c.After.Scale == nil:
		normalization := p.readNormalization(next)
		if len(normalization.Shift) != c.OutputChannels {
			return false
		}
		for i, scale := range normalization.Scale {
			c.After.Shift[i] = c.After.Shift[i]*scale + normalization.Shift[i]
		}
		c.After.Scale = normalization.Scale
	case next.Operator == "Add" && !hasResidual:
		other := next.inputs[1-slices.Index(next.inputs, output)]
		if c.rank == 0 && !hasClamp && other.constant != nil &&
			slices.Equal(other.constant.shape, []int{c.OutputChannels}) {
			p.chargeFolding(c.OutputChannels)
			for i, bias := range p.readValues(other.constant) {
				c.After.Shift[i] += bias
			}
		} else {
			n.inputs[1], c.ResidualAfterClamp = other, hasClamp
		}
	default:
		return false
	}
	// n takes the position of the absorbed node, where its residual has been computed.
	next.removed, n.position, n.outputs[0] = true, next.position, next.outputs[0]
	n.outputs[0].producer = n
	return true
}

// readNormalization returns a BatchNormalization node as a scale and a shift.
func (p *planner) readNormalization(n *node) *linalg.Affine {
	gains, biases := p.readConstantInput(n, 1), p.readConstantInput(n, 2)
	means, variances := p.readConstantInput(n, 3), p.readConstantInput(n, 4)
	count, epsilon := len(gains), n.getFloat("epsilon", 1e-5)
	if len(biases) != count || len(means) != count || len(variances) != count || n.getInt("training_mode", 0) != 0 {
		failf("BatchNormalization needs four parameters of one length, and training_mode=0")
	}
	p.chargeFolding(2 * count)
	affine := &linalg.Affine{Low: -infinity, High: infinity}
	affine.Scale, affine.Shift = make([]float32, count), make([]float32, count)
	for i := range count {
		affine.Scale[i] = gains[i] / float32(math.Sqrt(float64(variances[i]+epsilon)))
		affine.Shift[i] = biases[i] - means[i]*affine.Scale[i]
	}
	return affine
}

// readBounds returns the range of a Relu or a Clip node.
func (p *planner) readBounds(n *node) (low, high float32) {
	if n.Operator == "Relu" {
		return 0, infinity
	}
	bounds := []float32{n.getFloat("min", -infinity), n.getFloat("max", infinity)}
	for i := range bounds {
		if n.inputs[1+i] != nil {
			copy(bounds[i:i+1], p.readConstantInput(n, 1+i))
		}
	}
	return bounds[0], bounds[1]
}

// readConstantInput returns an input of n that may not depend on the program's input, nor on its shape.
func (p *planner) readConstantInput(n *node, index int) []float32 {
	if n.inputs[index].constant == nil {
		failf("input %d of %s must be a constant", index, n.Operator)
	}
	return p.readValues(n.inputs[index].constant)
}

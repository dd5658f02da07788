package nn

import (
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/linalg"
)

// imageView is an Image in a plan. The zero value is no image.
type imageView struct {
	buffer                                 *buffer
	offset, stride, frames, bins, channels int
}

func (v imageView) sliceFrames(first, end int) imageView {
	v.offset, v.frames = v.offset+first*v.bins*v.stride, end-first
	return v
}

func (w *Workspace) getImage(v imageView) Image {
	if v.buffer == nil {
		return Image{}
	}
	m := matrix{Rows: v.frames * v.bins, Cols: v.channels, RowStride: v.stride, ColStride: 1}
	if m.Rows > 0 {
		m.Data = w.getData(v.buffer)[v.offset:][:(m.Rows-1)*v.stride+v.channels]
	}
	return Image{m, v.bins}
}

// imageOrders has the memory order of [batch, channels, frames] and of [batch, channels, bins, frames], by rank.
var imageOrders = [][]int{3: {0, 2, 1}, 4: {0, 3, 2, 1}}

func (p *planner) allocateImage(rank, channels, bins, frames int) *tensor {
	if rank == 3 {
		return p.allocate([]int{1, channels, frames}, imageOrders[rank])
	}
	return p.allocate([]int{1, channels, bins, frames}, imageOrders[rank])
}

// viewImage takes a tensor of rank 3 or 4, and copies it if it has another layout.
func (p *planner) viewImage(t *tensor) imageView {
	count, order := countValues(t.shape), imageOrders[len(t.shape)]
	if t.shape[0] != 1 || count == 0 {
		failf("a tensor has the shape %v, expected a batch of 1 and no empty axis; the input may be too short", t.shape)
	}
	v := imageView{t.buffer, t.offset, t.shape[1], t.shape[len(t.shape)-1], 0, t.shape[1]}
	v.bins = count / v.channels / v.frames
	rows := t.permuteAxes(order).reshapeView([]int{count / v.channels, v.channels})
	if rows != nil && rows.shape[0] > 1 {
		v.stride = rows.strides[0]
	}
	if rows == nil || v.channels > 1 && rows.strides[1] != 1 || v.stride < v.channels {
		return p.viewImage(p.copyTensor(t, order))
	}
	return v
}

// convolutionStep is a convolutionCall in a plan.
type convolutionStep struct {
	convolution        Convolution
	dst, src, residual imageView
}

func (c *convolutionStep) countBlockFrames() int {
	call := convolutionCall{Convolution: &c.convolution}
	call.dst.Bins, call.dst.Cols, call.src.Bins, call.src.Cols = c.dst.bins, c.dst.channels, c.src.bins, c.src.channels
	frameCount, _ := call.chooseBlock()
	return frameCount
}

func (c *convolutionStep) newStep() step {
	s := step{convolution: c, buffers: []*buffer{c.dst.buffer, c.src.buffer}, run: func(w *Workspace) {
		w.Convolve(&c.convolution, w.getImage(c.dst), w.getImage(c.src), w.getImage(c.residual))
	}}
	if c.residual.buffer != nil {
		s.buffers = append(s.buffers, c.residual.buffer)
	}
	return s
}

// traceConvolution traces a fused Conv, Gemm or MatMul node.
func traceConvolution(p *planner, n *node, inputs []*tensor) *tensor {
	c, input, residual, rank := n.fused.Convolution, inputs[0], inputs[1], len(inputs[0].shape)
	isProduct, channelAxis := n.Operator != "Conv", 1
	if isProduct {
		channelAxis = rank - 1
	}
	if rank == 0 || n.fused.rank != 0 && rank != n.fused.rank || input.shape[channelAxis] != c.InputChannels {
		failf("an input of shape %v does not fit weights for %d channels", input.shape, c.InputChannels)
	}
	viewImage := p.viewImage
	if isProduct { // Each row is a frame.
		viewImage = func(t *tensor) imageView {
			rows := p.expandRepeats(p.reshape(t, []int{1, countValues(t.shape[:channelAxis]), t.shape[channelAxis]}))
			return p.viewImage(rows.permuteAxes([]int{0, 2, 1}))
		}
	}
	s := &convolutionStep{convolution: c, src: viewImage(input)}
	var output *tensor
	if isProduct {
		output = p.allocate(replaceAt(input.shape, channelAxis, c.OutputChannels), nil)
	} else {
		output = p.allocateImage(rank, c.OutputChannels,
			c.Frequency.countOutputs(s.src.bins), c.Time.countOutputs(s.src.frames))
	}
	s.dst = viewImage(output)
	broadcasts := residual != nil && !slices.Equal(residual.shape, output.shape)
	if broadcasts && !c.ResidualAfterClamp {
		s.convolution.After.Low, s.convolution.After.High = -infinity, infinity
	} else if residual != nil && !broadcasts {
		s.residual = viewImage(residual)
	}
	p.emitConvolution(s)
	if broadcasts {
		output = p.mapValues(addValues, residual, output)
	}
	if broadcasts && !c.ResidualAfterClamp {
		p.emitLoop(func(dst, a, _, _ []float32) { f32.Clamp(dst, a, c.After.Low, c.After.High) }, output, output)
	}
	return output
}

func (p *planner) emitConvolution(s *convolutionStep) {
	c := &s.convolution
	paddedBins := float64(s.src.bins + c.Frequency.PadBefore + c.Frequency.PadAfter)
	inputCount := float64(c.Time.Taps) * (paddedBins*float64(c.InputChannels) + linalg.ColumnGroup)
	outputCount := paddedBins * float64(linalg.RoundUp(c.OutputChannels, linalg.ColumnGroup))
	if max(inputCount, outputCount) > maxWindowValues {
		failf("one output frame involves %.0f values, and the limit is %d",
			max(inputCount, outputCount), maxWindowValues)
	}
	products := float64(s.dst.bins*c.Time.Taps*linalg.RoundUp(c.Frequency.Taps*c.InputChannels, 8)) *
		float64(linalg.RoundUp(c.OutputChannels, linalg.ColumnGroup))
	p.chargeStep(float64(s.dst.frames)*(products+4*(inputCount+outputCount)) + linalg.RowGroup*c.countPackedValues())
	p.steps = append(p.steps, s.newStep())
}

// traceNormalization traces a BatchNormalization that no convolution has absorbed.
func traceNormalization(p *planner, n *node, inputs []*tensor) *tensor {
	affine, input := p.readNormalization(n), inputs[0]
	if len(input.shape) < 2 || input.shape[1] != len(affine.Scale) {
		failf("an input of shape %v does not fit parameters for %d channels", input.shape, len(affine.Scale))
	}
	shape := replaceAt(slices.Repeat([]int{1}, len(input.shape)), 1, input.shape[1])
	return p.mapValues(f32.FMA, input,
		newConstant(Tensor{Shape: shape, Data: affine.Scale}), newConstant(Tensor{Shape: shape, Data: affine.Shift}))
}

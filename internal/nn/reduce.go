package nn

import (
	"slices"

	"github.com/tphakala/simd/f32"
)

func findMaxima(dst, a, b, _ []float32) {
	for i := range dst {
		dst[i] = max(a[i], b[i])
	}
}

// reduceAxes combines the values of t along axes, which keep a length of 1.
func (p *planner) reduceAxes(combine kernel, identity float32, t *tensor, axes []int) *tensor {
	shape := slices.Clone(t.shape)
	for _, axis := range axes {
		shape[resolveAxis(axis, len(shape))] = 1
	}
	result := p.allocate(shape, t.getAxisOrder())
	result.integer = t.integer
	p.emitLoop(copyValues, result, newScalar(identity))
	spread := result.broadcastTo(t.shape)
	p.emitLoop(combine, spread, spread, t)
	return result
}

// sumAxes adds a long time axis in segments first, which threads can share.
func (p *planner) sumAxes(t *tensor, axes []int) *tensor {
	const segmentFrames = 64
	if !t.isConstant() && !t.integer && len(t.shape) == 3 && len(axes) == 1 && resolveAxis(axes[0], 3) == 2 &&
		t.shape[0] == 1 && t.shape[1] > 0 && t.strides[1] == 1 && t.shape[2] > 2*segmentFrames {
		segments := Axis{Taps: segmentFrames, Stride: segmentFrames, Dilation: 1, PadAfter: segmentFrames - 1}
		t = p.sumWindows(p.viewImage(t), segments, func(int) float32 { return 1 })
	}
	return p.reduceAxes(addValues, 0, t, axes)
}

// sumWindows returns the sum of each window of frames, times getScale of the window's first frame.
func (p *planner) sumWindows(src imageView, axis Axis, getScale func(start int) float32) *tensor {
	output := p.allocateImage(3, src.channels, 1, axis.countOutputs(src.frames))
	dst := p.viewImage(output)
	p.emit(dst.frames*axis.Taps*max(src.channels, 16), func(w *Workspace) {
		from, to := w.getImage(src), w.getImage(dst)
		w.runTasks(dst.frames, func(_ *scratch, i int) {
			row, start := to.Row(i), i*axis.Stride-axis.PadBefore
			clear(row)
			for t := max(start, 0); t < min(start+axis.Taps, src.frames); t++ {
				f32.Add(row, row, from.Row(t))
			}
			f32.Scale(row, row, getScale(start))
		})
	}, output, &tensor{buffer: src.buffer})
	return output
}

func traceReduction(p *planner, n *node, inputs []*tensor) *tensor {
	input, axes := inputs[0], listAxes(len(inputs[0].shape))
	if n.Operator == "GlobalAveragePool" {
		axes = axes[min(2, len(axes)):]
	} else if listed := p.readInts(inputs[1], "axes"); listed != nil || n.getInt("noop_with_empty_axes", 0) != 0 {
		axes = listed
	}
	var result *tensor
	switch n.Operator {
	case "ReduceMax":
		result = p.reduceAxes(findMaxima, -infinity, input, axes)
	case "ReduceProd":
		result = p.reduceAxes(multiplyValues, 1, input, axes)
	case "ReduceSum":
		result = p.sumAxes(input, axes)
	case "ReduceL2":
		result = p.reduceAxes(addValues, 0, p.mapValues(multiplyValues, input, input), axes)
		p.emitLoop(newUnary(f32.Sqrt), result, result)
	default:
		result = p.sumAxes(input, axes)
		scale := float32(countValues(result.shape)) / float32(countValues(input.shape))
		p.emitLoop(func(dst, a, _, _ []float32) { f32.Scale(dst, a, scale) }, result, result)
	}
	if n.getInt("keepdims", 1) == 0 {
		return result.removeAxes(axes)
	}
	return result
}

func traceSoftmax(p *planner, n *node, inputs []*tensor) *tensor {
	input, rank := inputs[0], len(inputs[0].shape)
	axes := []int{n.getInt("axis", -1)}
	if p.opset < 13 { // It flattens the input to two axes.
		axes = listAxes(rank)[resolveAxis(n.getInt("axis", 1), rank):]
	}
	result := p.mapValues(func(dst, a, maxima, _ []float32) {
		const lowest = -60 // Smaller weights change nothing, and their products would be slow denormal numbers.
		f32.Sub(dst, a, maxima)
		f32.Clamp(dst, dst, lowest, 0)
		f32.ExpInPlace(dst)
	}, input, p.reduceAxes(findMaxima, -infinity, input, axes))
	p.emitLoop(newBinary(f32.Div), result, result, p.reduceAxes(addValues, 0, result, axes))
	return result
}

// traceAveragePool pools along time. A last window that ceil_mode extends past the input and its padding
// is divided by the frames within them, as PyTorch does.
func traceAveragePool(p *planner, n *node, inputs []*tensor) *tensor {
	kernelShape := n.getInts("kernel_shape")
	if len(kernelShape) != 1 || len(inputs[0].shape) != 3 || kernelShape[0] < 1 || kernelShape[0] > maxAxisSetting {
		failf("only one axis is supported, with kernel_shape from 1 to %d", maxAxisSetting)
	}
	axis, src := n.readAxes(kernelShape)[0], p.viewImage(inputs[0])
	if axis.Dilation != 1 || max(axis.PadBefore, axis.PadAfter) >= axis.Taps {
		failf("dilations must be 1, and pads smaller than kernel_shape")
	}
	rounded, countsPadding := axis, n.getInt("count_include_pad", 0) != 0
	if n.getInt("ceil_mode", 0) != 0 { // No window starts after the input.
		rounded.PadAfter = min(axis.PadAfter+axis.Stride, axis.Taps) - 1
	}
	return p.sumWindows(src, rounded, func(start int) float32 {
		if countsPadding {
			return 1 / float32(min(start+axis.Taps, src.frames+axis.PadAfter)-start)
		}
		return 1 / float32(min(start+axis.Taps, src.frames)-max(start, 0))
	})
}

package nn

import (
	"slices"
)

func traceConstant(p *planner, n *node, _ []*tensor) *tensor {
	for _, name := range []string{"value", "value_float", "value_floats", "value_int", "value_ints"} {
		if attribute := n.getAttribute(name); attribute.Name != "" {
			return p.findConstant(attribute.Tensor)
		}
	}
	failf("it has no numeric value")
	return nil
}

func traceConstantOfShape(p *planner, n *node, inputs []*tensor) *tensor {
	scalar, shape := newScalar(n.getFloat("value", 0)), p.readInts(inputs[0], "")
	scalar.integer = n.getAttribute("value").Integer
	countValues(shape)
	return scalar.broadcastTo(shape)
}

func traceShape(p *planner, n *node, inputs []*tensor) *tensor {
	shape := inputs[0].shape
	start, count := resolveRange(n.getInt("start", 0), n.getInt("end", len(shape)), 1, len(shape))
	lengths := make([]float32, count)
	for i := range lengths {
		lengths[i] = float32(shape[start+i])
	}
	return p.findConstant(Tensor{Shape: []int{count}, Data: lengths, Integer: true})
}

func traceExpand(p *planner, _ *node, inputs []*tensor) *tensor {
	return inputs[0].broadcastTo(broadcastShapes(p.readInts(inputs[1], ""), inputs[0].shape))
}

func traceTranspose(_ *planner, n *node, inputs []*tensor) *tensor {
	order, axes := n.getInts("perm"), listAxes(len(inputs[0].shape))
	if order == nil {
		order = slices.Clone(axes)
		slices.Reverse(order)
	}
	if !slices.Equal(slices.Sorted(slices.Values(order)), axes) {
		failf("perm=%v is not a permutation of %d axes", order, len(axes))
	}
	return inputs[0].permuteAxes(order)
}

func (t *tensor) removeAxes(axes []int) *tensor {
	kept := listAxes(len(t.shape))
	for _, axis := range axes {
		if axis = resolveAxis(axis, len(t.shape)); t.shape[axis] != 1 {
			failf("axis %d of the shape %v does not have length 1", axis, t.shape)
		}
		kept = slices.DeleteFunc(kept, func(other int) bool { return other == axis })
	}
	return t.permuteAxes(kept)
}

func traceSqueeze(p *planner, _ *node, inputs []*tensor) *tensor {
	input := inputs[0]
	if axes := p.readInts(inputs[1], "axes"); axes != nil {
		return input.removeAxes(axes)
	}
	return input.reshapeView(slices.DeleteFunc(slices.Clone(input.shape), func(length int) bool { return length == 1 }))
}

func traceUnsqueeze(p *planner, _ *node, inputs []*tensor) *tensor {
	axes, shape := p.readInts(inputs[1], "axes"), slices.Clone(inputs[0].shape)
	for i, axis := range axes {
		axes[i] = resolveAxis(axis, len(shape)+len(axes))
	}
	slices.Sort(axes)
	for i, axis := range axes {
		if axis > len(shape) || i > 0 && axis == axes[i-1] {
			failf("axes=%v repeats an axis", axes)
		}
		shape = slices.Insert(shape, axis, 1)
	}
	return inputs[0].reshapeView(shape)
}

func traceFlatten(p *planner, n *node, inputs []*tensor) *tensor {
	shape, axis := inputs[0].shape, n.getInt("axis", 1)
	if axis != len(shape) {
		axis = resolveAxis(axis, len(shape))
	}
	return p.reshape(inputs[0], []int{countValues(shape[:axis]), countValues(shape[axis:])})
}

func traceReshape(p *planner, n *node, inputs []*tensor) *tensor {
	input, shape := inputs[0], p.readInts(inputs[1], "")
	for axis, length := range shape {
		if length == 0 && axis < len(input.shape) && n.getInt("allowzero", 0) == 0 {
			shape[axis] = input.shape[axis]
		}
	}
	count := countValues(input.shape)
	if axis := slices.Index(shape, -1); axis >= 0 {
		shape[axis] = count / max(countValues(replaceAt(shape, axis, 1)), 1)
	}
	if countValues(shape) != count {
		failf("the shape %v cannot become %v", input.shape, shape)
	}
	return p.reshape(input, shape)
}

func (p *planner) reshape(t *tensor, shape []int) *tensor {
	if view := t.reshapeView(shape); view != nil {
		return view
	}
	if repeated := findRepeats(t, shape); repeated != nil {
		return repeated
	}
	// A last axis that is not reshaped is time, which convolutions need outermost.
	var order []int
	if last := len(t.shape) - 1; t.shape[last] == shape[len(shape)-1] {
		order = append([]int{last}, listAxes(last)...)
	}
	return p.copyTensor(t, order).reshapeView(shape)
}

// resolveRange returns the first index and the number of indices of a slice, by the rules of ONNX.
func resolveRange(start, end, step, length int) (first, count int) {
	resolve := func(index, lowest, highest int) int {
		if index < 0 {
			index += length
		}
		return min(max(index, lowest), highest)
	}
	if step > 0 {
		first = resolve(start, 0, length)
		return first, divideUp(max(resolve(end, 0, length)-first, 0), step)
	}
	first = resolve(start, 0, length-1)
	return first, divideUp(max(first-resolve(end, -1, length-1), 0), -step)
}

func traceSlice(p *planner, _ *node, inputs []*tensor) *tensor {
	t, starts, ends := inputs[0], p.readInts(inputs[1], ""), p.readInts(inputs[2], "")
	axes, steps := listAxes(len(starts)), slices.Repeat([]int{1}, len(starts))
	if inputs[3] != nil {
		axes = p.readInts(inputs[3], "")
	}
	if inputs[4] != nil {
		steps = p.readInts(inputs[4], "")
	}
	if count := len(starts); count > len(t.shape) || len(ends) != count || len(axes) != count || len(steps) != count ||
		slices.Contains(steps, 0) {
		failf("starts, ends, axes and steps must have one entry for each sliced axis, and no step may be 0")
	}
	for i, axis := range axes {
		axis = resolveAxis(axis, len(t.shape))
		first, count := resolveRange(starts[i], ends[i], steps[i], t.shape[axis])
		if t.compact != nil && axis == len(t.shape)-1 && first == 0 && steps[i] == 1 {
			t = newRepeats(t.compact, t.repeatCount, count)
		} else {
			t = p.expandRepeats(t).sliceAxis(axis, first, count, steps[i])
		}
	}
	return t
}

func (p *planner) traceSplit(n *node, inputs []*tensor) (parts []*tensor) {
	input, lengths := inputs[0], p.readInts(inputs[1], "split")
	axis := resolveAxis(n.getInt("axis", 0), len(input.shape))
	start, total := 0, input.shape[axis]
	for i := range n.outputs {
		length := min(divideUp(total, len(n.outputs)), total-start)
		if len(lengths) == len(n.outputs) {
			length = lengths[i]
		}
		if length < 0 || start+length > total {
			break
		}
		parts, start = append(parts, input.sliceAxis(axis, start, length, 1)), start+length
	}
	if start != total || len(parts) != len(n.outputs) || lengths != nil && len(lengths) != len(parts) {
		failf("split=%v does not divide a length of %d into %d outputs", lengths, total, len(n.outputs))
	}
	return parts
}

func traceGather(p *planner, n *node, inputs []*tensor) *tensor {
	input, indices := inputs[0], p.readInts(inputs[1], "")
	axis := resolveAxis(n.getInt("axis", 0), len(input.shape))
	parts, length := []*tensor{}, input.shape[axis]
	for _, index := range indices {
		if index < -length || index >= length {
			failf("index %d is out of range for a length of %d", index, length)
		}
		parts = append(parts, input.sliceAxis(axis, (index+length)%length, 1, 1))
	}
	if len(parts) == 0 {
		parts = append(parts, input.sliceAxis(axis, 0, 0, 1))
	}
	return p.reshape(p.concatenate(parts, axis, 0),
		slices.Concat(input.shape[:axis], inputs[1].shape, input.shape[axis+1:]))
}

func traceConcat(p *planner, n *node, inputs []*tensor) *tensor {
	inputs = inputs[:len(n.Inputs)]
	return p.concatenate(inputs, resolveAxis(n.getInt("axis", 0), len(inputs[0].shape)), n.capacity)
}

// concatenate leaves room on axis 1 for capacity entries, and appends in place if parts[0] has such room.
func (p *planner) concatenate(parts []*tensor, axis, capacity int) *tensor {
	first, length := parts[0], 0
	for _, part := range parts {
		if len(part.shape) != len(first.shape) ||
			!slices.Equal(part.shape[:axis], first.shape[:axis]) ||
			!slices.Equal(part.shape[axis+1:], first.shape[axis+1:]) {
			failf("the shapes %v and %v differ on an axis other than %d", first.shape, part.shape, axis)
		}
		length += part.shape[axis]
	}
	if len(parts) == 1 {
		return first
	}
	if axis != 1 || p.folding {
		capacity = 0
	}
	storage, start := first, 0
	if axis == 1 && !first.isConstant() && first.buffer.concatenation == first &&
		length <= first.buffer.capacity {
		parts, start = parts[1:], first.shape[axis]
	} else {
		storage = p.allocate(replaceAt(first.shape, axis, max(length, padStride(capacity))), first.getAxisOrder())
		storage.integer, storage.buffer.capacity = first.integer, capacity
	}
	result := storage.sliceAxis(axis, 0, length, 1)
	result.buffer.concatenation = result
	for _, part := range parts {
		p.emitLoop(copyValues, result.sliceAxis(axis, start, part.shape[axis], 1), part)
		start += part.shape[axis]
	}
	return result
}

func tracePad(p *planner, n *node, inputs []*tensor) *tensor {
	input, pads, rank := inputs[0], p.readInts(inputs[1], "pads"), len(inputs[0].shape)
	if mode := n.getAttribute("mode").Text; mode != "" && mode != "constant" {
		failf("mode=%.20q is not supported", mode)
	}
	if len(pads) != 2*rank || rank == 0 || slices.Min(pads) < 0 {
		failf("pads=%v must be %d integers that are not negative", pads, 2*rank)
	}
	if slices.Max(pads) == 0 {
		return input
	}
	shape, filler := slices.Clone(input.shape), newScalar(n.getFloat("value", 0))
	for axis := range shape {
		shape[axis] += pads[axis] + pads[rank+axis]
	}
	if inputs[2] != nil {
		filler = inputs[2]
	}
	result := p.allocate(shape, input.getAxisOrder())
	result.integer = input.integer
	p.emitLoop(copyValues, result, filler)
	interior := result
	for axis, length := range input.shape {
		interior = interior.sliceAxis(axis, pads[axis], length, 1)
	}
	p.emitLoop(copyValues, interior, input)
	return result
}

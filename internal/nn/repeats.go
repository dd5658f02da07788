package nn

import "slices"

// CAM++ repeats the mean of each segment for all of its frames, and applies two layers to the result.
// The planner keeps such a tensor compact, so that those layers run once for each segment.

// newRepeats returns compact with each entry of its last axis repeated repeatCount times, cut to length.
func newRepeats(compact *tensor, repeatCount, length int) *tensor {
	last := len(compact.shape) - 1
	return &tensor{
		shape: replaceAt(compact.shape, last, length), integer: compact.integer,
		compact: compact.sliceAxis(last, 0, divideUp(length, repeatCount), 1), repeatCount: repeatCount,
	}
}

// findRepeats returns t reshaped, if that merges a broadcast last axis into the one before it, or else nil.
func findRepeats(t *tensor, shape []int) *tensor {
	last := len(shape) - 1
	if t.isConstant() || len(t.shape) != last+2 || t.strides[last+1] != 0 ||
		!slices.Equal(t.shape[:last], shape[:last]) {
		return nil
	}
	return newRepeats(t.permuteAxes(listAxes(last+1)), t.shape[last+1], shape[last])
}

// expandRepeats returns a tensor that has a buffer.
func (p *planner) expandRepeats(t *tensor) *tensor {
	if t == nil || t.compact == nil {
		return t
	}
	last := len(t.shape) - 1
	shape := append(slices.Clone(t.compact.shape), t.repeatCount)
	expanded := p.copyTensor(t.compact.newView(shape, append(slices.Clone(t.compact.strides), 0)),
		append([]int{last, last + 1}, listAxes(last)...))
	expanded = expanded.reshapeView(replaceAt(t.shape, last, shape[last]*t.repeatCount))
	return expanded.sliceAxis(last, 0, t.shape[last], 1)
}

// traceRepeats traces n on compact inputs if it treats every frame alike. Otherwise it returns nil,
// after it has expanded the inputs that n's tracer cannot take compact.
func (p *planner) traceRepeats(n *node, inputs []*tensor) *tensor {
	index := slices.IndexFunc(inputs, func(t *tensor) bool { return t != nil && t.compact != nil })
	if index < 0 || n.Operator == "Shape" || n.Operator == "Slice" && index == 0 {
		return nil
	}
	repeated := inputs[index]
	isPointwise := n.operator.elementwise ||
		index == 0 && n.fused != nil && n.fused.rank > 2 && n.fused.Time == PointAxis
	for i, t := range inputs {
		isPointwise = isPointwise && (i == index || t == nil || t.compact == nil && (len(t.shape) == 0 ||
			t.shape[len(t.shape)-1] == 1))
	}
	if isPointwise {
		inputs[index] = repeated.compact
		return newRepeats(n.operator.trace(p, n, inputs), repeated.repeatCount, repeated.shape[len(repeated.shape)-1])
	}
	for i, t := range inputs {
		inputs[i] = p.expandRepeats(t)
	}
	return nil
}

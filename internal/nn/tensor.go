package nn

import (
	"cmp"
	"slices"
)

// buffer is the memory of a constant, or a range of the arena.
type buffer struct {
	constant bool
	data     []float32 // of a constant
	size     int
	offset   int // in the arena

	firstStep, lastStep int
	// concatenation is the latest result of a Concat in this buffer. Its axis 1 has room for capacity entries.
	concatenation *tensor
	capacity      int
}

// tensor is a strided view of a buffer.
type tensor struct {
	shape, strides []int
	offset         int
	buffer         *buffer
	integer        bool

	// If compact is set, the tensor has no buffer: index i of its last axis is index i/repeatCount of compact's.
	compact     *tensor
	repeatCount int
}

func newConstant(t Tensor) *tensor {
	if count := countValues(t.Shape); count != len(t.Data) {
		failf("a tensor of shape %v has %d values, expected %d", t.Shape, len(t.Data), count)
	}
	data := &buffer{constant: true, data: t.Data, size: len(t.Data)}
	return &tensor{shape: t.Shape, strides: computeStrides(t.Shape, nil), buffer: data, integer: t.Integer}
}

func newScalar(value float32) *tensor { return newConstant(Tensor{Data: []float32{value}}) }

func (t *tensor) isConstant() bool { return t.buffer != nil && t.buffer.constant }

// countValues also checks shape against the limits.
func countValues(shape []int) int {
	if len(shape) > MaxRank {
		failf("a tensor has %d axes, and the limit is %d", len(shape), MaxRank)
	}
	count, nonzeroCount := 1, int64(1)
	for _, length := range shape {
		nonzeroCount *= int64(min(max(length, 1), maxAxisLength))
		if length < 0 || length > maxAxisLength || nonzeroCount > maxTensorValues {
			failf("the shape %v is negative or exceeds the limit of %d values, %d on one axis",
				slices.Clone(shape), maxTensorValues, maxAxisLength)
		}
		count *= length
	}
	return count
}

// computeStrides returns the strides of a dense layout. order lists the axes from the outermost; nil is row-major.
func computeStrides(shape, order []int) []int {
	strides, stride := make([]int, len(shape)), 1
	for axis := range slices.Backward(shape) {
		if order != nil {
			axis = order[axis]
		}
		strides[axis] = stride
		stride *= max(shape[axis], 1)
	}
	return strides
}

func listAxes(rank int) []int {
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = i
	}
	return axes
}

// getAxisOrder lists the axes from the outermost in memory. Axes that occupy no memory come first.
func (t *tensor) getAxisOrder() []int {
	getKey := func(axis int) int {
		if t.shape[axis] <= 1 || t.strides[axis] == 0 {
			return maxArenaValues
		}
		return max(t.strides[axis], -t.strides[axis])
	}
	order := listAxes(len(t.shape))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(getKey(b), getKey(a)) })
	return order
}

// countStoredValues leaves out broadcast axes.
func (t *tensor) countStoredValues() int {
	count := 1
	for axis, length := range t.shape {
		if t.strides[axis] != 0 {
			count *= length
		}
	}
	return count
}

func (t *tensor) isRowMajor() bool {
	stride := 1
	for axis, length := range slices.Backward(t.shape) {
		if length > 1 && t.strides[axis] != stride {
			return false
		}
		stride *= length
	}
	return true
}

func (t *tensor) newView(shape, strides []int) *tensor {
	return &tensor{shape: shape, strides: strides, offset: t.offset, buffer: t.buffer, integer: t.integer}
}

// resolveAxis counts a negative axis from the end.
func resolveAxis(axis, rank int) int {
	if axis < -rank || axis >= rank {
		failf("axis %d is out of range for %d axes", axis, rank)
	}
	return (axis + rank) % rank
}

func replaceAt(values []int, index, value int) []int {
	values = slices.Clone(values)
	values[index] = value
	return values
}

func (t *tensor) sliceAxis(axis, start, length, step int) *tensor {
	view := t.newView(replaceAt(t.shape, axis, length), t.strides)
	if step != 1 && length > 1 {
		view.strides = replaceAt(t.strides, axis, t.strides[axis]*step)
	}
	view.offset += start * t.strides[axis]
	return view
}

func (t *tensor) permuteAxes(order []int) *tensor {
	view := t.newView(make([]int, len(order)), make([]int, len(order)))
	for i, axis := range order {
		view.shape[i], view.strides[i] = t.shape[axis], t.strides[axis]
	}
	return view
}

func (t *tensor) broadcastTo(shape []int) *tensor {
	if slices.Equal(shape, t.shape) {
		return t
	}
	strides, added := make([]int, len(shape)), len(shape)-len(t.shape)
	for axis, length := range t.shape {
		if added < 0 || length != 1 && length != shape[added+axis] {
			failf("the shape %v does not broadcast to %v", t.shape, shape)
		} else if length != 1 {
			strides[added+axis] = t.strides[axis]
		}
	}
	return t.newView(shape, strides)
}

// broadcastShapes leaves it to broadcastTo to report a mismatch.
func broadcastShapes(a, b []int) []int {
	if len(a) < len(b) {
		a, b = b, a
	}
	shape := slices.Clone(a)
	for i, length := range b {
		if axis := len(a) - len(b) + i; shape[axis] == 1 {
			shape[axis] = length
		}
	}
	countValues(shape)
	return shape
}

// reshapeView returns t with another shape of as many values, or nil if that needs a copy.
func (t *tensor) reshapeView(shape []int) *tensor {
	if countValues(shape) == 0 || t.isRowMajor() {
		return t.newView(shape, computeStrides(shape, nil))
	}
	// From the last axis back, a run is old axes that merge into one, and new axes divide it.
	strides, axis := make([]int, len(shape)), len(t.shape)-1
	runLength, stride := 1, 0
	for i, length := range slices.Backward(shape) {
		for ; runLength%length != 0; axis-- {
			if runLength == 1 {
				stride = t.strides[axis]
			} else if t.shape[axis] > 1 && t.strides[axis] != runLength*stride {
				return nil
			}
			runLength *= t.shape[axis]
		}
		strides[i] = stride
		runLength, stride = runLength/length, stride*length
	}
	return t.newView(shape, strides)
}

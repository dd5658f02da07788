package nn

import "example.com/timbre/internal/linalg"

// The direct algorithm stages the input frames of a block, padded and perhaps quantized with one scale for each frame.
// All frequency taps of a window are then contiguous, so the product needs no im2col copy.

const (
	// A block's input and sums should stay in the second-level cache, and it should use each weight many times.
	directBlockValues            = 48 << 10
	minDirectRows, maxDirectRows = 48, 480
	// stagingValues of float32 input stay in the first-level cache until they are quantized.
	stagingValues = 2 << 10
)

// getFrameWidth is the number of values in a staged frame. It includes zeros for the kernels to read past a window.
func (c *convolutionCall) getFrameWidth() int {
	width := max(c.Frequency.PadBefore+c.src.Bins, (c.dst.Bins-1)*c.Frequency.Stride+c.Frequency.Taps) * c.src.Cols
	depth := c.Frequency.Taps * c.src.Cols
	return linalg.RoundUp(width+linalg.RoundUp(depth, 8)-depth, linalg.ColumnGroup)
}

// chooseDirectBlock returns the most frames in a block, and the number of frames that fill whole tiles.
func (c *convolutionCall) chooseDirectBlock() (frameCount, unit int) {
	width, sumCount := c.getFrameWidth(), c.dst.Bins*linalg.RoundUp(c.dst.Cols, linalg.ColumnGroup)
	frameCount = min(directBlockValues/(width+sumCount), divideUp(maxDirectRows, c.dst.Bins))
	frameCount = max(frameCount, divideUp(minDirectRows, c.dst.Bins))
	frameCount = max(min(frameCount, maxBlockValues/(c.Time.Taps*width+sumCount)), 1)
	return frameCount, min(countTileUnit(c.dst.Bins), frameCount)
}

// countTileUnit returns the fewest multiples of rowCount that fill whole tiles.
func countTileUnit(rowCount int) int {
	unit := 1
	for unit*rowCount%linalg.TileRows != 0 {
		unit++
	}
	return unit
}

func (c *convolutionCall) convolveDirectly(s *scratch, first, end int) {
	frameCount, time, width := end-first, c.Time, c.getFrameWidth()
	firstInput := first*time.Stride - time.PadBefore
	stagedCount, frameStep, tapStep := (frameCount-1)*time.Stride+time.getSpan(), time.Stride, time.Dilation
	if stagedCount <= frameCount*time.Taps {
		c.stageFrames(s, stagedCount, 0, stagedCount, firstInput, 1)
	} else { // The taps share too few frames, so each stages its own.
		stagedCount, frameStep, tapStep = frameCount*time.Taps, 1, frameCount
		for tap := range time.Taps {
			c.stageFrames(s, stagedCount, tap*frameCount, frameCount, firstInput+tap*time.Dilation, time.Stride)
		}
	}
	s.offsets = listOffsets(s.offsets, frameCount, frameStep*width, c.dst.Bins, c.Frequency.Stride*c.src.Cols)
	windows := linalg.Windows{Data: s.staged, Offsets: s.offsets, TapStride: tapStep * width}
	if c.isQuantized() {
		windows.Data = s.quantized
		windows.Scales = s.spreadScales(time.Taps, tapStep, frameCount, frameStep, c.dst.Bins)
	}
	stride := padStride(linalg.RoundUp(c.dst.Cols, linalg.ColumnGroup))
	sums := resize(&s.products, len(s.offsets)*stride)
	linalg.MulWindows(sums, stride, &windows, c.filters[0], nil, &s.prefetchQueue)
	c.storeFrames(first, end, sums, stride)
}

// padStride keeps rows that are accessed together out of each other's cache sets.
func padStride(stride int) int {
	if stride > 0 && stride%256 == 0 {
		return stride + linalg.ColumnGroup
	}
	return stride
}

// stageFrames stages count input frames, step apart from frame t on, at index and on of the total staged frames.
func (c *convolutionCall) stageFrames(s *scratch, total, index, count, t, step int) {
	width := c.getFrameWidth()
	if !c.isQuantized() {
		c.loadPaddedFrames(resize(&s.staged, total*width)[index*width:], count, t, step)
		return
	}
	quantized, scales := resize(&s.quantized, total*width/2), resize(&s.frameScales, total)
	groupSize := max(stagingValues/width, 1)
	for end := index + count; index < end; index, t = index+count, t+count*step {
		count = min(groupSize, end-index)
		frames, inPlace := c.viewFrames(count, t, step)
		if !inPlace || c.Before != nil || linalg.RoundUp(frames.Cols, linalg.ColumnGroup) != width {
			frames = linalg.Of(count, width, resize(&s.staged, count*width))
			c.loadPaddedFrames(frames.Data, count, t, step)
		}
		linalg.QuantizeRows(quantized[index*width/2:], width/2, scales[index:], frames)
	}
}

// viewFrames returns input frames as one row each, if they all exist, are contiguous and have no padding before them.
func (c *convolutionCall) viewFrames(count, t, step int) (frames matrix, ok bool) {
	src := c.src
	if t < 0 || (t+(count-1)*step)*src.Bins >= src.Rows || c.Frequency.PadBefore > 0 ||
		src.Bins > 1 && src.RowStride != src.Cols {
		return matrix{}, false
	}
	stride := src.Bins * src.RowStride
	return matrix{Rows: count, Cols: src.Bins * src.Cols, RowStride: step * stride, ColStride: 1,
		Data: src.Data[t*stride:]}, true
}

func (c *convolutionCall) loadPaddedFrames(dst []float32, count, t, step int) {
	width, start := c.getFrameWidth(), c.Frequency.PadBefore*c.src.Cols
	if frames, ok := c.viewFrames(count, t, step); ok && c.Before != nil && width == c.src.Cols {
		c.Before.Apply(linalg.Of(count, width, dst), frames)
		return
	}
	for i := range count {
		frame := dst[i*width:][:width]
		clear(frame[:start])
		c.loadFrame(frame[start:], t+i*step)
		clear(frame[start+c.src.Bins*c.src.Cols:])
	}
}

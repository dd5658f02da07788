package encoder

import (
	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/linalg"
)

// An Encoder turns the speech of a clip into a vector, by way of sums whose size does not depend on the clip's.
// It holds scratch memory for one goroutine.
type Encoder interface {
	// Dimension is the length of a vector, and SumsLength that of a clip's sums.
	Dimension() int
	SumsLength() int
	// Accumulate adds a whole segment to a clip's sums.
	Accumulate(sums []float32, segment Segment) error
	// Extract sets a row of dst to the vector of each clip's sums.
	Extract(dst linalg.Matrix[float32], sums [][]float32) error
}

// A StreamEncoder also takes a clip as timed frames, so that it needs no segment in memory.
type StreamEncoder interface {
	Encoder
	// Write adds the next frames to a clip's sums. Frames that start at 0 begin a clip, and last ends it.
	Write(sums []float32, frames frontend.Frames, last bool) error
}

// partEncoder is the encoder of one Part.
type partEncoder interface {
	Encoder
	// computeFeatures returns what the encoder sees of a segment. It is valid until the next call.
	computeFeatures(segment Segment) linalg.Matrix[float32]
}

// join concatenates the vectors of encoders. Each has unit length, so that they weigh the same, however a clip's
// length or noise scales them.
type join []Encoder

func (j join) Dimension() (n int) {
	for _, e := range j {
		n += e.Dimension()
	}
	return n
}

func (j join) SumsLength() (n int) {
	for _, e := range j {
		n += e.SumsLength()
	}
	return n
}

func (j join) Accumulate(sums []float32, segment Segment) error {
	for _, e := range j {
		if err := e.Accumulate(sums[:e.SumsLength()], segment); err != nil {
			return err
		}
		sums = sums[e.SumsLength():]
	}
	return nil
}

func (j join) Extract(dst linalg.Matrix[float32], sums [][]float32) error {
	own, column, offset := make([][]float32, len(sums)), 0, 0
	for _, e := range j {
		for i := range sums {
			own[i] = sums[i][offset:][:e.SumsLength()]
		}
		vectors := dst.Slice(0, dst.Rows, column, column+e.Dimension())
		if err := e.Extract(vectors, own); err != nil {
			return err
		}
		for row := range vectors.Rows {
			f32.Normalize(vectors.Row(row), vectors.Row(row))
		}
		column, offset = column+e.Dimension(), offset+e.SumsLength()
	}
	return nil
}

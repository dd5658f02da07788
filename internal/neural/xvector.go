package neural

import (
	"errors"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/linalg"
)

// varianceFloor keeps the deviation of a unit that never fires differentiable.
const varianceFloor = 1e-4

// XVector embeds a clip as a projection of the mean and the deviation, over time, of a network's outputs.
type XVector struct {
	Frames     *Network `json:"frames"`
	Projection *Network `json:"projection"`
}

// Validate checks an x-vector network that was read from a file.
func (x *XVector) Validate(inputs int) error {
	if err := x.Frames.Validate(inputs); err != nil {
		return err
	}
	if err := x.Projection.Validate(2 * x.Frames.Outputs()); err != nil {
		return err
	}
	if len(x.Projection.Layers) != 1 || x.Projection.Layers[0].Taps != 1 {
		return errors.New("the x-vector's projection must be one layer of one tap")
	}
	return nil
}

// SumsLength is that of a clip's statistics: the count of frames, the sum of outputs and the sum of their squares.
func (x *XVector) SumsLength() int { return 1 + 2*x.Frames.Outputs() }

// Embedder runs an x-vector network. It holds scratch memory for one goroutine; its zero value is ready.
type Embedder struct {
	frames, projection, centres Pass
	pooled, slope               linalg.Matrix[float32]
}

// Accumulate adds frames to a clip's statistics.
func (e *Embedder) Accumulate(sums []float32, x *XVector, frames linalg.Matrix[float32]) {
	pool(sums, e.frames.Forward(x.Frames, frames))
}

func pool(sums []float32, hidden linalg.Matrix[float32]) {
	first, second := sums[1:][:hidden.Cols], sums[1+hidden.Cols:]
	sums[0] += float32(hidden.Rows)
	for t := range hidden.Rows {
		row := hidden.Row(t)
		f32.Add(first, first, row)
		f32.MulAdd(second, row, row)
	}
}

// Extract returns the vector of each row of statistics. They are valid until the next call.
func (e *Embedder) Extract(x *XVector, sums linalg.Matrix[float32]) linalg.Matrix[float32] {
	width := x.Frames.Outputs()
	e.pooled.Resize(sums.Rows, 2*width)
	for i := range sums.Rows {
		row := e.pooled.Row(i)
		f32.Scale(row, sums.Row(i)[1:], 1/sums.At(i, 0))
		for j, mean := range row[:width] {
			row[width+j] = max(0, row[width+j]-mean*mean) + varianceFloor
		}
		f32.Sqrt(row[width:], row[width:])
	}
	return e.projection.Forward(x.Projection, e.pooled)
}

// Whiten makes the network's vector transform·(v − mean), where it was v.
func (x *XVector) Whiten(mean []float64, transform linalg.Matrix[float64]) {
	l, by := x.Projection.Layers[0], linalg.Convert[float32](transform).T()
	bias := linalg.Convert[float32](linalg.Of(1, len(mean), mean))
	f32.Sub(bias.Data, l.Bias, bias.Data)
	l.Weights, l.Bias = linalg.Product(l.Weights, by), linalg.Product(bias, by).Data
	x.Projection = &Network{Layers: []Layer{l}}
}

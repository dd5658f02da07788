package neural

import (
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/nn"
)

// Pass runs frames through a network. It holds scratch memory for one goroutine; its zero value is ready.
type Pass struct {
	input linalg.Matrix[float32]
	// In training each layer keeps its output, and a residual one also what it added. Otherwise they alternate
	// between the first two outputs.
	outputs, added []linalg.Matrix[float32]
	rounded        linalg.RoundedRows
	workspace      nn.Workspace
	gate           linalg.Matrix[float32]
	errors         [2]linalg.Matrix[float32]
}

// Forward returns the network's output for each row of x. It is valid until the next call.
func (p *Pass) Forward(n *Network, x linalg.Matrix[float32]) linalg.Matrix[float32] {
	n.once.Do(n.packLayers)
	if len(p.outputs) < len(n.Layers) {
		p.outputs, p.added = make([]linalg.Matrix[float32], len(n.Layers)), make([]linalg.Matrix[float32], len(n.Layers))
	}
	p.input = x
	for i, l := range n.Layers {
		output := &p.outputs[i%2]
		if n.backward != nil {
			output = &p.outputs[i]
		}
		output.Resize(x.Rows, len(l.Bias))
		dst, src := nn.Image{Matrix: *output, Bins: 1}, nn.Image{Matrix: x, Bins: 1}
		switch {
		case !l.Residual:
			p.workspace.Convolve(n.forward[i], dst, src, nn.Image{})
		case n.backward == nil:
			p.workspace.Convolve(n.forward[i], dst, src, src)
		default:
			p.added[i].Resize(x.Rows, x.Cols)
			p.workspace.Convolve(n.forward[i], nn.Image{Matrix: p.added[i], Bins: 1}, src, nn.Image{})
			f32.Add(output.Data, x.Data, p.added[i].Data)
		}
		x = *output
	}
	return x
}

// overlap returns the range of outputs t, of that many, for which input t + shift exists.
func overlap(shift, outputs, inputs int) (from, to int) {
	return max(0, -shift), min(outputs, inputs-shift)
}

// Gradient has the shape of a network's layers.
type Gradient []Layer

// Backward takes the loss's derivative by the last Forward's output, and adds that by the weights to gradient.
// If toInput is set, it returns the derivative by the input.
func (p *Pass) Backward(n *Network, gradient Gradient, dy linalg.Matrix[float32], toInput bool) linalg.Matrix[float32] {
	for i, v := range slices.Backward(n.Layers) {
		l, x, dz := v, p.input, p.beforeRectifier(n, i, dy)
		if i > 0 {
			x = p.outputs[i-1]
		}
		for t := range dz.Rows {
			f32.Add(gradient[i].Bias, gradient[i].Bias, dz.Row(t))
		}
		dx := &p.errors[i%2]
		dx.Resize(x.Rows, x.Cols)
		if l.Residual {
			copy(dx.Data, dy.Data)
		} else {
			clear(dx.Data)
		}
		p.rounded.Set(dz)
		for k := range l.Taps {
			from, to := overlap(l.shift(k), x.Rows, x.Rows)
			if from >= to {
				continue
			}
			first, end := from+l.shift(k), to+l.shift(k)
			linalg.AddMul(l.tap(gradient[i].Weights, k), 1, x.RowRange(first, end).T(), dz.RowRange(from, to))
			if i > 0 || toInput {
				linalg.AddMulRounded(dx.RowRange(first, end), p.rounded.RowRange(from, to), n.backward[i][k])
			}
		}
		dy = *dx
	}
	return dy
}

// beforeRectifier keeps the derivative where a layer's units fired.
func (p *Pass) beforeRectifier(n *Network, layer int, dy linalg.Matrix[float32]) linalg.Matrix[float32] {
	if n.Layers[layer].Linear {
		return dy
	}
	fired := p.outputs[layer]
	if n.Layers[layer].Residual {
		fired = p.added[layer]
	}
	const tiny = 1e-20 // clamping to it and scaling back is a step function in vector code
	p.gate.Resize(dy.Rows, dy.Cols)
	f32.ClampScale(p.gate.Data, fired.Data, 0, tiny, 1/tiny)
	f32.Mul(p.gate.Data, p.gate.Data, dy.Data)
	return p.gate
}

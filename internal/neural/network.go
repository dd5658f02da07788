// Package neural has small convolutional networks over time, and their training.
package neural

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/nn"
)

// Layer computes y[t] = relu(bias + Σₖ x[t + (k − Taps/2)·Dilation]·Wₖ), with x zero beyond its ends.
type Layer struct {
	Taps     int `json:"taps"`
	Dilation int `json:"dilation"`
	// Linear leaves out the rectifier. Residual adds x[t] to y[t].
	Linear   bool `json:"linear,omitempty"`
	Residual bool `json:"residual,omitempty"`

	Weights linalg.Matrix[float32] `json:"-" npy:"weights,half"` // (Taps·inputs) × outputs
	Bias    []float32              `json:"-" npy:"bias"`         // outputs
}

func (l Layer) inputs() int { return l.Weights.Rows / l.Taps }

func (l Layer) tap(of linalg.Matrix[float32], k int) linalg.Matrix[float32] {
	return of.RowRange(k*l.inputs(), (k+1)*l.inputs())
}

// shift is the frames from an output to the input of its tap k.
func (l Layer) shift(k int) int { return (k - l.Taps/2) * l.Dilation }

// newConvolution packs the layer for the forward pass.
func (l Layer) newConvolution() *nn.Convolution {
	infinity := float32(math.Inf(1))
	c := &nn.Convolution{
		InputChannels: l.inputs(), OutputChannels: len(l.Bias), Frequency: nn.PointAxis,
		Time:  nn.Axis{Taps: l.Taps, Stride: 1, Dilation: l.Dilation, PadBefore: -l.shift(0)},
		After: linalg.Affine{Shift: l.Bias, High: infinity}, ResidualAfterClamp: true,
	}
	if l.Linear {
		c.After.Low = -infinity
	}
	c.Pack(func(k, _ int) linalg.Matrix[float32] { return l.tap(l.Weights, k).T() })
	return c
}

// transposeTaps packs each Wₖᵀ for the backward pass.
func (l Layer) transposeTaps() (taps []linalg.Rounded) {
	for k := range l.Taps {
		taps = append(taps, linalg.Round(l.tap(l.Weights, k).T()))
	}
	return taps
}

// Network is a stack of layers. Outside training it is immutable and safe to share.
type Network struct {
	Layers []Layer `json:"layers"`

	once     sync.Once
	forward  []*nn.Convolution
	backward [][]linalg.Rounded // Wₖᵀ by layer and tap, in training alone
}

// Add appends a layer of the given sizes, with random weights.
func (n *Network) Add(layer Layer, inputs, outputs int, random *rand.Rand) {
	layer.Weights, layer.Bias = linalg.New[float32](layer.Taps*inputs, outputs), make([]float32, outputs)
	deviation := math.Sqrt(2 / float64(layer.Weights.Rows))
	if layer.Linear || layer.Residual {
		deviation /= 3
	}
	for i := range layer.Weights.Data {
		layer.Weights.Data[i] = float32(deviation * random.NormFloat64())
	}
	n.Layers = append(n.Layers, layer)
}

// Stack returns a first layer of the given taps and width, followed by a residual layer for each dilation.
func Stack(inputs, taps, width int, dilations []int, random *rand.Rand) *Network {
	n := &Network{}
	n.Add(Layer{Taps: taps, Dilation: 1}, inputs, width, random)
	for _, dilation := range dilations {
		n.Add(Layer{Taps: 3, Dilation: dilation, Residual: true}, width, width, random)
	}
	return n
}

// Outputs is the length of a frame that the network makes.
func (n *Network) Outputs() int { return len(n.Layers[len(n.Layers)-1].Bias) }

// Validate checks a network that was read from a file.
func (n *Network) Validate(inputs int) error {
	if n == nil || len(n.Layers) == 0 {
		return errors.New("a network has no layers")
	}
	for i, l := range n.Layers {
		if min(l.Taps, l.Dilation, len(l.Bias)) < 1 || max(l.Taps, l.Dilation) > 1000 || l.Residual && len(l.Bias) != inputs {
			return fmt.Errorf("layer %d does not fit its network", i+1)
		}
		if err := l.Weights.CheckShape(fmt.Sprintf("layer %d", i+1), l.Taps*inputs, len(l.Bias)); err != nil {
			return err
		}
		inputs = len(l.Bias)
	}
	return nil
}

func (n *Network) packLayers() {
	for _, l := range n.Layers {
		n.forward = append(n.forward, l.newConvolution())
	}
}

package neural

import (
	"context"
	"unsafe"
)

// Checkpoint keeps a trainer's state, so that another run can go on from it.
type Checkpoint interface {
	// Restore fills the arrays as they were last saved, and returns the steps that they had been through.
	Restore(arrays ...[]byte) (steps int, err error)
	// Reached may save the arrays. Its error ends the training.
	Reached(ctx context.Context, steps int, arrays ...[]byte) error
}

// state lists all that one step passes on to the next.
func (o *optimiser) state() [][]float32 {
	l := o.network.Layers[o.layer]
	return [][]float32{l.Weights.Data, l.Bias, o.weights.first, o.weights.second, o.bias.first, o.bias.second}
}

// resume restores the layers, and returns their next step and the function to call after each.
func resume(ctx context.Context, checkpoint Checkpoint, layers []*optimiser) (step int, reached func(steps int) error, err error) {
	if checkpoint == nil {
		return 0, func(int) error { return ctx.Err() }, nil
	}
	var arrays [][]byte
	for _, o := range layers {
		for _, values := range o.state() {
			arrays = append(arrays, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values)))
		}
	}
	step, err = checkpoint.Restore(arrays...)
	for _, o := range layers {
		if o.layer == 0 {
			o.network.prepareForTraining()
		}
	}
	return step, func(steps int) error { return checkpoint.Reached(ctx, steps, arrays...) }, err
}

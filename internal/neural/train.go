package neural

import (
	"context"
	"errors"
	"math"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/parallel"
)

const (
	// shards is how many parts a batch is cut into. It is fixed, so that no sum depends on the number of workers.
	shards      = 8
	momentum    = 0.9
	secondDecay = 0.99
	warmUpShare = 0.03
	// vectorRate is the step of a bias or a class centre, as a share of the schedule's rate.
	vectorRate = 0.2
)

// Schedule says how long and how hard to train.
type Schedule struct {
	Steps int     `json:"steps" toml:"steps"`
	Batch int     `json:"batch" toml:"batch"` // clips in a step
	Rate  float64 `json:"rate" toml:"rate"`   // the largest step, which falls to zero in a line
	Decay float64 `json:"decay" toml:"decay"` // of the weights, per unit of rate
}

// Validate reports a setting that is out of range.
func (s Schedule) Validate() error {
	if s.Steps < 1 || s.Batch < 1 || !(s.Rate > 0 && s.Rate <= 1) || !(s.Decay >= 0 && s.Decay <= 1) {
		return errors.New("steps and batch must be at least 1, rate above 0, and rate and decay at most 1")
	}
	return nil
}

// Lesson adds the gradients of one example's loss, one for each network, and returns that loss.
// Examples are numbered from 0 to Steps·Batch.
type Lesson func(worker, example int, gradients []Gradient) (loss float64, err error)

// Trainee is a network in training.
type Trainee struct {
	*Network
	// Centres marks a single linear layer whose columns are class centres, which stay of unit length.
	Centres bool
}

// Train lowers the lesson's loss, and returns its mean in each step, with 0 for the steps that it restored. The checkpoint may be nil.
func Train(ctx context.Context, pool parallel.Pool, stage string, schedule Schedule, checkpoint Checkpoint, lesson Lesson, trainees ...Trainee) ([]float64, error) {
	var layers []*optimiser
	gradients := make([][]Gradient, shards)
	for _, n := range trainees {
		n.prepareForTraining()
		defer n.finishTraining()
		for shard := range gradients {
			gradients[shard] = append(gradients[shard], n.newGradient())
		}
		for i := range n.Layers {
			o := newOptimiser(n, i)
			for _, shard := range gradients {
				o.shards = append(o.shards, shard[len(shard)-1][i])
			}
			layers = append(layers, o)
		}
	}
	first, reached, err := resume(ctx, checkpoint, layers)
	if err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx) // A run stops between steps, where its state can be saved.
	losses, advance := make([]float64, schedule.Steps), pool.Stage(stage, schedule.Steps-first)
	for step := first; step < schedule.Steps; step++ {
		var shardLosses [shards]float64
		err := pool.Each(ctx, shards, func(worker, shard int) error {
			for i := shard; i < schedule.Batch; i += shards {
				loss, err := lesson(worker, step*schedule.Batch+i, gradients[shard])
				if err != nil {
					return err
				}
				shardLosses[shard] += loss
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for _, loss := range shardLosses {
			losses[step] += loss / float64(schedule.Batch)
		}
		if math.IsNaN(losses[step]) {
			return nil, errors.New("a network's training diverged; lower its rate")
		}
		done := (float64(step) + 0.5) / float64(schedule.Steps)
		rate := schedule.Rate * min(done/warmUpShare, (1-done)/(1-warmUpShare))
		err = pool.Each(ctx, len(layers), func(_, i int) error {
			layers[i].step(step, float32(rate), float32(schedule.Decay))
			return nil
		})
		if err == nil {
			err = reached(step + 1)
		}
		if err != nil {
			return nil, err
		}
		advance(1)
	}
	return losses, nil
}

func (n *Network) prepareForTraining() {
	n.once.Do(func() {})
	n.forward, n.backward = nil, nil
	n.packLayers()
	for _, l := range n.Layers {
		n.backward = append(n.backward, l.transposeTaps())
	}
}

func (n *Network) finishTraining() { *n = Network{Layers: n.Layers} }

func (n *Network) newGradient() (g Gradient) {
	for _, l := range n.Layers {
		g = append(g, Layer{Weights: linalg.New[float32](l.Weights.Rows, l.Weights.Cols), Bias: make([]float32, len(l.Bias))})
	}
	return g
}

// optimiser updates one layer: its weights by Muon, and vectors by Adam.
type optimiser struct {
	network       Trainee
	layer         int
	shards        []Layer
	weights, bias moments

	gram, polynomial, product linalg.Matrix[float32]
}

func newOptimiser(n Trainee, layer int) *optimiser {
	l := n.Layers[layer]
	return &optimiser{network: n, layer: layer, weights: newMoments(len(l.Weights.Data)), bias: newMoments(len(l.Bias))}
}

func (o *optimiser) step(step int, rate, decay float32) {
	l, sum := o.network.Layers[o.layer], o.shards[0]
	for _, shard := range o.shards[1:] {
		f32.Add(sum.Weights.Data, sum.Weights.Data, shard.Weights.Data)
		f32.Add(sum.Bias, sum.Bias, shard.Bias)
	}
	if o.network.Centres {
		o.weights.adam(l.Weights.Data, sum.Weights.Data, step, rate*vectorRate)
		normaliseColumns(l.Weights)
	} else {
		o.bias.adam(l.Bias, sum.Bias, step, rate*vectorRate)
		o.muon(l.Weights, sum.Weights, rate, decay)
	}
	for _, shard := range o.shards {
		clear(shard.Weights.Data)
		clear(shard.Bias)
	}
	o.network.forward[o.layer], o.network.backward[o.layer] = l.newConvolution(), l.transposeTaps()
}

// muon steps along the momentum with its singular values all brought near 1, by Newton–Schulz iteration
// (Jordan et al., 2024). That conditions the step as normalising layers would. It spoils gradient.
func (o *optimiser) muon(weights, gradient linalg.Matrix[float32], rate, decay float32) {
	f32.Scale(o.weights.first, o.weights.first, momentum)
	f32.Add(o.weights.first, o.weights.first, gradient.Data)
	f32.AddScaled(gradient.Data, momentum, o.weights.first)
	f32.Scale(gradient.Data, gradient.Data, float32(1/(math.Sqrt(float64(f32.SumOfSquares(gradient.Data)))+1e-12)))

	const a, b, c, iterations = 3.4445, -4.7750, 2.0315, 5
	x := gradient
	if x.Rows < x.Cols {
		x = x.T().Clone()
	}
	o.gram.Resize(x.Cols, x.Cols)
	o.polynomial.Resize(x.Cols, x.Cols)
	o.product.Resize(x.Rows, x.Cols)
	for range iterations {
		linalg.Mul(o.gram, x.T(), x)
		f32.Scale(o.polynomial.Data, o.gram.Data, b)
		linalg.AddMul(o.polynomial, c, o.gram, o.gram)
		linalg.Mul(o.product, x, o.polynomial)
		f32.Scale(x.Data, x.Data, a)
		f32.Add(x.Data, x.Data, o.product.Data)
	}
	if gradient.Rows < gradient.Cols {
		linalg.Copy(gradient, x.T())
	}
	f32.Scale(weights.Data, weights.Data, 1-rate*decay)
	f32.AddScaled(weights.Data, -rate*float32(math.Sqrt(max(1, float64(weights.Cols)/float64(weights.Rows)))), gradient.Data)
}

type moments struct{ first, second []float32 }

func newMoments(n int) moments { return moments{make([]float32, n), make([]float32, n)} }

// adam spoils gradient.
func (m moments) adam(values, gradient []float32, step int, rate float32) {
	f32.Scale(m.first, m.first, momentum)
	f32.AddScaled(m.first, 1-momentum, gradient)
	f32.Mul(gradient, gradient, gradient)
	f32.Affine(m.second, m.second, secondDecay, 1e-18)
	f32.AddScaled(m.second, 1-secondDecay, gradient)
	f32.Sqrt(gradient, m.second)
	f32.Div(gradient, m.first, gradient)
	unbias := math.Sqrt(1-math.Pow(secondDecay, float64(step+1))) / (1 - math.Pow(momentum, float64(step+1)))
	f32.AddScaled(values, -rate*float32(unbias), gradient)
}

// normaliseColumns scales each column to unit length.
func normaliseColumns(m linalg.Matrix[float32]) {
	lengths := make([]float32, m.Cols)
	for i := range m.Rows {
		f32.MulAdd(lengths, m.Row(i), m.Row(i))
	}
	f32.Sqrt(lengths, lengths)
	for i := range m.Rows {
		f32.Div(m.Row(i), m.Row(i), lengths)
	}
}

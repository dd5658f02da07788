package neural

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/parallel"
)

func randomFrames(rows, cols int, random *rand.Rand) linalg.Matrix[float32] {
	m := linalg.New[float32](rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(random.NormFloat64())
	}
	return m
}

func smallXVector(random *rand.Rand) (*XVector, Trainee) {
	x := &XVector{Frames: Stack(4, 3, 7, []int{1, 3}, random), Projection: &Network{}}
	x.Projection.Add(Layer{Taps: 1, Dilation: 1, Linear: true}, 14, 5, random)
	return x, NewCentres(5, 4, random)
}

func TestForwardIsADilatedConvolution(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, frames := range []int{1, 3, 1003} {
		n, x := &Network{}, randomFrames(frames, 5, random)
		n.Add(Layer{Taps: 3, Dilation: 4, Residual: true}, 5, 5, random)
		l := n.Layers[0]
		l.Bias[2] = 0.5
		inferred := new(Pass).Forward(n, x)
		n.prepareForTraining()
		got := new(Pass).Forward(n, x)
		for i, v := range got.Data {
			if math.Abs(float64(inferred.Data[i]-v)) > 3e-4 {
				t.Fatalf("output %d is %g in training, and %g outside it", i, v, inferred.Data[i])
			}
		}
		for at := range frames {
			for out, want := range l.Bias {
				for row := range 15 {
					if from := at + (row/5-1)*4; from >= 0 && from < frames {
						want += x.At(from, row%5) * l.Weights.At(row, out)
					}
				}
				if want = max(0, want) + x.At(at, out); math.Abs(float64(got.At(at, out)-want)) > 3e-4 {
					t.Fatalf("frame %d of %d, output %d is %g, want %g", at, frames, out, got.At(at, out), want)
				}
			}
		}
	}
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	x, centres := smallXVector(random)
	frames, networks := randomFrames(12, 4, random), []*Network{x.Frames, x.Projection, centres.Network}
	loss := func() (float64, []Gradient) {
		var gradients []Gradient
		for _, n := range networks {
			n.prepareForTraining()
			gradients = append(gradients, n.newGradient())
		}
		// Classify leaves the constant scale out of its gradients.
		return new(Embedder).Classify(gradients, x, centres.Network, frames, []Clip{{0, 5, 1}, {5, 12, 3}}, 0.3) / cosineScale, gradients
	}
	_, gradients := loss()
	var miss, size float64
	for i, n := range networks {
		for k, l := range n.Layers {
			for _, pair := range [][2][]float32{{l.Weights.Data, gradients[i][k].Weights.Data}, {l.Bias, gradients[i][k].Bias}} {
				for j, original := range pair[0] {
					const step = 4e-3
					pair[0][j] = original + step
					above, _ := loss()
					pair[0][j] = original - step
					below, _ := loss()
					pair[0][j] = original
					want := (above - below) / (2 * step)
					miss, size = miss+math.Pow(want-float64(pair[1][j]), 2), size+want*want
				}
			}
		}
	}
	if !(miss < 1e-3*size) {
		t.Fatalf("the squared error of the gradient is %g, and its squared length %g", miss, size)
	}
}

func TestTrainingLearnsTheSameOnAnyNumberOfWorkers(t *testing.T) {
	var weights [][]float32
	for _, jobs := range []int{1, 3} {
		x, centres := smallXVector(rand.New(rand.NewPCG(3, 3)))
		workers := make([]Embedder, jobs)
		classify := func(worker, example int, gradients []Gradient) (float64, error) {
			frames, class := randomFrames(20, 4, rand.New(rand.NewPCG(4, uint64(example)))), example%4
			for at := range frames.Rows {
				frames.Row(at)[class] *= 4
			}
			return workers[worker].Classify(gradients, x, centres.Network, frames, []Clip{{0, frames.Rows, class}}, 0), nil
		}
		losses, err := Train(t.Context(), parallel.Pool{Jobs: jobs}, "", Schedule{Steps: 100, Batch: 16, Rate: 0.03}, nil, classify,
			Trainee{Network: x.Frames}, Trainee{Network: x.Projection}, centres)
		if err != nil || losses[0] < 1 || losses[99] > 0.1 {
			t.Fatalf("the losses are %v, %v", losses, err)
		}
		weights = append(weights, x.Frames.Layers[0].Weights.Data)
	}
	if !slices.Equal(weights[0], weights[1]) {
		t.Fatal("the weights depend on the number of workers")
	}
}

func TestWhitenTransformsTheVector(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	x, _ := smallXVector(random)
	sums, transform := linalg.New[float32](1, x.SumsLength()), linalg.Convert[float64](randomFrames(5, 5, random))
	new(Embedder).Accumulate(sums.Data, x, randomFrames(9, 4, random))
	before, mean := new(Embedder).Extract(x, sums), []float64{1, -2, 0, 3, 0.5}
	x.Whiten(mean, transform)
	for i, got := range new(Embedder).Extract(x, sums).Data {
		var want float64
		for j, v := range before.Data {
			want += transform.At(i, j) * (float64(v) - mean[j])
		}
		if math.Abs(float64(got)-want) > 2e-3 {
			t.Errorf("element %d is %g, want %g", i, got, want)
		}
	}
}

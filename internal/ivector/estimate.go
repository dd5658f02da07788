package ivector

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/tphakala/simd/f32"
	"github.com/tphakala/simd/f64"

	"example.com/timbre/internal/gmm"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/parallel"
)

const (
	clipsPerTask     = 48
	gaussiansPerTask = 24
	// ridge keeps the loadings of a Gaussian that saw no frames at zero.
	ridge = 1e-3
)

// Random returns an extractor for EM to start from.
func Random(background *gmm.Mixture, rank int, random *rand.Rand) *Extractor {
	loadings := linalg.New[float32](len(background.Means.Data), rank)
	for i := range loadings.Data {
		loadings.Data[i] = float32(random.NormFloat64() * 0.1 / math.Sqrt(float64(rank)))
	}
	return &Extractor{Background: background, Loadings: loadings}
}

// Statistics is what one step of EM needs to know of the clips.
type Statistics struct {
	// Objective is the log-likelihood's gain over the background model: Σ ½ bᵀw − ½ log|L|.
	Objective float64

	clips   [1]float64
	moments linalg.Matrix[float64] // A_c = Σ N_c E[wwᵀ]: Gaussians × upper triangle
	cross   linalg.Matrix[float64] // C_c = Σ f_c wᵀ: (Gaussians·dimension) × rank
	prior   []float64              // Σ E[wwᵀ]: upper triangle

	batch   batch
	workers []estimateWorker
}

type estimateWorker struct {
	Solver
	sums, covariance, product linalg.Matrix[float32]
}

// Reset empties the statistics and sizes them for an extractor.
func (s *Statistics) Reset(e *Extractor) {
	s.Objective, s.clips[0], s.prior = 0, 0, make([]float64, triangleSize(e.Rank()))
	s.moments.Resize(e.gaussians(), len(s.prior))
	s.cross.Resize(e.Loadings.Rows, e.Rank())
	clear(s.moments.Data)
	clear(s.cross.Data)
}

// Sums returns the accumulators that Update reads, in place. They are exact: the statistics of any sets of batches
// add up to the same bits, in any order.
func (s *Statistics) Sums() [][]float64 {
	return [][]float64{s.clips[:], s.prior, s.moments.Data, s.cross.Data}
}

// Accumulate adds a batch of clips, whose sums read supplies. Threads divide first the clips and then the
// accumulators, so that one copy of those serves any number of threads.
func (s *Statistics) Accumulate(ctx context.Context, pool parallel.Pool, e *Extractor, clips int, read func(sums []float32, clip int) error) error {
	b := &s.batch
	b.counts.Resize(clips, e.gaussians())
	b.offsets.Resize(clips, e.Loadings.Rows)
	b.triangles.Resize(clips, len(s.prior))
	b.vectors.Resize(clips, e.Rank())
	if len(s.workers) < pool.Workers() {
		s.workers = make([]estimateWorker, pool.Workers())
	}
	objectives := make([]float64, clips)
	err := pool.Ranges(ctx, clips, clipsPerTask, func(worker, first, end int) error {
		w := &s.workers[worker]
		w.sums.Resize(end-first, e.gaussians()*(1+e.dimension()))
		for clip := first; clip < end; clip++ {
			if err := read(w.sums.Row(clip-first), clip); err != nil {
				return err
			}
		}
		part := batch{
			b.counts.RowRange(first, end), b.offsets.RowRange(first, end),
			b.triangles.RowRange(first, end), b.vectors.RowRange(first, end),
		}
		return w.expect(e, part, objectives[first:end])
	})
	if err != nil {
		return err
	}
	s.clips[0] += float64(clips)
	s.Objective += f64.Sum(objectives)
	for clip := range clips {
		widenAndAdd(s.prior, b.triangles.Row(clip))
	}
	return pool.Ranges(ctx, e.gaussians(), gaussiansPerTask, func(worker, first, end int) error {
		w, d := &s.workers[worker], e.dimension()
		w.addProduct(s.moments.RowRange(first, end), b.counts.Slice(0, clips, first, end), b.triangles)
		w.addProduct(s.cross.RowRange(first*d, end*d), b.offsets.Slice(0, clips, first*d, end*d), b.vectors)
		return nil
	})
}

// expect leaves E[wwᵀ] = L⁻¹ + wwᵀ in the batch's triangles.
func (w *estimateWorker) expect(e *Extractor, b batch, objectives []float64) error {
	w.covariance.Resize(e.Rank(), e.Rank())
	return w.solve(e, b, w.sums, func(clip int, linear []float32) {
		vector := b.vectors.RowRange(clip, clip+1)
		objectives[clip] = (float64(f32.DotProduct(linear, vector.Data)) - linalg.LogDet(w.factor)) / 2
		linalg.Inverse(w.covariance, w.factor)
		linalg.AddMul(w.covariance, 1, vector.T(), vector)
		packTriangle(b.triangles.Row(clip), w.covariance)
	})
}

// addProduct adds aᵀb to sum: in single precision within the batch, and in double across batches.
func (w *estimateWorker) addProduct(sum linalg.Matrix[float64], a, b linalg.Matrix[float32]) {
	w.product.Resize(sum.Rows, sum.Cols)
	linalg.Mul(w.product, a.T(), b)
	widenAndAdd(sum.Data, w.product.Data)
}

// widenAndAdd rounds each value to a multiple of 2⁻²⁴, so that no addition rounds while a sum is below 2²⁹.
func widenAndAdd(sum []float64, values []float32) {
	const shift = 3 << 27
	sum = sum[:len(values)]
	for i, v := range values {
		sum[i] += (float64(v) + shift) - shift
	}
}

// Update returns the next extractor. With UᵀU the mean of E[wwᵀ],
//
//	T_c = C_c A_c⁻¹ Uᵀ
//
// where the last factor is the minimum-divergence step, which keeps the prior of w standard.
func (s *Statistics) Update(ctx context.Context, pool parallel.Pool, e *Extractor) (*Extractor, error) {
	rank, d := e.Rank(), e.dimension()
	root := linalg.New[float64](rank, rank)
	unpackTriangle(root, s.prior, 0)
	f64.Scale(root.Data, root.Data, 1/s.clips[0])
	if err := linalg.Cholesky(root); err != nil {
		return nil, err
	}
	next := &Extractor{Background: e.Background, Loadings: linalg.New[float32](e.Loadings.Rows, rank)}
	err := pool.Ranges(ctx, e.gaussians(), gaussiansPerTask, func(_, first, end int) error {
		factor, solved, loadings := linalg.New[float64](rank, rank), linalg.New[float64](rank, d), linalg.New[float64](rank, d)
		for c := first; c < end; c++ {
			unpackTriangle(factor, s.moments.Row(c), ridge)
			if err := linalg.Cholesky(factor); err != nil {
				return err
			}
			linalg.Copy(solved, s.cross.RowRange(c*d, (c+1)*d).T())
			linalg.Solve(factor, solved)
			linalg.Mul(loadings, root, solved)
			linalg.Copy(next.loadingsOf(c), linalg.Convert[float32](loadings.T()))
		}
		return nil
	})
	return next, err
}

// Package ivector has the total-variability model. A clip moves the mean of each background Gaussian c
// by σ_c ⊙ T_c w, with w ~ N(0, I). Its i-vector is the posterior mean of w.
package ivector

import (
	"errors"
	"math"
	"sync"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/gmm"
	"example.com/timbre/internal/linalg"
)

// Extractor is immutable once it has been used.
type Extractor struct {
	Background *gmm.Mixture           `json:"background"`
	Loadings   linalg.Matrix[float32] `json:"-" npy:"loadings,half"` // T: (Gaussians·dimension) × rank

	once       sync.Once
	deviations linalg.Matrix[float32] // 1/σ: Gaussians × dimension
	table      table
}

// Validate checks an extractor that was read from a file.
func (e *Extractor) Validate(dimension int) error {
	if e.Background == nil || e.Rank() < 1 || e.Rank() > MaxRank {
		return errors.New("the i-vector extractor is incomplete")
	}
	if err := e.Background.Validate(dimension); err != nil {
		return err
	}
	return e.Loadings.CheckShape("loadings", e.gaussians()*dimension, e.Rank())
}

// MaxRank bounds the tables, which grow with its square.
const MaxRank = 1000

// Rank is the length of an i-vector.
func (e *Extractor) Rank() int { return e.Loadings.Cols }

func (e *Extractor) gaussians() int { return e.Background.Means.Rows }
func (e *Extractor) dimension() int { return e.Background.Means.Cols }

func (e *Extractor) loadingsOf(c int) linalg.Matrix[float32] {
	return e.Loadings.RowRange(c*e.dimension(), (c+1)*e.dimension())
}

func (e *Extractor) prepare() {
	e.once.Do(func() {
		e.deviations = e.Background.Variances.Clone()
		for i, variance := range e.deviations.Data {
			e.deviations.Data[i] = float32(1 / math.Sqrt(float64(variance)))
		}
	})
}

// Solver finds the posteriors of a batch of clips. It holds scratch memory for one goroutine; its zero value is ready.
type Solver struct {
	counts, offsets, triangles, factor linalg.Matrix[float32]
	square, products                   linalg.Matrix[float32] // T_cᵀT_c, and its triangle for a group of Gaussians
}

// Extract sets each row of vectors to the i-vector of the same row of sums, which holds a clip's
// Gaussians × (1, x) from gmm.Aligner.
func (s *Solver) Extract(vectors linalg.Matrix[float32], e *Extractor, sums linalg.Matrix[float32]) error {
	s.counts.Resize(sums.Rows, e.gaussians())
	s.offsets.Resize(sums.Rows, e.Loadings.Rows)
	s.triangles.Resize(sums.Rows, triangleSize(e.Rank()))
	return s.solve(e, batch{s.counts, s.offsets, s.triangles, vectors}, sums, func(int, []float32) {})
}

// batch has a row for each clip.
type batch struct {
	counts    linalg.Matrix[float32] // N: Gaussians
	offsets   linalg.Matrix[float32] // f_c = (F_c − N_c m_c) / σ_c: Gaussians·dimension
	triangles linalg.Matrix[float32] // upper triangle of a rank × rank matrix
	vectors   linalg.Matrix[float32] // w: rank
}

// solve fills in the batch with
//
//	L = I + Σ N_c T_cᵀT_c      b = Σ T_cᵀf_c      w = L⁻¹b
//
// It calls solved with each clip's b, while s.factor holds the Cholesky factor of its L.
func (s *Solver) solve(e *Extractor, b batch, sums linalg.Matrix[float32], solved func(clip int, linear []float32)) error {
	e.prepare()
	dimension, rank := e.dimension(), e.Rank()
	for clip := range sums.Rows {
		raw, offsets := linalg.Of(e.gaussians(), 1+dimension, sums.Row(clip)), b.offsets.Row(clip)
		for c := range raw.Rows {
			count, offset := raw.At(c, 0), offsets[c*dimension:][:dimension]
			b.counts.Set(clip, c, count)
			copy(offset, raw.Row(c)[1:])
			f32.AddScaled(offset, -count, e.Background.Means.Row(c))
		}
		f32.Mul(offsets, offsets, e.deviations.Data)
	}
	s.precisions(b.triangles, e, b.counts)
	linalg.Mul(b.vectors, b.offsets, e.Loadings)

	s.factor.Resize(rank, rank)
	linear := make([]float32, rank)
	for clip := range sums.Rows {
		unpackTriangle(s.factor, b.triangles.Row(clip), 1)
		if err := linalg.Cholesky(s.factor); err != nil {
			return err
		}
		copy(linear, b.vectors.Row(clip))
		linalg.SolveVector(s.factor, b.vectors.Row(clip))
		solved(clip, linear)
	}
	return nil
}

func triangleSize(n int) int { return n * (n + 1) / 2 }

func packTriangle(triangle []float32, square linalg.Matrix[float32]) {
	for i := range square.Rows {
		triangle = triangle[copy(triangle, square.Row(i)[i:]):]
	}
}

// unpackTriangle sets the upper triangle of square, with ridge added to its diagonal.
func unpackTriangle[T linalg.Float](square linalg.Matrix[T], triangle []T, ridge T) {
	for i := range square.Rows {
		row := square.Row(i)[i:]
		triangle = triangle[copy(row, triangle):]
		row[0] += ridge
	}
}

package ivector

import (
	"slices"
	"sync"
	"sync/atomic"

	"example.com/timbre/internal/linalg"
)

const (
	// The table is filled for several Gaussians at a time, so that it is written in longer runs.
	groupGaussians = 8
	// An extractor does without its table for its first few small batches, which is all that comparing two clips needs.
	batchesWithoutTable, clipsWithoutTable = 2, 8
)

// table holds each T_cᵀT_c. It is several times the size of the loadings.
type table struct {
	batches  atomic.Int64 // that have been solved
	once     sync.Once
	products linalg.Packed[float32] // Gaussians × upper triangle
	next     atomic.Int64           // the first Gaussian that no solver has begun
	missing  sync.WaitGroup         // counts Gaussians
}

// precisions sets each row of triangles to Σ N_c T_cᵀT_c. The bits are the same with the table and without.
func (s *Solver) precisions(triangles linalg.Matrix[float32], e *Extractor, counts linalg.Matrix[float32]) {
	if e.table.batches.Add(1) > batchesWithoutTable || counts.Rows > clipsWithoutTable {
		s.fillTable(e)
		linalg.MulPacked(triangles, counts, e.table.products)
		return
	}
	for clip := range triangles.Rows {
		clear(triangles.Row(clip))
	}
	byGaussian := counts.T().Clone()
	for c := range e.gaussians() {
		if weights := byGaussian.RowRange(c, c+1); slices.Max(weights.Data) > 0 {
			linalg.AddMul(triangles, 1, weights.T(), s.productsOf(e, c, c+1))
		}
	}
}

// fillTable returns once the table is complete. Solvers that arrive meanwhile share the work.
func (s *Solver) fillTable(e *Extractor) {
	t := &e.table
	t.once.Do(func() {
		t.products = linalg.NewPacked[float32](e.gaussians(), triangleSize(e.Rank()))
		t.missing.Add(e.gaussians())
	})
	for t.next.Load() < int64(e.gaussians()) {
		first := int(t.next.Add(groupGaussians)) - groupGaussians
		if end := min(first+groupGaussians, e.gaussians()); first < end {
			t.products.SetRows(first, s.productsOf(e, first, end))
			t.missing.Add(first - end)
		}
	}
	t.missing.Wait()
}

// productsOf returns the upper triangle of T_cᵀT_c for each c in [first, end). It is valid until the next call.
func (s *Solver) productsOf(e *Extractor, first, end int) linalg.Matrix[float32] {
	const strip = 48 // rows, which leaves out most of the lower triangle
	rank := e.Rank()
	s.square.Resize(rank, rank)
	s.products.Resize(end-first, triangleSize(rank))
	for c := first; c < end; c++ {
		t := e.loadingsOf(c)
		for i := 0; i < rank; i += strip {
			below := min(i+strip, rank)
			linalg.Mul(s.square.Slice(i, below, i, rank), t.Slice(0, t.Rows, i, below).T(), t.Slice(0, t.Rows, i, rank))
		}
		packTriangle(s.products.Row(c-first), s.square)
	}
	return s.products
}

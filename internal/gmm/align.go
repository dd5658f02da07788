package gmm

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/linalg"
)

const blockFrames = 48

// density makes each Gaussian's weighted log density linear in (1, z, z²), where z is a frame standardised by
// the whole mixture, so that no dimension takes all the precision. With m and v in z's units, and σ that of x:
//
//	log w − ½ Σ (log 2πvσ² + m²/v)  +  Σ (m/v) z  −  Σ z²/2v
type density struct {
	gains, offsets []float32      // z = gain·x + offset, repeated for a block of frames
	constants      []float32      // Gaussians, padded to a multiple of 64 with ones that no frame takes
	linear         linalg.Rounded // (z₀, z₀², z₁, z₁², …) × padded Gaussians
}

func (m *Mixture) prepare() {
	dimension, padded := m.Means.Cols, (len(m.Weights)+63)/64*64
	total := make([]float64, 1+2*dimension)
	for c, weight := range m.Weights {
		total[0] += float64(weight)
		for j, mean := range m.Means.Row(c) {
			total[1+j] += float64(weight) * float64(mean)
			total[1+dimension+j] += float64(weight) * (float64(m.Variances.At(c, j)) + float64(mean)*float64(mean))
		}
	}
	offsets, gains := moments(total, make([]float32, dimension))
	for j, variance := range gains {
		gains[j] = float32(1 / math.Sqrt(float64(variance)))
		offsets[j] *= -gains[j]
	}
	linear, constants := linalg.New[float32](padded, 2*dimension), slices.Repeat([]float32{-math.MaxFloat32}, padded)
	for c, weight := range m.Weights {
		constant, row := math.Log(float64(weight)), linear.Row(c)
		for j, variance := range m.Variances.Row(c) {
			mean, v := gains[j]*m.Means.At(c, j)+offsets[j], variance*gains[j]*gains[j]
			constant -= (math.Log(2*math.Pi*float64(variance)) + float64(mean*mean/v)) / 2
			row[2*j], row[2*j+1] = mean/v, -0.5/v
		}
		constants[c] = float32(constant)
	}
	m.density = density{slices.Repeat(gains, blockFrames), slices.Repeat(offsets, blockFrames), constants, linalg.Round(linear.T())}
}

// Aligner shares frames out among Gaussians. It holds scratch memory for one goroutine; its zero value is ready.
type Aligner struct {
	block, standard, squares, expanded, densities linalg.Matrix[float32] // a row for each frame of a block
	rounded                                       linalg.RoundedRows
	posteriors                                    linalg.Sparse // frames × Gaussians
}

// Accumulate adds to row c of sums either (1, x) or (1, x, x²), times the posterior of Gaussian c,
// for every frame x. Gaussians less likely than prune times a frame's best get none of it.
// It returns the log-likelihood of the frames.
func (a *Aligner) Accumulate(sums linalg.Matrix[float32], m *Mixture, frames linalg.Matrix[float32], prune float64) float64 {
	m.once.Do(m.prepare)
	margin, dimension := float32(min(-math.Log(prune), 80)), frames.Cols
	var likelihood float64
	for first := 0; first < frames.Rows; first += blockFrames {
		x := frames.RowRange(first, min(first+blockFrames, frames.Rows))
		if x.RowStride != dimension {
			a.block.Resize(x.Rows, dimension)
			linalg.Copy(a.block, x)
			x = a.block
		}
		a.evaluate(&m.density, x)
		likelihood += a.share(margin)
		for n, c := range a.posteriors.Cols {
			sums.Data[int(c)*sums.RowStride] += a.posteriors.Values[n]
		}
		linalg.AddMulSparse(sums.Slice(0, sums.Rows, 1, 1+dimension), &a.posteriors, x)
		if sums.Cols > 1+dimension {
			f32.Mul(a.squares.Data, x.Data, x.Data)
			linalg.AddMulSparse(sums.Slice(0, sums.Rows, 1+dimension, sums.Cols), &a.posteriors, a.squares)
		}
	}
	return likelihood
}

// evaluate sets the log densities of a block of contiguous frames.
func (a *Aligner) evaluate(d *density, x linalg.Matrix[float32]) {
	a.standard.Resize(x.Rows, x.Cols)
	a.squares.Resize(x.Rows, x.Cols)
	a.expanded.Resize(x.Rows, 2*x.Cols)
	a.densities.Resize(x.Rows, len(d.constants))
	f32.FMA(a.standard.Data, x.Data, d.gains, d.offsets)
	f32.Mul(a.squares.Data, a.standard.Data, a.standard.Data)
	f32.Interleave2(a.expanded.Data, a.standard.Data, a.squares.Data)
	a.rounded.Set(a.expanded)
	linalg.MulRounded(a.densities, a.rounded, d.linear, d.constants)
}

// share turns the densities into posteriors over the Gaussians within margin of each frame's best,
// and returns the block's log-likelihood.
func (a *Aligner) share(margin float32) (likelihood float64) {
	var best, totals [blockFrames]float32
	p := &a.posteriors
	p.NearMax(best[:], a.densities, margin)
	f32.ExpInPlace(p.Values)
	for n, t := range p.Rows {
		totals[t] += p.Values[n]
	}
	for n, t := range p.Rows {
		p.Values[n] /= totals[t]
	}
	product := 1.0
	for t, total := range totals[:a.densities.Rows] {
		likelihood, product = likelihood+float64(best[t]), product*float64(total)
	}
	return likelihood + math.Log(product)
}

package gmm

import (
	"math"
	"math/rand/v2"
	"slices"

	"example.com/timbre/internal/linalg"
)

const (
	leastFrames    = 10   // a Gaussian with fewer counts as empty
	varianceFloor  = 1e-3 // of the variance of all frames
	splitDeviation = 0.1
)

// Statistics is what one step of EM needs to know of the frames.
type Statistics struct {
	Sums       linalg.Matrix[float64] // Gaussians × (1, x, x²)
	Likelihood float64
}

// NewStatistics returns the statistics of no frames.
func NewStatistics(gaussians, dimension int) *Statistics {
	return &Statistics{Sums: linalg.New[float64](gaussians, 1+2*dimension)}
}

// Merge adds what Aligner.Accumulate made of some frames.
func (s *Statistics) Merge(sums linalg.Matrix[float32], likelihood float64) {
	for i, v := range sums.Data {
		s.Sums.Data[i] += float64(v)
	}
	s.Likelihood += likelihood
}

// Scatter returns a first mixture: means at random frames, each with the variance of all the frames.
func Scatter(frames linalg.Matrix[float32], gaussians int, random *rand.Rand) *Mixture {
	total := make([]float64, 1+2*frames.Cols)
	for t := range frames.Rows {
		total[0]++
		for j, x := range frames.Row(t) {
			total[1+j] += float64(x)
			total[1+frames.Cols+j] += float64(x) * float64(x)
		}
	}
	_, variance := moments(total, make([]float32, frames.Cols))
	var parts []gaussian
	for _, t := range random.Perm(frames.Rows)[:gaussians] {
		parts = append(parts, gaussian{1, frames.Row(t), variance})
	}
	return assemble(parts)
}

// Update returns the likeliest mixture, grown to size Gaussians. Empty ones are dropped,
// and the heaviest are split to make up the number.
func (s *Statistics) Update(size int, random *rand.Rand) *Mixture {
	total := make([]float64, s.Sums.Cols)
	for c := range s.Sums.Rows {
		for j, v := range s.Sums.Row(c) {
			total[j] += v
		}
	}
	_, floor := moments(total, make([]float32, s.Sums.Cols/2))
	for j := range floor {
		floor[j] *= varianceFloor
	}
	var parts []gaussian
	least := min(leastFrames, total[0]/float64(2*s.Sums.Rows))
	for c := range s.Sums.Rows {
		if sums := s.Sums.Row(c); sums[0] >= least {
			mean, variance := moments(sums, floor)
			parts = append(parts, gaussian{sums[0], mean, variance})
		}
	}
	for len(parts) < size {
		heaviest := 0
		for c := range parts {
			if parts[c].count > parts[heaviest].count {
				heaviest = c
			}
		}
		parts = append(parts, parts[heaviest].split(random))
	}
	return assemble(parts)
}

type gaussian struct {
	count          float64
	mean, variance []float32
}

func moments(sums []float64, floor []float32) (mean, variance []float32) {
	for j := range floor {
		m := sums[1+j] / sums[0]
		mean = append(mean, float32(m))
		variance = append(variance, max(float32(sums[1+len(floor)+j]/sums[0]-m*m), floor[j], 1e-12))
	}
	return mean, variance
}

// split moves g a little one way, and returns its other half, moved the opposite way.
func (g *gaussian) split(random *rand.Rand) gaussian {
	g.count /= 2
	other := gaussian{g.count, slices.Clone(g.mean), g.variance}
	for j, variance := range g.variance {
		step := float32(splitDeviation * random.NormFloat64() * math.Sqrt(float64(variance)))
		g.mean[j] += step
		other.mean[j] -= step
	}
	return other
}

func assemble(parts []gaussian) *Mixture {
	var total float64
	for _, part := range parts {
		total += part.count
	}
	dimension := len(parts[0].mean)
	m := &Mixture{Means: linalg.New[float32](len(parts), dimension), Variances: linalg.New[float32](len(parts), dimension)}
	for c, part := range parts {
		m.Weights = append(m.Weights, float32(part.count/total))
		copy(m.Means.Row(c), part.mean)
		copy(m.Variances.Row(c), part.variance)
	}
	return m
}

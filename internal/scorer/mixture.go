package scorer

import (
	"cmp"
	"errors"
	"math"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/linalg"
)

// Mixture models unit embeddings as isotropic Gaussians, one for each condition.
type Mixture struct {
	Names []string `json:"names"`
	// Means is conditions × dimension.
	Means     matrix    `json:"-" npy:"means,half"`
	LogPriors []float32 `json:"-" npy:"log_priors"`
	// Variance is that of each dimension, times a temperature.
	Variance float64 `json:"variance"`
	// Traits has a row for each condition. A clip's traits are their mean under its posterior.
	// Each site adds a column, which is 1 for its own conditions.
	Traits matrix `json:"-" npy:"traits"`
	// Basis is dimension × rank: the directions in which conditions move an embedding from Origin, the clean mean.
	Basis  matrix    `json:"-" npy:"basis,half"`
	Origin []float32 `json:"-" npy:"origin"`
}

func (m *Mixture) validate(dimension int) error {
	count := len(m.Names)
	if count == 0 || len(m.LogPriors) != count || len(m.Origin) != dimension || !(m.Variance > 1e-12) ||
		m.Basis.Cols == 0 || m.Traits.Cols < traitCount {
		return errors.New("the scorer's mixture needs conditions, priors, traits, a basis and a variance above 0")
	}
	return cmp.Or(
		m.Means.CheckShape("the conditions' means", count, dimension),
		m.Traits.CheckShape("the conditions' traits", count, m.Traits.Cols),
		m.Basis.CheckShape("the channel basis", dimension, m.Basis.Cols),
	)
}

// computePosteriors returns a row of probabilities for each row of x.
func (m *Mixture) computePosteriors(x matrix) matrix {
	posteriors, biases := linalg.Product(x, m.Means.T()), make([]float32, len(m.Names))
	for k := range biases {
		biases[k] = float32(m.Variance)*m.LogPriors[k] - f32.SumOfSquares(m.Means.Row(k))/2
	}
	for i := range posteriors.Rows {
		row := posteriors.Row(i)
		f32.Add(row, row, biases)
		peak := f32.Max(row)
		for k, value := range row {
			row[k] = float32(math.Exp(max(float64(value-peak)/m.Variance, -50)))
		}
		f32.Scale(row, row, 1/f32.Sum(row))
	}
	return posteriors
}

// projectChannels returns the coordinates of each row of x in the basis.
func (m *Mixture) projectChannels(x matrix) matrix {
	coordinates := linalg.Product(x, m.Basis)
	origin := linalg.Product(linalg.Of(1, len(m.Origin), m.Origin), m.Basis).Data
	for i := range coordinates.Rows {
		f32.Sub(coordinates.Row(i), coordinates.Row(i), origin)
	}
	return coordinates
}

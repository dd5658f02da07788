// Package gmm has the universal background model: a Gaussian mixture with diagonal covariances.
package gmm

import (
	"errors"
	"slices"
	"sync"

	"example.com/timbre/internal/linalg"
)

// Mixture is immutable once it has been used.
type Mixture struct {
	Weights   []float32              `json:"-" npy:"weights"`   // Gaussians
	Means     linalg.Matrix[float32] `json:"-" npy:"means"`     // Gaussians × dimension
	Variances linalg.Matrix[float32] `json:"-" npy:"variances"` // Gaussians × dimension

	once    sync.Once
	density density
}

// Validate checks a mixture that was read from a file.
func (m *Mixture) Validate(dimension int) error {
	if err := errors.Join(m.Means.CheckShape("means", len(m.Weights), dimension),
		m.Variances.CheckShape("variances", len(m.Weights), dimension)); err != nil {
		return err
	}
	if len(m.Weights) == 0 || !(slices.Min(m.Weights) > 0) || !(slices.Min(m.Variances.Data) > 0) {
		return errors.New("the mixture needs positive weights and variances")
	}
	return nil
}

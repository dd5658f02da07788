package plda

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"example.com/timbre/internal/covariance"
)

// Clean names the uncorrupted condition.
const Clean = "clean"

type matrix = covariance.Matrix

// Model is a set of conditions, in groups that were trained apart.
type Model struct {
	Groups []Group
}

// Group holds conditions that share the speaker factor. Evidence adds only within a group,
// because separate groups rotate that factor differently.
type Group struct {
	// Spaces has one entry when the conditions are pooled, and one for each when they are tied.
	Spaces     []Space
	Conditions []Condition
}

// Space says how speakers and their recordings vary.
type Space struct {
	// Loadings is Φ: dimension × rank.
	Loadings *mat.Dense
	// Residual is Σ: dimension × dimension, symmetric and positive definite.
	Residual *mat.Dense
}

// Condition is one way of recording speech, such as a type of noise at one level.
type Condition struct {
	Name string
	Mean []float64
	// Space indexes the group's Spaces.
	Space int
	// Guest marks a condition whose own subsystem is in another group, as clean speech has in the
	// Pair and Block structures. Here it is scored only against conditions that are not guests.
	Guest bool
}

// Dimension is the length of the vectors that a valid model scores.
func (m *Model) Dimension() int { return len(m.Groups[0].Conditions[0].Mean) }

// Conditions lists the names of the conditions, each once.
func (m *Model) Conditions() []string {
	var names []string
	for _, group := range m.Groups {
		for _, condition := range group.Conditions {
			if !condition.Guest {
				names = append(names, condition.Name)
			}
		}
	}
	return names
}

// Validate checks the shapes and that every number is finite.
func (m *Model) Validate() error {
	if len(m.Groups) == 0 || len(m.Groups[0].Conditions) == 0 || m.Dimension() == 0 {
		return errors.New("the PLDA model is empty")
	}
	names := m.Conditions()
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) != len(names) {
		return errors.New("the PLDA model has two subsystems for one condition")
	}
	for i, group := range m.Groups {
		if err := group.validate(m.Dimension(), names); err != nil {
			return fmt.Errorf("PLDA group %d: %w", i+1, err)
		}
	}
	return nil
}

func (g Group) validate(dim int, names []string) error {
	if len(g.Conditions) == 0 || len(g.Spaces) == 0 || g.Spaces[0].Loadings == nil {
		return errors.New("it is empty")
	}
	_, rank := g.Spaces[0].Loadings.Dims()
	for _, space := range g.Spaces {
		if rank > dim || !wellFormed(space.Loadings, dim, rank) || !wellFormed(space.Residual, dim, dim) {
			return fmt.Errorf("it needs finite loadings of %d×%d and residuals of %[1]d×%[1]d", dim, min(rank, dim))
		}
	}
	for _, c := range g.Conditions {
		switch {
		case len(c.Mean) != dim || !covariance.Finite(c.Mean):
			return fmt.Errorf("condition %q needs a finite mean of length %d", c.Name, dim)
		case c.Space < 0 || c.Space >= len(g.Spaces):
			return fmt.Errorf("condition %q names a space that is not there", c.Name)
		case !slices.Contains(names, c.Name):
			return fmt.Errorf("condition %q is a guest in every group", c.Name)
		}
	}
	return nil
}

func wellFormed(m *mat.Dense, rows, cols int) bool {
	if m == nil || m.IsEmpty() {
		return false
	}
	r, c := m.Dims()
	return r == rows && c == cols && covariance.Finite(m.RawMatrix().Data)
}

func checkVector(vector []float64, dim int) error {
	if len(vector) != dim {
		return fmt.Errorf("the vector has %d dimensions, not %d", len(vector), dim)
	}
	if !covariance.Finite(vector) {
		return errors.New("the vector holds a value that is not finite")
	}
	return nil
}

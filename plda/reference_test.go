package plda

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
)

// The references in this file write each Gaussian out in full with gonum, and share nothing with the core.

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func normals(rng *rand.Rand, n int, scale float64) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = scale * rng.NormFloat64()
	}
	return v
}

func product(factors ...mat.Matrix) *mat.Dense {
	var m mat.Dense
	m.Product(factors...)
	return &m
}

func plus(a, b mat.Matrix) *mat.Dense {
	var m mat.Dense
	m.Add(a, b)
	return &m
}

func times(f float64, a mat.Matrix) *mat.Dense {
	var m mat.Dense
	m.Scale(f, a)
	return &m
}

func inverse(a mat.Matrix) *mat.Dense {
	var m mat.Dense
	if err := m.Inverse(a); err != nil {
		panic(err)
	}
	return &m
}

func column(v []float64) *mat.Dense { return mat.NewDense(len(v), 1, v) }

func randomCovariance(rng *rand.Rand, dim int) *mat.Dense {
	root := mat.NewDense(dim, 3*dim, normals(rng, 3*dim*dim, 1/math.Sqrt(float64(3*dim))))
	return product(root, root.T())
}

func randomSpace(rng *rand.Rand, dim, rank int) Space {
	return Space{mat.NewDense(dim, rank, normals(rng, dim*rank, 0.6)), randomCovariance(rng, dim)}
}

// randomModel has a group for each list of names. Clean speech is a guest after its first group.
func randomModel(rng *rand.Rand, dim, rank int, tied bool, groups ...[]string) *Model {
	model := &Model{}
	for i, names := range groups {
		var g Group
		for k, name := range names {
			if tied || k == 0 {
				g.Spaces = append(g.Spaces, randomSpace(rng, dim, rank))
			}
			g.Conditions = append(g.Conditions, Condition{name, normals(rng, dim, 0.5), len(g.Spaces) - 1, name == Clean && i > 0})
		}
		model.Groups = append(model.Groups, g)
	}
	return model
}

// observation is a vector with the Gaussian that it is taken to come from.
type observation struct {
	Space
	mean, vector []float64
}

func (g Group) observe(name string, vector []float64) (observation, bool) {
	for _, c := range g.Conditions {
		if c.Name == name {
			return observation{g.Spaces[c.Space], c.Mean, vector}, true
		}
	}
	return observation{}, false
}

func (m *Model) home(name string) Group {
	for _, g := range m.Groups {
		for _, c := range g.Conditions {
			if c.Name == name && !c.Guest {
				return g
			}
		}
	}
	panic(name)
}

func (m *Model) observe(name string, vector []float64) observation {
	o, _ := m.home(name).observe(name, vector)
	return o
}

// logDensity is the joint density of observations of one speaker.
func logDensity(all ...observation) float64 {
	dim := len(all[0].vector)
	joint := mat.NewSymDense(len(all)*dim, nil)
	var mean, vector []float64
	for i, a := range all {
		mean, vector = append(mean, a.mean...), append(vector, a.vector...)
		for j, b := range all[:i+1] {
			block := product(a.Loadings, b.Loadings.T())
			if i == j {
				block.Add(block, a.Residual)
			}
			for r := range dim {
				for c := range dim {
					joint.SetSym(i*dim+r, j*dim+c, block.At(r, c))
				}
			}
		}
	}
	normal, ok := distmv.NewNormal(mean, joint, nil)
	if !ok {
		panic("the joint covariance is singular")
	}
	return normal.LogProb(vector)
}

func ratio(test observation, enroll ...observation) float64 {
	return math.Exp(logDensity(append([]observation{test}, enroll...)...) - logDensity(test) - logDensity(enroll...))
}

func posterior(m *Model, priors map[string]float64, vector []float64) map[string]float64 {
	weights, total := map[string]float64{}, 0.0
	for _, name := range m.Conditions() {
		prior, listed := priors[name]
		if !listed {
			prior = 1
		}
		weights[name] = prior * math.Exp(logDensity(m.observe(name, vector)))
		total += weights[name]
	}
	for name := range weights {
		weights[name] /= total
	}
	return weights
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func one(vector []float64, condition string) Side { return Side{Clips: []Clip{{vector, condition}}} }

func score(s *System, enroll, test Side) float64 {
	return must(Match(must(s.Prepare([]Side{enroll})), must(s.Prepare([]Side{test})))).Score(0, 0)
}

func expectNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.9g, want %.9g", what, got, want)
	}
}

package plda

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/tphakala/simd/f64"
	"gonum.org/v1/gonum/floats"

	"example.com/timbre/internal/covariance"
	"example.com/timbre/internal/linalg"
)

// Mixing says how clips of unknown condition are shared among the conditions.
// The zero value is the exact mixture with equal priors.
type Mixing struct {
	// Priors weighs conditions by name. A condition that is not listed has weight 1.
	Priors map[string]float64
	// Negligible is the posterior below which a clip is not scored under a condition.
	Negligible float64
}

// System scores trials under a model. It factors each matrix when it is first needed.
type System struct {
	dim        int
	groups     []*group
	conditions []condition
	negligible float64
	// denoisers has an entry per condition when clips are cleaned before they are scored.
	denoisers []func() (*denoiser, error)
}

type condition struct {
	name     string
	logPrior float64
	// seats are the condition's places in the groups. The first is its own subsystem.
	seats []seat
	// kept conditions are never skipped: without them two clips might share no group.
	kept bool
}

type seat struct {
	group  *group
	member int
}

type group struct {
	index   int
	rank    int
	members []Condition
	spaces  []*space
	// meanRows has each member's row in the means of its space.
	meanRows []int
	// partners[j][k] says whether members j and k are scored against each other here.
	partners [][]bool
	// beliefs keeps some results of [group.belief].
	beliefs sync.Map
}

// centred is the row of zeros in every space's means.
const centred = 0

type space struct {
	// means has a row of zeros, and then a row for each condition in the space.
	means    matrix
	density  func() (*density, error)
	evidence func() (*evidence, error)
}

// density is a space's Gaussian over all speakers, whose covariance is T = ΦΦᵀ + Σ.
type density struct {
	precision matrix    // T⁻¹
	pulls     matrix    // row k is T⁻¹mₖ
	constants []float64 // −½ mₖᵀT⁻¹mₖ − ½ log|T|
}

// evidence turns a vector into what it says about the speaker factor.
type evidence struct {
	projection matrix // Σ⁻¹Φ: dimension × rank
	precision  matrix // A = ΦᵀΣ⁻¹Φ
	offsets    matrix // row k is ΦᵀΣ⁻¹mₖ
}

// NewSystem makes a model ready to score. The model must not change afterwards.
func NewSystem(model *Model, mixing Mixing) (*System, error) {
	if err := model.Validate(); err != nil {
		return nil, err
	}
	s := &System{dim: model.Dimension(), negligible: mixing.Negligible}
	for _, name := range model.Conditions() {
		s.conditions = append(s.conditions, condition{name: name})
	}
	for i, g := range model.Groups {
		compiled := newGroup(i, g)
		s.groups = append(s.groups, compiled)
		for member, c := range g.Conditions {
			seats := &s.conditions[s.find(c.Name)].seats
			at := 0
			if c.Guest {
				at = len(*seats)
			}
			*seats = slices.Insert(*seats, at, seat{compiled, member})
		}
	}
	s.markKept()
	if err := s.setPriors(mixing); err != nil {
		return nil, err
	}
	return s, nil
}

// Conditions names the conditions, in the order of [System.Posteriors].
func (s *System) Conditions() []string {
	names := make([]string, len(s.conditions))
	for k, c := range s.conditions {
		names[k] = c.name
	}
	return names
}

func (s *System) find(name string) int {
	return slices.IndexFunc(s.conditions, func(c condition) bool { return c.name == name })
}

func (s *System) markKept() {
	if len(s.groups) == 1 {
		return
	}
	everywhere := func(c condition) bool { return len(c.seats) == len(s.groups) }
	linked := slices.ContainsFunc(s.conditions, everywhere)
	for k, c := range s.conditions {
		s.conditions[k].kept = !linked || everywhere(c)
	}
}

func (s *System) setPriors(mixing Mixing) error {
	if !(mixing.Negligible >= 0 && mixing.Negligible < 1) {
		return errors.New("the negligible posterior must be at least 0 and below 1")
	}
	for _, name := range slices.Sorted(maps.Keys(mixing.Priors)) {
		k, prior := s.find(name), mixing.Priors[name]
		if k < 0 {
			return fmt.Errorf("there is a prior for %q, but the conditions are %q", name, s.Conditions())
		}
		if !(prior >= 0) || math.IsInf(prior, 1) {
			return fmt.Errorf("the prior of %q must be finite and not negative", name)
		}
		s.conditions[k].logPrior = math.Log(prior)
	}
	if !slices.ContainsFunc(s.conditions, func(c condition) bool { return !math.IsInf(c.logPrior, -1) }) {
		return errors.New("every condition has a prior of zero")
	}
	return nil
}

func newGroup(index int, g Group) *group {
	dim, rank := g.Spaces[0].Loadings.Dims()
	compiled := &group{index: index, rank: rank, members: g.Conditions}
	meansOf := slices.Repeat([][][]float64{{centred: nil}}, len(g.Spaces))
	for _, c := range g.Conditions {
		compiled.meanRows = append(compiled.meanRows, len(meansOf[c.Space]))
		meansOf[c.Space] = append(meansOf[c.Space], c.Mean)
		partners := make([]bool, len(g.Conditions))
		for k, other := range g.Conditions {
			partners[k] = !c.Guest || !other.Guest
		}
		compiled.partners = append(compiled.partners, partners)
	}
	for i, s := range g.Spaces {
		loadings, residual, means := linalg.FromDense(s.Loadings), linalg.FromDense(s.Residual), covariance.Stack(meansOf[i], dim)
		compiled.spaces = append(compiled.spaces, &space{
			means:    means,
			density:  sync.OnceValues(func() (*density, error) { return newDensity(loadings, residual, means) }),
			evidence: sync.OnceValues(func() (*evidence, error) { return newEvidence(loadings, residual, means) }),
		})
	}
	return compiled
}

func totalCovariance(loadings, residual matrix) matrix {
	total := residual.Clone()
	linalg.AddMul(total, 1, loadings, loadings.T())
	return total
}

func newDensity(loadings, residual, means matrix) (*density, error) {
	precision, logDet, err := covariance.Invert(totalCovariance(loadings, residual))
	if err != nil {
		return nil, fmt.Errorf("a total covariance of the PLDA model: %w", err)
	}
	d := &density{precision: precision, pulls: linalg.Product(means, precision)}
	for k := range means.Rows {
		d.constants = append(d.constants, -(f64.DotProduct(means.Row(k), d.pulls.Row(k))+logDet)/2)
	}
	return d, nil
}

func newEvidence(loadings, residual, means matrix) (*evidence, error) {
	factor := residual.Clone()
	if err := linalg.Cholesky(factor); err != nil {
		return nil, fmt.Errorf("a residual covariance of the PLDA model: %w", err)
	}
	projection := loadings.Clone()
	linalg.Solve(factor, projection)
	return &evidence{
		projection: projection,
		precision:  linalg.Product(loadings.T(), projection),
		offsets:    linalg.Product(means, projection),
	}, nil
}

// Posteriors returns, for each vector, the probability of each condition whoever the speaker is.
func (s *System) Posteriors(vectors [][]float64) ([][]float64, error) {
	for i, vector := range vectors {
		if err := checkVector(vector, s.dim); err != nil {
			return nil, fmt.Errorf("vector %d: %w", i+1, err)
		}
	}
	posteriors, err := s.logPosteriors(vectors)
	for _, row := range posteriors {
		for k, v := range row {
			row[k] = math.Exp(v)
		}
	}
	return posteriors, err
}

func (s *System) logPosteriors(vectors [][]float64) ([][]float64, error) {
	rows := make([][]float64, 0, len(vectors))
	for batch := range slices.Chunk(vectors, batchSize) {
		joint, err := s.logJoint(batch)
		if err != nil {
			return nil, err
		}
		for i := range batch {
			row := joint.Row(i)
			floats.AddConst(-floats.LogSumExp(row), row)
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// logJoint is log αₖ + log pₖ(x), up to a constant, with a row per vector.
func (s *System) logJoint(vectors [][]float64) (matrix, error) {
	joint := linalg.New[float64](len(vectors), len(s.conditions))
	if len(s.conditions) == 1 {
		return joint, nil
	}
	x := covariance.Stack(vectors, s.dim)
	pulled := linalg.New[float64](x.Rows, s.dim)
	var last *density
	squares := make([]float64, x.Rows)
	for k, c := range s.conditions {
		home := c.seats[0]
		d, err := home.space().density()
		if err != nil {
			return matrix{}, err
		}
		if d != last { // pooled conditions share the quadratic term
			last = d
			linalg.Mul(pulled, x, d.precision)
			for i := range squares {
				squares[i] = f64.DotProduct(pulled.Row(i), x.Row(i))
			}
		}
		mean := home.group.meanRows[home.member]
		constant := c.logPrior + d.constants[mean]
		for i, square := range squares {
			joint.Set(i, k, constant+f64.DotProduct(x.Row(i), d.pulls.Row(mean))-square/2)
		}
	}
	return joint, nil
}

func (s seat) spaceIndex() int { return s.group.members[s.member].Space }
func (s seat) space() *space   { return s.group.spaces[s.spaceIndex()] }

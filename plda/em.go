package plda

import (
	"errors"
	"fmt"
	"math"

	"github.com/tphakala/simd/f64"

	"example.com/timbre/internal/covariance"
	"example.com/timbre/internal/linalg"
)

// ridge, as a fraction of the mean variance, keeps Σ invertible when there are few samples.
const ridge = 1e-6

type parameters struct {
	loadings matrix // Φ: dimension × rank
	residual matrix // Σ
}

// startSpaces gives every space the two-covariance model of the whole group:
//
//	B = Σₛ fₛfₛᵀ / (nₛN)    W = Σ xxᵀ / N − B
func startSpaces(data []*spaceStats, rank int) ([]parameters, error) {
	speakers, dim := data[0].sums.Rows, data[0].sums.Cols
	all := newSpaceStats(speakers, dim)
	for _, d := range data {
		all.count += d.count
		covariance.Add(all.scatter, 1, d.scatter)
		covariance.Add(all.sums, 1, d.sums)
		for s, n := range d.counts {
			all.counts[s] += n
		}
	}
	if all.count == speakers {
		return nil, errors.New("no speaker has two recordings, so nothing shows how a voice varies")
	}
	for s, n := range all.counts {
		f64.Scale(all.sums.Row(s), all.sums.Row(s), 1/math.Sqrt(float64(n*all.count)))
	}
	loadings, err := leadingRoot(linalg.Product(all.sums.T(), all.sums), rank)
	if err != nil {
		return nil, fmt.Errorf("the speakers do not differ: %w", err)
	}
	spaces := make([]parameters, len(data))
	for k := range spaces {
		spaces[k] = parameters{loadings, residualOf(all, loadings, loadings.T(), 1)}
	}
	return spaces, nil
}

// leadingRoot returns the Φ of the given rank whose ΦΦᵀ is nearest to between.
func leadingRoot(between matrix, rank int) (matrix, error) {
	basis, err := covariance.Leading(between, rank)
	if err != nil {
		return matrix{}, err
	}
	root, err := covariance.Root(linalg.Product(linalg.Product(basis, between), basis.T()))
	if err != nil {
		return matrix{}, err
	}
	return linalg.Product(basis.T(), root.T()), nil
}

// residualOf is the data's covariance less weight·left·right.
func residualOf(d *spaceStats, left, right matrix, weight float64) matrix {
	residual := d.scatter.Clone()
	covariance.Scale(residual, 1/float64(d.count))
	covariance.AddDiagonal(residual, ridge*covariance.MeanVariance(residual))
	linalg.AddMul(residual, -weight, left, right)
	covariance.Symmetrize(residual)
	return residual
}

// moments are the posterior moments of the speaker factors.
type moments struct {
	means    matrix   // hₛ: speakers × rank
	weighted []matrix // Σₛ nₛₖVₛ for each space
	total    matrix   // Σₛ Vₛ
}

// expect is the E step:
//
//	Vₛ = (I + Σₖ nₛₖAₖ)⁻¹    hₛ = Vₛ Σₖ ΦₖᵀΣₖ⁻¹fₛₖ
func expect(spaces []parameters, data []*spaceStats) (*moments, error) {
	speakers, rank := data[0].sums.Rows, spaces[0].loadings.Cols
	m := &moments{means: linalg.New[float64](speakers, rank), total: linalg.New[float64](rank, rank)}
	pulls := linalg.New[float64](speakers, rank)
	precisions := make([]matrix, len(spaces))
	for k, p := range spaces {
		e, err := newEvidence(p.loadings, p.residual, linalg.New[float64](1, p.residual.Rows))
		if err != nil {
			return nil, err
		}
		precisions[k] = e.precision
		linalg.AddMul(pulls, 1, data[k].sums, e.projection)
		m.weighted = append(m.weighted, linalg.New[float64](rank, rank))
	}
	sum := linalg.New[float64](rank, rank)
	for _, alike := range speakersByCounts(data) {
		clear(sum.Data)
		for k, d := range data {
			if n := d.counts[alike[0]]; n > 0 {
				covariance.Add(sum, float64(n), precisions[k])
			}
		}
		v, _, err := speakerPosterior(sum)
		if err != nil {
			return nil, err
		}
		for _, s := range alike {
			for i := range rank {
				m.means.Set(s, i, f64.DotProduct(v.Row(i), pulls.Row(s)))
			}
		}
		covariance.Add(m.total, float64(len(alike)), v)
		for k, d := range data {
			if n := d.counts[alike[0]]; n > 0 {
				covariance.Add(m.weighted[k], float64(n*len(alike)), v)
			}
		}
	}
	return m, nil
}

// speakersByCounts gathers speakers with the same counts in every space, who share one Vₛ.
func speakersByCounts(data []*spaceStats) [][]int {
	var sets [][]int
	byKey := map[string]int{}
	counts := make([]int, len(data))
	for s := range data[0].counts {
		for k, d := range data {
			counts[k] = d.counts[s]
		}
		key := fmt.Sprint(counts)
		if _, ok := byKey[key]; !ok {
			byKey[key], sets = len(sets), append(sets, nil)
		}
		sets[byKey[key]] = append(sets[byKey[key]], s)
	}
	return sets
}

// iterate is one round of EM:
//
//	Φₖ = (Σₛ fₛₖhₛᵀ)(Σₛ nₛₖ(Vₛ + hₛhₛᵀ))⁻¹    Σₖ = (Σ xxᵀ − Φₖ Σₛ hₛfₛₖᵀ) / Nₖ
//
// Each Φₖ is then multiplied by a root of the mean of Vₛ + hₛhₛᵀ, which makes β standard again.
func iterate(spaces []parameters, data []*spaceStats) ([]parameters, error) {
	m, err := expect(spaces, data)
	if err != nil {
		return nil, err
	}
	linalg.AddMul(m.total, 1, m.means.T(), m.means)
	covariance.Scale(m.total, 1/float64(m.means.Rows))
	root, err := covariance.Root(m.total)
	if err != nil {
		return nil, err
	}
	next := make([]parameters, len(spaces))
	for k, d := range data {
		second, scaled := m.weighted[k], m.means.Clone()
		for s, n := range d.counts {
			f64.Scale(scaled.Row(s), scaled.Row(s), float64(n))
		}
		linalg.AddMul(second, 1, scaled.T(), m.means)
		if err := linalg.Cholesky(second); err != nil {
			return nil, err
		}
		cross := linalg.Product(m.means.T(), d.sums)
		transposed := cross.Clone()
		linalg.Solve(second, transposed)
		next[k].residual = residualOf(d, transposed.T(), cross, 1/float64(d.count))
		next[k].loadings = linalg.Product(transposed.T(), root.T())
	}
	return next, nil
}

// shrink moves each ΦₖΦₖᵀ and Σₖ toward a multiple of the identity.
//
// The spaces must go on sharing β. So the loadings first gain a common isotropic part,
// Gₖ = [√(1−s) Φₖ, √(s·bₖ) I], and then return to their rank by one rotation, that which keeps the
// most of the mean of the Gₖ. What a space loses in it joins its residual. A single space of full
// rank loses nothing.
func shrink(spaces []parameters, between, within float64) error {
	for _, p := range spaces {
		covariance.Shrink(p.residual, within)
	}
	if between == 0 {
		return nil
	}
	dim, rank := spaces[0].loadings.Rows, spaces[0].loadings.Cols
	wide := make([]matrix, len(spaces))
	mean := linalg.New[float64](dim, rank+dim)
	for k, p := range spaces {
		wide[k] = linalg.New[float64](dim, rank+dim)
		covariance.Add(wide[k].Slice(0, dim, 0, rank), math.Sqrt(1-between), p.loadings)
		variance := f64.SumOfSquares(p.loadings.Data) / float64(dim)
		covariance.AddDiagonal(wide[k].Slice(0, dim, rank, rank+dim), math.Sqrt(between*variance))
		covariance.Add(mean, 1/float64(len(spaces)), wide[k])
	}
	basis, err := covariance.Leading(linalg.Product(mean, mean.T()), rank)
	if err != nil {
		return err
	}
	rotation := linalg.Product(basis, mean)
	gram := linalg.Product(rotation, rotation.T())
	if err := linalg.Cholesky(gram); err != nil {
		return err
	}
	linalg.SolveLower(gram, rotation) // makes its rows orthonormal
	for k, p := range spaces {
		loadings := linalg.Product(wide[k], rotation.T())
		linalg.AddMul(p.residual, 1, wide[k], wide[k].T())
		linalg.AddMul(p.residual, -1, loadings, loadings.T())
		covariance.Symmetrize(p.residual)
		spaces[k].loadings = loadings
	}
	return nil
}

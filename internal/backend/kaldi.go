package backend

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/timbre/internal/calibrate"
	"example.com/timbre/internal/fileio/kaldi"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/project"
	"example.com/timbre/plda"
)

// MethodKaldi names a back end that FromKaldi made.
const MethodKaldi = "kaldi"

// Kaldi is a back end as Kaldi's recipes keep it. Vectors lose Mean, are multiplied by Transform,
// have their length normalised, and then meet the PLDA. With neither of the two, they meet it as they are.
type Kaldi struct {
	Mean, Transform *kaldi.Matrix
	PLDA            *kaldi.PLDA
}

// ReadKaldi is FromKaldi on a recipe's files. The paths of the mean and the transform may be empty.
func ReadKaldi(pldaPath, meanPath, transformPath string) (*Backend, error) {
	optional := func(path string) (*kaldi.Matrix, error) {
		if path == "" {
			return nil, nil
		}
		m, err := kaldi.ReadMatrix(path)
		return &m, err
	}
	var k Kaldi
	var errs [3]error
	k.PLDA, errs[0] = kaldi.ReadPLDA(pldaPath)
	k.Mean, errs[1] = optional(meanPath)
	k.Transform, errs[2] = optional(transformPath)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	b, err := FromKaldi(k)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pldaPath, err)
	}
	return b, nil
}

// FromKaldi makes a back end that scores one clip against another as ivector-plda-scoring does.
//
// That program scales u = T(x − m) so that Σ u²/(1 + ψ) is the dimension. So z = u/√(1 + ψ) has its
// length normalised in the plain way, and the variances ψ/(1 + ψ) between speakers and 1/(1 + ψ) within one.
func FromKaldi(k Kaldi) (*Backend, error) {
	n := len(k.PLDA.Mean)
	transform := linalg.Of(n, n, slices.Clone(k.PLDA.Transform))
	space := Space{linalg.New[float64](n, n), linalg.New[float64](n, n)}
	for i, psi := range k.PLDA.Psi {
		floats.Scale(1/math.Sqrt(1+psi), transform.Row(i))
		space.Loadings.Set(i, i, math.Sqrt(psi/(1+psi)))
		space.Residual.Set(i, i, 1/(1+psi))
	}
	b := &Backend{
		Name: MethodKaldi, Embedder: AnyEmbedder, Calibration: calibrate.Identity(),
		Projection: project.Projection{Mean: k.PLDA.Mean, Transform: transform},
		Groups:     []Group{{Spaces: []Space{space}, Conditions: []Condition{{Name: plda.Clean, Mean: make([]float64, n)}}}},
	}
	if k.Mean != nil || k.Transform != nil {
		var err error
		if b.Front, err = k.front(); err != nil {
			return nil, err
		}
	}
	return b, b.Validate()
}

func (k Kaldi) front() (*project.Projection, error) {
	if k.Mean == nil {
		return nil, errors.New("a transform needs the mean that goes with it, which tells whether its last column is an offset")
	}
	n, outputs := len(k.Mean.Data), len(k.PLDA.Mean)
	front := &project.Projection{Mean: slices.Clone(k.Mean.Data)}
	switch t := k.Transform; {
	case k.Mean.Rows != 1 || n == 0:
		return nil, errors.New("the mean is not a vector")
	case t == nil && n != outputs:
		return nil, fmt.Errorf("the mean has %d dimensions and the PLDA %d, so a transform is needed between them", n, outputs)
	case t == nil:
		front.Transform = linalg.New[float64](n, n)
		for i := range n {
			front.Transform.Set(i, i, 1)
		}
	case t.Rows != outputs || t.Rows > n || t.Cols != n && t.Cols != n+1:
		return nil, fmt.Errorf("a %d×%d transform does not lead from the mean's %d dimensions to the PLDA's %d", t.Rows, t.Cols, n, outputs)
	default:
		whole := mat.NewDense(t.Rows, t.Cols, t.Data)
		linear := mat.DenseCopyOf(whole.Slice(0, t.Rows, 0, n))
		front.Transform = linalg.FromDense(linear)
		if t.Cols > n { // A(x − μ) + b is A(x − (μ − δ)), for any δ with Aδ = b.
			var shift mat.VecDense
			if err := shift.SolveVec(linear, whole.ColView(n)); err != nil {
				return nil, fmt.Errorf("the transform's rows are not independent: %w", err)
			}
			floats.Sub(front.Mean, shift.RawVector().Data)
		}
	}
	return front, nil
}

// project applies Front, if there is one, and then Projection.
func (b *Backend) project(vectors [][]float32) linalg.Matrix[float64] {
	return b.Projection.Apply(b.pastFront(vectors))
}

func (b *Backend) pastFront(vectors [][]float32) [][]float32 {
	if b.Front != nil {
		between := b.Front.Apply(vectors)
		vectors = make([][]float32, len(vectors))
		for i := range vectors {
			vectors[i] = make([]float32, between.Cols)
			for j, v := range between.Row(i) {
				vectors[i][j] = float32(v)
			}
		}
	}
	return vectors
}

func (b *Backend) validateFront() error {
	if b.Front != nil && (b.Front.Validate() != nil || b.Front.Transform.Rows != len(b.Projection.Mean)) {
		return errors.New("the front projection is damaged, or does not fit the one after it")
	}
	return nil
}

// ToKaldi returns the files with which ivector-plda-scoring --normalize-length=false gives
// this back end's scores before calibration.
//
// With Σ = LLᵀ and L⁻¹ΦΦᵀL⁻ᵀ = U diag(ψ) Uᵀ, the transform UᵀL⁻¹ makes Σ the identity and ΦΦᵀ diagonal.
func (b *Backend) ToKaldi() (Kaldi, error) {
	if b.Front != nil {
		return Kaldi{}, fmt.Errorf("back end %q normalises lengths twice: use the Kaldi files that it was imported from", b.Name)
	}
	if slices.ContainsFunc(b.Conditions(), func(name string) bool { return strings.HasPrefix(name, SitePrefix) }) {
		return Kaldi{}, fmt.Errorf("back end %q is adapted, which Kaldi's files cannot hold: export the model that it was adapted from", b.Name)
	}
	if b.Rule != "" || len(b.Groups) != 1 || len(b.Groups[0].Conditions) != 1 {
		return Kaldi{}, fmt.Errorf("back end %q is not one PLDA of one condition, as %s and multistyle are", b.Name, MethodBaseline)
	}
	condition := b.Groups[0].Conditions[0]
	space, n := b.Groups[0].Spaces[condition.Space], len(condition.Mean)
	var within mat.Cholesky
	var lower, whiten mat.TriDense
	if !within.Factorize(mat.NewSymDense(n, space.Residual.Clone().Data)) {
		return Kaldi{}, fmt.Errorf("back end %q: the residual covariance is not positive definite", b.Name)
	}
	within.LTo(&lower)
	if err := whiten.InverseTri(&lower); err != nil {
		return Kaldi{}, fmt.Errorf("back end %q: %w", b.Name, err)
	}
	var loadings, axes, transform mat.Dense
	var svd mat.SVD
	loadings.Mul(&whiten, dense(space.Loadings))
	if !svd.Factorize(&loadings, mat.SVDFullU) {
		return Kaldi{}, fmt.Errorf("back end %q: the speaker covariance cannot be made diagonal", b.Name)
	}
	svd.UTo(&axes)
	transform.Mul(axes.T(), &whiten)
	psi := make([]float64, n)
	for i, s := range svd.Values(nil) {
		psi[i] = s * s
	}
	projection := b.Projection.Transform.Clone()
	return Kaldi{
		Mean:      &kaldi.Matrix{Rows: 1, Cols: projection.Cols, Data: b.Projection.Mean},
		Transform: &kaldi.Matrix{Rows: projection.Rows, Cols: projection.Cols, Data: projection.Data},
		PLDA:      &kaldi.PLDA{Mean: condition.Mean, Transform: transform.RawMatrix().Data, Psi: psi},
	}, nil
}

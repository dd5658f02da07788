package calibrate

import (
	"errors"
	"math"
	"slices"

	"github.com/tphakala/simd/f64"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"example.com/timbre/internal/linalg"
)

// point is a trial's terms, with its weight as a target and as an impostor.
type point struct {
	terms            []float64
	bias             float64
	target, impostor float64
}

// regression is logistic, with a penalty of ½ ridge[i]·x[i]² on each coefficient.
type regression struct {
	points   []point
	logPrior float64
	ridge    []float64
}

// add counts a trial that is share of its class, of which there are targets and impostors in all.
// It follows Platt: each class lends the other the weight of one trial, spread over its own.
func (r *regression) add(terms []float64, target bool, share float64, targets, impostors int) {
	prior, t, n := sigmoid(r.logPrior), float64(targets), float64(impostors)
	if target {
		r.points = append(r.points, point{terms, 0, share * prior * t / (t + 1), share * (1 - prior) / (n + 1)})
	} else {
		r.points = append(r.points, point{terms, 0, share * prior / (t + 1), share * (1 - prior) * n / (n + 1)})
	}
}

func (r *regression) solve() ([]float64, error) {
	result, err := optimize.Minimize(optimize.Problem{Func: r.loss, Grad: r.gradient, Hess: r.hessian},
		make([]float64, len(r.ridge)), &optimize.Settings{GradientThreshold: 1e-9, MajorIterations: 100}, &optimize.Newton{})
	if result == nil { // a line search that stalls at the minimum is an error with a result
		return nil, err
	}
	return result.X, nil
}

func (r *regression) logOdds(x []float64, p point) float64 {
	return f64.DotProduct(x, p.terms) + p.bias + r.logPrior
}

func (r *regression) loss(x []float64) (loss float64) {
	for _, p := range r.points {
		z := r.logOdds(x, p)
		softplus := max(z, 0) + math.Log1p(math.Exp(-math.Abs(z)))
		loss += p.target*(softplus-z) + p.impostor*softplus
	}
	for i, ridge := range r.ridge {
		loss += ridge * x[i] * x[i] / 2
	}
	return loss
}

func (r *regression) gradient(dst, x []float64) {
	f64.Mul(dst, r.ridge, x)
	for _, p := range r.points {
		f64.AddScaled(dst, (p.target+p.impostor)*sigmoid(r.logOdds(x, p))-p.target, p.terms)
	}
}

func (r *regression) hessian(dst *mat.SymDense, x []float64) {
	const batch = 256
	var rows linalg.Matrix[float64]
	sum := linalg.New[float64](len(x), len(x))
	for points := range slices.Chunk(r.points, batch) {
		rows.Resize(len(points), len(x))
		for i, p := range points {
			q := sigmoid(r.logOdds(x, p))
			f64.Scale(rows.Row(i), p.terms, math.Sqrt((p.target+p.impostor)*q*(1-q)))
		}
		linalg.AddMul(sum, 1, rows.T(), rows)
	}
	for i, ridge := range r.ridge {
		sum.Row(i)[i] += ridge
	}
	dst.CopySym(mat.NewSymDense(len(x), sum.Data))
}

// Trial is a labelled trial whose log-likelihood ratio is Bias plus a weighted sum of its Terms.
type Trial struct {
	Terms  []float64
	Bias   float64
	Target bool
	// Share is the trial's weight within its class. The shares of each class sum to 1.
	Share float64
}

// Regress returns the weights of the terms, with a penalty of ½ ridge[i]·weight² on each.
func Regress(trials []Trial, prior float64, ridge []float64) ([]float64, error) {
	r, targetCount := &regression{logPrior: logit(prior), ridge: ridge}, 0
	for _, t := range trials {
		if t.Target {
			targetCount++
		}
	}
	if targetCount == 0 || targetCount == len(trials) {
		return nil, errors.New("calibration needs both target and impostor trials")
	}
	for i, t := range trials {
		r.add(t.Terms, t.Target, t.Share, targetCount, len(trials)-targetCount)
		r.points[i].bias = t.Bias
	}
	return r.solve()
}

func sigmoid(z float64) float64 { return 1 / (1 + math.Exp(-z)) }

func logit(p float64) float64 { return math.Log(p / (1 - p)) }

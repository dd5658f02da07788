package plda

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

var rules = []Rule{Equation15, Renormalized, Equation14, Exact}

func TestWorkedExample(t *testing.T) {
	scalar := func(v float64) *mat.Dense { return mat.NewDense(1, 1, []float64{v}) }
	model := &Model{[]Group{{[]Space{{scalar(math.Sqrt2), scalar(1)}}, []Condition{{Name: Clean, Mean: []float64{0}}}}}}
	baseline := must(NewSystem(model, Mixing{}))
	llr := func(e, x float64) float64 { return score(baseline, one([]float64{e}, ""), one([]float64{x}, "")) }
	expectNear(t, "P", (llr(1, 1)-llr(1, -1))/2, 0.4, 1e-6)
	expectNear(t, "Q", 2*(llr(1, 0)-llr(0, 0)), -0.266667, 1e-6)
	expectNear(t, "the ratio of 1 and 2", llr(1, 2), 0.427227, 1e-6)
	expectNear(t, "the ratio of 1 and 3", llr(1, 3), 0.160560, 1e-6)
	bank := []Noise{{"noise", []float64{0.5}, scalar(1)}}
	for rule, want := range map[Rule]float64{Equation15: 0.441810, Equation14: 0.341810, Exact: 0.353774} {
		s := must(NewIMAP(model, bank, rule, Mixing{}))
		expectNear(t, string(rule), score(s, one([]float64{1}, Clean), one([]float64{3}, "noise")), want, 1e-6)
	}
}

// paper computes i-MAP as the paper writes it, with P corrected and the constant restored.
type paper struct {
	clean    observation
	b, w     *mat.Dense
	p, q     *mat.Dense
	constant float64
}

func newPaper(m *Model) paper {
	clean := m.observe(Clean, nil)
	b, w := product(clean.Loadings, clean.Loadings.T()), clean.Residual
	p := product(inverse(w), inverse(plus(times(2, inverse(w)), inverse(b))), inverse(w))
	q := plus(p, times(-1, product(inverse(w), inverse(plus(inverse(w), inverse(b))), inverse(w))))
	constant := math.Log(mat.Det(plus(b, w))) - math.Log(mat.Det(w))/2 - math.Log(mat.Det(plus(w, times(2, b))))/2
	return paper{clean, b, w, p, q, constant}
}

// denoise is equations 6 and 7. It returns the centred mean and the trace term of equation 14.
func (r paper) denoise(x []float64, noise *Noise, rule Rule) (centred *mat.Dense, trace float64) {
	mean := column(x)
	if noise != nil {
		prior := inverse(plus(r.b, r.w))
		cov := inverse(plus(inverse(noise.Covariance), prior))
		shifted := plus(mean, times(-1, column(noise.Mean)))
		mean = product(cov, plus(product(inverse(noise.Covariance), shifted), product(prior, column(r.clean.mean))))
		if rule == Equation14 {
			trace = mat.Trace(product(cov, r.q))
		}
		if rule == Renormalized {
			mean = times(floats.Norm(x, 2)/mat.Norm(mean, 2), mean)
		}
	}
	return plus(mean, times(-1, column(r.clean.mean))), trace
}

func (r paper) observe(x []float64, noise *Noise) observation {
	o := r.clean
	o.vector = x
	if noise != nil {
		o.Residual, o.mean = plus(r.w, noise.Covariance), floats.AddTo(make([]float64, dim), o.mean, noise.Mean)
	}
	return o
}

func (r paper) ratio(rule Rule, e, x []float64, enrollNoise, testNoise *Noise) float64 {
	if rule == Exact {
		return ratio(r.observe(x, testNoise), r.observe(e, enrollNoise))
	}
	a, traceA := r.denoise(e, enrollNoise, rule)
	b, traceB := r.denoise(x, testNoise, rule)
	form := func(u, m, v *mat.Dense) float64 { return product(u.T(), m, v).At(0, 0) }
	return math.Exp(form(a, r.p, b) + (form(a, r.q, a)+form(b, r.q, b)+traceA+traceB)/2 + r.constant)
}

func TestIMAPMatchesThePaper(t *testing.T) {
	rng := seeded(1)
	model := randomModel(rng, dim, dim, false, []string{Clean})
	bank := []Noise{
		{"car", normals(rng, dim, 0.5), randomCovariance(rng, dim)},
		{"crowd", normals(rng, dim, 0.5), randomCovariance(rng, dim)},
	}
	noises := map[string]*Noise{Clean: nil, "car": &bank[0], "crowd": &bank[1]}
	reference, e, x := newPaper(model), normals(rng, dim, 1), normals(rng, dim, 1)
	centred, _ := reference.denoise(x, &bank[0], Equation15)
	expectMatrix(t, "the denoised vector", column(must(Denoise(model, bank[0], x))), plus(centred, column(reference.clean.mean)), 1e-9)
	for _, rule := range rules {
		s := must(NewIMAP(model, bank, rule, Mixing{}))
		var sum, weight float64
		for j, a := range noises {
			for k, b := range noises {
				want := reference.ratio(rule, e, x, a, b)
				expectNear(t, string(rule)+" "+j+" "+k, score(s, one(e, j), one(x, k)), math.Log(want), 1e-7)
				w := math.Exp(logDensity(reference.observe(e, a)) + logDensity(reference.observe(x, b)))
				sum, weight = sum+w*want, weight+w
			}
		}
		expectNear(t, string(rule)+" over the bank", score(s, one(e, ""), one(x, "")), math.Log(sum/weight), 1e-7)
	}
}

func TestIMAPWithoutNoiseIsTheBaseline(t *testing.T) {
	rng := seeded(2)
	model := randomModel(rng, dim, rank, false, []string{Clean})
	e, x := normals(rng, dim, 1), normals(rng, dim, 1)
	silence := must(EstimateNoise("silence", [][]float64{e, x}, [][]float64{e, x}, 0.2))
	several := Side{Clips: []Clip{{Vector: e}, {Vector: normals(rng, dim, 1)}}}
	for _, enroll := range []Side{one(e, ""), several} {
		want := score(must(NewSystem(model, Mixing{})), enroll, one(x, ""))
		for _, rule := range rules {
			for _, bank := range [][]Noise{nil, {silence}} {
				expectNear(t, string(rule), score(must(NewIMAP(model, bank, rule, Mixing{})), enroll, one(x, "")), want, 1e-9)
			}
		}
	}
}

func TestEstimateNoise(t *testing.T) {
	clean, noisy := [][]float64{{5, 1}, {7, 2}}, [][]float64{{8, 1}, {6, 2}}
	noise := must(EstimateNoise("hum", clean, noisy, 0.5))
	if !floats.Equal(noise.Mean, []float64{1, 0}) || !mat.Equal(noise.Covariance, mat.NewDiagDense(2, []float64{3, 1})) {
		t.Errorf("got mean %v and covariance %v", noise.Mean, mat.Formatted(noise.Covariance))
	}
	if _, err := EstimateNoise("hum", clean[:1], noisy[:1], 0); err == nil {
		t.Error("one pair was accepted")
	}
}

package plda

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f64"
)

// factors are the exponentials of a half's terms. With them, the ratio of two readings is a product
// of numbers that each depend on one side, and a pooled mixture needs no exponential per trial.
// Each factor is divided by the largest of its kind, so a product can only underflow.
type factors struct {
	readings []float64 // weight·exp(constant) of each reading
	crossed  matrix    // exp(−uᵀMb)
	offsets  matrix    // exp(bᵀMb′)

	viewLogs  []float64 // the log of what each view's readings and row of crossed were divided by
	offsetLog float64
}

func newFactors(c *class, h *half) *factors {
	f := &factors{readings: make([]float64, len(c.readings)), crossed: h.crossed.Clone(), offsets: h.offsets.Clone()}
	for i, r := range c.readings {
		f.readings[i] = h.constants[i] + r.logWeight
	}
	f64.Neg(f.crossed.Data, f.crossed.Data)
	for view := range c.sides {
		f.viewLogs = append(f.viewLogs, exponentiate(f.readings[c.starts[view]:c.starts[view+1]])+exponentiate(f.crossed.Row(view)))
	}
	f.offsetLog = exponentiate(f.offsets.Data)
	return f
}

// addFactored is add for a pooled group. It reports false, having added nothing,
// if the sum is so small that terms which underflowed might matter.
func (l *link) addFactored(sum *mixture, e, t int, product float64) bool {
	ef, tf := l.enrollHalf.factors, l.testHalf.factors
	first, end := l.test.starts[t], l.test.starts[t+1]
	tests, testFactors := l.test.readings[first:end], tf.readings[first:end]
	means := ef.offsets.Cols
	enrollCrossed, testCrossed := ef.crossed.Data[e*means:], tf.crossed.Data[t*means:]
	var total, weight float64
	met := false
	for i := l.enroll.starts[e]; i < l.enroll.starts[e+1]; i++ {
		a := &l.enroll.readings[i]
		offsets := ef.offsets.Data[a.mean*means:]
		var inner, innerWeight float64
		for j := range tests {
			if b := &tests[j]; a.meets(b) {
				inner += testFactors[j] * enrollCrossed[b.mean] * offsets[b.mean]
				innerWeight, met = innerWeight+b.weight, true
			}
		}
		total += ef.readings[i] * testCrossed[a.mean] * inner
		weight += a.weight * innerWeight
	}
	if min(total, weight) < 1e-250 {
		return !met
	}
	scale := ef.viewLogs[e] + tf.viewLogs[t] + ef.offsetLog - l.logDet/2
	sum.add(weight, math.Log(weight), l.product(e, t, product)+scale+math.Log(total/weight))
	return true
}

// exponentiate replaces each value by exp(value − top), and returns top, the largest.
func exponentiate(values []float64) (top float64) {
	top = slices.Max(values)
	for i, v := range values {
		values[i] = math.Exp(v - top)
	}
	return top
}

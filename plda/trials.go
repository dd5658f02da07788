package plda

import (
	"errors"
	"math"
	"sync"

	"github.com/tphakala/simd/f64"

	"example.com/timbre/internal/linalg"
)

// Trials scores any enrolment against any test.
type Trials struct {
	enroll, test *Sides
	// links is enrolment classes × test classes, and nil where nothing in them is scored together.
	links []*link
}

// link scores the views of one class against those of another:
//
//	aₑᵀMaₜ = uₑᵀMuₜ − uₑᵀMbₜ − bₑᵀMuₜ + bₑᵀMbₜ
//
// Only the first term needs both views, and it is shared by all their readings.
type link struct {
	belief
	enroll, test         *class
	enrollHalf, testHalf *half
	solved               matrix // Muₜ for each test view
	once                 sync.Once
}

// solve does the test class's share of the work, in the memory that it is given.
func (l *link) solve(solved matrix) {
	l.solved, l.testHalf = solved, l.test.newHalf(l.enroll, l.belief, solved, linalg.Mul)
}

// kept solves the link once, in memory of its own.
func (l *link) kept() *link {
	l.once.Do(func() { l.solve(linalg.New[float64](l.test.rows.Rows, l.test.rows.Cols)) })
	return l
}

// Match joins sides that one system prepared. Swapping them gives the same scores, but the work
// for enroll is remembered, so pass the set that lives longer there.
func Match(enroll, test *Sides) (*Trials, error) {
	if enroll.system != test.system {
		return nil, errors.New("the two sides were prepared by different systems")
	}
	t := &Trials{enroll: enroll, test: test, links: make([]*link, len(enroll.classes)*len(test.classes))}
	for i, e := range enroll.classes {
		for j, c := range test.classes {
			if !e.accepts(c) || !c.accepts(e) {
				continue
			}
			l, err := newLink(e, c, enroll == test)
			if err != nil {
				return nil, err
			}
			t.links[i*len(test.classes)+j] = l
		}
	}
	for i, l := range t.links {
		if n := len(test.classes); l != nil && enroll == test {
			l.enrollHalf = t.links[i%n*n+i/n].kept().testHalf
		}
	}
	return t, nil
}

// newLink leaves out the enrolment's half where the two sets are one, since that is the test half of the mirrored link.
func newLink(enroll, test *class, mirrored bool) (l *link, err error) {
	l = &link{enroll: enroll, test: test}
	if mirrored {
		l.belief, err = enroll.jointBelief(test)
	} else if l.enrollHalf, err = enroll.keptHalf(test); err == nil {
		l.belief = l.enrollHalf.belief
	}
	return l, err
}

// Score is the log-likelihood ratio of one enrolment against one test.
// It is 0 when no pair of their conditions was trained together.
func (t *Trials) Score(enroll, test int) float64 {
	var sum mixture
	tests := t.test.viewsAt(test)
	for _, e := range t.enroll.viewsAt(enroll) {
		for len(tests) > 0 && tests[0].group < e.group {
			tests = tests[1:]
		}
		for _, v := range tests {
			if v.group != e.group {
				break
			}
			if l := t.links[int(e.class)*len(t.test.classes)+int(v.class)]; l != nil {
				l.kept().add(&sum, int(e.row), int(v.row), math.NaN())
			}
		}
	}
	return sum.logMean()
}

// plain says that a ratio is the product plus one term for each side.
func (l *link) plain() bool { return l.enroll.plain && l.test.plain }

func (l *link) testTerm(t, cell int) viewTerm {
	h, b := l.testHalf, &l.test.readings[t]
	return viewTerm{cell, b.weight, b.logWeight, h.constants[t] - h.crossed.Data[t*h.crossed.Cols+l.enroll.readings[0].mean]}
}

// enrollTerms writes the terms of the views in [first, end) to dst, one in each step.
func (l *link) enrollTerms(dst []float64, step, first, end int) {
	h, mean := l.enrollHalf, l.test.readings[0].mean
	offset, logDet, crossed, means := h.offsets.At(l.enroll.readings[0].mean, mean), l.logDet, h.crossed.Data[mean:], h.crossed.Cols
	for e, constant := range h.constants[first:end] {
		dst[e*step] = constant - crossed[(first+e)*means] + offset - logDet/2
	}
}

// add mixes in each pair of readings of two views. The product uₑᵀMuₜ is NaN if it is not known yet.
func (l *link) add(sum *mixture, e, t int, product float64) {
	eh, th := l.enrollHalf, l.testHalf
	if eh.factors != nil && l.addFactored(sum, e, t, product) {
		return
	}
	enrollMeans, testMeans := eh.offsets.Rows, eh.offsets.Cols
	for i := l.enroll.starts[e]; i < l.enroll.starts[e+1]; i++ {
		a := &l.enroll.readings[i]
		for j := l.test.starts[t]; j < l.test.starts[t+1]; j++ {
			b := &l.test.readings[j]
			if !a.meets(b) {
				continue
			}
			product = l.product(e, t, product)
			cross := product - eh.crossed.Data[e*testMeans+b.mean] - th.crossed.Data[t*enrollMeans+a.mean] +
				eh.offsets.Data[a.mean*testMeans+b.mean]
			sum.add(a.weight*b.weight, a.logWeight+b.logWeight, cross+eh.constants[i]+th.constants[j]-l.logDet/2)
		}
	}
}

func (l *link) product(e, t int, known float64) float64 {
	if math.IsNaN(known) {
		return f64.DotProduct(l.enroll.rows.Row(e), l.solved.Row(t))
	}
	return known
}

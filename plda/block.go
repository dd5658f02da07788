package plda

import (
	"sync"

	"example.com/timbre/internal/linalg"
)

// Block scores the enrolments in [from, to) against every test. It fills dst by rows, one per enrolment.
func (t *Trials) Block(dst []float64, from, to int) {
	const cells = 1 << 15 // a tile that stays in cache
	tests := t.test.Len()
	cols := max(1, min(tests, cells/max(1, min(to-from, 256))))
	rows := cells / cols
	w := blockWalks.Get().(*blockWalk)
	defer blockWalks.Put(w)
	w.sums = linalg.Resized(w.sums, min(rows, to-from)*cols)
	for top := from; top < to; top += rows {
		bottom := min(top+rows, to)
		for left := 0; left < tests; left += cols {
			right := min(left+cols, tests)
			clear(w.sums)
			for _, l := range t.links {
				if l != nil {
					w.add(l.kept(), top, bottom, left, right)
				}
			}
			for i := top; i < bottom; i++ {
				for j := left; j < right; j++ {
					dst[(i-from)*tests+j] = w.sums[(i-top)*(right-left)+j-left].logMean()
				}
			}
		}
	}
}

// blockWalk is the scratch memory of Block.
type blockWalk struct {
	sums          []mixture
	products, own []float64
	terms         []viewTerm
}

var blockWalks = sync.Pool{New: func() any { return new(blockWalk) }}

// add mixes in a link's terms for a rectangle of sides.
func (w *blockWalk) add(l *link, top, bottom, left, right int) {
	e0, e1 := l.enroll.viewsBetween(top, bottom)
	t0, t1 := l.test.viewsBetween(left, right)
	if e0 == e1 || t0 == t1 {
		return
	}
	w.products, w.own, w.terms = linalg.Resized(w.products, (e1-e0)*(t1-t0)), linalg.Resized(w.own, e1-e0), w.terms[:0]
	linalg.Mul(linalg.Of(e1-e0, t1-t0, w.products), l.enroll.rows.RowRange(e0, e1), l.solved.RowRange(t0, t1).T())
	if l.plain() {
		l.enrollTerms(w.own, 1, e0, e1)
		for t := t0; t < t1; t++ {
			w.terms = append(w.terms, l.testTerm(t, int(l.test.sides[t])-left))
		}
	}
	for e := e0; e < e1; e++ {
		row, products := w.sums[(int(l.enroll.sides[e])-top)*(right-left):], w.products[(e-e0)*(t1-t0):][:t1-t0]
		if l.plain() {
			a := &l.enroll.readings[e]
			addRow(row, viewTerm{0, a.weight, a.logWeight, w.own[e-e0]}, w.terms, products)
			continue
		}
		for j, product := range products {
			l.add(&row[int(l.test.sides[t0+j])-left], e, t0+j, product)
		}
	}
}

package plda

import (
	"slices"
	"sync"

	"example.com/timbre/internal/linalg"
)

// Lists scores each test against its own list of enrolments, and fills dst in that order. Where the trials are
// too few for Block, it is quicker than Score and keeps less: it takes one class of enrolments at a time,
// so that the tests are solved against that class, used while they are in cache, and dropped.
func (t *Trials) Lists(dst []float64, enrolments [][]int32) {
	w := listWalks.Get().(*listWalk)
	defer listWalks.Put(w)
	w.sortByClass(t.enroll, enrolments)
	for class, all := range w.visits {
		if len(all.rows) == 0 {
			continue
		}
		w.solve(t.enroll.classes[class], t.links[class*len(t.test.classes):][:len(t.test.classes)])
		first := 0
		for test, end := range all.ends {
			w.add(t.test.viewsAt(test), all.rows[first:end], all.cells[first:end])
			first = end
		}
	}
	for i := range w.sums {
		dst[i] = w.sums[i].logMean()
	}
}

// listWalk is the scratch memory of Lists.
type listWalk struct {
	sums   []mixture
	visits []visits

	// For one class of enrolments:
	class  *class
	links  []*link // by the test's class
	solved []float64
	// own has a row for each view: its term in each plain link, its weight and the log of that.
	own matrix

	// For one test:
	met              []viewRef
	terms            []viewTerm
	tested, products matrix
}

var listWalks = sync.Pool{New: func() any { return new(listWalk) }}

// visits are the views that the trials need from one class of enrolments, test after test.
type visits struct {
	rows, cells []int32
	ends        []int
}

func (w *listWalk) sortByClass(enroll *Sides, enrolments [][]int32) {
	w.visits = linalg.Resized(w.visits, len(enroll.classes))
	for i, v := range w.visits {
		w.visits[i] = visits{v.rows[:0], v.cells[:0], v.ends[:0]}
	}
	cell := int32(0)
	for _, list := range enrolments {
		for _, side := range list {
			for _, view := range enroll.viewsAt(int(side)) {
				v := &w.visits[view.class]
				v.rows, v.cells = append(v.rows, view.row), append(v.cells, cell)
			}
			cell++
		}
		for i := range w.visits {
			w.visits[i].ends = append(w.visits[i].ends, len(w.visits[i].rows))
		}
	}
	w.sums = linalg.Resized(w.sums, int(cell))
	clear(w.sums)
}

// solve makes copies of a class's links, which share their memory with those of the class before.
func (w *listWalk) solve(c *class, links []*link) {
	size := 0
	for _, l := range links {
		if l != nil {
			size += len(l.test.rows.Data)
		}
	}
	w.class, w.links, w.solved = c, make([]*link, len(links)), linalg.Resized(w.solved, size)
	if c.plain {
		w.own.Resize(c.rows.Rows, len(links)+2)
		for e := range c.readings {
			weights := w.own.Data[e*w.own.Cols+len(links):]
			weights[0], weights[1] = c.readings[e].weight, c.readings[e].logWeight
		}
	}
	free := w.solved
	for i, l := range links {
		if l == nil {
			continue
		}
		w.links[i] = &link{belief: l.belief, enroll: c, test: l.test, enrollHalf: l.enrollHalf}
		w.links[i].solve(linalg.Of(l.test.rows.Rows, l.test.rows.Cols, free))
		free = free[len(l.test.rows.Data):]
		if l.plain() {
			l.enrollTerms(w.own.Data[i:], w.own.Cols, 0, w.own.Rows)
		}
	}
}

// add mixes in the views of one test against some views of the class.
func (w *listWalk) add(views []viewRef, rows, cells []int32) {
	w.met = slices.DeleteFunc(append(w.met[:0], views...), func(v viewRef) bool { return w.links[v.class] == nil })
	if len(w.met) == 0 || len(rows) == 0 {
		return
	}
	w.tested.Resize(len(w.met), w.class.rows.Cols)
	w.terms = w.terms[:0]
	for k, v := range w.met {
		l := w.links[v.class]
		if copy(w.tested.Row(k), l.solved.Row(int(v.row))); l.plain() {
			w.terms = append(w.terms, l.testTerm(int(v.row), 0))
		}
	}
	w.products.Resize(len(rows), len(w.met))
	linalg.MulRows(w.products, w.class.rows, rows, w.tested)
	met, links := w.met, len(w.links)
	for i, e := range rows {
		products := w.products.Data[i*len(met):][:len(met)]
		if len(w.terms) < len(met) {
			for k, v := range met {
				w.links[v.class].add(&w.sums[cells[i]], int(e), int(v.row), products[k])
			}
			continue
		}
		own := w.own.Data[int(e)*(links+2):]
		for k, v := range met {
			products[k] += own[v.class]
		}
		addRow(w.sums[cells[i]:], viewTerm{weight: own[links], logWeight: own[links+1]}, w.terms, products)
	}
}

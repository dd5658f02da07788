package metric

import (
	"iter"
	"math"
	"slices"
)

// Bin counts the trials whose scores lie from Low up to the next bin's Low. Counts may be weighted.
type Bin struct {
	Low                float64
	Targets, Impostors float64
}

// Point is the pair of error rates at one threshold.
type Point struct {
	Threshold   float64 `json:"threshold"`
	Miss        float64 `json:"miss"`
	FalseAccept float64 `json:"false_accept"`
}

// Hull is the convex hull of a system's ROC. It is also the isotonic fit of the share of targets to
// the score: each edge of the hull is one step of that fit.
type Hull struct {
	edges []Bin
	total Bin
}

// NewHull fits ascending bins by pooling adjacent violators. Use it for binned or weighted trials,
// and New for plain scores. Without trials of both kinds, every measure is NaN.
func NewHull(bins iter.Seq[Bin]) Hull {
	var h Hull
	for bin := range bins {
		if bin.Targets+bin.Impostors == 0 {
			continue
		}
		h.total.Targets += bin.Targets
		h.total.Impostors += bin.Impostors
		for len(h.edges) > 0 {
			last := h.edges[len(h.edges)-1]
			if last.Targets*bin.Impostors < bin.Targets*last.Impostors {
				break
			}
			bin = Bin{last.Low, last.Targets + bin.Targets, last.Impostors + bin.Impostors}
			h.edges = h.edges[:len(h.edges)-1]
		}
		h.edges = append(h.edges, bin)
	}
	return h
}

// Vertices returns the hull's corners, from accepting every trial to rejecting every trial.
func (h Hull) Vertices() []Point {
	return slices.AppendSeq(make([]Point, 0, len(h.edges)+1), h.points(slices.Values(h.edges)))
}

// EER is the equal error rate: where the hull crosses the line on which misses equal false accepts.
func (h Hull) EER() float64 {
	var a Point
	for b := range h.points(slices.Values(h.edges)) {
		if b.Miss >= b.FalseAccept {
			before, after := a.FalseAccept-a.Miss, b.Miss-b.FalseAccept
			return a.Miss + (b.Miss-a.Miss)*before/(before+after)
		}
		a = b
	}
	return math.NaN()
}

// MinDCF is the normalised detection cost at the best threshold.
func (h Hull) MinDCF(c Costs) float64 {
	best := math.Inf(1)
	for p := range h.points(slices.Values(h.edges)) {
		best = min(best, c.DCF(p))
	}
	return best
}

// MinCllr is the Cllr, in bits, after the best calibration that keeps the scores' order.
func (h Hull) MinCllr() float64 {
	// On an edge that holds shares t of the targets and n of the impostors, the best ratio is t/n.
	cost := func(own, other float64) float64 {
		if own == 0 {
			return 0
		}
		return own * math.Log2(1+other/own)
	}
	var sum float64
	for _, edge := range h.edges {
		t, n := edge.Targets/h.total.Targets, edge.Impostors/h.total.Impostors
		sum += cost(t, n) + cost(n, t)
	}
	return sum / 2
}

// points yields the error rates at the start of each bin, and then above every score.
func (h Hull) points(bins iter.Seq[Bin]) iter.Seq[Point] {
	return func(yield func(Point) bool) {
		var misses, rejected float64
		for bin := range bins {
			if !yield(h.point(bin.Low, misses, rejected)) {
				return
			}
			misses += bin.Targets
			rejected += bin.Impostors
		}
		yield(h.point(math.Inf(1), h.total.Targets, h.total.Impostors))
	}
}

func (h Hull) point(threshold, misses, rejected float64) Point {
	return Point{threshold, misses / h.total.Targets, (h.total.Impostors - rejected) / h.total.Impostors}
}

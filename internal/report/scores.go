package report

import (
	"fmt"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"example.com/timbre/metric"
)

// Curve is a named system or subset of trials.
type Curve struct {
	Name string
	// VariantOf names a curve whose colour this one shares in a DET plot, as a dashed line.
	VariantOf string
	Scores    *metric.Scores
}

// DET plots misses against false accepts on normal-deviate axes, with a dot at each EER.
type DET struct {
	Title  string
	Curves []Curve
}

func (d DET) draw(c *chart) {
	c.frame(Labels{d.Title, "False accepts (%)", "Misses (%)"})
	lowest, highest := 0.001, 0.6
	for _, curve := range d.Curves {
		if eer := curve.Scores.EER(); eer > 0 && eer < 0.02 {
			lowest = 0.0001
		} else if eer > 0.25 {
			highest = 0.9
		}
	}
	low, high := metric.Deviate(lowest), metric.Deviate(highest)
	// A rate of 0 is infinitely far out. It is drawn on the frame, unless a single error is beyond that already.
	deviate := func(rate float64, trials int) float64 {
		if rate == 0 {
			rate = min(lowest, 1/float64(trials))
		}
		return min(metric.Deviate(rate), high+1)
	}
	c.guide(plotter.XY{X: low, Y: low}, plotter.XY{X: high, Y: high})
	for _, curve := range d.Curves {
		var points plotter.XYs
		targets, impostors := curve.Scores.Counts()
		for _, p := range curve.Scores.DET() {
			points = append(points, plotter.XY{X: deviate(p.FalseAccept, impostors), Y: deviate(p.Miss, targets)})
		}
		pen, eer := c.pen(curve.Name, curve.VariantOf), max(metric.Deviate(curve.Scores.EER()), low)
		c.line(points, pen)
		c.dots(plotter.XYs{{X: eer, Y: eer}}, pen.Color)
	}
	var ticks plot.ConstantTicks
	for _, percent := range []float64{0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80} {
		if rate := percent / 100; rate >= lowest && rate <= highest {
			ticks = append(ticks, plot.Tick{Value: metric.Deviate(rate), Label: fmt.Sprint(percent)})
		}
	}
	for _, axis := range []*plot.Axis{&c.X, &c.Y} {
		axis.Min, axis.Max, axis.Tick.Marker = low, high, ticks
	}
}

// Histogram shows where target and impostor scores fall, and marks a threshold.
type Histogram struct {
	Title     string
	Scores    *metric.Scores
	Threshold float64
}

func (h Histogram) draw(c *chart) {
	c.frame(Labels{h.Title, "Score", "Share of its kind of trial (%)"})
	targets, impostors := h.Scores.Counts()
	bins := min(max(int(2*math.Sqrt(float64(min(targets, impostors)))), 10), 70)
	low, high := bulk(h.Scores)
	var shares [2]plotter.XYs
	from := h.Scores.At(low)
	for i := range bins {
		to := h.Scores.At(low + (high-low)*float64(i+1)/float64(bins))
		for kind, share := range []float64{to.Miss - from.Miss, from.FalseAccept - to.FalseAccept} {
			shares[kind] = append(shares[kind], plotter.XY{X: from.Threshold, Y: 100 * share}, plotter.XY{X: to.Threshold, Y: 100 * share})
		}
		from = to
	}
	for kind, name := range []string{"Targets", "Impostors"} {
		pen := c.pen(name, "")
		pen.Width = 1
		c.line(shares[kind], pen).FillColor = translucent(pen.Color, 0x50)
	}
	c.fromZero()
	if h.Threshold > low && h.Threshold < high {
		c.guide(plotter.XY{X: h.Threshold}, plotter.XY{X: h.Threshold, Y: c.Y.Max})
	}
}

// bulk is the range of the scores without the outermost thousandth of each kind, which would squash the rest.
func bulk(s *metric.Scores) (low, high float64) {
	const tail = 0.001
	first := func(reached func(metric.Point) bool) float64 {
		below, above := s.Range()
		for range 100 {
			if middle := below/2 + above/2; reached(s.At(middle)) {
				above = middle
			} else {
				below = middle
			}
		}
		return above
	}
	low = first(func(p metric.Point) bool { return p.Miss > tail || p.FalseAccept < 1-tail })
	high = first(func(p metric.Point) bool { return p.Miss > 1-tail && p.FalseAccept < tail })
	margin := 0.04 * (high - low)
	if margin == 0 {
		margin = 1
	}
	return low - margin, high + margin
}

// Calibration plots the log-likelihood ratio that the trials bear out against the one that the scores
// claim. Calibrated scores lie on the diagonal.
type Calibration struct {
	Title  string
	Curves []Curve
}

func (k Calibration) draw(c *chart) {
	c.frame(Labels{k.Title, "Score", "Log-likelihood ratio found in the trials"})
	for _, curve := range k.Curves {
		// Each edge of the hull is a step of the isotonic fit, and its slope is the ratio.
		var points plotter.XYs
		vertices := curve.Scores.Vertices()
		for i, to := range vertices[1:] {
			from := vertices[i]
			ratio := math.Log((to.Miss - from.Miss) / (from.FalseAccept - to.FalseAccept))
			points = append(points, plotter.XY{X: from.Threshold, Y: ratio}, plotter.XY{X: to.Threshold, Y: ratio})
		}
		c.line(points, c.pen(curve.Name, ""))
	}
	c.Y.Min, c.Y.Max = min(c.Y.Min, -2)-0.5, max(c.Y.Max, 2)+0.5
	c.guide(plotter.XY{X: c.Y.Min, Y: c.Y.Min}, plotter.XY{X: c.Y.Max, Y: c.Y.Max})
}

// BayesError plots, for every prior, the normalised cost of deciding at that prior's Bayes threshold, and
// the least cost at any threshold. The gap between them is lost to calibration.
type BayesError struct {
	Title string
	Curve
}

func (b BayesError) draw(c *chart) {
	c.frame(Labels{b.Title, "Prior log odds of a target", "Normalised DCF"})
	var actual, least plotter.XYs
	for odds := -8.0; odds <= 4; odds += 1.0 / 16 {
		costs := metric.Costs{Miss: 1, FalseAccept: 1, Prior: 1 / (1 + math.Exp(-odds))}
		actual = append(actual, plotter.XY{X: odds, Y: b.Scores.ActualDCF(costs)})
		least = append(least, plotter.XY{X: odds, Y: b.Scores.MinDCF(costs)})
	}
	c.guide(plotter.XY{X: -8, Y: 1}, plotter.XY{X: 4, Y: 1})
	c.line(actual, c.pen(b.Name, ""))
	c.line(least, c.pen(b.Name+", at the best threshold", b.Name))
	c.Y.Min, c.Y.Max = 0, 1.2
}

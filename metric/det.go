package metric

import "math"

// detStep is the least distance between points of a DET curve, in normal deviates summed over both axes.
const detStep = 0.03

// Deviate is a rate's position on a DET plot's axis: the inverse of the standard normal distribution.
func Deviate(rate float64) float64 { return -math.Sqrt2 * math.Erfcinv(2*rate) }

// DET returns the detection error trade-off by rising threshold, from accepting every trial to rejecting
// every trial. It has the hull's vertices and, between them, points evenly spread on a DET plot, so
// that a long list gives hundreds of points and not millions.
func (s *Scores) DET() []Point {
	// Half a trial stands in for none, whose deviate is infinite.
	deviate := func(rate, trials float64) float64 { return Deviate(min(max(rate, 0.5/trials), 1-0.5/trials)) }
	var curve []Point
	last, vertices := math.Inf(-1), s.Vertices()
	for p := range s.points(s.bins) {
		along := deviate(p.Miss, s.total.Targets) - deviate(p.FalseAccept, s.total.Impostors)
		if p.Threshold == vertices[0].Threshold {
			vertices = vertices[1:]
		} else if along < last+detStep {
			continue
		}
		curve, last = append(curve, p), along
	}
	return curve
}

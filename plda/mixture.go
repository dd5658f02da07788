package plda

import "math"

// mixture is a running weighted mean of ratios, which are given by their logs.
type mixture struct {
	ratios logSum
	weight float64
	slight logSum // the weights that may have underflowed
}

// Both are safely within the range of a float64.
const leastWeight, farApart = 1e-250, 300

// add takes a weight both as it is and as its log.
func (m *mixture) add(weight, logWeight, llr float64) {
	m.ratios.add(logWeight + llr)
	if weight > leastWeight {
		m.weight += weight
	} else {
		m.slight.add(logWeight)
	}
}

// addRow is add for one view against several, with the usual case in line and free of unpredictable branches.
func addRow(sums []mixture, own viewTerm, others []viewTerm, products []float64) {
	products = products[:len(others)]
	for j := range others {
		other := &others[j]
		m, weight, logWeight, llr := &sums[other.cell], own.weight*other.weight, own.logWeight+other.logWeight, products[j]+own.term+other.term
		above := logWeight + llr - m.ratios.shift
		if !(math.Abs(above) < farApart && weight > leastWeight) || m.ratios.sum == 0 {
			m.add(weight, logWeight, llr)
			continue
		}
		// exp(above) = 2^(n/steps)·exp(r), to 13 digits, without the call of math.Exp.
		const steps, rounder = len(rootsOfTwo), 3 << 51
		shifted := above*(float64(steps)/math.Ln2) + rounder
		n, r := math.Float64bits(shifted), above-(shifted-rounder)*(math.Ln2/float64(steps))
		power := math.Float64frombits(rootsOfTwo[n%uint64(steps)] + n/uint64(steps)<<52)
		m.ratios.sum += power * (1 + r + r*r*(1.0/2+r*(1.0/6)))
		m.weight += weight
	}
}

// rootsOfTwo holds the bits of 2^(i/1024).
var rootsOfTwo = func() (roots [1024]uint64) {
	for i := range roots {
		roots[i] = math.Float64bits(math.Exp2(float64(i) / float64(len(roots))))
	}
	return roots
}()

// viewTerm is what a view adds to each trial of a plain link.
type viewTerm struct {
	cell                    int
	weight, logWeight, term float64
}

func (m *mixture) logMean() float64 {
	switch {
	case m.slight.sum > 0:
		weights := m.slight
		weights.add(math.Log(m.weight))
		return m.ratios.shift - weights.shift + math.Log(m.ratios.sum) - math.Log(weights.sum)
	case m.ratios.sum == m.weight: // as with one certain term, or none
		return m.ratios.shift
	}
	return m.ratios.shift + math.Log(m.ratios.sum/m.weight)
}

// logSum holds a sum of exponentials as sum·exp(shift). The shift is one of the terms. It need not be the largest,
// which spares a branch that cannot be predicted.
type logSum struct{ shift, sum float64 }

func (s *logSum) add(value float64) {
	const belowRounding = -37
	switch above := value - s.shift; {
	case s.sum == 0:
		s.shift, s.sum = value, 1
	case above > farApart:
		s.shift, s.sum = value, s.sum*math.Exp(-above)+1
	case above > belowRounding:
		s.sum += math.Exp(above)
	}
}

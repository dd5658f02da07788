package main

import (
	"math"

	"example.com/timbre/metric"
)

// A trial is a scored pair of clips. One without a decision has an llr and a cosine of 0.
type trial struct {
	isTarget, isDecided bool
	sex                 string // of the enrolment speaker
	llr, cosine         float64
}

// rates maps a measure's name to its value. Error rates are in percent, and a measure without trials is absent.
type rates map[string]float64

// The measures.
const (
	eer          = "eer"
	cosineEER    = "cosine_eer"
	falseAccepts = "false_accepts"
	misses       = "misses"
	noDecision   = "no_decision"
	womenMisses  = "women_misses"
	menMisses    = "men_misses"
	cllr         = "cllr"
	minCllr      = "min_cllr"
	// maxFalseAccepts is the highest rate among the conditions of a group.
	maxFalseAccepts = "max_false_accepts"
)

func computeRates(trials []trial, threshold float64) (rates, error) {
	isTarget := make([]bool, len(trials))
	events, totals := rates{}, rates{}
	count := func(measure string, occurred bool) {
		if totals[measure]++; occurred {
			events[measure]++
		}
	}
	for i, t := range trials {
		isAccepted := t.isDecided && t.llr >= threshold
		if isTarget[i] = t.isTarget; !t.isTarget {
			count(falseAccepts, isAccepted)
			continue
		}
		count(misses, !isAccepted)
		count(noDecision, !t.isDecided)
		switch t.sex {
		case "f":
			count(womenMisses, !isAccepted)
		case "m":
			count(menMisses, !isAccepted)
		}
	}
	ratios, err := metric.Labelled(isTarget, func(i int) float64 { return trials[i].llr })
	if err != nil {
		return nil, err
	}
	cosines, err := metric.Labelled(isTarget, func(i int) float64 { return trials[i].cosine })
	if err != nil {
		return nil, err
	}
	result := rates{
		eer: 100 * ratios.EER(), cosineEER: 100 * cosines.EER(), cllr: ratios.Cllr(), minCllr: ratios.MinCllr(),
	}
	for measure, total := range totals {
		result[measure] = 100 * events[measure] / total
	}
	return result, nil
}

// averageRates takes each measure's mean over the conditions that have it, and adds maxFalseAccepts.
func averageRates(conditions []rates) rates {
	means, counts := rates{}, rates{}
	for _, r := range conditions {
		for measure, value := range r {
			means[measure] += value
			counts[measure]++
		}
		means[maxFalseAccepts] = max(means[maxFalseAccepts], r[falseAccepts])
	}
	for measure, count := range counts {
		means[measure] /= count
	}
	return means
}

func computeCosine(a, b []float32) float64 {
	var product, squaresA, squaresB float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		product, squaresA, squaresB = product+x*y, squaresA+x*x, squaresB+y*y
	}
	return product / math.Sqrt(squaresA*squaresB)
}

// Package folds deals speakers, or any other labels, into the folds of a cross-validation.
package folds

// Deal returns the fold of each distinct label, from 0 to count−1. Labels take the folds in turn as they first appear,
// so the folds' sizes differ by at most one, also within any kind of label that the caller lists together.
func Deal[Label comparable](labels []Label, count int) map[Label]int {
	folds := map[Label]int{}
	for _, label := range labels {
		if _, dealt := folds[label]; !dealt {
			folds[label] = len(folds) % count
		}
	}
	return folds
}

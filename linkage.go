package timbre

import (
	"math"
	"slices"
)

// linkAverage is average linkage by the nearest-neighbour chain, which takes quadratic time. scores is the symmetric
// matrix of mean scores between clusters of the given sizes, and both are overwritten. It returns, for each cluster,
// the lowest index among those that it was merged with.
func linkAverage(scores [][]float32, sizes []float32, threshold float64) (roots []int) {
	roots = make([]int, len(scores))
	for i := range roots {
		roots[i] = i
	}
	active := slices.Clone(roots) // the clusters that may still grow
	deactivate := func(cluster int) {
		index, _ := slices.BinarySearch(active, cluster)
		active = slices.Delete(active, index, index+1)
	}
	var chain []int
	for len(active) > 1 {
		if len(chain) == 0 {
			chain = append(chain, active[0])
		}
		tip, previous, highest := chain[len(chain)-1], -1, float32(math.Inf(-1))
		if len(chain) > 1 { // The previous link wins ties, so that the chain cannot cycle.
			previous = chain[len(chain)-2]
			highest = scores[tip][previous]
		}
		nearest, row := previous, scores[tip]
		for _, other := range active {
			if row[other] > highest && other != tip {
				nearest, highest = other, row[other]
			}
		}
		switch {
		case float64(highest) < threshold: // No mean of its scores can be higher, whatever else is merged.
			deactivate(tip)
			chain = chain[:len(chain)-1]
		case nearest != previous:
			chain = append(chain, nearest)
		default:
			kept, absorbed := min(tip, previous), max(tip, previous)
			deactivate(absorbed)
			sizes[kept] += sizes[absorbed]
			weight, keptRow, absorbedRow := sizes[absorbed]/sizes[kept], scores[kept], scores[absorbed]
			for _, other := range active {
				keptRow[other] += weight * (absorbedRow[other] - keptRow[other])
				scores[other][kept] = keptRow[other]
			}
			roots[absorbed], chain = kept, chain[:len(chain)-2]
		}
	}
	for i := range roots {
		roots[i] = roots[roots[i]]
	}
	return roots
}

package metric

import (
	"errors"
	"iter"
	"math"
	"slices"
)

// blocks can be read any number of times.
type blocks[T ~float32 | ~float64] = iter.Seq[[]T]

func whole[T ~float32 | ~float64](scores []T) blocks[T] { return slices.Values([][]T{scores}) }

// sorted returns an ascending copy.
func sorted[T ~float32 | ~float64](scores blocks[T]) ([]float64, error) {
	count := 0
	for block := range scores {
		if slices.ContainsFunc(block, func(score T) bool { return !(math.Abs(float64(score)) <= math.MaxFloat64) }) {
			return nil, errors.New("a score is not finite")
		}
		count += len(block)
	}
	if count == 0 {
		return nil, errors.New("there are none")
	}
	const mostSpare = 1 << 18
	out, spare, start := make([]float64, count), make([]float64, min(count, mostSpare)), 0
	// Dealing twice, first into few enough buckets for the cache, leaves next to nothing to compare.
	// So the time is linear, and there is no second copy.
	var ends []int
	for _, end := range deal(out, scores, 1<<12, nil) {
		bucket := out[start:end]
		if start = end; len(bucket) < 32 || len(bucket) > len(spare) {
			slices.Sort(bucket)
			continue
		}
		ends = deal(bucket, whole(spare[:copy(spare, bucket)]), len(bucket), ends)
		first := 0
		for _, last := range ends {
			if last-first > 1 {
				slices.Sort(bucket[first:last])
			}
			first = last
		}
	}
	return out, nil
}

// deal copies scores into ascending buckets of equal width, and returns where each ends, in the memory of ends.
func deal[T ~float32 | ~float64](dst []float64, scores blocks[T], buckets int, ends []int) []int {
	low, high := math.Inf(1), math.Inf(-1)
	for block := range scores {
		for _, score := range block {
			if float64(score) < low {
				low = float64(score)
			}
			if float64(score) > high {
				high = float64(score)
			}
		}
	}
	scale := float64(buckets) / (high - low)
	if math.IsInf(scale, 0) || scale == 0 {
		low, scale = 0, 0
	}
	bucket := func(score T) int { return int((float64(score) - low) * scale) }

	next := slices.Grow(ends[:0], buckets+2)[:buckets+2]
	clear(next)
	for block := range scores {
		for _, score := range block {
			next[bucket(score)+1]++
		}
	}
	for b := range buckets {
		next[b+1] += next[b]
	}
	for block := range scores {
		for _, score := range block {
			b := bucket(score)
			dst[next[b]] = float64(score)
			next[b]++
		}
	}
	return next[:buckets+1]
}

package corpus

import "iter"

// GroupBy is a stable counting sort by a key below keys. Key k's trials are grouped[starts[k]:starts[k+1]].
func GroupBy(trials iter.Seq[int32], keys int, key func(trial int32) int32) (grouped []int32, starts []int) {
	next := make([]int, keys+2)
	for trial := range trials {
		next[key(trial)+2]++
	}
	for k := range keys {
		next[k+2] += next[k+1]
	}
	grouped = make([]int32, next[keys+1])
	for trial := range trials {
		k := key(trial) + 1
		grouped[next[k]] = trial
		next[k]++
	}
	return grouped, next[:keys+1]
}

// UpTo yields the numbers of n trials.
func UpTo(n int) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for i := int32(0); int(i) < n && yield(i); i++ {
		}
	}
}

package harness

import (
	"slices"
	"time"
)

// TimeCalls returns the median seconds of a call, over a fifth of a second. A first call, which warms up, does not count.
func TimeCalls(call func() error) (float64, error) {
	var times []float64
	err := call()
	for begun := time.Now(); err == nil && time.Since(begun) < time.Second/5; {
		start := time.Now()
		err = call()
		times = append(times, time.Since(start).Seconds())
	}
	if err != nil {
		return 0, err
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

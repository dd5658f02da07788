package pretrained

import (
	"runtime"
	"slices"
	"testing"

	"example.com/timbre/internal/linalg"
)

func TestAQueueAddsEachWindowOnceAndDropsThoseOfAnAbandonedClip(t *testing.T) {
	n := &Network{Dimension: 1}
	n.once.Do(func() { n.program, n.failure = compileFrameCounter(1) })
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, threadCount := range []int{1, 2} {
		runtime.GOMAXPROCS(threadCount)
		var queue windowQueue
		push := func(sums []float32, frameCount int) {
			if err := queue.push(sums, n, linalg.New[float32](frameCount, 2), 2); err != nil {
				t.Fatal(err)
			}
		}
		push(make([]float32, 2), 7)
		queue.discard()
		sums := make([]float32, 2)
		for _, frameCount := range []int{1, 10, 100} {
			push(sums, frameCount)
		}
		if err := queue.flush(sums); err != nil || !slices.Equal(sums, []float32{6, 222}) {
			t.Errorf("%d threads: got the sums %v and the error %v, expected [6 222]", threadCount, sums, err)
		}
	}
}

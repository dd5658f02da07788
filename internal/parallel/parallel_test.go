package parallel

import (
	"errors"
	"runtime"
	"slices"
	"testing"
)

func TestOrderedMergesInOrder(t *testing.T) {
	var order []int
	err := Pool{Jobs: 5}.Ordered(t.Context(), 200,
		func(_, i int) error {
			for range i % 7 {
				runtime.Gosched()
			}
			return nil
		},
		func(_, i int) { order = append(order, i) })
	if err != nil || len(order) != 200 || !slices.IsSorted(order) {
		t.Fatalf("merged %v, %v", order, err)
	}
}

func TestOrderedReturnsTheTasksError(t *testing.T) {
	broken := errors.New("broken")
	err := Pool{Jobs: 4}.Ordered(t.Context(), 50, func(_, i int) error {
		if i == 9 {
			return broken
		}
		return nil
	}, func(_, _ int) {})
	if !errors.Is(err, broken) {
		t.Fatalf("got %v", err)
	}
}

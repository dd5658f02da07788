// Package parallel spreads numbered tasks over threads and reports their progress.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Progress is told that done of a stage's total steps are finished. It is called from many goroutines.
type Progress func(stage string, done, total int)

// Pool says how to run long work. The zero value uses every core, silently.
type Pool struct {
	Jobs     int
	Progress Progress
}

// Workers is the number of threads that Each uses at most.
func (p Pool) Workers() int {
	if p.Jobs > 0 {
		return p.Jobs
	}
	return runtime.GOMAXPROCS(0)
}

// Stage announces a stage of total steps, and returns the function that counts finished ones.
func (p Pool) Stage(name string, total int) (advance func(steps int)) {
	if p.Progress == nil {
		return func(int) {}
	}
	p.Progress(name, 0, total)
	var done atomic.Int64
	return func(steps int) { p.Progress(name, int(done.Add(int64(steps))), total) }
}

// Each runs task for every i in [0, n), starting them in order, and stops at the first error.
// The worker number, below Workers, lets a task reuse scratch memory; no result may depend on it.
func (p Pool) Each(ctx context.Context, n int, task func(worker, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for worker := range min(p.Workers(), n) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := task(worker, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Ordered is Each with a second step, merge, that runs for one i at a time and in order.
// Sums that are merged so do not depend on the number of workers.
func (p Pool) Ordered(ctx context.Context, n int, task func(worker, i int) error, merge func(worker, i int)) error {
	merged := make([]chan struct{}, n)
	for i := range merged {
		merged[i] = make(chan struct{})
	}
	stopped, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	return p.Each(ctx, n, func(worker, i int) error {
		if err := task(worker, i); err != nil {
			stop(err)
			return err
		}
		if i > 0 {
			select {
			case <-merged[i-1]:
			case <-stopped.Done():
				return context.Cause(stopped)
			}
		}
		merge(worker, i)
		close(merged[i])
		return nil
	})
}

// Ranges is Each over the ranges [first, end) of at most size that cover [0, n).
func (p Pool) Ranges(ctx context.Context, n, size int, task func(worker, first, end int) error) error {
	return p.Each(ctx, (n+size-1)/size, func(worker, i int) error {
		return task(worker, i*size, min((i+1)*size, n))
	})
}

// Batches is Each over runs of at most size items. They shrink toward the end, so that the threads finish together.
func (p Pool) Batches(ctx context.Context, items []int, size int, task func(worker int, items []int) error) error {
	var batches [][]int
	for len(items) > 0 {
		n := max(1, min(size, len(items)/p.Workers()))
		batches, items = append(batches, items[:n]), items[n:]
	}
	return p.Each(ctx, len(batches), func(worker, i int) error { return task(worker, batches[i]) })
}

package server

import "context"

// A queue bounds memory by the requests that it admits, and processor use by those that it runs.
// The two are apart so that a slow upload holds no worker.
type queue struct{ admitted, running chan struct{} }

func newQueue(workers, waiting int) *queue {
	return &queue{admitted: make(chan struct{}, workers+waiting), running: make(chan struct{}, workers)}
}

// admit never waits. If it succeeds, leave must follow.
func (q *queue) admit() bool {
	select {
	case q.admitted <- struct{}{}:
		return true
	default:
		return false
	}
}

func (q *queue) leave() { <-q.admitted }

// run waits for a worker, in order of arrival.
func (q *queue) run(ctx context.Context, work func() error) error {
	select {
	case q.running <- struct{}{}:
		defer func() { <-q.running }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

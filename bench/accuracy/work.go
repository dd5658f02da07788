package main

import (
	"context"
	"errors"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/parallel"
)

// work is the cache of finished steps, and the means to make more.
type work struct {
	*harness.Cache
	program string
	timbre  harness.Side
	pool    parallel.Pool
}

func openWork(ctx context.Context, directory string, jobs int) (*work, error) {
	cache, err := harness.OpenCache(directory)
	if err != nil {
		return nil, err
	}
	program, err := harness.Build(ctx, cache.Scratch)
	if err != nil {
		return nil, errors.Join(err, cache.Close())
	}
	return &work{cache, program, harness.Timbre(program, jobs), parallel.Pool{Jobs: jobs}}, nil
}

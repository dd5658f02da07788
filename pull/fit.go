package pull

import (
	"context"

	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/scorer"
	trainscorer "example.com/timbre/internal/train/scorer"
)

// A Report holds error rates for groups of trials. Its Text method formats them for a terminal.
type Report = scorer.Report

// fitScorer is a variable so that the tests of downloading need not fit.
var fitScorer = func(ctx context.Context, j *job, m *model.Model, rows []corpus.Row) (*model.Model, *Report, error) {
	return trainscorer.Job{Pool: j.pool, Seed: j.Seed, SkipBad: j.SkipBad, Warn: j.Log}.Fit(ctx, m, rows)
}

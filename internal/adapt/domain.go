package adapt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/scorer"
	"example.com/timbre/internal/train"
)

// Domain adapts to recordings from the site, whose embeddings are in set, or else are made from their audio.
// They have labels if any speaker has two. The model is nil if those show that it would be no better.
func (j *Job) Domain(ctx context.Context, rows []corpus.Row, set *embedding.Set) (*model.Model, *Report, error) {
	b, err := j.backend()
	if err != nil {
		return nil, nil, err
	}
	named := scorer.Filter(getLabels(rows), func(s backend.Sample) bool { return s.Speaker != "" })
	labelled := len(scorer.ListSpeakers(named)) < len(named)
	check := func(samples []backend.Sample, what string) error {
		if !labelled && len(samples) < LeastRecordings {
			return fmt.Errorf("adapting needs at least %d %s, of about %d people or more; there are %d", LeastRecordings, what, LeastVoices, len(samples))
		}
		if err := cmp.Or(corpus.RequireSpeakers(rows), checkLabelled(samples, what)); labelled && err != nil {
			return fmt.Errorf("%w; --unlabelled ignores the labels", err)
		}
		return nil
	}
	if err := check(getLabels(rows), "recordings"); err != nil {
		return nil, nil, err
	}
	samples, err := j.embed(ctx, selectRows(rows), set)
	if err = cmp.Or(err, check(samples, "recordings with speech"), b.CheckSamples(samples)); err != nil {
		return nil, nil, err
	}
	if !slices.ContainsFunc(samples, func(s backend.Sample) bool { return !slices.Equal(s.Vector, samples[0].Vector) }) {
		return nil, nil, errors.New("the recordings all give the same vector; check that they are not copies of one file")
	}
	for i := range samples {
		samples[i].Condition = "site"
	}
	if !labelled {
		return j.adaptUnlabelled(b, samples, &Report{From: fromUnlabelled, Recordings: len(samples)})
	}
	return j.adaptLabelled(ctx, b, samples, &Report{From: fromLabelled, Recordings: len(samples)})
}

// embed returns the rows that have speech.
func (j *Job) embed(ctx context.Context, rows []corpus.Row, set *embedding.Set) (_ []backend.Sample, err error) {
	embeddings, failures := make([]embedding.Embedding, len(rows)), make([]error, len(rows))
	if set != nil {
		index := corpus.NewIndex(set.IDs)
		for i, row := range rows {
			if at, found := index.Find(row.ID); found {
				embeddings[i] = set.Embeddings[at]
			} else {
				failures[i] = fmt.Errorf("there is no vector for %q", row.ID)
			}
		}
	} else if embeddings, failures, err = train.Extract(ctx, j.Pool, j.Model, rows); err != nil {
		return nil, err
	}
	if bad := errors.Join(failures...); bad != nil && !j.SkipBad {
		return nil, fmt.Errorf("%w\nmend those, or leave them out with --skip-bad", bad)
	} else if bad != nil {
		j.Warn(fmt.Sprintf("skipped these:\n%v", bad))
	}
	samples := getLabels(rows)
	for i, e := range embeddings {
		if samples[i].Embedding = e; failures[i] == nil && !e.HasSpeech() {
			j.Warn(cmp.Or(rows[i].Name(), rows[i].ID) + " holds no speech, and is left out")
		}
	}
	return scorer.Filter(samples, backend.Sample.HasSpeech), nil
}

package train

import (
	"cmp"
	"context"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/train/dataset"
)

// EmbedCopies renders the copies with the job's sources and embeds them.
func (j *Job) EmbedCopies(ctx context.Context, e *encoder.Embedder, recordings *Recordings, copies []Copy) ([]embedding.Embedding, error) {
	return j.embedCopies(ctx, e, recordings, j.Sources, copies)
}

func (j *Job) embedCopies(ctx context.Context, e *encoder.Embedder, recordings *Recordings, sources *augment.Sources, copies []Copy) ([]embedding.Embedding, error) {
	key, err := j.Key(recordings)
	if err != nil {
		return nil, err
	}
	ids := make([]uint64, len(copies))
	for i, c := range copies {
		ids[i] = shard.KeyOf(c).ID()
	}
	copiers := dataset.NewCopiers(j.Pool, recordings, sources)
	run := embedRun{
		stage:    shard.Stage{Name: "embedding", Key: shard.KeyOf("embedding", key, e.ID, sources.Types()), Items: len(copies), IDs: ids, Pool: j.Pool},
		embedder: e,
		gather: func(worker int, w *encoder.Worker, i int) (*encoder.Statistics, error) {
			samples, err := copiers[worker].Render(copies[i])
			if err != nil {
				return nil, err
			}
			return w.Gather(samples), nil
		},
	}
	embeddings, _, err := run.stored(ctx, recordings.Work)
	return embeddings, err
}

// Samples embeds each recording under each condition. Recording i under condition k is sample i·len(conditions) + k.
func (j *Job) Samples(ctx context.Context, e *encoder.Embedder, recordings *Recordings, conditions []augment.Condition) ([]backend.Sample, error) {
	var copies []Copy
	var samples []backend.Sample
	for i, row := range recordings.Rows {
		for _, condition := range conditions {
			copied, sample := Copy{Recording: i}, SampleOf(row, embedding.Embedding{})
			if condition != (augment.Condition{}) {
				copied.Corruption, sample.Condition = j.Sources.Describe(condition, j.Seed, row.ID), condition.String()
			}
			copies, samples = append(copies, copied), append(samples, sample)
		}
	}
	embeddings, err := j.EmbedCopies(ctx, e, recordings, copies)
	for i := range embeddings {
		samples[i].Embedding = embeddings[i]
	}
	return samples, err
}

// SampleOf labels an embedding with its row.
func SampleOf(row corpus.Row, e embedding.Embedding) backend.Sample {
	return backend.Sample{
		Embedding: e, Speaker: row.Speaker, Session: row.Session, Sex: row.Sex,
		Source: cmp.Or(row.Source, row.ID), Condition: row.Condition,
	}
}

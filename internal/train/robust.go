package train

import (
	"context"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/shard"
	trainscorer "example.com/timbre/internal/train/scorer"
)

// RobustConfig sets the training data of the method robust.
type RobustConfig struct {
	// Copies is the number of clips to embed for each recording, up to maxScorerSeconds of audio.
	Copies int `json:"copies" toml:"copies"`
	// OthersLDA is the dimension of the model's other back ends, which keeps the file small. Zero leaves them as they are.
	OthersLDA int `json:"others_lda" toml:"others_lda"`
}

const secondsPerCopy, maxScorerSeconds = 6, 100_000

// embedScorerSamples embeds the recordings through the scorer's channels, unless an earlier run did.
func (j *Job) embedScorerSamples(
	ctx context.Context, e *encoder.Embedder, recordings *Recordings, heldOut map[string]bool,
) ([]backend.Sample, error) {
	key, err := j.Key(recordings)
	if err != nil {
		return nil, err
	}
	job := trainscorer.Job{
		Pool: j.Pool, Seed: j.Seed, Sources: j.Sources, HeldOut: heldOut,
		Seconds: float64(min(j.Config.Robust.Copies*len(recordings.Rows)*secondsPerCopy, maxScorerSeconds)),
		Read: func(_ context.Context, _, rowIndex int, maxSeconds float64) ([]float32, error) {
			end := min(recordings.Len(rowIndex), int(maxSeconds*float64(recordings.Rate)))
			if end == 0 { // The file was skipped.
				return nil, nil
			}
			return recordings.Read(&Buffer{}, rowIndex, 0, end)
		},
	}
	key = shard.KeyOf("scorer samples", key, e.ID, job.Seconds)
	if j.Work != nil {
		job.Embed = func(ctx context.Context, count int, gather trainscorer.GatherFunc) ([]embedding.Embedding, error) {
			stage := shard.Stage{
				Name: trainscorer.EmbeddingStage, Key: shard.KeyOf("embeddings", key), Items: count, Pool: j.Pool,
			}
			embeddings, _, err := (&embedRun{stage: stage, embedder: e, gather: gather}).stored(ctx, j.Work)
			return embeddings, err
		}
	}
	return shard.Keep(j.Work, key, func() ([]backend.Sample, error) {
		return job.EmbedReference(ctx, e, recordings.Rows)
	})
}

// Package ivector trains i-vector extractors.
package ivector

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/debug"

	"example.com/timbre/internal/gmm"
	"example.com/timbre/internal/ivector"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/train/dataset"
)

// ClipsPerBatch is fixed, so that no sum depends on the number of workers.
const ClipsPerBatch = 384

// Trainer fits a background model and then a total-variability matrix, to the frames of one part.
type Trainer struct {
	Config
	Pool parallel.Pool
	Work *shard.Work
	Key  shard.Key // of the part's frames
	Seed uint64
	Part int
	// Stores makes the frames when they are first needed, which in a resumed run may be never.
	Stores func() ([]*dataset.FrameStore, error)
}

func (t *Trainer) frames() (*dataset.FrameStore, error) {
	stores, err := t.Stores()
	if err != nil {
		return nil, err
	}
	return stores[t.Part], nil
}

func (t *Trainer) random(purpose string, round int) *rand.Rand {
	return rand.New(rand.NewPCG(t.Seed^dataset.Hash(purpose), uint64(t.Part)<<32+uint64(round)))
}

// Train goes on from what an earlier run left in Work.
func (t *Trainer) Train(ctx context.Context) (*ivector.Extractor, error) {
	background, key, err := t.background(ctx)
	if err != nil {
		return nil, err
	}
	debug.FreeOSMemory() // the sample of frames is as large as the accumulators that follow it
	alignment := shard.KeyOf(key, "alignment", t.Prune)
	key = shard.KeyOf(alignment, t.Rank, t.Iterations)

	checkpoint := t.Work.Checkpoint(key)
	extractor := &ivector.Extractor{Background: background, Loadings: linalg.New[float32](len(background.Means.Data), t.Rank)}
	round, err := checkpoint.Restore(shard.Bytes(extractor.Loadings.Data))
	switch {
	case err != nil:
		return nil, err
	case round == t.Iterations:
		return extractor, t.Work.Release(alignment)
	case round == 0:
		extractor = ivector.Random(background, t.Rank, t.random("loadings", 0))
	}
	sums, clips, err := t.align(ctx, alignment, background)
	var statistics ivector.Statistics
	for ; err == nil && round < t.Iterations; round++ {
		stage := shard.Stage{
			Name: fmt.Sprintf("total variability %d/%d", round+1, t.Iterations), Key: shard.KeyOf(key, round),
			Items: (clips + ClipsPerBatch - 1) / ClipsPerBatch, Pool: t.Pool,
		}
		statistics.Reset(extractor)
		err = shard.Sum(ctx, t.Work, stage, statistics.Sums(), func(ctx context.Context, batch int) error {
			first := batch * ClipsPerBatch
			return statistics.Accumulate(ctx, t.Pool, extractor, min(ClipsPerBatch, clips-first), func(dst []float32, clip int) error {
				return sums.Read(shard.Bytes(dst), first+clip, 0)
			})
		})
		if err == nil {
			extractor, err = statistics.Update(ctx, t.Pool, extractor)
		}
		if err == nil {
			err = cmp.Or(checkpoint.Made(round+1, shard.Bytes(extractor.Loadings.Data)), t.Work.Discard(stage.Key))
		}
		debug.FreeOSMemory() // the last extractor's tables
	}
	if err != nil {
		return nil, err
	}
	return extractor, t.Work.Release(alignment)
}

// align keeps each clip's zeroth and first moments under the background model.
func (t *Trainer) align(ctx context.Context, key shard.Key, background *gmm.Mixture) (sums *shard.Store, clips int, err error) {
	store, err := t.frames()
	if err != nil {
		return nil, 0, err
	}
	workers := make([]frameWorker, t.Pool.Workers())
	stage := shard.Stage{Name: "statistics", Key: key, Items: store.ClipCount, Pool: t.Pool}
	sums, err = shard.Map(ctx, t.Work, stage, shard.Singly(func(worker, clip int) ([]byte, error) {
		w := &workers[worker]
		frames, err := store.ReadClip(&w.buffer, clip, 1)
		if err != nil {
			return nil, err
		}
		w.reset(t.Gaussians, 1+store.Dimension)
		w.Accumulate(w.sums, background, frames, t.Prune)
		return shard.Bytes(w.sums.Data), nil
	}))
	return sums, store.ClipCount, err
}

package ivector

import (
	"context"
	"fmt"
	"slices"

	"example.com/timbre/internal/gmm"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/shard"
)

// Frames are accumulated in groups that depend on the corpus alone, so that no sum depends on the number of workers.
const (
	framesPerGroup = 8192
	clipsPerGroup  = 32
	mostGroups     = 1024

	framesPerGaussian = 20
	backgroundPrune   = 1e-3
)

// background returns the background model and its key. Each round keeps its mixture,
// and asks for the one before only if no earlier run made its own.
func (t *Trainer) background(ctx context.Context) (*gmm.Mixture, shard.Key, error) {
	keyOf := func(rounds int) shard.Key {
		return shard.KeyOf(t.Key, "background", t.Gaussians, t.SampleFrames, t.SampleIterations, t.Stride, rounds)
	}
	g := growth{Trainer: t}
	var after func(rounds int) (*gmm.Mixture, error)
	after = func(rounds int) (*gmm.Mixture, error) {
		groups := shard.KeyOf(keyOf(rounds), "groups")
		mixture, err := shard.Keep(t.Work, keyOf(rounds), func() (*gmm.Mixture, error) {
			if rounds == 0 {
				return g.scatter(ctx)
			}
			last, err := after(rounds - 1)
			switch {
			case err != nil:
				return nil, err
			case rounds <= t.SampleIterations:
				return g.grow(ctx, last, rounds)
			}
			g.sample = linalg.Matrix[float32]{}
			return t.refine(ctx, groups, last, rounds)
		})
		if err != nil {
			return nil, err
		}
		return mixture, t.Work.Release(groups)
	}
	rounds := t.SampleIterations + t.StrideIterations
	mixture, err := after(rounds)
	return mixture, keyOf(rounds), err
}

// growth is the first rounds, on a sample of frames in memory.
type growth struct {
	*Trainer
	sample  linalg.Matrix[float32]
	advance func(rounds int)
}

func (g *growth) firstSize() int { return (g.Gaussians + 1) / 2 }

func (g *growth) load(ctx context.Context, done int) error {
	if g.sample.Rows > 0 {
		return nil
	}
	store, err := g.frames()
	if err != nil {
		return err
	}
	if frames := store.CountAllFrames(); frames < framesPerGaussian*g.Gaussians {
		return fmt.Errorf("the corpus has %d frames of speech, and %d Gaussians need %d; give it more speech, or lower --gaussians",
			frames, g.Gaussians, framesPerGaussian*g.Gaussians)
	}
	g.advance = g.Pool.Stage("background model", g.SampleIterations-done)
	g.sample, err = store.Sample(ctx, g.Pool, g.SampleFrames, g.random("sample", 0))
	return err
}

func (g *growth) scatter(ctx context.Context) (*gmm.Mixture, error) {
	if err := g.load(ctx, 0); err != nil {
		return nil, err
	}
	return gmm.Scatter(g.sample, g.firstSize(), g.random("background", 0)), nil
}

func (g *growth) grow(ctx context.Context, mixture *gmm.Mixture, round int) (*gmm.Mixture, error) {
	if err := g.load(ctx, round-1); err != nil {
		return nil, err
	}
	defer g.advance(1)
	statistics, workers := gmm.NewStatistics(mixture.Means.Rows, mixture.Means.Cols), make([]frameWorker, g.Pool.Workers())
	err := g.Pool.Ordered(ctx, (g.sample.Rows+framesPerGroup-1)/framesPerGroup,
		func(worker, group int) error {
			workers[worker].reset(statistics.Sums.Rows, statistics.Sums.Cols)
			workers[worker].add(mixture, g.sample.RowRange(group*framesPerGroup, min((group+1)*framesPerGroup, g.sample.Rows)))
			return nil
		},
		func(worker, _ int) { statistics.Merge(workers[worker].sums, workers[worker].likelihood) })
	if err != nil {
		return nil, err
	}
	// It reaches its full size halfway.
	return statistics.Update(min(g.Gaussians, g.firstSize()+round*2*g.firstSize()/g.SampleIterations), g.random("background", round)), nil
}

// refine is a round on every Stride-th frame of the corpus.
func (t *Trainer) refine(ctx context.Context, key shard.Key, mixture *gmm.Mixture, round int) (*gmm.Mixture, error) {
	store, err := t.frames()
	if err != nil {
		return nil, err
	}
	size := max(clipsPerGroup, (store.ClipCount+mostGroups-1)/mostGroups)
	stage := shard.Stage{
		Name: fmt.Sprintf("background model %d/%d", round-t.SampleIterations, t.StrideIterations),
		Key:  key, Items: (store.ClipCount + size - 1) / size, Pool: t.Pool,
	}
	statistics, workers := gmm.NewStatistics(mixture.Means.Rows, mixture.Means.Cols), make([]frameWorker, t.Pool.Workers())
	groups, err := shard.Map(ctx, t.Work, stage, shard.Singly(func(worker, group int) ([]byte, error) {
		w := &workers[worker]
		w.reset(statistics.Sums.Rows, statistics.Sums.Cols)
		for clip := group * size; clip < min((group+1)*size, store.ClipCount); clip++ {
			frames, err := store.ReadClip(&w.buffer, clip, t.Stride)
			if err != nil {
				return nil, err
			}
			w.add(mixture, frames)
		}
		return slices.Concat(shard.Bytes(w.sums.Data), shard.Bytes([]float64{w.likelihood})), nil
	}))
	sums, likelihood := linalg.New[float32](statistics.Sums.Rows, statistics.Sums.Cols), []float64{0}
	record := make([]byte, len(shard.Bytes(sums.Data))+len(shard.Bytes(likelihood)))
	for group := 0; err == nil && group < stage.Items; group++ {
		err = groups.Read(record, group, 0)
		copy(shard.Bytes(likelihood), record[copy(shard.Bytes(sums.Data), record):])
		statistics.Merge(sums, likelihood[0])
	}
	if err != nil || statistics.Likelihood == 0 {
		return mixture, err
	}
	return statistics.Update(t.Gaussians, t.random("background", round)), nil
}

type frameWorker struct {
	gmm.Aligner
	sums, buffer linalg.Matrix[float32]
	likelihood   float64
}

func (w *frameWorker) reset(gaussians, moments int) {
	w.sums.Resize(gaussians, moments)
	clear(w.sums.Data)
	w.likelihood = 0
}

func (w *frameWorker) add(mixture *gmm.Mixture, frames linalg.Matrix[float32]) {
	w.likelihood += w.Accumulate(w.sums, mixture, frames, backgroundPrune)
}

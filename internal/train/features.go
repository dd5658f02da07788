package train

import (
	"cmp"
	"context"

	"example.com/timbre/audio"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/train/dataset"
)

// Features hands each readable row's speech frames, as the embedder's first part sees them, to use in order.
// The frames are valid only during the call. The failures are as for Extract.
func (j *Job) Features(ctx context.Context, e *encoder.Embedder, rows []corpus.Row,
	use func(row int, frames linalg.Matrix[float32]) error,
) (failures []error, err error) {
	framers, samples := dataset.NewFramers(j.Pool.Workers(), e, 1), make([][]float32, j.Pool.Workers())
	read := func(worker, i int) (frames []float32, failure error) {
		failure = rows[i].WithAudio(ctx, e.Spectrum.Rate, func(r *audio.Reader) (err error) {
			samples[worker], err = framers[worker].ReadSamples(ctx, samples[worker][:0], r, rows[i].Channel)
			return err
		})
		if failure != nil {
			return nil, failure
		}
		return framers[worker].Record(samples[worker]), nil
	}
	failures, width := make([]error, len(rows)), e.Parts[0].FeatureDimension()
	deliver := func(i int, frames []float32) error {
		if failures[i] == nil {
			return use(i, linalg.Of(len(frames)/width, width, frames))
		}
		return nil
	}
	if j.Work == nil {
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		made, advance := make([][]float32, len(framers)), j.Pool.Stage("features", len(rows))
		err = j.Pool.Ordered(ctx, len(rows), func(worker, i int) error {
			made[worker], failures[i] = read(worker, i)
			return nil
		}, func(worker, i int) {
			advance(1)
			if err := deliver(i, made[worker]); err != nil {
				stop(err)
			}
		})
		return failures, cmp.Or(context.Cause(ctx), err)
	}
	store, err := dataset.MapRows(ctx, j.Pool, j.Work, "features", rows, e.ID, func(worker, i int) ([]byte, error) {
		frames, failure := read(worker, i)
		return shard.Bytes(frames), failure
	})
	var frames linalg.Matrix[float32]
	for i := 0; err == nil && i < len(rows); i++ {
		frames.Resize(1, store.Len(i)/dataset.FloatBytes)
		failures[i] = store.Failure(i)
		if err = cmp.Or(ctx.Err(), store.Read(shard.Bytes(frames.Data), i, 0)); err == nil {
			err = deliver(i, frames.Data)
		}
	}
	return failures, err
}

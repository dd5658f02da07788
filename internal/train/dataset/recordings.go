// Package dataset gives trainers their data: a decoded corpus, corrupted copies of it, and their frames.
package dataset

import (
	"context"
	"errors"
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/audio"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/shard"
)

// SampleBytes is the size of a stored sample.
const SampleBytes = 2

// Recordings is a corpus that was decoded once, to work files, for the many passes of training.
type Recordings struct {
	Rows  []corpus.Row
	Rate  int
	audio *shard.Store
	Key   shard.Key // of the audio and the labels

	Work      *shard.Work
	temporary bool // the folder goes with the recordings
}

// Decode reads every row's audio. A file that cannot be read has no samples, and is among the Failures.
// Without work, the files go to a temporary directory.
func Decode(
	ctx context.Context, pool parallel.Pool, work *shard.Work, rows []corpus.Row, spectrum frontend.SpectrumConfig,
) (_ *Recordings, err error) {
	r := &Recordings{Rows: rows, Rate: spectrum.Rate, Work: work, temporary: work == nil}
	if r.temporary {
		if r.Work, err = openTemporaryWork(); err != nil {
			return nil, err
		}
	}
	r.audio, err = MapRows(ctx, pool, r.Work, "decoding", rows, spectrum, newDecoder(ctx, pool, rows, spectrum))
	if err != nil {
		r.Close()
		return nil, err
	}
	r.Key = shard.KeyOf(r.Rate, r.audio.Content(), hashLabels(rows))
	return r, nil
}

func newDecoder(
	ctx context.Context, pool parallel.Pool, rows []corpus.Row, spectrum frontend.SpectrumConfig,
) func(worker, i int) ([]byte, error) {
	workers, buffers := make([]*encoder.Worker, pool.Workers()), make([]Buffer, pool.Workers())
	return func(worker, i int) ([]byte, error) {
		if workers[worker] == nil {
			workers[worker] = encoder.NewCepstral(spectrum).NewWorker()
		}
		b := &buffers[worker]
		err := rows[i].WithAudio(ctx, spectrum.Rate, func(r *audio.Reader) (err error) {
			b.samples, err = workers[worker].ReadSamples(ctx, b.samples[:0], r, rows[i].Channel)
			return err
		})
		if err != nil {
			return nil, err
		}
		// At full scale, 16 bits lose nothing that matters, however quiet the recording was.
		b.stored = slices.Grow(b.stored[:0], len(b.samples))[:len(b.samples)]
		f32.Float32ToInt16Scale(b.stored, b.samples, 32767/max(f32.MaxAbs(b.samples), 1e-20))
		return shard.Bytes(b.stored), nil
	}
}

// Failures joins the errors of the files that could not be read.
func (r *Recordings) Failures() error {
	failures := make([]error, len(r.Rows))
	for i := range failures {
		failures[i] = r.audio.Failure(i)
	}
	return errors.Join(failures...)
}

// Close deletes the work files, unless they are the job's.
func (r *Recordings) Close() {
	if r.temporary {
		_ = r.Work.Close(true) // A finished run saves nothing.
	}
}

// Len is the number of samples in recording i. A file that was skipped has none.
func (r *Recordings) Len(i int) int { return r.audio.Len(i) / SampleBytes }

// Hours is the length of all recordings.
func (r *Recordings) Hours() float64 {
	var samples float64
	for i := range r.Rows {
		samples += float64(r.Len(i))
	}
	return samples / float64(r.Rate) / 3600
}

// Buffer is memory that Recordings.Read reuses.
type Buffer struct {
	stored  []int16
	samples []float32
}

// Read returns samples [from, to) of recording i. They are valid until the buffer's next use.
func (r *Recordings) Read(b *Buffer, i, from, to int) ([]float32, error) {
	n := to - from
	b.stored, b.samples = slices.Grow(b.stored[:0], n)[:n], slices.Grow(b.samples[:0], n)[:n]
	err := r.audio.Read(shard.Bytes(b.stored), i, from*SampleBytes)
	f32.Int16ToFloat32Scale(b.samples, b.stored, 0.5/32768)
	return b.samples, err
}

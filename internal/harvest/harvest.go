package harvest

import (
	"context"
	"time"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/parallel"
)

const (
	// mixBatch is the number of references that a thread mixes and solves at a time.
	mixBatch = 25
	// longestHeard bounds the part of a clip whose pauses are taken, and so the memory.
	longestHeard = 5 * time.Minute
)

// Pairs are the vectors of the references before and after a noise was added.
type Pairs struct{ Clean, Noisy [][]float32 }

// denoise returns what the embedding e of a row would be without the noise in the row's pauses.
// The back end is the model of clean speech, with a bank of noises or without.
func (r *Reference) denoise(ctx context.Context, pool parallel.Pool, b *backend.Backend, row corpus.Row, e embedding.Embedding) (embedding.Embedding, error) {
	if !noisy(e) {
		return e, nil
	}
	samples, err := r.read(ctx, row, longestHeard)
	if err != nil {
		return e, err
	}
	pairs, err := r.Mix(ctx, pool, samples, e)
	if err != nil {
		return e, err
	}
	w := r.workers.Get()
	defer r.workers.Put(w)
	return b.Denoise(e, pairs.Clean, pairs.Noisy, MeasureProfile(w, samples, e))
}

func noisy(e embedding.Embedding) bool { return e.HasSpeech() && e.SNR < CleanSNR }

// Mix adds the noise in the pauses of samples, whose embedding is e, to each reference at the same SNR.
// It returns no pairs when the clip is clean, or has too little noise to harvest.
func (r *Reference) Mix(ctx context.Context, pool parallel.Pool, samples []float32, e embedding.Embedding) (Pairs, error) {
	if !noisy(e) {
		return Pairs{}, nil
	}
	heard := r.listen(samples)
	if r.embedder.Spectrum.Seconds(len(heard.frames)) < leastSeconds || !(heard.level > 0) {
		return Pairs{}, nil
	}
	copies := make([]embedding.Embedding, len(r.clips))
	err := pool.Ranges(ctx, len(r.clips), mixBatch, func(_, first, end int) error {
		w := r.workers.Get()
		defer r.workers.Put(w)
		var scratch frontend.Spectrogram
		var batch []*encoder.Statistics
		for i := first; i < end; i++ {
			batch = append(batch, w.NewStatistics())
			w.Add(batch[i-first], r.mixture(w, &scratch, i, heard))
		}
		solved, err := w.Finish(batch)
		copy(copies[first:], solved)
		return err
	})
	var pairs Pairs
	for i, copied := range copies {
		if copied.HasSpeech() {
			pairs.Clean, pairs.Noisy = append(pairs.Clean, r.clips[i].Vector), append(pairs.Noisy, copied.Vector)
		}
	}
	if err != nil || len(pairs.Clean) < LeastClips {
		return Pairs{}, err
	}
	return pairs, nil
}

func (r *Reference) listen(samples []float32) sound {
	w := r.workers.Get()
	defer r.workers.Put(w)
	segment := w.Analyse(samples)
	heard := separate(r.embedder.Spectrum, segment)
	if r.inSamples {
		heard.samples = splice(r.embedder.Spectrum, levelled(samples, segment), heard.frames)
	}
	return heard
}

// mixture is reference i in the noise that was heard. Each reference starts at its own place in that noise.
func (r *Reference) mixture(w *encoder.Worker, scratch *frontend.Spectrogram, i int, heard sound) encoder.Segment {
	clip, gain := r.clips[i], r.clips[i].level/heard.level
	if r.inSamples {
		return w.Analyse(addLoopedSamples(clip.samples, heard.samples, i*len(heard.samples)/len(r.clips), gain))
	}
	addLooped(scratch, clip.spectrogram, heard.pauses, i*len(heard.frames)/len(r.clips), gain)
	return w.AnalyseSpectrogram(*scratch)
}

// Package harvest is on-line i-MAP. It takes the noise in a clip's own pauses, adds it to clean
// reference speech, and undoes in the clip's embedding what the noise did to the reference's.
package harvest

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/timbre/audio"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/parallel"
)

const (
	// CleanSNR is the paper's limit, in dB. Reference speech should be above it, and a clip above it is left alone.
	CleanSNR = 25
	// Clips is the most references that are used. The cost of harvesting is proportional to it.
	Clips = 100
	// Length is how much of each reference is used.
	Length = 10 * time.Second
	// LeastClips is the fewest references that say anything about a noise.
	LeastClips = 10
)

// Reference is clean speech that is ready to take noise. It is safe to share.
type Reference struct {
	embedder *encoder.Embedder
	clips    []referenceClip
	workers  encoder.WorkerPool
	// inSamples adds the noise to samples and not to spectrograms, for an ONNX network, which has its own front end.
	inSamples bool
}

type referenceClip struct {
	embedding.Embedding
	spectrogram frontend.Spectrogram
	level       float32
	samples     []float32 // at the level of the spectrogram, if noise is added to them
}

// Prepare draws clips from a corpus, spread over its speakers, and prefers the clean ones.
func Prepare(ctx context.Context, pool parallel.Pool, e *encoder.Embedder, rows []corpus.Row, seed uint64) (*Reference, error) {
	r := &Reference{embedder: e, inSamples: e.Pretrained() != nil, workers: encoder.WorkerPool{Embedder: e}}
	candidates := Draw(rows, 3*Clips, seed)
	advance := pool.Stage("reference speech", Clips)
	for missing := Clips; missing > 0 && len(candidates) > 0; {
		batch := make([]referenceClip, min(missing, len(candidates)))
		err := pool.Each(ctx, len(batch), func(_, i int) (err error) {
			batch[i], err = r.load(ctx, rows[candidates[i]])
			return err
		})
		if err != nil {
			return nil, err
		}
		candidates = candidates[len(batch):]
		for _, clip := range batch {
			if clip.HasSpeech() && clip.level > 0 {
				r.clips = append(r.clips, clip)
				if clip.SNR >= CleanSNR {
					missing--
					advance(1)
				}
			}
		}
	}
	if len(r.clips) < LeastClips {
		return nil, fmt.Errorf("harvesting needs at least %d recordings with speech in their first %v, and has %d",
			LeastClips, Length, len(r.clips))
	}
	slices.SortStableFunc(r.clips, func(a, b referenceClip) int {
		return cmp.Compare(min(b.SNR, CleanSNR), min(a.SNR, CleanSNR))
	})
	r.clips = r.clips[:min(len(r.clips), Clips)]
	return r, nil
}

// Draw picks the positions of up to n rows at random, and takes one of every speaker before a second of any.
func Draw(rows []corpus.Row, n int, seed uint64) []int {
	order := rand.New(rand.NewPCG(seed, 0)).Perm(len(rows))
	turns, taken := make([]int, len(rows)), map[string]int{}
	for _, i := range order {
		turns[i] = taken[rows[i].Speaker]
		taken[rows[i].Speaker]++
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(turns[a], turns[b]) })
	return order[:min(n, len(order))]
}

func (r *Reference) load(ctx context.Context, row corpus.Row) (referenceClip, error) {
	samples, err := r.read(ctx, row, Length)
	if err != nil {
		return referenceClip{}, err
	}
	w := r.workers.Get()
	defer r.workers.Put(w)
	segment, statistics := w.Analyse(samples), w.NewStatistics()
	w.Add(statistics, segment)
	embeddings, err := w.Finish([]*encoder.Statistics{statistics})
	if err != nil {
		return referenceClip{}, err
	}
	kept := frontend.Spectrogram{Mel: segment.Spectrogram.Mel.Clone(), Energy: slices.Clone(segment.Spectrogram.Energy)}
	clip := referenceClip{Embedding: embeddings[0], spectrogram: kept, level: separate(r.embedder.Spectrum, segment).level}
	if r.inSamples {
		clip.samples = levelled(samples, segment)
	}
	return clip, nil
}

// read returns the beginning of a row's audio.
func (r *Reference) read(ctx context.Context, row corpus.Row, length time.Duration) ([]float32, error) {
	w := r.workers.Get()
	defer r.workers.Put(w)
	return readStart(ctx, w, r.embedder.Spectrum.Rate, row, length)
}

func readStart(
	ctx context.Context, w *encoder.Worker, rate int, row corpus.Row, length time.Duration,
) (samples []float32, err error) {
	if row.End == 0 || row.End > row.Start+length {
		row.End = row.Start + length
	}
	err = row.WithAudio(ctx, rate, func(reader *audio.Reader) (err error) {
		samples, err = w.ReadSamples(ctx, nil, reader, row.Channel)
		return err
	})
	return samples, err
}

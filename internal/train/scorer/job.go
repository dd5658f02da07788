// Package scorer fits a model's scorer to reference speech: it renders the speech through simulated channels,
// embeds the clips, and passes them to the fit of package internal/scorer.
package scorer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/timbre/audio"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
	core "example.com/timbre/internal/scorer"
)

const (
	// DefaultSeconds is the audio to embed if Job.Seconds is 0.
	DefaultSeconds = 15_000

	// EmbeddingStage names the longest step of a fit in progress reports.
	EmbeddingStage = "embedding the reference"

	// recordedChannels and siteChannels count the conditions that are drawn from Job.Sources.
	recordedChannels, siteChannels = 12, 8
)

// GatherFunc renders one clip, on the pool's worker of that number, and returns its statistics.
type GatherFunc func(worker int, w *encoder.Worker, clipIndex int) (*encoder.Statistics, error)

// Job holds the settings of a fit. Its result does not depend on Pool.
type Job struct {
	Pool parallel.Pool
	Seed uint64
	// Seconds is the approximate duration of the audio to embed.
	Seconds float64
	// Sources are optional recorded noises and measured rooms.
	Sources *augment.Sources
	// HeldOut lists the speakers that the encoder was not trained on. If it is empty, that is assumed of all.
	HeldOut map[string]bool
	// Read replaces the decoding of the rows' files.
	Read ReadFunc
	// Embed replaces the embedding of the clips in memory, so that a caller can save it or divide it among tasks.
	Embed   func(ctx context.Context, clipCount int, gather GatherFunc) ([]embedding.Embedding, error)
	SkipBad bool
	Warn    func(message string)
}

// Fit returns a model with m's encoder and a scorer fitted to the reference rows, and the scorer's error rates
// on held-out speakers. A row's Condition names its domain, such as its corpus or language.
func (j Job) Fit(ctx context.Context, m *model.Model, rows []corpus.Row) (*model.Model, *core.Report, error) {
	if err := m.CheckAudio(); err != nil {
		return nil, nil, err
	}
	samples, err := j.EmbedReference(ctx, m.Embedder, rows)
	if err != nil {
		return nil, nil, err
	}
	fitted, report, err := core.Fit(ctx, j.Pool, samples, core.DefaultThreshold)
	if err != nil {
		return nil, nil, err
	}
	settings, err := json.Marshal(map[string]any{"scorer": report})
	return &model.Model{
		Embedder: m.Embedder, Backends: []*backend.Backend{backend.FromScorer(fitted, m.Embedder.ID)},
		Threshold: core.DefaultThreshold,
		Trainings: append(slices.Clone(m.Trainings), model.Training{
			Settings: settings, Seed: j.Seed, Recordings: len(rows), Speakers: report.Speakers,
			NoiseTypes: j.Sources.Types(),
		}),
	}, report, err
}

// EmbedReference embeds crops of the rows, uncorrupted and through each channel.
func (j Job) EmbedReference(ctx context.Context, e *encoder.Embedder, rows []corpus.Row) ([]core.Sample, error) {
	return j.embedChannels(ctx, e, rows, func(random *rand.Rand) []family {
		return append(listFamilies(), drawRecorded(j.Sources, recordedChannels, random))
	})
}

// EmbedSite embeds crops of the rows, uncorrupted and in the noises and rooms of Sources.
func (j Job) EmbedSite(ctx context.Context, e *encoder.Embedder, rows []corpus.Row) ([]core.Sample, error) {
	return j.embedChannels(ctx, e, rows, func(random *rand.Rand) []family {
		return []family{drawRecorded(j.Sources, siteChannels, random)}
	})
}

func (j Job) embedChannels(
	ctx context.Context, e *encoder.Embedder, rows []corpus.Row, drawFamilies func(*rand.Rand) []family,
) ([]core.Sample, error) {
	if err := corpus.RequireSpeakers(rows); err != nil {
		return nil, err
	}
	rate, random := e.Spectrum.Rate, rand.New(rand.NewPCG(j.Seed, 0))
	workers, renderers := make([]*encoder.Worker, j.Pool.Workers()), make([]*augment.Renderer, j.Pool.Workers())
	for i := range workers {
		workers[i] = e.NewWorker()
	}
	if j.Seconds = cmp.Or(j.Seconds, DefaultSeconds); j.Read == nil {
		j.Read = func(ctx context.Context, worker, rowIndex int, maxSeconds float64) (samples []float32, err error) {
			row := rows[rowIndex]
			row.End = min(cmp.Or(row.End, math.MaxInt64), row.Start+time.Duration(maxSeconds*float64(time.Second)))
			err = row.WithAudio(ctx, rate, func(r *audio.Reader) (err error) {
				samples, err = workers[worker].ReadSamples(ctx, nil, r, row.Channel)
				return err
			})
			return samples, err
		}
	}
	speakers, err := j.readSpeakers(ctx, rows, rate, random)
	if err != nil {
		return nil, err
	}
	if len(speakers) < core.MinSpeakers {
		return nil, fmt.Errorf("the scorer needs at least %d speakers with %g s of audio, and there are %d",
			core.MinSpeakers, minExcerptSeconds, len(speakers))
	}
	sources, err := addBabble(j.Sources, speakers, rate)
	if err != nil {
		return nil, err
	}
	for i := range renderers {
		renderers[i] = sources.NewRenderer()
	}
	clips := planClips(speakers, drawFamilies(random), j.Seconds, rate, random)
	if j.Embed == nil {
		j.Embed = func(ctx context.Context, clipCount int, gather GatherFunc) ([]embedding.Embedding, error) {
			return embedInMemory(ctx, j.Pool, workers, clipCount, gather)
		}
	}
	embeddings, err := j.Embed(ctx, len(clips), func(worker int, w *encoder.Worker, i int) (*encoder.Statistics, error) {
		renderers[worker].Load(clips[i].samples, rate)
		rendered, err := renderers[worker].Render(clips[i].corruption)
		if err != nil {
			return nil, err
		}
		return w.Gather(rendered), nil
	})
	if err != nil {
		return nil, err
	}
	samples := make([]core.Sample, len(clips))
	for i, c := range clips {
		samples[i] = c.labels
		samples[i].Embedding = embeddings[i]
	}
	return samples, nil
}

func embedInMemory(
	ctx context.Context, pool parallel.Pool, workers []*encoder.Worker, clipCount int, gather GatherFunc,
) ([]embedding.Embedding, error) {
	embeddings, advance := make([]embedding.Embedding, clipCount), pool.Stage(EmbeddingStage, clipCount)
	err := pool.Ranges(ctx, clipCount, encoder.BatchSize, func(worker, first, end int) error {
		defer advance(end - first)
		var batch []*encoder.Statistics
		for i := first; i < end; i++ {
			statistics, err := gather(worker, workers[worker], i)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			batch = append(batch, statistics)
		}
		solved, err := workers[worker].Finish(batch)
		copy(embeddings[first:], solved)
		return err
	})
	return embeddings, err
}

// addBabble mixes babble from up to maxTalkers of the speakers.
func addBabble(sources *augment.Sources, speakers []speaker, rate int) (*augment.Sources, error) {
	const maxTalkers = 64
	var talkers [][]float32
	for _, s := range speakers[:min(maxTalkers, len(speakers))] {
		talkers = append(talkers, s[0].samples)
	}
	sources, err := sources.WithBabble(babble, talkers, rate)
	if err != nil {
		return nil, errors.Join(errors.New("the reference speech is silent"), err)
	}
	return sources, nil
}

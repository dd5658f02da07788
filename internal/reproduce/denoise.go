package reproduce

import (
	"context"
	"slices"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/harvest"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/train"
)

// denoiser is a variant of i-MAP that estimates the noise from a test clip's audio.
type denoiser struct {
	name, about      string
	shrink, useIndex bool
	// referenceDivisor divides the number of harvesting's references. Zero means no harvesting.
	referenceDivisor int
}

func listDenoisers() []denoiser {
	const shrunkAbout = ", with shrunk covariances."
	return []denoiser{
		{name: indexed, useIndex: true, about: "The noise that the model's index gives for the clip's noise profile."},
		{name: indexed + shrunk, useIndex: true, shrink: true, about: "As " + indexed + shrunkAbout},
		{
			name: harvested, useIndex: true, referenceDivisor: 1,
			about: "Noise from the test clip itself, with its distribution shrunk toward the index's.",
		},
		{
			name: harvested + shrunk, useIndex: true, shrink: true, referenceDivisor: 1,
			about: "As " + harvested + shrunkAbout,
		},
		{name: harvestAlone, referenceDivisor: 1, about: "Noise from the test clip itself, with no index."},
		{
			name: harvestFew, useIndex: true, referenceDivisor: 4,
			about: "As " + harvested + ", with a quarter of the references.",
		},
	}
}

// denoiseTests returns the tests after each denoiser, by its name. Harvesting covers only the sampled clips.
func (s *study) denoiseTests(ctx context.Context, tests []testSet) (map[string][]testSet, error) {
	denoisers := listDenoisers()
	backends, err := s.fitDenoisers(ctx, denoisers)
	if err != nil {
		return nil, err
	}
	chosen := harvest.Draw(s.Eval, s.Harvested, s.Seed)
	s.trials.choose(sampled, func(row int) bool { return slices.Contains(chosen, row) })
	reference, err := harvest.Prepare(ctx, s.Pool, s.embedder, s.Train, s.Seed)
	if err != nil {
		return nil, err
	}
	workers := encoder.WorkerPool{Embedder: s.embedder}
	stage := shard.Stage{Name: "denoising", Key: shard.KeyOf(s.inputs, "denoising"), Items: len(s.Eval), Pool: s.Pool}
	// A row's record has an embedding for each condition and denoiser.
	denoised, err := shard.Collect(ctx, s.Work, stage, func(row int) (clips [][]embedding.Embedding, err error) {
		w := workers.Get()
		defer workers.Put(w)
		clean, err := s.recordings.Read(&train.Buffer{}, row, 0, s.recordings.Len(row))
		if err != nil {
			return nil, err
		}
		renderer := s.EvalNoise.NewRenderer()
		renderer.Load(clean, s.recordings.Rate)
		for k, c := range s.trained {
			samples, err := renderer.Render(s.describeIMAPTest(row, c))
			if err != nil {
				return nil, err
			}
			clip, pairs := tests[k].Clips[row], harvest.Pairs{}
			if slices.Contains(chosen, row) {
				if pairs, err = reference.Mix(ctx, parallel.Pool{Jobs: 1}, samples, clip); err != nil {
					return nil, err
				}
			}
			profile := harvest.MeasureProfile(w, samples, clip)
			clips = append(clips, make([]embedding.Embedding, len(denoisers)))
			for i, d := range denoisers {
				switch {
				case d.referenceDivisor == 0:
					clips[k][i], err = backends[i].DenoiseByIndex(clip, profile)
				case slices.Contains(chosen, row):
					n := min(len(pairs.Clean), max(harvest.LeastClips, len(pairs.Clean)/d.referenceDivisor))
					clips[k][i], err = backends[i].Denoise(clip, pairs.Clean[:n], pairs.Noisy[:n], profile)
				}
				if err != nil {
					return nil, err
				}
			}
		}
		return clips, nil
	})
	variants := map[string][]testSet{}
	for i, d := range denoisers {
		for k, set := range tests {
			set.Clips = make([]embedding.Embedding, len(denoised))
			for row, clips := range denoised {
				set.Clips[row] = clips[k][i]
			}
			variants[d.name] = append(variants[d.name], set)
		}
	}
	return variants, err
}

// fitDenoisers returns each denoiser's model of clean speech.
func (s *study) fitDenoisers(ctx context.Context, denoisers []denoiser) ([]*backend.Backend, error) {
	pairs, err := s.job(s.Noise).EmbedProfiledPairs(ctx, s.embedder, s.training, s.samples)
	if err != nil {
		return nil, err
	}
	backends := make([]*backend.Backend, len(denoisers))
	return backends, s.Pool.Each(ctx, len(denoisers), func(_, i int) (err error) {
		backends[i], err = s.fit(ctx, recipe{method: baseline, shrink: denoisers[i].shrink})
		if err == nil && denoisers[i].useIndex {
			backends[i], err = backends[i].WithIndex(pairs)
		}
		return err
	})
}

package train

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/scorer"
	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/train/ivector"
	"example.com/timbre/internal/train/network"
)

// Backends makes a model from labelled embeddings. It has the embedder of From, if there is one.
func (j *Job) Backends(ctx context.Context, samples []backend.Sample) (*model.Model, error) {
	return j.backends(ctx, samples, nil)
}

// backends gives the method robust its own samples, if there are any.
func (j *Job) backends(ctx context.Context, samples, robust []backend.Sample) (*model.Model, error) {
	settings, err := j.settings()
	if err != nil {
		return nil, err
	}
	speakers, sources := map[string]bool{}, map[string]bool{}
	for _, s := range samples {
		speakers[s.Speaker], sources[s.Source] = true, true
	}
	m := &model.Model{Threshold: j.Config.Threshold}
	if j.From != nil {
		m.Embedder, m.Trainings = j.From.Embedder, slices.Clone(j.From.Trainings)
	}
	m.Trainings = append(m.Trainings, model.Training{
		Settings: settings, Seed: j.Seed, Recordings: len(sources), Speakers: len(speakers),
		NoiseTypes: j.Sources.Types(), Credits: j.Config.Credits,
	})
	methods := j.methods(samples)
	if !severalConditions(samples) { // whatever its name, a lone condition is the clean one
		samples = slices.Clone(samples)
		for i := range samples {
			samples[i].Condition = ""
		}
	}
	key := shard.KeyOf(samplesKey(samples), samplesKey(robust))
	for _, method := range methods {
		config, from := j.Config.Backend, samples
		switch {
		case method == backend.MethodRobust && robust != nil:
			from = robust
		case method == backend.MethodRobust && len(methods) > 1:
			j.warn("the method %s is left out, because it learns from corrupted copies of the audio of %d speakers or more",
				method, scorer.MinSpeakers)
			continue
		case robust != nil:
			config.LDA = cmp.Or(config.LDA, j.Config.Robust.OthersLDA)
		}
		b, err := j.fit(ctx, config, method, from, key)
		switch {
		case err == nil:
			m.Backends = append(m.Backends, b)
		case len(m.Backends) == 0 || ctx.Err() != nil || errors.Is(err, shard.ErrCannotSave):
			return nil, err
		default: // an extra method that this corpus cannot train is no reason to lose the others
			j.warn("left out: %v", err)
		}
	}
	return m, nil
}

// settings records the config, less the embedder's part if another run made that.
func (j *Job) settings() (json.RawMessage, error) {
	c := j.Config
	if j.From != nil {
		c.Spectrum, c.Cepstra, c.MoreCepstra = frontend.SpectrumConfig{}, frontend.CepstraConfig{}, nil
		c.IVector, c.Mask, c.XVector = ivector.Config{}, network.StackConfig{}, network.XVectorConfig{}
	}
	return json.Marshal(c)
}

func (j *Job) methods(samples []backend.Sample) []string {
	if severalConditions(samples) {
		return j.Config.NoiseMethods
	}
	return j.Config.Methods
}

func severalConditions(samples []backend.Sample) bool {
	return slices.ContainsFunc(samples, func(s backend.Sample) bool { return s.Condition != samples[0].Condition })
}

// fit trains a back end on the samples that the key stands for, unless an earlier run did.
func (j *Job) fit(ctx context.Context, config backend.Config, method string, samples []backend.Sample, key shard.Key) (*backend.Backend, error) {
	return shard.Keep(j.Work, shard.KeyOf("back end", config, method, key), func() (*backend.Backend, error) {
		return backend.Fit(ctx, j.Pool, config, method, samples)
	})
}

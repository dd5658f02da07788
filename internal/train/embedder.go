package train

import (
	"context"
	"sync"

	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/neural"
	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/train/dataset"
	"example.com/timbre/internal/train/ivector"
	"example.com/timbre/internal/train/network"
)

const (
	// ivectorSeconds is the longest corrupted copy that an extractor learns from.
	ivectorSeconds = 12
	// The networks get their configured steps and copies from fullHours of audio on, and fewer in proportion below it.
	// With less than leastHours they would learn too little to help.
	fullHours, leastHours = 12, 0.5
)

// Embedder trains the embedder of the config on every recording.
func (j *Job) Embedder(ctx context.Context, recordings *Recordings) (*encoder.Embedder, error) {
	v, err := j.newVariety(recordings, nil)
	if err != nil {
		return nil, err
	}
	return j.trainEmbedder(ctx, recordings, v)
}

// fitted scales the networks to the hours of audio.
func (c Config) fitted(hours float64) Config {
	effort := min(1, hours/fullHours)
	c.Mask, c.XVector = c.Mask.Scale(effort), c.XVector.Scale(effort)
	if hours < leastHours {
		c.Mask.Width, c.XVector.Width = 0, 0
	}
	return c
}

func (j *Job) trainEmbedder(
	ctx context.Context, recordings *Recordings, v *dataset.Variety,
) (*encoder.Embedder, error) {
	config := j.Config.fitted(recordings.Hours())
	if config.Mask.Width+config.XVector.Width < j.Config.Mask.Width+j.Config.XVector.Width {
		j.warn("with under %g hours of audio the model gets no networks, and will do worse in noise", leastHours)
	}
	key, err := j.Key(recordings)
	if err != nil {
		return nil, err
	}
	key = shard.KeyOf(key, v.Indexes, config.Mask) // Every part hears the mask.
	networks := network.Trainer{Pool: j.Pool, Spectrum: config.Spectrum, Recordings: recordings, Variety: v}
	e := encoder.NewCepstral(config.Spectrum)
	if config.Mask.Width > 0 {
		e.Mask, err = keepNetwork(recordings.Work, shard.KeyOf(key, "mask"), func(checkpoint shard.Checkpoint) (*neural.Network, error) {
			return networks.TrainMask(ctx, config.Mask, checkpoint)
		})
		if err != nil {
			return nil, err
		}
	}
	for _, cepstra := range config.allCepstra() {
		e.Parts = append(e.Parts, encoder.Part{Cepstra: cepstra, Prune: config.IVector.Prune})
	}
	if err := j.trainIVectors(ctx, config, key, e, recordings, v); err != nil {
		return nil, err
	}
	if config.XVector.Width > 0 {
		frames := shard.KeyOf(key, "x-vector frames", config.XVector)
		part, err := keepNetwork(recordings.Work, shard.KeyOf(frames, "x-vector"), func(checkpoint shard.Checkpoint) (encoder.Part, error) {
			return networks.TrainXVector(ctx, config.XVector, frames, e, checkpoint)
		})
		if err == nil {
			err = recordings.Work.Release(frames)
		}
		if err != nil {
			return nil, err
		}
		e.Parts = append(e.Parts, part)
	}
	return model.Seal(e)
}

// keepNetwork trains a network from its last checkpoint, unless an earlier run finished it.
func keepNetwork[T any](w *shard.Work, key shard.Key, train func(shard.Checkpoint) (T, error)) (T, error) {
	state := shard.KeyOf(key, "state")
	result, err := shard.Keep(w, key, func() (T, error) { return train(w.Checkpoint(state)) })
	if err != nil {
		return result, err
	}
	return result, w.Discard(state)
}

// trainIVectors gives each part an extractor, from the recordings and from corrupted copies of them if the config asks.
func (j *Job) trainIVectors(
	ctx context.Context, config Config, key shard.Key, e *encoder.Embedder, recordings *Recordings, v *dataset.Variety,
) (err error) {
	key = shard.KeyOf(key, "i-vector frames", config.allCepstra(), config.IVector.Copies)
	clean := len(v.Indexes)
	stores := sync.OnceValues(func() ([]*dataset.FrameStore, error) {
		return dataset.StoreFrames(ctx, j.Pool, key, e, recordings, v.Sources, (1+config.IVector.Copies)*clean, func(i int) Copy {
			if i < clean {
				return Copy{Recording: v.Indexes[i]}
			}
			drawn, _ := v.Draw(v.NewRandom("ivector copy", i-clean), ivectorSeconds)
			return drawn
		})
	})
	for i := range e.Parts {
		t := ivector.Trainer{
			Config: config.IVector, Pool: j.Pool, Work: recordings.Work, Key: shard.KeyOf(key, i),
			Seed: j.Seed, Part: i, Stores: stores,
		}
		if e.Parts[i].Extractor, err = t.Train(ctx); err != nil {
			return err
		}
	}
	return recordings.Work.Release(key)
}

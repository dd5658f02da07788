package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/timbre/internal/calibrate"
	"example.com/timbre/internal/covariance"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/project"
	"example.com/timbre/internal/scorer"
	"example.com/timbre/plda"
)

// shardSize is the number of samples that are projected and accumulated at a time.
const shardSize = 8192

// Sample is a training embedding.
type Sample = scorer.Sample

func isNoisy(s Sample) bool { return s.Condition != "" && s.Condition != plda.Clean }

// Fit trains the back end that the method names. Samples without speech are left out.
func Fit(ctx context.Context, pool parallel.Pool, config Config, name string, samples []Sample) (*Backend, error) {
	m, err := findMethod(name)
	if err = cmp.Or(err, config.Validate()); err != nil {
		return nil, err
	}
	if name == MethodCosine {
		return Cosine(), nil
	}
	b, err := fitCalibrated(ctx, pool, config, m, samples)
	if err != nil {
		return nil, fmt.Errorf("back end %q: %w", name, err)
	}
	return b, nil
}

func fitCalibrated(ctx context.Context, pool parallel.Pool, config Config, m method, samples []Sample) (*Backend, error) {
	samples = without(samples, func(s Sample) bool { return !s.HasSpeech() || isNoisy(s) && m.cleanPLDA && m.rule == "" })
	if err := checkSamples(samples, m); err != nil {
		return nil, err
	}
	if m.name == MethodRobust {
		fitted, _, err := scorer.Fit(ctx, pool, samples, scorer.DefaultThreshold)
		return FromScorer(fitted, samples[0].Embedder), err
	}
	folds := holdOut(samples, config.Folds)
	var full *Backend
	advance := pool.Stage("back end "+m.name, len(folds)+1)
	err := pool.Each(ctx, len(folds)+1, func(_, i int) (err error) {
		defer advance(1)
		if i == 0 {
			full, err = fitRaw(ctx, config, m, samples)
			return err
		}
		return folds[i-1].run(ctx, config, m, samples)
	})
	if err != nil || config.Folds == 0 {
		return full, err
	}
	return full, full.calibrateOn(folds, samples, config.TargetPrior)
}

func without(samples []Sample, drop func(Sample) bool) []Sample {
	return slices.DeleteFunc(slices.Clone(samples), drop)
}

func checkSamples(samples []Sample, m method) error {
	if m.cleanPLDA && !slices.ContainsFunc(samples, func(s Sample) bool { return !isNoisy(s) }) {
		return fmt.Errorf("it needs speech in the condition %q, and there is none", plda.Clean)
	}
	if len(scorer.ListSpeakers(samples)) < 2 {
		return errors.New("it needs speech from at least two speakers")
	}
	var embedder string
	for _, s := range samples {
		embedder = cmp.Or(embedder, s.Embedder)
		if err := checkClip(s.Embedding, len(samples[0].Vector), embedder); err != nil {
			return fmt.Errorf("speaker %q: %w", s.Speaker, err)
		}
	}
	return nil
}

func vectorsOf(samples []Sample) [][]float32 {
	vectors := make([][]float32, len(samples))
	for i, s := range samples {
		vectors[i] = s.Vector
	}
	return vectors
}

// fitRaw trains everything but the calibration.
func fitRaw(ctx context.Context, config Config, m method, samples []Sample) (*Backend, error) {
	b := &Backend{
		Name: m.name, Embedder: samples[0].Embedder, Rule: m.rule,
		Negligible: config.Negligible, Calibration: calibrate.Identity(),
	}
	modelled := samples
	if m.cleanPLDA {
		modelled = without(samples, isNoisy)
	}
	labels := make([]string, len(modelled))
	for i, s := range modelled {
		labels[i] = s.Speaker
	}
	var err error
	if b.Projection, err = project.Fit(vectorsOf(modelled), labels, config.LDA); err != nil {
		return nil, err
	}
	stats, err := accumulate(b.Projection, modelled)
	if err != nil {
		return nil, err
	}
	core, dim, speakers := config.core(m), b.Projection.Transform.Rows, len(scorer.ListSpeakers(modelled))
	core.BetweenShrinkage = enough(core.BetweenShrinkage, dim, speakers)
	core.WithinShrinkage = enough(core.WithinShrinkage, dim, len(modelled)-speakers)
	model, err := stats.Train(ctx, core)
	if err != nil {
		return nil, err
	}
	b.Groups = storedGroups(model)
	if m.rule != "" {
		if b.Bank, err = fitBank(b.Projection, samples, config.NoiseShrinkage); err != nil {
			return nil, err
		}
	}
	if len(b.Conditions()) > 1 {
		b.Priors = config.Priors
	}
	_, err = b.core()
	return b, err
}

// enough raises a shrinkage to what so few observations need, unless none was asked for.
func enough(shrinkage float64, dim, count int) float64 {
	if shrinkage == 0 {
		return 0
	}
	return max(shrinkage, covariance.Needed(dim, count))
}

func accumulate(projection project.Projection, samples []Sample) (total *plda.Stats, err error) {
	for shard := range slices.Chunk(samples, shardSize) {
		projected := projection.Apply(vectorsOf(shard))
		rows := make([]plda.Sample, len(shard))
		for i, s := range shard {
			rows[i] = plda.Sample{Vector: projected.Row(i), Speaker: s.Speaker, Condition: s.Condition}
		}
		stats, err := plda.Accumulate(rows)
		if err != nil {
			return nil, err
		}
		if total == nil {
			total = stats
		} else if err := total.Merge(stats); err != nil {
			return nil, err
		}
	}
	return total, nil
}

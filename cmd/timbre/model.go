package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/timbre"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/kaldi"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/train"
)

const builtinName = model.BuiltinName

func isBuiltin(name string) bool { return name == "" || name == builtinName }

func loadPublic(name string) (*timbre.Model, error) { return timbre.Load(cmp.Or(name, builtinName)) }

// loadModel reads the model that --model names, which may be a Kaldi PLDA, or else the built-in model.
func (a *app) loadModel() (*model.Model, error) {
	if isBuiltin(a.model) {
		return model.Builtin()
	}
	path, err := model.Locate(a.model)
	if err != nil {
		return nil, err
	}
	return a.orKaldi(model.Load(path))
}

// loadBackend is loadModel for scoring stored vectors by one method.
func (a *app) loadBackend(method string) (*model.Model, error) {
	if isBuiltin(a.model) {
		return model.LoadBackend("", method)
	}
	path, err := model.Locate(a.model)
	if err != nil {
		return nil, err
	}
	return a.orKaldi(model.LoadBackend(path, method))
}

func (a *app) orKaldi(m *model.Model, err error) (*model.Model, error) {
	if err != nil {
		if imported, importErr := model.ImportKaldi(a.model, "", ""); !errors.Is(importErr, kaldi.ErrNotPLDA) {
			return imported, importErr
		}
	}
	return m, err
}

// decider is the public form of the model, with a method and the flags' threshold.
func (a *app) decider(method string, f thresholdFlags) (m *timbre.Model, err error) {
	if m, err = loadPublic(a.model); err == nil {
		m, err = m.WithMethod(method)
	}
	if err == nil && f.hasThreshold {
		m, err = m.WithThreshold(f.threshold)
	}
	return m, err
}

// tryRows embeds the rows, with an error or nil for each. It names each clip without speech.
func (a *app) tryRows(ctx context.Context, m *model.Model, rows []corpus.Row) (embeddings []embedding.Embedding, failures []error, err error) {
	return a.tryRowsIn(ctx, &train.Job{Pool: a.pool()}, m, rows)
}

func (a *app) tryRowsIn(ctx context.Context, job *train.Job, m *model.Model, rows []corpus.Row) (embeddings []embedding.Embedding, failures []error, err error) {
	if err := m.CheckAudio(); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", a.model, err)
	}
	if embeddings, failures, err = job.Extract(ctx, m, rows); err != nil {
		return nil, nil, err
	}
	for i, e := range embeddings {
		if failures[i] == nil && !e.HasSpeech() {
			a.warn("%s (%s) has no speech, or under %g s of it, and so gives no evidence", rows[i].ID, rows[i].Name(), m.Embedder.MinSpeechSeconds())
		}
	}
	return embeddings, failures, nil
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/evaluate"
	"example.com/timbre/internal/model"
)

// A system is one of Timbre's models with one of its back ends.
type system struct {
	*protocol
	model      string // empty for the built-in one
	method     string
	threshold  float64
	embeddings string // the folder, which models share if the program and their embedder are the same
}

func (s system) String() string {
	name := "The built-in model"
	if s.model != "" {
		name = "`" + filepath.Base(s.model) + "`"
	}
	return fmt.Sprintf("%s, method %s, threshold %.3g", name, s.method, s.threshold)
}

func listSystems(p *protocol, models, methods []string) ([]system, error) {
	var systems []system
	for _, path := range models {
		m, path, err := loadModel(path)
		if err != nil {
			return nil, err
		}
		if m.Embedder == nil {
			return nil, fmt.Errorf("%s: %w", path, model.ErrNoEmbedder)
		}
		key, err := harness.HashFile(p.program, m.Embedder.ID)
		if err != nil {
			return nil, err
		}
		for _, method := range methods {
			b, err := m.Backend(method)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", cmp.Or(path, "the built-in model"), err)
			}
			systems = append(systems, system{p, path, b.Name, m.Threshold, filepath.Join(p.folder, "timbre-"+key)})
		}
	}
	return systems, nil
}

// loadModel also returns the path as a command in another folder needs it.
func loadModel(path string) (m *model.Model, absolute string, err error) {
	if path == "" {
		m, err = model.Builtin()
		return m, "", err
	}
	if absolute, err = filepath.Abs(path); err == nil {
		m, err = model.Load(path)
	}
	return m, absolute, err
}

func (s system) measure(ctx context.Context, c condition) (_ *evaluate.Evaluation, err error) {
	var sides [2]string
	for i, v := range c.sides() {
		sides[i], err = s.Ensure(filepath.Join(s.embeddings, v.String()+".npz"), func(draft string) error {
			list, err := s.audio(ctx, v)
			if err != nil {
				return err
			}
			return s.Run(ctx, s.timbre, "extract", list, "-o", draft, "--model", cmp.Or(s.model, "builtin"))
		})
		if err != nil {
			return nil, err
		}
	}
	output := filepath.Join(s.Scratch, "scores")
	err = s.Run(ctx, s.timbre, "score", s.trialsFile, "--enroll", sides[0], "--test", sides[1], "-o", output, "--model", cmp.Or(s.model, "builtin"), "--method", s.method)
	if err != nil {
		return nil, err
	}
	scores, _, err := corpus.ReadScores(output, s.trials)
	if err != nil {
		return nil, err
	}
	return s.evaluate(scores, s.threshold)
}

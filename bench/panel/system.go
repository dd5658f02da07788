package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
)

// A system is a model under one build of the program.
type system struct {
	name, model string
	program     harness.Side
	cache       *harness.Cache
	threshold   float64
	// embedder and programHash name the cached embeddings.
	embedder, programHash string
	reuse                 bool // accept embeddings that another build made with this embedder
}

// openSystem parses MODEL or MODEL@PROGRAM. buildProgram returns the default program.
func openSystem(ctx context.Context, name string, s settings, cache *harness.Cache,
	buildProgram func() (string, error)) (_ *system, err error) {
	model, program, hasProgram := strings.Cut(name, "@")
	if hasProgram {
		program, err = filepath.Abs(program)
	} else {
		program, err = buildProgram()
	}
	if err == nil && model != "builtin" {
		model, err = filepath.Abs(model)
	}
	if err != nil {
		return nil, err
	}
	programHash, err := harness.HashFile(program, "")
	if err != nil {
		return nil, err
	}
	side := harness.Timbre(program, s.jobs)
	result, err := side.Run(ctx, cache.Scratch, 0, "info", "--json", "--model", model)
	if err != nil {
		return nil, err
	}
	var info struct {
		Threshold float64 `json:"threshold"`
		Embedder  struct {
			ID string `json:"id"`
		} `json:"embedder"`
	}
	if err := json.Unmarshal(result.Output, &info); err != nil || info.Embedder.ID == "" {
		return nil, fmt.Errorf("%s: timbre info names no embedder: %.200s", name, result.Output)
	}
	return &system{name, model, side, cache, info.Threshold, info.Embedder.ID, programHash, s.reuse}, nil
}

// extractEmbeddings returns the path of the embeddings of the clips in audioDirectory.
func (s *system) extractEmbeddings(ctx context.Context, audioDirectory string) (string, error) {
	getPath := func(programHash string) string {
		return filepath.Join(s.cache.Directory, "embeddings", s.embedder+"-"+programHash,
			filepath.Base(audioDirectory)+".npz")
	}
	if paths, _ := filepath.Glob(getPath("*")); s.reuse && len(paths) > 0 {
		return paths[0], nil
	}
	return s.cache.Ensure(getPath(s.programHash), func(draft string) error {
		return s.cache.Run(ctx, s.program, "extract", filepath.Join(audioDirectory, listName),
			"-o", draft, "--model", s.model)
	})
}

// scoreTrials scores every trial between the enrolment and the test directory with the model's default scorer.
func (s *system) scoreTrials(ctx context.Context, directories [2]string) ([]trial, error) {
	var paths [2]string
	var sides [2]map[string]embedding.Embedding
	for side, directory := range directories {
		var err error
		if paths[side], err = s.extractEmbeddings(ctx, directory); err != nil {
			return nil, err
		}
		set, err := embedding.Load(paths[side])
		if err != nil {
			return nil, err
		}
		sides[side] = map[string]embedding.Embedding{}
		for i, id := range set.IDs {
			sides[side][id] = set.Embeddings[i]
		}
	}
	rows, err := corpus.Read(filepath.Join(directories[0], listName), corpus.Options{})
	if err != nil {
		return nil, err
	}
	list, err := corpus.MakeTrials(rows)
	if err != nil {
		return nil, err
	}
	trialsPath, scoresPath := filepath.Join(s.cache.Scratch, "trials"), filepath.Join(s.cache.Scratch, "scores")
	if err := outfile.Write(trialsPath, list.Write); err != nil {
		return nil, err
	}
	if _, err := s.program.Run(ctx, s.cache.Scratch, 0, "score", trialsPath,
		"--enroll", paths[0], "--test", paths[1], "-o", scoresPath, "--model", s.model); err != nil {
		return nil, err
	}
	scores, _, err := corpus.ReadScores(scoresPath, list)
	if err != nil {
		return nil, err
	}
	trials := make([]trial, len(scores))
	for i, pair := range list.Pairs {
		enroll, test := sides[0][list.Enroll[pair.Enroll]], sides[1][list.Test[pair.Test]]
		trials[i] = trial{isTarget: list.Labels[i] == corpus.Target, sex: rows[pair.Enroll].Sex, llr: scores[i]}
		if trials[i].isDecided = enroll.HasSpeech() && test.HasSpeech(); trials[i].isDecided {
			trials[i].cosine = computeCosine(enroll.Vector, test.Vector)
		}
	}
	return trials, nil
}

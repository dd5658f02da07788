// Command library times calls of the Go packages for bench, which runs it as a process of its own so as to
// measure its memory. It prints a line for each kind of call: its seconds, a tab, and what it was.
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"example.com/timbre"
	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/train"
	"example.com/timbre/speakers"
)

func main() {
	works := map[string]func(ctx context.Context, path string) error{
		"decode": decode, "embed": embed, "scores": scores, "verify": verify, "train": trainStages,
	}
	if len(os.Args) < 3 || works[os.Args[1]] == nil {
		log.Fatal("usage: library decode|embed|verify CLIP, scores EMBEDDINGS, or train CORPUS GAUSSIANS RANK")
	}
	if err := works[os.Args[1]](context.Background(), os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func report(call func() error) error {
	seconds, err := harness.TimeCalls(call)
	fmt.Printf("%g\t\n", seconds)
	return err
}

func decode(ctx context.Context, path string) error {
	return report(func() error {
		_, err := harness.Samples(ctx, corpus.Row{Path: path})
		return err
	})
}

func embed(ctx context.Context, path string) error {
	m, err := timbre.Default()
	if err != nil {
		return err
	}
	return report(func() error {
		_, err := m.Embed(ctx, timbre.File(path))
		return err
	})
}

func scores(_ context.Context, path string) error {
	m, err := timbre.Default()
	set, loadErr := embedding.Load(path)
	if err := cmp.Or(err, loadErr); err != nil {
		return err
	}
	return report(func() error {
		voices, err := m.Prepare(set.Embeddings...)
		if err == nil {
			_, err = voices.Scores(voices)
		}
		return err
	})
}

// verify makes a store in the current folder.
func verify(ctx context.Context, path string) error {
	clip, err := os.ReadFile(path)
	store, openErr := speakers.Open(ctx, "speakers.db", speakers.Options{})
	if err := cmp.Or(err, openErr); err != nil {
		return err
	}
	defer store.Close()
	if _, err := store.Enroll(ctx, "ann", timbre.File(path)); err != nil {
		return err
	}
	return report(func() error {
		_, err := store.Verify(ctx, "ann", timbre.Reader(bytes.NewReader(clip)))
		return err
	})
}

// trainStages takes each stage to last from its announcement until the next one's.
func trainStages(ctx context.Context, path string) error {
	config, err := train.Preset("kaldi")
	rows, readErr := corpus.Read(path, corpus.Options{})
	if err := cmp.Or(err, readErr); err != nil || len(os.Args) != 5 {
		return cmp.Or(err, errors.New("train needs GAUSSIANS and RANK"))
	}
	config.IVector.Gaussians, _ = strconv.Atoi(os.Args[3]) // Training refuses a size of 0.
	config.IVector.Rank, _ = strconv.Atoi(os.Args[4])
	current, started := "", time.Now()
	progress := func(stage string, _, _ int) {
		if stage != current && current != "" {
			fmt.Printf("%g\t%s\n", time.Since(started).Seconds(), current)
			started = time.Now()
		}
		current = stage
	}
	job := train.Job{Config: config, Pool: parallel.Pool{Jobs: 1, Progress: progress}, Warn: func(string) {}}
	_, err = job.Train(ctx, rows)
	progress("", 0, 0)
	return err
}

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/linalg"
)

type bench struct {
	settings
	programs map[string]string
	results  map[string][]harness.Result // by command, since several rows share one
}

// run goes on after a row that fails, and returns the errors at the end.
func run(ctx context.Context, s settings, out io.Writer) (err error) {
	b := &bench{settings: s, programs: map[string]string{"ffmpeg": "ffmpeg"}, results: map[string][]harness.Result{}}
	if b.work == "" {
		if b.work, err = os.MkdirTemp("", "timbre-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.work)
	}
	if err := b.setUp(ctx); err != nil {
		return err
	}
	fmt.Fprintf(out, "Kernels: %s. Median of %d, and after the first two tables of %d.\n", linalg.Kernels(), b.repeats, b.wideRepeats)
	var failures []error
	for i, section := range b.sections() {
		heading, repeats := section.header(), b.repeats
		if i >= 2 {
			repeats = b.wideRepeats
		}
		for _, r := range section.rows {
			if !b.only.MatchString(section.heading+": "+r.work) || ctx.Err() != nil || runtime.NumCPU() < cores(r.commands[0]) {
				continue
			}
			if err := b.time(ctx, r, repeats); err != nil {
				log.Print(err)
				failures = append(failures, fmt.Errorf("%s: %w", r.work, err))
			} else if repeats > 0 {
				fmt.Fprint(out, heading, section.lines(r, b.results))
				heading = ""
			}
		}
	}
	return cmp.Or(ctx.Err(), errors.Join(failures...))
}

func (b *bench) setUp(ctx context.Context) (err error) {
	if b.work, err = filepath.Abs(b.work); err != nil {
		return err
	}
	if b.programs["kaldi"], err = harness.FindPeer(b.peer); err != nil {
		return err
	}
	for _, folder := range []string{"cmd/timbre", "bench/library", "bench/roofline", "bench/service"} {
		if b.programs[filepath.Base(folder)], err = harness.BuildProgram(ctx, b.work, folder); err != nil {
			return err
		}
	}
	return nil
}

// time lets a row's commands take turns, so that a drift in the machine's speed falls on both.
func (b *bench) time(ctx context.Context, r row, repeats int) error {
	for _, command := range r.commands {
		if _, err := b.words(ctx, command); err != nil {
			return err
		}
	}
	for range repeats {
		for _, command := range r.commands {
			if len(b.results[command]) >= repeats {
				continue
			}
			dir, err := os.MkdirTemp(b.work, "run-")
			if err := cmp.Or(err, b.warm(command)); err != nil {
				return err
			}
			result, err := b.execute(ctx, dir, command)
			if strings.HasPrefix(command, "timbre adapt") && bytes.Contains(result.Output, []byte(`"steps"`)) {
				err = nil // It did all its work, even if it then found the model no better.
			}
			if err := cmp.Or(err, os.RemoveAll(dir)); err != nil {
				return err
			}
			log.Printf("%.3f s (%.3f s of CPU), %.0f MB: %s", result.Seconds, result.CPUSeconds, result.Megabytes, command)
			b.results[command] = append(b.results[command], result)
		}
	}
	return nil
}

// words splits a command, and puts in the paths of its inputs.
func (b *bench) words(ctx context.Context, command string) (words []string, err error) {
	words = strings.Fields(command)
	for i, word := range words {
		if name, isInput := strings.CutPrefix(word, "@"); isInput && b.programs[name] != "" {
			words[i] = b.programs[name]
		} else if isInput {
			if words[i], err = b.input(ctx, name); err != nil {
				return nil, err
			}
		}
	}
	return words, nil
}

// warm reads a command's inputs, and the recordings that they list, into the operating system's cache.
func (b *bench) warm(command string) error {
	for word := range strings.FieldsSeq(command) {
		name, isInput := strings.CutPrefix(word, "@")
		if !isInput {
			continue
		}
		path := filepath.Join(b.work, name)
		paths, _ := filepath.Glob(filepath.Join(path, "*"))
		paths = append(paths, path)
		if stem, isKaldis := strings.CutSuffix(path, ".scp"); isKaldis || strings.HasSuffix(path, ".tsv") {
			rows, err := corpus.Read(strings.TrimSuffix(stem, ".tsv")+".tsv", corpus.Options{})
			if err != nil {
				return err
			}
			for _, row := range rows {
				paths = append(paths, row.Path)
			}
		}
		for _, path := range paths {
			if file, err := os.Open(path); err == nil {
				_, _ = io.Copy(io.Discard, file) // A folder cannot be read, and need not be.
				_ = file.Close()
			}
		}
	}
	return nil
}

func cores(command string) int { return 1 + strings.Count(command, "CORES=2") }

func (b *bench) execute(ctx context.Context, dir, command string) (harness.Result, error) {
	words, err := b.words(ctx, command)
	if err != nil {
		return harness.Result{}, err
	}
	at := slices.IndexFunc(words, func(word string) bool { return b.programs[word] != "" })
	side := harness.Program
	switch words[at] {
	case "timbre":
		side = harness.Timbre
	case "kaldi":
		side = harness.Kaldi
	}
	return side(b.programs[words[at]], cores(command)).With(words[:at]...).Run(ctx, dir, cores(command), words[at+1:]...)
}

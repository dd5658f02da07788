package train

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/shard"
)

// run is a job in a folder that notes its stages, and may be stopped after two steps of one.
type run struct {
	options shard.Options
	jobs    int
	stopIn  string
	stages  []string
}

func (r *run) do(ctx context.Context, job Job, work func(context.Context, *Job) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var mutex sync.Mutex
	job.Work = must(shard.Open(r.options))
	job.Pool = parallel.Pool{Jobs: r.jobs, Progress: func(stage string, done, total int) {
		mutex.Lock()
		defer mutex.Unlock()
		if done == 0 {
			r.stages = append(r.stages, fmt.Sprint(stage, " ", total))
		} else if stage == r.stopIn && done == 2 {
			stop()
		}
	}}
	err := work(ctx, &job)
	return errors.Join(err, job.Work.Close(err == nil))
}

func (r *run) train(ctx context.Context, c Config, rows []corpus.Row) ([]byte, error) {
	var file bytes.Buffer
	err := r.do(ctx, Job{Config: c}, func(ctx context.Context, job *Job) error {
		m, err := job.Train(ctx, rows)
		if err != nil {
			return err
		}
		return m.Write(&file)
	})
	return file.Bytes(), err
}

func (r *run) did(stage string) bool {
	return slices.ContainsFunc(r.stages, func(s string) bool { return strings.HasPrefix(s, stage) })
}

// Each run has another number of threads.
func TestAStoppedRunGoesOnToTheSameBytes(t *testing.T) {
	c, rows := tinyRecipe()
	folder := filepath.Join(t.TempDir(), "work")
	for i, stage := range []string{"mask", "features", "statistics", "x-vector network", "embedding", ""} {
		r := run{options: shard.Options{Folder: folder}, jobs: 1 + i%3, stopIn: stage}
		file, err := r.train(t.Context(), c, rows)
		if stage != "" && !errors.Is(err, context.Canceled) || stage == "" && (err != nil || !bytes.Equal(file, tinyModel())) {
			t.Fatalf("the run that should stop in %q gave %v, or other bytes", stage, err)
		}
		if want := fmt.Sprint("mask ", c.Mask.Steps-3); i == 1 && r.stages[0] != want || i > 1 && r.did("mask") {
			t.Errorf("run %d did %v", i+1, r.stages)
		}
	}
	if _, err := os.Stat(folder); err == nil {
		t.Error("the work folder is left")
	}
}

// copied lists copies of the examples, which a test may change.
func copied(t *testing.T) (rows []corpus.Row) {
	folder := t.TempDir()
	for i, name := range []string{"awb-1", "awb-2", "rms-1", "rms-2", "slt-1", "slt-2"} {
		rows = append(rows, corpus.Row{ID: name, Speaker: name[:3], Session: name, Path: filepath.Join(folder, name+".flac")})
		must(0, os.WriteFile(rows[i].Path, must(os.ReadFile("../../examples/"+name+".flac")), 0o600))
	}
	return rows
}

func tinyKaldi() Config {
	c := must(Preset("kaldi"))
	c.IVector.Gaussians, c.IVector.Rank, c.IVector.SampleIterations, c.IVector.Iterations = 8, 4, 3, 2
	return c
}

func TestACacheServesOnlyWhatIsUnchanged(t *testing.T) {
	rows, c, cache := copied(t), tinyKaldi(), shard.Options{Folder: t.TempDir(), Cache: true}
	must((&run{options: cache}).train(t.Context(), c, rows))
	for _, step := range []struct {
		name, first string
		change      func()
	}{
		{"nothing", "", func() {}},
		{"the back end", "back end", func() { c.Backend.WithinShrinkage = 0.3 }},
		{"the rank", "total variability", func() { c.IVector.Rank++ }},
		{"the pruning", "statistics", func() { c.IVector.Prune *= 2 }},
		{"the stride", "background model", func() { c.IVector.Stride++ }},
		{"the cepstra", "features", func() { c.Cepstra.Lifter = 0 }},
		{"a label", "features", func() { rows[0].Speaker = "rms" }},
		{"a part", "decoding 1", func() { rows[1].End = 5 * time.Second }},
		{"a file", "decoding 1", func() { must(0, os.WriteFile(rows[2].Path, must(os.ReadFile(rows[3].Path)), 0o600)) }},
		{"the rate", "decoding 6", func() { c.Spectrum.Rate, c.Spectrum.HighHz = 8000, 3800 }},
	} {
		step.change()
		cached, fresh := run{options: cache}, run{options: shard.Options{Folder: t.TempDir()}}
		if !bytes.Equal(must(cached.train(t.Context(), c, rows)), must(fresh.train(t.Context(), c, rows))) {
			t.Errorf("a change of %s gave a stale model", step.name)
		}
		if got := strings.Join(cached.stages, ", "); !strings.HasPrefix(got, step.first) || step.first == "" && got != "" {
			t.Errorf("a change of %s ran %q, which should start with %q", step.name, got, step.first)
		}
	}
}

func TestDamagedWorkFilesAreMadeAgain(t *testing.T) {
	rows, c, random := copied(t), tinyKaldi(), rand.New(rand.NewPCG(1, 2))
	cache := shard.Options{Folder: t.TempDir(), Cache: true}
	want := must((&run{options: cache}).train(t.Context(), c, rows))
	for _, damage := range []func([]byte) []byte{
		func(data []byte) []byte { data[random.IntN(len(data))] ^= 4; return data },
		func(data []byte) []byte { return data[:random.IntN(len(data))] },
	} {
		for _, path := range must(filepath.Glob(filepath.Join(cache.Folder, "*"))) {
			must(0, os.WriteFile(path, damage(must(os.ReadFile(path))), 0o600))
		}
		r := run{options: cache}
		if !bytes.Equal(must(r.train(t.Context(), c, rows)), want) || !r.did("decoding") || !r.did("back end") {
			t.Errorf("the model differs, or too little was made again: %v", r.stages)
		}
	}
}

func TestExtractionGoesOnAndTriesBadFilesAgain(t *testing.T) {
	rows, m := copied(t), must(model.Builtin())
	want, _, err := Extract(t.Context(), parallel.Pool{}, m, rows)
	must(0, errors.Join(err, os.Rename(rows[0].Path, rows[0].Path+".away")))
	extract := func(ctx context.Context, job *Job) error {
		got, failures, err := job.Extract(ctx, m, rows)
		if err = errors.Join(err, errors.Join(failures...)); err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
			t.Error("the embeddings differ from those made in memory")
		}
		return err
	}
	r := run{options: shard.Options{Folder: t.TempDir()}}
	if err := r.do(t.Context(), Job{}, extract); !strings.Contains(fmt.Sprint(err), rows[0].Path) {
		t.Fatalf("the missing file gave %v", err)
	}
	must(0, os.Rename(rows[0].Path+".away", rows[0].Path))
	must(0, r.do(t.Context(), Job{}, extract))
	if got := strings.Join(r.stages, ", "); got != "extracting 6, extracting 1" {
		t.Errorf("the runs did %s", got)
	}
}

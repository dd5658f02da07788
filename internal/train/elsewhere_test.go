package train

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/testenv"
)

const folderVariable = "TIMBRE_TEST_VICTIM"

// The test runs itself as the process that is killed, which saves so often that many kills fall in a save.
func TestAKilledRunEndsWithTheSameBytes(t *testing.T) {
	testenv.Full(t)
	if folder := os.Getenv(folderVariable); folder != "" {
		c, rows := tinyRecipe()
		r := run{options: shard.Options{Folder: filepath.Join(folder, "work"), Interval: 5 * time.Millisecond}}
		must(0, os.WriteFile(filepath.Join(folder, "model"), must(r.train(t.Context(), c, rows)), 0o600))
		return
	}
	const wanted = 20
	want, random := tinyModel(), rand.New(rand.NewPCG(1, 2))
	for kills, folder := 0, t.TempDir(); ; {
		patience := time.Hour
		if kills < wanted {
			patience = time.Duration(random.Int64N(int64(400 * time.Millisecond)))
		}
		ctx, stop := context.WithTimeout(t.Context(), patience)
		victim := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
		victim.Env = append(os.Environ(), folderVariable+"="+folder)
		output, err := victim.CombinedOutput()
		killed := err != nil && ctx.Err() != nil
		stop()
		switch {
		case killed:
			kills++
		case err != nil || !bytes.Equal(must(os.ReadFile(filepath.Join(folder, "model"))), want):
			t.Fatalf("after %d kills, the model differs or the run failed: %v\n%s", kills, err, output)
		case kills == wanted:
			return
		}
	}
}

// tasks is a shard.Runner that makes each shard here, as a task would.
type tasks func(shard.Shard) error

func (run tasks) Run(_ context.Context, array shard.Array) error {
	missing, err := array.Missing()
	for _, number := range missing {
		err = errors.Join(err, run(shard.Shard{Stage: array.Stage, Number: number}))
	}
	if missing, _ = array.Missing(); err == nil && len(missing) > 0 {
		return errors.New("a task made no result")
	}
	return err
}

func TestTasksGiveTheSameBytes(t *testing.T) {
	testenv.Full(t)
	c, rows := tinyRecipe()
	r := run{options: shard.Options{Folder: t.TempDir(), Tasks: 2}}
	r.options.Runner = tasks(func(s shard.Shard) error {
		job := Job{Config: c, Work: must(shard.Open(shard.Options{Folder: r.options.Folder, Tasks: 2, Shard: s}))}
		_, err := job.Train(t.Context(), rows)
		return job.Work.EndTask(err)
	})
	if !bytes.Equal(must(r.train(t.Context(), c, rows)), tinyModel()) || r.did("features") || r.did("embedding") {
		t.Errorf("the model differs, or the run itself did too much: %v", r.stages)
	}
}

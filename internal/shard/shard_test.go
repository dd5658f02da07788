package shard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/timbre/internal/parallel"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// inProcess runs each task here, the last first. It calls after when a stage is done.
type inProcess struct {
	options Options
	program func(*Work) error
	stages  []int // their shards
	after   func()
}

func (r *inProcess) Run(_ context.Context, array Array) error {
	r.stages = append(r.stages, array.Shards)
	for range 3 {
		missing, err := array.Missing()
		if err != nil || len(missing) == 0 {
			if r.after != nil {
				r.after()
			}
			return err
		}
		for _, number := range slices.Backward(missing) {
			options := r.options
			options.Shard = Shard{array.Stage, number}
			w := must(Open(options))
			_ = w.EndTask(r.program(w)) // Only its result counts.
		}
	}
	return errors.New("a task made no result")
}

func (r *inProcess) run() error {
	options := r.options
	options.Runner = r
	w := must(Open(options))
	return errors.Join(r.program(w), w.Close(true))
}

func TestHundredsOfSumsMergeInATree(t *testing.T) {
	const items = 1000
	var total []float64
	r := &inProcess{options: Options{Folder: filepath.Join(t.TempDir(), "work"), Tasks: 300}}
	r.program = func(w *Work) error {
		sums := [][]float64{{0}, {0, 0}}
		err := Sum(t.Context(), w, Stage{Key: KeyOf("squares"), Items: items}, sums, func(_ context.Context, item int) error {
			sums[0][0]++
			sums[1][1] += float64(item * item)
			return nil
		})
		total = slices.Concat(sums...)
		return err
	}
	r.after = func() { // One result is damaged before it is merged.
		paths := must(filepath.Glob(filepath.Join(r.options.Folder, "*-299.shard")))
		must(0, os.Truncate(paths[0], 20))
		r.after = nil
	}
	must(0, r.run())
	if want := []float64{items, 0, (items - 1) * items * (2*items - 1) / 6}; !slices.Equal(total, want) {
		t.Errorf("the sums are %v, want %v", total, want)
	}
	if want := []int{300, 19, 300, 19, 2}; !slices.Equal(r.stages, want) {
		t.Errorf("the stages had %v shards, want %v", r.stages, want)
	}
	if _, err := os.Stat(r.options.Folder); err == nil {
		t.Error("the folder is left")
	}
}

func TestASumGoesOnFromItsCheckpoint(t *testing.T) {
	options, added := Options{Folder: t.TempDir()}, 0
	for _, stopAt := range []int{3, 7, -1} {
		ctx, stop := context.WithCancel(t.Context())
		w, sum := must(Open(options)), []float64{0}
		err := Sum(ctx, w, Stage{Items: 10}, [][]float64{sum}, func(_ context.Context, item int) error {
			if added++; item == stopAt {
				stop()
			}
			sum[0] += float64(item)
			return nil
		})
		stop()
		must(0, w.Close(err == nil))
		if (err == nil) != (stopAt < 0) || err == nil && (sum[0] != 45 || added != 10) {
			t.Errorf("the sum is %v after %d additions; %v", sum, added, err)
		}
	}
}

func TestATaskWithOtherSettingsMakesNothing(t *testing.T) {
	w := must(Open(Options{Folder: t.TempDir(), Tasks: 2, Shard: Shard{KeyOf("another stage").String(), 0}}))
	_, err := Collect(t.Context(), w, Stage{Items: 2}, func(item int) (int, error) { return item, nil })
	if err = w.EndTask(err); !errors.Is(err, errAstray) || w.Size() > 0 {
		t.Errorf("it made %d bytes, and gave %v", w.Size(), err)
	}
}

func TestOnlyLastingRecordsServeTheNextRun(t *testing.T) {
	options := Options{Folder: t.TempDir(), Cache: true, Interval: time.Nanosecond}
	for _, want := range [][]int{{0, 1, 2}, {1, 2}} {
		var made []int
		w := must(Open(options))
		s := must(Map(t.Context(), w, Stage{Items: 3, Pool: parallel.Pool{Jobs: 1}}, func(_ int, items []int, put Put) error {
			made = append(made, items...)
			return put(items[0], []Kind{Lasting, Fleeting, Failure}[items[0]], []byte("record"))
		}))
		part := make([]byte, 3)
		must(0, s.Read(part, 1, 2))
		if !slices.Equal(made, want) || string(part) != "cor" || s.Len(2) != 0 || fmt.Sprint(s.Failure(2)) != "record" {
			t.Errorf("it made %v, read %q, and failed with %v", made, part, s.Failure(2))
		}
		must(0, w.Close(true))
	}
}

func TestATaskThatIsStoppedReportsNoFailure(t *testing.T) {
	r := &inProcess{options: Options{Folder: t.TempDir(), Tasks: 1}}
	tries, failure := 0, errors.New("not run")
	r.program = func(w *Work) error {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		s, err := Map(ctx, w, Stage{Items: 1}, func(_ int, _ []int, put Put) error {
			if tries++; tries == 1 {
				defer stop()
				return put(0, Failure, []byte("the decoder was killed"))
			}
			return put(0, Lasting, nil)
		})
		if err == nil {
			failure = s.Failure(0)
		}
		return err
	}
	if err := r.run(); err != nil || failure != nil || tries != 2 {
		t.Errorf("%d tries gave %v and the failure %v", tries, err, failure)
	}
}

func TestAnotherBuildReusesNothing(t *testing.T) {
	options, original := Options{Folder: t.TempDir(), Cache: true}, build
	t.Cleanup(func() { build = original })
	var got []int
	for run, version := range []string{"one", "one", "two"} {
		build = func() Key { return KeyOf(version) }
		w := must(Open(options))
		got = append(got, must(Keep(w, Key{}, func() (int, error) { return run, nil })))
		must(0, w.Close(true))
	}
	if !slices.Equal(got, []int{0, 0, 2}) {
		t.Errorf("the values came from the runs %v", got)
	}
}

func TestEveryDamagedByteIsNoticed(t *testing.T) {
	w := must(Open(Options{Folder: t.TempDir()}))
	defer w.Close(true)
	c, state := w.Checkpoint(Key{}), []byte("state")
	must(0, writeState(c.path, 7, [][]byte{state}))
	sound := must(os.ReadFile(c.path))
	for i := range sound {
		flipped := slices.Clone(sound)
		flipped[i] ^= 0x80
		for _, damaged := range [][]byte{flipped, sound[:i]} {
			must(0, os.WriteFile(c.path, damaged, 0o600))
			restored := make([]byte, len(state))
			if steps := must(c.Restore(restored)); steps != 0 || !bytes.Equal(restored, make([]byte, len(state))) {
				t.Fatalf("damage at byte %d gave %q after %d steps", i, restored, steps)
			}
		}
	}
}

func TestAFolderServesOneRunAndKeepsOthersFiles(t *testing.T) {
	options := Options{Folder: t.TempDir(), Interval: time.Nanosecond}
	notes := filepath.Join(options.Folder, "notes.log")
	must(0, os.WriteFile(notes, nil, 0o600))
	w := must(Open(options))
	must(Keep(w, Key{}, func() (int, error) { return 1, nil }))
	if _, err := Open(options); !strings.Contains(fmt.Sprint(err), "another run is using") {
		t.Errorf("a second run got %v", err)
	}
	must(0, w.Close(true))
	if left := must(filepath.Glob(filepath.Join(options.Folder, "*"))); !slices.Equal(left, []string{notes}) {
		t.Errorf("the folder holds %v", left)
	}
}

func TestANewFolderIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	w := must(Open(Options{Folder: filepath.Join(t.TempDir(), "work")}))
	defer w.Close(true)
	if mode := must(os.Stat(w.Folder)).Mode().Perm(); mode != 0o700 {
		t.Errorf("it has mode %v", mode)
	}
}

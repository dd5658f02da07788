package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/timbre/internal/parallel"
)

// errTaskDone ends the program of a task that has made its shard.
var errTaskDone = errors.New("the shard is made")

var errVanished = errors.New("work files were deleted while in use")

var errAstray = errors.New("this task does not find what its run made: the program, a setting or an input has changed since the run began, " +
	"a work file was damaged, or this node does not share the work folder")

// Stage is a step of a run whose items, numbered from 0, are independent.
type Stage struct {
	Name  string
	Key   Key
	Items int
	// IDs, if they are set, identify the items in place of their numbers. A result then serves any list that has its item.
	IDs []uint64
	// Batch is the most items that a thread takes at once. Zero means one.
	Batch int
	Pool  parallel.Pool
}

func (s Stage) id(item int) uint64 {
	if s.IDs != nil {
		return s.IDs[item]
	}
	return uint64(item)
}

// Shard is one of the equal parts of a stage.
type Shard struct {
	Stage  string
	Number int
}

// Array is the shards of a stage, for a Runner.
type Array struct {
	// Name is for people, and Stage for a Shard. The Runner may leave files named Stage*.log in the folder.
	Name, Stage string
	Shards      int
	// Missing lists the shards whose results are not in the folder.
	Missing func() ([]int, error)
}

// Runner has shards made by other processes, each of which runs the same program with its Options.Shard.
type Runner interface {
	// Run returns when no shard is missing.
	Run(ctx context.Context, array Array) error
}

// EndTask takes the place of Close in a task. It is given the error that the program ended with, and returns the task's.
func (w *Work) EndTask(err error) error {
	for _, store := range w.stores {
		store.Close()
	}
	if errors.Is(err, errTaskDone) {
		return nil
	}
	return cmp.Or(err, errAstray)
}

// division cuts items into shards.
type division struct {
	stage         string
	items, shards int
}

func (w *Work) divide(items, most int, identity ...any) division {
	shards := max(1, min(items, most))
	return division{w.prefix(KeyOf(append(identity, items, shards)...)), items, shards}
}

func (d division) span(shard int) (first, end int) {
	return shard * d.items / d.shards, (shard + 1) * d.items / d.shards
}

func (w *Work) isMine(d division) bool {
	return w.Shard.Stage == d.stage && w.Shard.Number >= 0 && w.Shard.Number < d.shards
}

func (w *Work) runElsewhere(ctx context.Context, name string, key Key, d division, missing func() ([]int, error)) error {
	if err := w.save(); err != nil {
		return err
	}
	if err := w.Runner.Run(ctx, Array{Name: name, Stage: d.stage, Shards: d.shards, Missing: missing}); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	w.remove(w.prefix(key), draftSuffix)
	w.remove(d.stage, ".log")
	return nil
}

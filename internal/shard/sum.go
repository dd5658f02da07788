package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tphakala/simd/f64"
)

const (
	// fanIn is the most results that one process merges. More are merged by a tree of tasks.
	fanIn        = 16
	mostAttempts = 4
)

// Sum adds every item to sums, which start at zero, by calling add on one item after another; add has the threads.
// Its additions must be exact, so that no bit depends on how the items are divided or merged.
// However many shards there are, the only memory is the sums. Discard the key once their use is saved.
func Sum(ctx context.Context, w *Work, stage Stage, sums [][]float64, add func(ctx context.Context, item int) error) error {
	s := summer{w, stage, sums, add}
	if w.Runner == nil && !w.IsTask() {
		return s.accumulate(ctx, w.Checkpoint(stage.Key), 0, stage.Items)
	}
	levels := []division{w.divide(stage.Items, w.Tasks, stage.Key)}
	for last := levels[0]; last.shards > fanIn; last = levels[len(levels)-1] {
		levels = append(levels, w.divide(last.shards, (last.shards+fanIn-1)/fanIn, last.stage))
	}
	if w.IsTask() {
		return s.serve(ctx, levels)
	}
	for attempt := 1; ; attempt++ {
		// A merge deletes a damaged result, and then the loop has it made again.
		if err := s.gather(ctx, levels); !errors.Is(err, errDamaged) || attempt == mostAttempts {
			return err
		}
		for _, sum := range sums {
			clear(sum)
		}
	}
}

type summer struct {
	work  *Work
	stage Stage
	sums  [][]float64
	add   func(ctx context.Context, item int) error
}

func (s summer) arrays() (arrays [][]byte) {
	for _, sum := range s.sums {
		arrays = append(arrays, Bytes(sum))
	}
	return arrays
}

func (s summer) path(d division, shard int, detail string) string {
	return s.work.path(s.stage.Key, fmt.Sprintf("-%.8s-%d%s", d.stage, shard, detail))
}

func (s summer) accumulate(ctx context.Context, checkpoint Checkpoint, first, end int) error {
	done, err := checkpoint.Restore(s.arrays()...)
	advance := s.stage.Pool.Stage(s.stage.Name, end-first-done)
	for ; err == nil && first+done < end; done++ {
		// An item that stopped halfway would spoil the sums.
		if err = s.add(context.WithoutCancel(ctx), first+done); err == nil {
			err = checkpoint.Reached(ctx, done+1, s.arrays()...)
		}
		advance(1)
	}
	return err
}

func (s summer) serve(ctx context.Context, levels []division) (err error) {
	level := slices.IndexFunc(levels, s.work.isMine)
	if level < 0 {
		return errAstray
	}
	d, shard := levels[level], s.work.Shard.Number
	first, end := d.span(shard)
	if level == 0 {
		err = s.accumulate(ctx, Checkpoint{s.work, s.path(d, shard, "-partial")}, first, end)
	} else {
		err = s.merge(ctx, levels[level-1], first, end)
	}
	if err == nil {
		err = writeFile(s.path(d, shard, ""), s.arrays()...)
	}
	if err != nil {
		return err
	}
	removeAll([]string{s.path(d, shard, "-partial")})
	return errTaskDone
}

func (s summer) gather(ctx context.Context, levels []division) error {
	name := s.stage.Name
	for level, d := range levels {
		err := s.work.runElsewhere(ctx, name, s.stage.Key, d, func() ([]int, error) {
			if level > 0 && len(s.missing(levels[level-1])) > 0 {
				return nil, errDamaged
			}
			return s.missing(d), nil
		})
		if err != nil {
			return err
		}
		name = s.stage.Name + ", merging"
	}
	top := levels[len(levels)-1]
	return s.merge(ctx, top, 0, top.shards)
}

func (s summer) missing(d division) (shards []int) {
	paths := s.work.list(s.work.prefix(s.stage.Key), wholeSuffix)
	for shard := range d.shards {
		if _, found := slices.BinarySearch(paths, s.path(d, shard, "")); !found {
			shards = append(shards, shard)
		}
	}
	return shards
}

func (s summer) merge(ctx context.Context, d division, first, end int) error {
	buffer := make([]float64, chunkSize/8)
	for shard := first; shard < end; shard++ {
		found, err := s.work.read(s.path(d, shard, ""), func(f *file) (err error) {
			for i := 0; err == nil && i < len(f.entries); i++ {
				err = f.stream(f.entries[i], Bytes(buffer), func(offset int, chunk []byte) {
					part := s.sums[i][offset/8:][:len(chunk)/8]
					f64.Add(part, part, buffer[:len(part)])
				})
			}
			return err
		})
		switch {
		case err != nil || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case !found:
			return fmt.Errorf("%s: %w", s.path(d, shard, ""), errDamaged)
		}
	}
	return nil
}

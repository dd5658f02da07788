package shard

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"sync"
	"time"
)

// signalDelay is the most by which a signal to all of a task's processes reaches them apart.
const signalDelay = 2 * time.Second

// Put stores an item's record.
type Put func(item int, kind Kind, data []byte) error

// Map returns a record for each item. It calls do, on many threads, with batches of the items that
// have none yet, and do puts one for each. A record may depend neither on the worker nor on the batch.
func Map(ctx context.Context, w *Work, stage Stage, do func(worker int, items []int, put Put) error) (*Store, error) {
	s, d := w.newStore(stage), w.divide(stage.Items, w.Tasks, stage.Key, stage.IDs)
	if err := s.scan(ctx, !w.IsTask()); err != nil {
		return nil, err
	}
	missing := s.missing(0, stage.Items)
	switch {
	case w.isMine(d):
		return nil, cmp.Or(s.fill(ctx, s.undone(d.span(w.Shard.Number)), do), errTaskDone)
	case len(missing) == 0:
		return s, nil
	case w.IsTask():
		return nil, errAstray
	case w.Runner != nil:
		return s, w.runElsewhere(ctx, stage.Name, stage.Key, d, func() (shards []int, err error) {
			err = s.scan(ctx, false)
			for shard := range d.shards {
				if len(s.missing(d.span(shard))) > 0 {
					shards = append(shards, shard)
				}
			}
			return shards, err
		})
	}
	if err := cmp.Or(s.fill(ctx, missing, do), s.scan(ctx, false)); err != nil {
		return nil, err
	}
	if len(s.missing(0, stage.Items)) > 0 {
		return nil, errVanished
	}
	return s, nil
}

// Singly is for a stage whose items each give a lasting record on their own.
func Singly(record func(worker, item int) ([]byte, error)) func(int, []int, Put) error {
	return func(worker int, items []int, put Put) error {
		for _, item := range items {
			data, err := record(worker, item)
			if err == nil {
				err = put(item, Lasting, data)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// Collect is Map for small values, which it returns in memory with their exported fields.
func Collect[T any](ctx context.Context, w *Work, stage Stage, compute func(item int) (T, error)) ([]T, error) {
	s, err := Map(ctx, w, stage, Singly(func(_, item int) ([]byte, error) {
		value, err := compute(item)
		if err != nil {
			return nil, err
		}
		return encode(value)
	}))
	if err != nil {
		return nil, err
	}
	defer s.Close()
	values := make([]T, stage.Items)
	for item := range values {
		data := make([]byte, s.Len(item))
		if err := cmp.Or(s.Read(data, item, 0), decode(data, &values[item])); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// undone lists the items that have no record, or that of a failure.
func (s *Store) undone(first, end int) (items []int) {
	for item := first; item < end; item++ {
		if r := s.records[item]; r.file == nil || r.Kind == Failure {
			items = append(items, item)
		}
	}
	return items
}

// fill keeps whatever was put, even if it fails.
func (s *Store) fill(ctx context.Context, items []int, do func(worker int, items []int, put Put) error) error {
	out, pool := &output{work: s.work, stage: s.stage}, s.stage.Pool
	advance := pool.Stage(s.stage.Name, len(items))
	var failures sync.Map
	put := func(item int, kind Kind, data []byte) error {
		defer advance(1)
		if kind == Failure && s.work.IsTask() {
			failures.Store(item, bytes.Clone(data))
			return nil
		}
		return out.put(item, kind, data)
	}
	if err := out.begin(); err != nil {
		return err
	}
	err := pool.Batches(ctx, items, s.stage.Batch, func(worker int, items []int) error { return do(worker, items, put) })
	// A cluster that ends a task also kills the decoders that it started, perhaps first. That makes no file a bad one.
	settled := sync.OnceValue(func() error {
		select {
		case <-ctx.Done():
		case <-time.After(signalDelay):
		}
		return ctx.Err()
	})
	for item, message := range failures.Range {
		if err == nil && settled() == nil {
			err = out.put(item.(int), Failure, message.([]byte))
		}
		err = cmp.Or(err, ctx.Err())
	}
	return cmp.Or(err, out.end())
}

// output writes the records of all threads to one file, and starts another at each save.
type output struct {
	work  *Work
	stage Stage

	mutex sync.RWMutex
	draft *draft
	err   error // why there is no draft
}

func (o *output) begin() error {
	o.draft, o.err = newDraft(o.work.path(o.stage.Key, "-"+rand.Text()))
	return o.err
}

func (o *output) end() error {
	if o.err != nil {
		return o.err
	}
	return o.draft.seal()
}

func (o *output) put(item int, kind Kind, data []byte) error {
	o.mutex.RLock()
	err := o.err
	if err == nil {
		err = o.draft.add(o.stage.id(item), kind, data)
	}
	o.mutex.RUnlock()
	if err != nil || !o.work.due() {
		return err
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.err == nil && o.work.due() {
		if o.err = cmp.Or(o.end(), o.work.save()); o.err == nil {
			return o.begin()
		}
	}
	return o.err
}

package shard

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Store has a record for each item of a stage, on disk. Many goroutines may read it.
type Store struct {
	work    *Work
	stage   Stage
	files   map[string]*file // by path; nil if it is of no use
	records []record
}

type record struct {
	file *file
	entry
}

func (w *Work) newStore(stage Stage) *Store {
	s := &Store{work: w, stage: stage, files: map[string]*file{}, records: make([]record, stage.Items)}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.stores = append(w.stores, s)
	return s
}

// scan takes in the files that have appeared. Those of earlier runs are checked through,
// and only their lasting records count.
func (s *Store) scan(ctx context.Context, earlier bool) error {
	paths := slices.DeleteFunc(s.work.list(s.work.prefix(s.stage.Key), wholeSuffix), func(path string) bool {
		_, seen := s.files[path]
		return seen
	})
	if len(paths) == 0 {
		return nil
	}
	files := make([]*file, len(paths))
	err := s.stage.Pool.Each(ctx, len(paths), func(_, i int) (err error) {
		files[i], err = s.open(ctx, paths[i], earlier)
		return s.work.reject(paths[i], err)
	})
	found := map[uint64]record{}
	for i, f := range files {
		if s.files[paths[i]] = f; f == nil {
			continue
		}
		for _, e := range f.entries {
			if r := (record{f, e}); r.beats(found[e.ID]) {
				found[e.ID] = r
			}
		}
		f.entries = nil
	}
	for item, old := range s.records {
		if r := found[s.stage.id(item)]; r.beats(old) {
			s.records[item] = r
		}
	}
	return err
}

func (r record) beats(old record) bool {
	return r.file != nil && (old.file == nil || old.Kind == Failure && r.Kind != Failure)
}

func (s *Store) open(ctx context.Context, path string, earlier bool) (*file, error) {
	f, err := openFile(path)
	if err != nil || !earlier {
		return f, err
	}
	f.entries = slices.DeleteFunc(f.entries, func(e entry) bool { return e.Kind != Lasting })
	if err := f.verify(ctx.Err); err != nil || len(f.entries) == 0 {
		if _ = f.Close(); err == nil && !s.work.IsTask() {
			removeAll([]string{path})
		}
		return nil, err
	}
	return f, nil
}

func (s *Store) missing(first, end int) (items []int) {
	for item := first; item < end; item++ {
		if s.records[item].file == nil {
			items = append(items, item)
		}
	}
	return items
}

// Len is the bytes in an item's record. One that failed has none.
func (s *Store) Len(item int) int {
	if s.records[item].Kind == Failure {
		return 0
	}
	return int(s.records[item].Length)
}

// Read fills dst from an item's record, from an offset on.
func (s *Store) Read(dst []byte, item, offset int) (err error) {
	switch r := s.records[item]; {
	case len(dst) == 0:
	case len(dst) == int(r.Length):
		if err = r.file.read(dst, r.entry); errors.Is(err, errDamaged) {
			removeAll([]string{r.file.Name()})
			return fmt.Errorf("the work file %s was damaged while in use; the next run makes it again", r.file.Name())
		}
	default:
		_, err = r.file.ReadAt(dst, r.Offset+int64(offset))
	}
	return err
}

// Failure is the error that an item failed with, or nil.
func (s *Store) Failure(item int) error {
	r := s.records[item]
	if r.Kind != Failure {
		return nil
	}
	message := make([]byte, r.Length)
	if err := s.Read(message, item, 0); err != nil {
		return err
	}
	return errors.New(string(message))
}

// Content is a key of what the records hold, however they were made.
func (s *Store) Content() Key {
	sums := make([]uint64, len(s.records))
	for item, r := range s.records {
		if r.Kind != Failure {
			sums[item] = uint64(r.Length)<<32 ^ uint64(r.Checksum)
		}
	}
	return KeyOf(sums)
}

// Close lets go of the files, which stay in the folder.
func (s *Store) Close() {
	for _, f := range s.files {
		if f != nil {
			_ = f.Close()
		}
	}
	s.files, s.records, s.stage.IDs = nil, nil, nil
}

// Release frees the disk of a key's records, unless the folder is a cache.
func (w *Work) Release(key Key) error {
	for _, s := range w.stores {
		if s.stage.Key == key {
			s.Close()
		}
	}
	if w.Cache {
		return nil
	}
	return w.Discard(key)
}

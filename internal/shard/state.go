package shard

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"slices"
)

// Keep returns the value that an earlier run saved under the key, or else the one that compute makes.
// That is saved with its exported fields within the interval, so it must not change. A nil Work keeps nothing.
func Keep[T any](w *Work, key Key, compute func() (T, error)) (value T, err error) {
	if w == nil {
		return compute()
	}
	path := w.path(key, "")
	if found, err := w.load(path, &value); found || err != nil {
		return value, err
	}
	if value, err = compute(); err != nil {
		return value, err
	}
	w.offer(path, func() error { return writeValue(path, value) })
	return value, w.saveIfDue()
}

// Given is for what a run finds outside its folder, such as a list of files. The run looks anew each time,
// and its tasks are given what it saw.
func Given[T any](w *Work, key Key, look func() (T, error)) (value T, err error) {
	if w == nil || w.Runner == nil && !w.IsTask() {
		return look()
	}
	path := w.path(key, "")
	if w.IsTask() {
		found, err := w.load(path, &value)
		if err == nil && !found {
			err = errAstray
		}
		return value, err
	}
	if value, err = look(); err == nil {
		w.given, err = append(w.given, path), writeValue(path, value)
	}
	return value, err
}

func encode(value any) ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(value)
	return data.Bytes(), err
}

func decode(data []byte, value any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(value) }

func writeValue(path string, value any) error {
	data, err := encode(value)
	if err != nil {
		return err
	}
	return writeFile(path, data)
}

func (w *Work) load(path string, value any) (found bool, err error) {
	return w.read(path, func(f *file) error {
		data := make([]byte, f.entries[0].Length)
		if err := f.read(data, f.entries[0]); err != nil {
			return err
		}
		return decode(data, value)
	})
}

// read hands a file to use, and reports whether it was there and sound.
func (w *Work) read(path string, use func(*file) error) (found bool, err error) {
	f, err := openFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = cmp.Or(use(f), f.Close())
	}
	return err == nil, w.reject(path, err)
}

// Checkpoint is the state of a loop: some arrays of fixed sizes, and the number of steps that they have been through.
type Checkpoint struct {
	work *Work
	path string
}

// Checkpoint names the state of a loop.
func (w *Work) Checkpoint(key Key) Checkpoint { return Checkpoint{w, w.path(key, "")} }

// Restore fills the arrays as they were last saved. If it returns no steps, they are untouched.
func (c Checkpoint) Restore(arrays ...[]byte) (steps int, err error) {
	var count [1]uint64
	records := append([][]byte{Bytes(count[:])}, arrays...)
	_, err = c.work.read(c.path, func(f *file) error {
		if !slices.EqualFunc(f.entries, records, func(e entry, record []byte) bool { return int(e.Length) == len(record) }) {
			return errDamaged
		}
		err := f.verify(func() error { return nil })
		for i := 0; err == nil && i < len(records); i++ {
			_, err = f.ReadAt(records[i], f.entries[i].Offset)
		}
		return err
	})
	return int(count[0]), err
}

// Reached is for arrays that the next step changes in place. It saves them if that is due or the run
// is stopping, and returns the context's error.
func (c Checkpoint) Reached(ctx context.Context, steps int, arrays ...[]byte) error {
	stopping := ctx.Err()
	if stopping == nil && !c.work.due() {
		return nil
	}
	return cmp.Or(writeState(c.path, steps, arrays), c.work.save(), stopping)
}

// Made is for arrays that will not change. They are saved within the interval.
func (c Checkpoint) Made(steps int, arrays ...[]byte) error {
	c.work.offer(c.path, func() error { return writeState(c.path, steps, arrays) })
	return c.work.saveIfDue()
}

func writeState(path string, steps int, arrays [][]byte) error {
	return writeFile(path, append([][]byte{Bytes([]uint64{uint64(steps)})}, arrays...)...)
}

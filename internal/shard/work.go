// Package shard keeps the results of long work in a folder, in files that are named by the hash of their inputs.
// That one mechanism spills to disk, caches, resumes and spreads work over a cluster.
//
// A run is a deterministic program of stages. Map makes a record for each item, Sum adds items up, and Keep
// and Reached save what sequential steps make. To resume is to run the program again, and find the results there.
// A task on a cluster does the same until it comes to its Shard, which it makes.
package shard

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
)

const lockName = "timbre.lock"

// ownFile matches what a run or its Runner puts in the folder. Nothing else is ever deleted.
var ownFile = regexp.MustCompile(`^[0-9a-f]{32}[\w.-]*\.(shard|draft|log)$`)

// Options says where and how to work.
type Options struct {
	Folder string
	// Cache keeps every result for later runs.
	Cache bool
	// Interval is the least time between saves. Zero means a minute.
	Interval time.Duration
	// Runner, if it is set, runs the shards of Map and Sum elsewhere, at most Tasks for each stage.
	Runner Runner
	Tasks  int
	// Shard, if it is set, makes this process a task of another's run.
	Shard Shard
	Warn  func(message string)
}

// Work is a folder that one run holds.
type Work struct {
	Options
	lock  *flock.Flock
	saved atomic.Int64 // when, as a time since started

	started  time.Time
	removals sync.WaitGroup
	given    []string // paths, which no later run reads

	mutex   sync.Mutex
	unsaved map[string]func() error // by path
	stores  []*Store
}

// Open makes the folder if it is missing, and refuses one that another run holds.
func Open(options Options) (*Work, error) {
	w := &Work{Options: options, started: time.Now(), unsaved: map[string]func() error{}}
	w.Interval = cmp.Or(w.Interval, time.Minute)
	if w.IsTask() {
		return w, nil
	}
	if err := w.hold(); err != nil {
		return nil, err
	}
	if w.Runner == nil { // Otherwise the tasks of an earlier run may still be writing.
		w.remove("", draftSuffix)
	}
	return w, nil
}

func (w *Work) hold() error {
	// It will hold a copy of the audio, wherever it lies and however private the corpus is.
	if err := os.Mkdir(w.Folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot make a folder for work files: %w; choose another with --work", err)
	}
	w.lock = flock.New(filepath.Join(w.Folder, lockName))
	held, err := w.lock.TryLock()
	if err != nil {
		return fmt.Errorf("cannot lock the folder for work files: %w; choose another with --work", err)
	}
	if held { // A run that has just ended may have deleted the file that was locked.
		locked, _ := w.lock.Stat()
		named, _ := os.Stat(w.lock.Path())
		held = os.SameFile(locked, named)
	}
	if !held {
		_ = w.lock.Unlock()
		return fmt.Errorf("another run is using %s: wait for it, or stop it", w.Folder)
	}
	return nil
}

// Close ends the run. If it is finished, its files are deleted, unless they are a cache. Otherwise all that it made is saved.
func (w *Work) Close(finished bool) (err error) {
	for _, store := range w.stores {
		store.Close()
	}
	if finished && !w.Cache {
		w.remove("", "")
	} else {
		err = w.save()
	}
	removeAll(w.given)
	w.removals.Wait()
	removed := os.Remove(w.lock.Path()) == nil
	_ = w.lock.Unlock()
	if !removed { // Windows deletes no open file.
		_ = os.Remove(w.lock.Path())
	}
	if !w.Cache {
		_ = os.Remove(w.Folder) // if it is empty
	}
	return err
}

// Size is the bytes in the work files.
func (w *Work) Size() (size int64) {
	for _, path := range w.list("", "") {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}

// IsTask reports whether this process makes one shard of another's run.
func (w *Work) IsTask() bool { return w.Shard != Shard{} }

// prefix starts the name of every file of a key.
func (w *Work) prefix(key Key) string { return KeyOf(build(), key).String() }

func (w *Work) path(key Key, detail string) string {
	return filepath.Join(w.Folder, w.prefix(key)+detail+wholeSuffix)
}

func (w *Work) list(prefix, suffix string) (paths []string) {
	entries, _ := os.ReadDir(w.Folder) // What cannot be listed is made again.
	for _, e := range entries {
		if name := e.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) && ownFile.MatchString(name) {
			paths = append(paths, filepath.Join(w.Folder, name))
		}
	}
	return paths
}

func (w *Work) remove(prefix, suffix string) { removeAll(w.list(prefix, suffix)) }

func removeAll(paths []string) {
	for _, path := range paths {
		_ = os.Remove(path)
	}
}

// Discard deletes a key's files, once what was made from them is saved.
func (w *Work) Discard(key Key) error {
	if w.IsTask() {
		return nil
	}
	paths := w.list(w.prefix(key), "")
	if len(paths) == 0 {
		return nil
	}
	if err := w.save(); err != nil {
		return err
	}
	w.removals.Go(func() { removeAll(paths) })
	return nil
}

// reject deletes a file if err says that it is damaged, so that it is made again. Any other error remains one.
func (w *Work) reject(path string, err error) error {
	if !errors.Is(err, errDamaged) {
		return err
	}
	if w.Warn != nil {
		w.Warn(fmt.Sprintf("the work file %s is damaged, and will be made again", path))
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (w *Work) due() bool { return time.Since(w.started)-time.Duration(w.saved.Load()) >= w.Interval }

// offer has a file written at the next save.
func (w *Work) offer(path string, write func() error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if !w.IsTask() {
		w.unsaved[path] = write
	}
}

func (w *Work) save() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for path, write := range w.unsaved {
		if err := write(); err != nil {
			return err
		}
		delete(w.unsaved, path)
	}
	w.saved.Store(int64(time.Since(w.started)))
	return nil
}

func (w *Work) saveIfDue() error {
	if !w.due() {
		return nil
	}
	return w.save()
}

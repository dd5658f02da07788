package pull

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/adrg/xdg"
	"github.com/gofrs/flock"
)

// The entries of the cache directory.
const (
	downloadsName = "downloads"
	referenceName = "reference"
	scratchName   = "scratch"
	lockName      = "lock"
)

func getCachePath(names ...string) string {
	return filepath.Join(xdg.CacheHome, "timbre", filepath.Join(names...))
}

// lockCache waits until no other process uses the cache, and removes the scratch files of one that was killed.
func lockCache(ctx context.Context, log func(string)) (unlock func(), err error) {
	if err := os.MkdirAll(getCachePath(), 0o700); err != nil {
		return nil, fmt.Errorf("%w: set XDG_CACHE_HOME to a writable directory", err)
	}
	lock := flock.New(getCachePath(lockName))
	isLocked, err := lock.TryLock()
	if err == nil && !isLocked {
		log("waiting for another pull to finish")
		_, err = lock.TryLockContext(ctx, 200*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	unlock = func() {
		os.RemoveAll(getCachePath(scratchName))
		lock.Close()
	}
	if err := os.RemoveAll(getCachePath(scratchName)); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// DeleteCache deletes the cached reference and unfinished downloads, after any running pull. Models are kept.
func DeleteCache(ctx context.Context) error {
	unlock, err := lockCache(ctx, func(string) {})
	if err != nil {
		return err
	}
	defer unlock()
	return errors.Join(os.RemoveAll(getCachePath(referenceName)), os.RemoveAll(getCachePath(downloadsName)))
}

package harness

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyFinishedStepsAreReused(t *testing.T) {
	cache := &Cache{t.TempDir(), t.TempDir()}
	path, callCount := filepath.Join(cache.Directory, "directory", "result"), 0
	for _, expected := range []error{context.Canceled, nil, nil} {
		_, err := cache.Ensure(path, func(draft string) error {
			callCount++
			return errors.Join(os.WriteFile(draft, nil, 0o666), expected)
		})
		if !errors.Is(err, expected) {
			t.Fatalf("got %v, expected %v", err, expected)
		}
	}
	if callCount != 2 {
		t.Errorf("the step ran %d times, expected once to fail and once to finish", callCount)
	}
}

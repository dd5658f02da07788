package harness

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
)

// A Cache is a directory of finished steps, which later and concurrent runs reuse.
type Cache struct {
	Directory string
	// Scratch is this run's directory inside Directory, for commands and unfinished steps.
	Scratch string
}

// OpenCache creates directory if it is missing.
func OpenCache(directory string) (*Cache, error) {
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(directory, "scratch-")
	return &Cache{directory, scratch}, err
}

// Close removes the scratch directory.
func (c *Cache) Close() error { return os.RemoveAll(c.Scratch) }

// Ensure creates the file or directory at path unless it exists, and returns path. create writes to draft, whose
// parent is an empty temporary directory; draft is renamed to path only if create succeeds.
func (c *Cache) Ensure(path string, create func(draft string) error) (string, error) {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	directory, err := os.MkdirTemp(c.Scratch, "step-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(directory)
	log.Print("making ", strings.TrimPrefix(path, c.Directory+string(filepath.Separator)))
	draft := filepath.Join(directory, filepath.Base(path))
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), create(draft)); err != nil {
		return "", err
	}
	if err := os.Rename(draft, path); !errors.Is(err, fs.ErrExist) { // A concurrent run may finish first.
		return path, err
	}
	return path, nil
}

// Run runs a command in the scratch directory and logs its CPU time.
func (c *Cache) Run(ctx context.Context, side Side, args ...string) error {
	result, err := side.Run(ctx, c.Scratch, 0, args...)
	if err == nil {
		log.Printf("  %s %s: %.1f s of CPU", side.Name, args[0], result.CPUSeconds)
	}
	return err
}

// HashText returns a short cache key for text.
func HashText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:6])
}

// HashFile returns a short cache key for the content of the file at path, followed by suffix.
func HashFile(path, suffix string) (string, error) {
	content, err := os.ReadFile(path)
	return HashText(string(content) + suffix), err
}

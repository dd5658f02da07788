package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestClipsOfOneRecordingStayInOnePart(t *testing.T) {
	noise := t.TempDir()
	if err := os.Mkdir(filepath.Join(noise, "rain"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"1-A.flac", "1-B.flac", "2-A.flac", "roof.flac"} {
		if err := os.WriteFile(filepath.Join(noise, "rain", name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	parts, err := splitNoise(t.TempDir(), noise, "rain")
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range [][]string{{"1-A.flac", "1-B.flac", "roof.flac"}, {"2-A.flac"}} {
		got, _ := filepath.Glob(filepath.Join(parts[i], "*"))
		if !slices.EqualFunc(got, want, func(path, name string) bool { return filepath.Base(path) == name }) {
			t.Errorf("part %d has %q, want %q", i, got, want)
		}
	}
}

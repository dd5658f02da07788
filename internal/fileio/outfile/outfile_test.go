package outfile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"example.com/timbre/internal/fileio/outfile"
)

func text(content string, result error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return errors.Join(err, result)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v, want %q", path, got, err, want)
	}
}

func TestFailureLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	old := filepath.Join(dir, "old")
	must(t, outfile.Write(old, text("kept", nil)))
	for _, path := range []string{old, filepath.Join(dir, "new")} {
		must(t, outfile.CheckWritable(path))
		if err := outfile.Write(path, text("half", io.ErrClosedPipe)); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v", err)
		}
	}
	wantContent(t, old, "kept")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestPermissionsAreNormalOrKept(t *testing.T) {
	dir := t.TempDir()
	ours, plain := filepath.Join(dir, "ours"), filepath.Join(dir, "plain")
	must(t, os.WriteFile(plain, nil, 0o666))
	for _, mode := range []os.FileMode{0, 0o600} {
		if mode != 0 {
			must(t, errors.Join(os.Chmod(ours, mode), os.Chmod(plain, mode)))
		}
		must(t, outfile.Write(ours, text("x", nil)))
		got, _ := os.Stat(ours)
		if want, _ := os.Stat(plain); got.Mode() != want.Mode() {
			t.Errorf("mode %v, want %v", got.Mode(), want.Mode())
		}
	}
}

func TestLinksAreFollowed(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	must(t, os.WriteFile(target, []byte("a b target\n"), 0o600))
	if os.Symlink(target, link) != nil {
		t.Skip("this system makes no links")
	}
	if outfile.Check(link, outfile.Trials, target) == nil {
		t.Error("a link to an input was accepted")
	}
	must(t, outfile.Write(link, text("new", nil)))
	wantContent(t, target, "new")
}

func TestRedirectedStdoutIsAppendedTo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := os.Create(path)
	must(t, err)
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = log
	must(t, outfile.Write(outfile.Stdout, text("one ", nil)))
	must(t, outfile.Write(path, text("two", nil)))
	must(t, log.Close())
	wantContent(t, path, "one two")
}

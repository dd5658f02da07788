// Package outfile writes files that appear whole or not at all.
package outfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// Stdout is the path that stands for standard output.
const Stdout = "-"

// Check fails if path cannot be written, is one of the inputs under any name, or holds anything but an earlier
// output of the same kind. Call it before long work.
func Check(path string, kind Kind, inputs ...string) error {
	if err := CheckWritable(path); err != nil {
		return err
	}
	existing, _ := os.Stat(path)
	if existing == nil || !existing.Mode().IsRegular() {
		return nil
	}
	for _, input := range inputs {
		info, err := os.Stat(input)
		if input == "-" { // The shell may have opened the file as standard input.
			info, err = os.Stdin.Stat()
		}
		if err == nil && os.SameFile(existing, info) {
			return fmt.Errorf("%s is an input, and is never overwritten: choose another output", path)
		}
	}
	if existing.Size() == 0 || IsStream(path) {
		return nil
	}
	existingKind, err := detectKind(path)
	if err == nil && existingKind != kind {
		return fmt.Errorf("%s is %s, and is never overwritten by %s: choose another output", path, existingKind, kind)
	}
	return describe(path, err)
}

// CheckWritable is the part of Check that does not depend on the content of path.
func CheckWritable(path string) error {
	if path == "" {
		return errors.New("the output's name is empty")
	}
	if existing, err := os.Stat(path); err == nil && existing.IsDir() {
		return fmt.Errorf("%s is a folder: name a file to write", path)
	}
	if IsStream(path) {
		return nil
	}
	draft, err := createDraft(path, 0o600)
	if err == nil {
		draft.discard()
	}
	return describe(path, err)
}

// IsStdout reports whether writing to path writes to standard output.
func IsStdout(path string) bool {
	if path == Stdout {
		return true
	}
	info, err := os.Stat(path)
	stdout, stdoutErr := os.Stdout.Stat()
	return err == nil && stdoutErr == nil && os.SameFile(info, stdout)
}

// IsStream reports whether path is a device, pipe or open descriptor. Those are written to, never replaced.
func IsStream(path string) bool {
	if IsStdout(path) || path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/") {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// Write gives path the content that fill writes. If fill fails, path stays as it was.
// The writer is buffered and keeps its first error, so fill need not check every write.
func Write(path string, fill func(w io.Writer) error) error { return write(path, 0o666, fill) }

// WritePrivate is Write for a file that only its owner may read, even if it replaces one that others could.
func WritePrivate(path string, fill func(w io.Writer) error) error { return write(path, 0o600, fill) }

func write(path string, mode fs.FileMode, fill func(w io.Writer) error) error {
	if IsStdout(path) {
		return fillFile(os.Stdout, path, fill)
	}
	if IsStream(path) {
		stream, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return describe(path, err)
		}
		return errors.Join(fillFile(stream, path, fill), stream.Close())
	}
	draft, err := createDraft(path, mode)
	if err != nil {
		return describe(path, err)
	}
	defer draft.discard()
	if err := fillFile(draft.File, path, fill); err != nil {
		return err
	}
	return describe(path, draft.publish(mode))
}

func fillFile(file *os.File, path string, fill func(io.Writer) error) error {
	w := bufio.NewWriterSize(file, 1<<18)
	err := fill(w)
	if err == nil {
		err = w.Flush()
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == file.Name() {
		return describe(path, err)
	}
	return err
}

// describe names the user's path in place of the draft's.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

package copies

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/timbre/internal/fileio/folder"
	"example.com/timbre/internal/fileio/outfile"
)

// ledgerName is the file that lists, one a line, the files in its folder that a Job made.
const ledgerName = ".timbre-copies"

const maxStem = 120

var (
	unportable = regexp.MustCompile(`^[.+@-]|[^A-Za-z0-9._+@-]`)
	device     = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`) // on Windows, whatever the extension
)

// namer gives each id a file name of its own, which is valid on every system and has no folder in it.
// It counts the uses of each name in lower case.
type namer map[string]int

func (n namer) file(id string) string {
	if folder.IsAudioName(id) {
		id = strings.TrimSuffix(id, filepath.Ext(id))
	}
	stem := device.ReplaceAllString(unportable.ReplaceAllString(id[max(len(id)-maxStem, 0):], "_"), "_$0")
	key := strings.ToLower(stem)
	if n[key]++; n[key] > 1 || stem == "" {
		stem += "~" + strconv.Itoa(n[key])
	}
	return stem + ".wav"
}

// claim makes sure that the files and the list can be written in dir without replacing an input
// or a file that no Job made. It records them before they exist, so that an interrupted job can be run again.
func claim(dir string, files, inputs []string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot make the output folder: %w", err)
	}
	ledger := filepath.Join(dir, ledgerName)
	recorded, err := os.ReadFile(ledger)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	ours := slices.Sorted(strings.FieldsSeq(string(recorded)))
	isInput := inputTest(inputs)
	files = slices.Concat([]string{listName, ledgerName}, files)
	for _, name := range files {
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		_, made := slices.BinarySearch(ours, name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case isInput(info):
			return fmt.Errorf("%s is an input, and is never overwritten: choose another output folder", path)
		case !made || !info.Mode().IsRegular():
			return fmt.Errorf("%s exists and was not made by this command: move it, or choose another output folder", path)
		}
	}
	ours = slices.Compact(slices.Sorted(slices.Values(append(ours, files...))))
	err = outfile.Write(ledger, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, strings.Join(ours, "\n"))
		return err
	})
	if err != nil {
		return err
	}
	// An earlier list would misdescribe the audio as soon as the first file is replaced.
	if err := os.Remove(filepath.Join(dir, listName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// inputTest recognises an input under any name, without comparing every file with every input.
func inputTest(inputs []string) func(fs.FileInfo) bool {
	key := func(info fs.FileInfo) [2]int64 { return [2]int64{info.Size(), info.ModTime().UnixNano()} }
	alike := map[[2]int64][]fs.FileInfo{}
	for _, path := range inputs {
		if info, err := os.Stat(path); err == nil {
			alike[key(info)] = append(alike[key(info)], info)
		}
	}
	return func(info fs.FileInfo) bool {
		return slices.ContainsFunc(alike[key(info)], func(input fs.FileInfo) bool { return os.SameFile(info, input) })
	}
}

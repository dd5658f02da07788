// Package kaldi reads and writes Kaldi's files: lists, archives of vectors and matrices, and PLDA models.
package kaldi

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"example.com/timbre/internal/fileio/table"
)

// Entry is a line of a list such as wav.scp or utt2spk: a key, and the rest of the line.
type Entry struct {
	Line       int
	Key, Value string
	separator  byte
}

// Fields splits the value.
func (e Entry) Fields() []string {
	var fields []string
	for _, cell := range table.Split(nil, []byte(e.Value), e.separator) {
		fields = append(fields, string(cell))
	}
	return fields
}

// ReadList reads a list in which no key comes twice.
func ReadList(path string) ([]Entry, error) {
	var entries []Entry
	lines := map[string]int{}
	err := table.FileLines(path, func(number int, line []byte) error {
		if table.IsBlank(line) {
			return nil
		}
		entry := parseEntry(bytes.TrimSpace(line))
		if entry.Value == "" {
			return fmt.Errorf("line %d has nothing after %.80q", number, entry.Key)
		}
		if first := lines[entry.Key]; first != 0 {
			return fmt.Errorf("line %d: %q is already on line %d", number, entry.Key, first)
		}
		entry.Line, lines[entry.Key] = number, number
		entries = append(entries, entry)
		return nil
	})
	return entries, err
}

// parseEntry splits at the first blank, as Kaldi does, unless a spreadsheet has saved the line with commas or semicolons.
func parseEntry(line []byte) Entry {
	text := string(line)
	end, separator := strings.IndexAny(text, " \t"), byte(' ')
	if mark := strings.IndexAny(text, ",;"); mark > 0 && !strings.Contains(text, "\t") && (end < 0 || mark == end-1 || mark < end && strings.ContainsAny(text[mark:end], `"/\`)) {
		end, separator = mark, text[mark]
	}
	if end < 0 {
		return Entry{Key: text}
	}
	entry := Entry{Key: unquote(text[:end]), Value: strings.TrimSpace(text[end+1:]), separator: separator}
	if fields := entry.Fields(); len(fields) == 1 {
		entry.Value = fields[0]
	}
	return entry
}

func unquote(key string) string {
	if len(key) > 2 && key[0] == '"' && key[len(key)-1] == '"' {
		return key[1 : len(key)-1]
	}
	return key
}

// Locate resolves a path in a list. Kaldi's paths are relative to the working directory;
// one that is not there is looked for beside the list.
func Locate(list, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	if _, err := os.Stat(path); err != nil {
		beside := filepath.Join(filepath.Dir(list), path)
		if _, err := os.Stat(beside); err == nil {
			return beside
		}
	}
	return path
}

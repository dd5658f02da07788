// Package corpus reads and writes lists: of recordings, of their embeddings, of trials and of scores.
package corpus

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"example.com/timbre/internal/fileio/folder"
	"example.com/timbre/internal/fileio/table"
)

// Row is one recording, or a part of one.
type Row struct {
	ID      string
	Speaker string // empty if unknown
	Session string // where it is unknown, each recording is its own
	Sex     string // "m", "f", another word from the table, or empty if unknown

	Path       string
	Offset     int64         // the byte at which the recording starts in Path, which is then a Kaldi archive
	Command    string        // a shell command that prints the audio, in place of Path
	Channel    int           // from 1; 0 is automatic
	Start, End time.Duration // an End of 0 is the recording's end

	Condition string
	Source    string // the id of the clean recording that this one is a copy of

	Columns map[string]string // a table's other columns
}

// Options says how to read a corpus.
type Options struct {
	// RunCommands allows the shell commands of a Kaldi wav.scp.
	RunCommands bool
	// LabelsOnly means that no audio will be opened, so that the list need not say where it is.
	LabelsOnly bool
}

// Read lists a corpus: a folder of speaker/[session/]file, a table, a Kaldi data directory or one recording.
func Read(path string, options Options) ([]Row, error) {
	rows, err := list(path, options)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s lists no recordings", path)
	}
	sexes, sessions := map[string]string{}, make(map[string]string, len(rows))
	for i := range rows {
		row := &rows[i]
		row.Speaker, row.Condition = norm.NFC.String(row.Speaker), norm.NFC.String(row.Condition)
		sessions[row.ID] = row.Session
		if row.Sex = sexOf(row.Sex); row.Sex != "" && row.Speaker != "" {
			sexes[row.Speaker] = row.Sex
		}
	}
	for i := range rows {
		row := &rows[i]
		row.Sex = cmp.Or(row.Sex, sexes[row.Speaker])
		row.Session = norm.NFC.String(cmp.Or(row.Session, sessions[row.Source], row.Source, row.ID))
	}
	return rows, nil
}

func list(path string, options Options) ([]Row, error) {
	if dir, ok := kaldiDirectory(path); ok {
		return readKaldi(dir, options)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return readFolder(path)
	}
	if folder.IsAudioName(path) {
		return []Row{{ID: asText(filepath.Base(path)), Path: path}}, nil
	}
	return readTable(path, options)
}

func sexOf(text string) string {
	switch text = table.Name(text); text {
	case "male", "man":
		return "m"
	case "female", "woman":
		return "f"
	case "u", "unk", "unknown", "na", "n_a", "nan", "none", "null":
		return ""
	}
	return text
}

// RequireSpeakers fails unless every row names its speaker.
func RequireSpeakers(rows []Row) error {
	for _, row := range rows {
		if row.Speaker == "" {
			return fmt.Errorf("%q has no speaker: lay a folder out as speaker/[session/]file, fill a table's speaker column, or list it in utt2spk", row.ID)
		}
	}
	return nil
}

// IDs lists the rows' ids.
func IDs(rows []Row) []string {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
	}
	return ids
}

// Files lists the files that the corpus at path consists of, so that no output replaces one.
func Files(path string, rows []Row) []string {
	files := []string{path}
	if dir, ok := kaldiDirectory(path); ok {
		for _, name := range []string{wavScp, utt2spk, segments, spk2gender} {
			files = append(files, filepath.Join(dir, name))
		}
	}
	for _, row := range rows {
		files = append(files, row.Path)
	}
	return files
}

// Column returns the row's label under a column's name, or "" if it has none.
func (r Row) Column(name string) string {
	for column := range rowSchema.Locate([]string{name}) {
		name = column
	}
	switch name = table.Name(name); name {
	case "id":
		return r.ID
	case "speaker":
		return r.Speaker
	case "session":
		return r.Session
	case "sex":
		return r.Sex
	case "condition":
		return r.Condition
	case "source":
		return cmp.Or(r.Source, r.Columns[name])
	}
	return r.Columns[name]
}

// AlikeSpeakers finds two speakers whose names differ only as typing makes them: in case, width or a final full stop.
func AlikeSpeakers(rows []Row) (first, second string) {
	spellings := map[string]string{}
	for _, row := range rows {
		key := strings.ToLower(strings.TrimRight(norm.NFKC.String(row.Speaker), "."))
		if other, seen := spellings[key]; seen && other != row.Speaker {
			return other, row.Speaker
		}
		spellings[key] = row.Speaker
	}
	return "", ""
}

package corpus

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"example.com/timbre/internal/fileio/kaldi"
)

// The files of a Kaldi data directory.
const (
	wavScp     = "wav.scp"
	utt2spk    = "utt2spk"
	segments   = "segments"
	spk2gender = "spk2gender"
)

// kaldiDirectory recognises a data directory, or one of its two main files.
func kaldiDirectory(path string) (dir string, ok bool) {
	for _, name := range []string{wavScp, utt2spk} {
		if dir = path; filepath.Base(path) == name {
			dir = filepath.Dir(path)
		}
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return dir, true
		}
	}
	return "", false
}

func readKaldi(dir string, options Options) ([]Row, error) {
	lists, missing := map[string][]kaldi.Entry{}, map[string]error{}
	for _, name := range []string{wavScp, utt2spk, segments, spk2gender} {
		entries, err := kaldi.ReadList(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			missing[name] = err
		} else if err != nil {
			return nil, err
		}
		lists[name] = entries
	}
	recordings := lists[wavScp]
	if missing[wavScp] != nil {
		if !options.LabelsOnly {
			return nil, missing[wavScp]
		}
		recordings = lists[utt2spk]
	}
	rows := make([]Row, len(recordings))
	for i, entry := range recordings {
		rows[i].ID = entry.Key
		command, isCommand := strings.CutSuffix(entry.Value, "|")
		switch {
		case missing[wavScp] != nil:
		case !isCommand:
			rows[i].Path, rows[i].Offset = locateRecording(filepath.Join(dir, wavScp), entry.Value)
		case options.RunCommands:
			rows[i].Command = command
		case !options.LabelsOnly:
			return nil, fmt.Errorf("%s: line %d is a shell command: if you trust this file, pass --run-commands", filepath.Join(dir, wavScp), entry.Line)
		}
	}
	if missing[segments] == nil {
		var err error
		if rows, err = cut(rows, lists[segments], options); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Join(dir, segments), err)
		}
	}
	speakers, sexes := valuesOf(lists[utt2spk]), valuesOf(lists[spk2gender])
	for i := range rows {
		rows[i].Speaker = speakers[rows[i].ID]
		rows[i].Sex = sexes[rows[i].Speaker]
	}
	return rows, nil
}

var archiveOffset = regexp.MustCompile(`^(.+):(\d{1,18})$`)

// locateRecording resolves a value of wav.scp, which is a path or archive:offset. An existing file's name wins.
func locateRecording(list, value string) (path string, offset int64) {
	path = kaldi.Locate(list, value)
	if match := archiveOffset.FindStringSubmatch(value); match != nil {
		if _, err := os.Stat(path); err != nil {
			offset, _ = strconv.ParseInt(match[2], 10, 64)
			return kaldi.Locate(list, match[1]), offset
		}
	}
	return path, 0
}

func valuesOf(entries []kaldi.Entry) map[string]string {
	values := make(map[string]string, len(entries))
	for _, entry := range entries {
		values[entry.Key] = entry.Value
	}
	return values
}

// cut turns recordings into their segments. Those of one recording share a session.
func cut(recordings []Row, parts []kaldi.Entry, options Options) ([]Row, error) {
	byID := make(map[string]Row, len(recordings))
	for _, recording := range recordings {
		byID[recording.ID] = recording
	}
	rows := make([]Row, len(parts))
	for i, part := range parts {
		fields := part.Fields()
		if len(fields) != 3 && len(fields) != 4 {
			return nil, fmt.Errorf("line %d: expected a segment, its recording, a start and an end", part.Line)
		}
		row, found := byID[fields[0]]
		if !found && !options.LabelsOnly {
			return nil, fmt.Errorf("line %d: the recording %q is not in %s", part.Line, fields[0], wavScp)
		}
		row.ID, row.Session = part.Key, fields[0]
		if end, _ := strconv.ParseFloat(fields[2], 64); end == -1 { // Kaldi's mark for the recording's end
			fields[2] = ""
		}
		if err := row.setSpan(fields[1], fields[2]); err != nil {
			return nil, fmt.Errorf("line %d: %w", part.Line, err)
		}
		if len(fields) == 4 {
			channel, err := strconv.ParseUint(fields[3], 10, 16)
			if err != nil {
				return nil, fmt.Errorf("line %d: the channel is %q, but must be a number from 0", part.Line, fields[3])
			}
			row.Channel = int(channel) + 1
		}
		rows[i] = row
	}
	return rows, nil
}

package corpus

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"example.com/timbre/internal/fileio/table"
)

const clean = "clean"

var rowSchema = table.Schema{
	"id":        {"utt", "utt_id", "utterance_id", "segment_id", "segment", "clip_id", "key"},
	"speaker":   {"speaker_id", "spk", "spk_id", "client_id", "speaker_name", "model_id"},
	"session":   {"session_id"},
	"sex":       {"gender"},
	"path":      {"file_path", "audio_path", "wav_path", "audio_filepath", "file", "filename", "wav", "audio"},
	"channel":   nil,
	"start":     {"start_time", "start_s", "start_seconds"},
	"end":       {"end_time", "end_s", "end_seconds"},
	"condition": nil,
	"source":    nil,
}

func readTable(path string, options Options) ([]Row, error) {
	t, err := table.ReadFile(path, rowSchema)
	if errors.Is(err, table.ErrNoHeader) {
		return nil, fmt.Errorf("%w: a corpus table starts with the names of its columns, such as id, speaker, session and path", err)
	}
	if err != nil {
		return nil, err
	}
	hasPaths := slices.Contains(t.Columns, "path")
	if !hasPaths && (!options.LabelsOnly || !slices.Contains(t.Columns, "id")) {
		return nil, fmt.Errorf("%s has no path column, only %s", path, strings.Join(t.Columns, ", "))
	}
	rows := make([]Row, len(t.Rows))
	lines := make(map[string]int, len(rows))
	for i, cells := range t.Rows {
		row, err := parseRow(t, cells, filepath.Dir(path))
		switch {
		case err != nil:
		case row.Path == "" && !options.LabelsOnly:
			err = errors.New("the path is empty")
		case row.ID == "":
			err = errors.New("the id is empty")
		case lines[row.ID] != 0:
			err = fmt.Errorf("the id %q is already on line %d: give each row its own", row.ID, lines[row.ID])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", path, cells.Line, err)
		}
		rows[i], lines[row.ID] = row, cells.Line
	}
	return rows, nil
}

func parseRow(t *table.Table, cells table.Row, dir string) (Row, error) {
	cell := func(column string) string { return t.Cell(cells, column) }
	row := Row{
		ID: cmp.Or(cell("id"), cell("path")), Speaker: cell("speaker"), Sex: cell("sex"),
		Session: cell("session"), Path: locate(dir, cell("path")), Condition: cell("condition"),
	}
	// Without conditions there are no copies, and a source column says something else, such as the data set.
	if slices.Contains(t.Columns, "condition") {
		if row.Source = cell("source"); row.Condition == "" || strings.EqualFold(row.Condition, clean) {
			row.Condition = clean
		}
	}
	if row.Source == "" {
		row.Session = cmp.Or(row.Session, cell("path"))
	}
	for i, column := range t.Columns {
		if _, known := rowSchema[column]; (!known || column == "channel" || column == "source") && column != "" {
			if row.Columns == nil {
				row.Columns = map[string]string{}
			}
			row.Columns[column] = cells.Cells[i]
		}
	}
	var err error
	// A word such as "telephone" labels the kind of channel, and chooses none.
	if row.Channel, err = ParseChannel(cell("channel")); err != nil && !strings.ContainsFunc(cell("channel"), unicode.IsLetter) {
		return row, err
	}
	return row, row.setSpan(cell("start"), cell("end"))
}

// locate resolves a table's path. Backslashes separate folders, as on Windows, unless a file has them in its name.
func locate(dir, path string) string {
	if path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path // Cleaning would misread ".." after a link.
	}
	if strings.Contains(path, `\`) {
		if _, err := os.Stat(path); err != nil {
			return filepath.FromSlash(strings.ReplaceAll(path, `\`, "/"))
		}
	}
	return path
}

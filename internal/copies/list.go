package copies

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strconv"

	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/fileio/table"
)

const listName = "list.tsv"

var columns = []string{
	"id", "speaker", "session", "sex", "seconds", "path", "condition", "source",
	"noise", "snr", "noise_file", "offset", "rt60", "response", "crop_start", "seed",
}

// writeList carries over the corpus's other columns, except those that a copy makes untrue.
func writeList(w io.Writer, entries []entry) error {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(entries[0].row.Columns)), func(name string) bool {
		return name == "channel" || name == "duration" || slices.Contains(columns, name)
	})
	number := func(applies bool, value float64) string {
		if !applies {
			return ""
		}
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	lines := make([][]string, len(entries))
	for i, e := range entries {
		row, c, noisy := e.row, e.corruption, e.condition.Noise != ""
		lines[i] = []string{
			e.id, row.Speaker, row.Session, row.Sex, number(true, e.seconds), e.file, e.label(), cmp.Or(row.Source, row.ID),
			c.Noise.Type, number(noisy, c.Noise.SNR), c.Noise.File, number(noisy, float64(c.Noise.Offset)/1e9),
			number(c.RT60 != 0, c.RT60), c.Response, number(c.Seconds != 0, e.cropStart), strconv.FormatUint(c.Seed, 10),
		}
		for _, name := range others {
			lines[i] = append(lines[i], row.Columns[name])
		}
	}
	return table.Write(w, slices.Concat(columns, others), lines)
}

// label is the condition, after any that the source was already in.
func (e entry) label() string {
	clean := augment.Condition{}
	switch before := e.row.Condition; {
	case before == "" || before == clean.String():
		return e.condition.String()
	case e.condition == clean:
		return before
	default:
		return before + "+" + e.condition.String()
	}
}

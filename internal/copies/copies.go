// Package copies writes corrupted copies of a corpus as WAV files, with a table that lists them.
package copies

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/audio"
	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/parallel"
)

// Job makes one copy of each recording for each condition.
type Job struct {
	Dir        string
	Sources    *augment.Sources
	Conditions []augment.Condition
	Seed       uint64
	OnePlace   bool     // the copies of a condition share one room and one noise recording
	Inputs     []string // files that must not be replaced
}

// Result says what a Job did.
type Result struct {
	List   string // the table's path
	Copies int
	Silent []string // ids of recordings with no level to set noise against
	Bad    []error  // one for each recording that could not be read, and is left out
}

// entry is one copy.
type entry struct {
	row                *corpus.Row
	condition          augment.Condition
	id, file           string
	corruption         augment.Corruption
	cropStart, seconds float64
	written            bool
}

// Run writes the copies and then their table.
func (j Job) Run(ctx context.Context, pool parallel.Pool, rows []corpus.Row) (Result, error) {
	if err := j.Sources.Check(j.Conditions...); err != nil {
		return Result{}, err
	}
	entries, err := j.plan(rows)
	if err != nil {
		return Result{}, err
	}
	files := make([]string, len(entries))
	for i, e := range entries {
		files[i] = e.file
	}
	if err := claim(j.Dir, files, slices.Concat(j.Inputs, j.Sources.Files())); err != nil {
		return Result{}, err
	}

	bad, silent := make([]error, len(rows)), make([]bool, len(rows))
	renderers, advance := make([][]*augment.Renderer, pool.Workers()), pool.Stage("copying", len(rows))
	err = pool.Each(ctx, len(rows), func(worker, i int) error {
		defer advance(1)
		var source recording
		if source, bad[i] = read(ctx, rows[i]); bad[i] != nil {
			return ctx.Err()
		}
		silent[i] = source.silent()
		for len(renderers[worker]) < len(source.channels) {
			renderers[worker] = append(renderers[worker], j.Sources.NewRenderer())
		}
		return j.write(source, renderers[worker], entries[i*len(j.Conditions):][:len(j.Conditions)])
	})
	if err != nil {
		return Result{}, err
	}

	entries = slices.DeleteFunc(entries, func(e entry) bool { return !e.written })
	result := Result{List: filepath.Join(j.Dir, listName), Copies: len(entries), Bad: slices.DeleteFunc(bad, func(err error) bool { return err == nil })}
	for i, row := range rows {
		if silent[i] {
			result.Silent = append(result.Silent, row.ID)
		}
	}
	if len(entries) == 0 {
		return result, errors.New("no recording could be read")
	}
	return result, outfile.Write(result.List, func(w io.Writer) error { return writeList(w, entries) })
}

// plan lists the copies by recording and then by condition.
func (j Job) plan(rows []corpus.Row) ([]entry, error) {
	var entries []entry
	ids, names := map[string]bool{}, namer{}
	for i, row := range rows {
		for _, condition := range j.Conditions {
			e := entry{row: &rows[i], condition: condition, id: row.ID}
			if len(j.Conditions) > 1 {
				e.id += "-" + condition.String()
			}
			if ids[e.id] {
				return nil, fmt.Errorf("two copies would have the id %q: rename a recording or a noise type", e.id)
			}
			ids[e.id], e.file = true, names.file(e.id)
			entries = append(entries, e)
		}
	}
	return entries, nil
}

type recording struct {
	rate     int
	channels [][]float32
}

func read(ctx context.Context, row corpus.Row) (r recording, err error) {
	err = row.WithAudio(ctx, 0, func(reader *audio.Reader) (err error) {
		if row.Channel > reader.Channels() {
			return fmt.Errorf("there is no channel %d; the recording has %d", row.Channel, reader.Channels())
		}
		r.rate = reader.Rate()
		if r.channels, err = reader.ReadAll(); err == nil && row.Channel > 0 {
			r.channels = r.channels[row.Channel-1 : row.Channel]
		}
		return err
	})
	return r, err
}

func (r recording) silent() bool {
	return !slices.ContainsFunc(r.channels, func(samples []float32) bool { return f32.MaxAbs(samples) > 0 })
}

// write corrupts each channel alike and apart, so that the sides of a call stay separate.
func (j Job) write(source recording, renderers []*augment.Renderer, entries []entry) error {
	// An inverted channel gets inverted noise, or mixing down could no longer keep both speech and noise.
	inverted := make([]bool, len(source.channels))
	for c, samples := range source.channels {
		if inverted[c] = f32.DotProduct(samples, source.channels[0]) < 0; inverted[c] {
			f32.Neg(samples, samples)
		}
		renderers[c].Load(samples, source.rate)
	}
	channels := make([][]float32, len(source.channels))
	for i := range entries {
		e := &entries[i]
		e.corruption = j.describe(e.condition, e.row.ID)
		for c := range channels {
			rendered, err := renderers[c].Render(e.corruption)
			if err != nil {
				return fmt.Errorf("%s: %w", e.id, err)
			}
			if channels[c] = append(channels[c][:0], rendered...); inverted[c] {
				f32.Neg(channels[c], channels[c])
			}
		}
		err := outfile.Write(filepath.Join(j.Dir, e.file), func(w io.Writer) error { return audio.WriteWAV(w, source.rate, channels) })
		if err != nil {
			return err
		}
		from, to := e.corruption.Crop(len(source.channels[0]), source.rate)
		e.cropStart, e.seconds, e.written = float64(from)/float64(source.rate), float64(to-from)/float64(source.rate), true
	}
	return nil
}

func (j Job) describe(condition augment.Condition, id string) augment.Corruption {
	place := id
	if j.OnePlace {
		place = ""
	}
	c := j.Sources.DescribeAt(condition, j.Seed, id, place)
	c.HeldOut = c != augment.Corruption{} // Copies on disk are what models are tested on.
	return c
}

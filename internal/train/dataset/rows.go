package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"strings"

	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/table"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/shard"
)

// GetKind says whether a result from a row's audio can outlast the run.
// Nothing tells when a command's output has changed.
func GetKind(row corpus.Row) shard.Kind {
	if row.Command != "" || row.Path == table.Stdin {
		return shard.Fleeting
	}
	return shard.Lasting
}

// NewRowStage returns a stage that has an item for each row, which its audio identifies,
// so that a mended file costs only itself.
func NewRowStage(
	pool parallel.Pool, w *shard.Work, name string, rows []corpus.Row, inputs ...any,
) (shard.Stage, error) {
	stage := shard.Stage{Name: name, Key: shard.KeyOf(name, shard.KeyOf(inputs...)), Items: len(rows), Pool: pool}
	if w == nil {
		return stage, nil
	}
	parts := make([]uint64, len(rows))
	for i, row := range rows {
		if row.Path == table.Stdin && w.Runner != nil {
			return stage, fmt.Errorf("%s is standard input, which the tasks of a cluster cannot read; save it as a file", row.ID)
		}
		parts[i] = Hash(fmt.Sprintf("%q %d %q %d %d %d",
			row.Path, row.Offset, row.Command, row.Channel, row.Start, row.End))
	}
	var err error
	stage.IDs, err = shard.Given(w, shard.KeyOf("stamps", parts), func() ([]uint64, error) {
		ids, once := make([]uint64, len(rows)), shard.Unique()
		for i, row := range rows {
			stamp := once
			if GetKind(row) == shard.Lasting {
				stamp = shard.Stamp(row.Path)
			}
			ids[i] = shard.KeyOf(parts[i], stamp.ID()).ID()
		}
		return ids, nil
	})
	return stage, err
}

func hashLabels(rows []corpus.Row) shard.Key {
	labels := make([]uint64, len(rows))
	for i, row := range rows {
		labels[i] = Hash(strings.Join([]string{row.ID, row.Speaker, row.Session, row.Sex, row.Condition, row.Source}, "\x00"))
	}
	return shard.KeyOf(labels)
}

func openTemporaryWork() (*shard.Work, error) {
	folder, err := os.MkdirTemp("", "timbre-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for work files: %w", err)
	}
	return shard.Open(shard.Options{Folder: folder})
}

// MapRows stores what read makes of each row's audio under the settings, or why it failed.
func MapRows(ctx context.Context, pool parallel.Pool, w *shard.Work, name string, rows []corpus.Row, settings any,
	read func(worker, i int) (record []byte, failure error),
) (*shard.Store, error) {
	stage, err := NewRowStage(pool, w, name, rows, settings)
	if err != nil {
		return nil, err
	}
	return shard.Map(ctx, w, stage, func(worker int, items []int, put shard.Put) error {
		i := items[0]
		record, failure := read(worker, i)
		switch {
		case failure == nil:
			return put(i, GetKind(rows[i]), record)
		case ctx.Err() != nil:
			return ctx.Err()
		}
		return put(i, shard.Failure, []byte(failure.Error()))
	})
}

// Hash is a hash of text that is the same in every run.
func Hash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.LittleEndian.Uint64(sum[:])
}

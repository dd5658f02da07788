package pull

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	flacpcm "github.com/tphakala/go-flac/pcm"
	"github.com/tphakala/simd/f32"

	"example.com/timbre/audio"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/fileio/table"
)

// The bounds of a compact reference, which are above what fitting a scorer reads.
const (
	referenceRate      = 16000
	maxSpeakers        = 300
	maxSpeakerSeconds  = 160
	maxSessionSeconds  = 40
	referenceTableName = "reference.tsv"
	referenceTitleName = "title.txt"
)

// A Reference is the cached compact copy of the speech that the last pull fitted its scorer to.
type Reference struct {
	// Title says which corpus it is a copy of.
	Title string `json:"title"`
	// Path is a corpus table.
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// FindReference returns the cached reference, or nil if there is none or some of its files have been deleted.
func FindReference() *Reference {
	reference := &Reference{Path: getCachePath(referenceName, referenceTableName)}
	title, titleErr := os.ReadFile(getCachePath(referenceName, referenceTitleName))
	rows, err := corpus.Read(reference.Path, corpus.Options{})
	if titleErr != nil || err != nil {
		return nil
	}
	for _, row := range rows {
		info, err := os.Stat(row.Path)
		if err != nil {
			return nil
		}
		reference.Bytes += info.Size()
	}
	reference.Title = string(title)
	return reference
}

// installReference replaces the cached reference with the directory draft.
func installReference(draft string) error {
	err := os.Rename(getCachePath(referenceName), getCachePath(scratchName, "previous"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(draft, getCachePath(referenceName))
}

// compactReference copies the start of each session of the corpus at path to a scratch directory, which it returns.
func (j *job) compactReference(ctx context.Context, path, title string) (string, error) {
	rows, err := corpus.Read(path, corpus.Options{RunCommands: j.RunCommands})
	if err != nil {
		return "", err
	}
	if err := corpus.RequireSpeakers(rows); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	corpus.AddLibriSpeechSexes(path, rows)
	directory := getCachePath(scratchName, referenceName)
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return "", err
	}
	speakers := selectSpeakers(rows)
	copies, failures := make([][][]string, len(speakers)), make([][]error, len(speakers))
	advance := j.pool.Stage("copying the reference", len(speakers))
	err = j.pool.Each(ctx, len(speakers), func(_, index int) (err error) {
		defer advance(1)
		copies[index], failures[index], err = copySpeaker(ctx, speakers[index], directory, index)
		return err
	})
	if err != nil {
		return "", err
	}
	if failure := errors.Join(slices.Concat(failures...)...); failure != nil && !j.SkipBad {
		return "", fmt.Errorf("%w\nRepair those files, or leave them out with --skip-bad", failure)
	} else if failure != nil {
		j.Log(failure.Error())
	}
	if len(slices.Concat(copies...)) == 0 {
		return "", fmt.Errorf("%s has no readable audio", path)
	}
	err = outfile.Write(filepath.Join(directory, referenceTableName), func(w io.Writer) error {
		return table.Write(w, []string{"id", "speaker", "session", "sex", "condition", "path"}, slices.Concat(copies...))
	})
	return directory, errors.Join(err, os.WriteFile(filepath.Join(directory, referenceTitleName), []byte(title), 0o600))
}

// selectSpeakers returns the rows of at most maxSpeakers, sorted by id. Conditions take turns, so that a small corpus
// beside a large one is kept, and within one the order is by a hash of the name.
func selectSpeakers(rows []corpus.Row) (selected [][]corpus.Row) {
	conditions := map[string]map[string][]corpus.Row{}
	for _, row := range slices.SortedFunc(slices.Values(rows), func(a, b corpus.Row) int {
		return strings.Compare(a.ID, b.ID)
	}) {
		if conditions[row.Condition] == nil {
			conditions[row.Condition] = map[string][]corpus.Row{}
		}
		key := fmt.Sprintf("%x", sha256.Sum256([]byte(row.Speaker)))
		conditions[row.Condition][key] = append(conditions[row.Condition][key], row)
	}
	var ranks [][][]corpus.Row
	for _, condition := range slices.Sorted(maps.Keys(conditions)) {
		for rank, key := range slices.Sorted(maps.Keys(conditions[condition])) {
			if rank == len(ranks) {
				ranks = append(ranks, nil)
			}
			ranks[rank] = append(ranks[rank], conditions[condition][key])
		}
	}
	selected = slices.Concat(ranks...)
	return selected[:min(len(selected), maxSpeakers)]
}

// copySpeaker writes one speaker's recordings as FLAC, and returns their table rows and the errors of unreadable ones.
func copySpeaker(ctx context.Context, rows []corpus.Row, directory string, speakerIndex int) (
	copies [][]string, failures []error, err error,
) {
	speakerSeconds, sessionSeconds := 0.0, map[string]float64{}
	for _, row := range rows {
		remaining := min(maxSpeakerSeconds-speakerSeconds, maxSessionSeconds-sessionSeconds[row.Session])
		if remaining < 1 {
			continue
		}
		channels, err := readChannels(ctx, row, remaining)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		name := fmt.Sprintf("%d-%d.flac", speakerIndex, len(copies))
		if err := writeFLAC(filepath.Join(directory, name), channels); err != nil {
			return nil, nil, err
		}
		seconds := float64(len(channels[0])) / referenceRate
		speakerSeconds += seconds
		sessionSeconds[row.Session] += seconds
		copies = append(copies, []string{row.ID, row.Speaker, row.Session, row.Sex, row.Condition, name})
	}
	return copies, failures, ctx.Err()
}

// readChannels returns the first maxSeconds of the channel that row names, or else of all, for the encoder to choose.
func readChannels(ctx context.Context, row corpus.Row, maxSeconds float64) (channels [][]float32, err error) {
	const maxFLACChannels = 8
	row.End = min(cmp.Or(row.End, math.MaxInt64), row.Start+time.Duration(maxSeconds*float64(time.Second)))
	err = row.WithAudio(ctx, referenceRate, func(reader *audio.Reader) (err error) {
		if count := reader.Channels(); row.Channel > count || row.Channel == 0 && count > maxFLACChannels {
			return fmt.Errorf("it has %d channels: name one of them in the table's channel column", count)
		}
		if channels, err = reader.ReadAll(); err == nil && row.Channel > 0 {
			channels = channels[row.Channel-1 : row.Channel]
		}
		return err
	})
	return channels, err
}

func writeFLAC(path string, channels [][]float32) error {
	peak, interleaved := float32(1), make([]float32, len(channels)*len(channels[0]))
	for index, samples := range channels {
		peak = max(peak, f32.MaxAbs(samples)) // Floating-point files may exceed full scale.
		for i, sample := range samples {
			interleaved[i*len(channels)+index] = sample
		}
	}
	integers := make([]int16, len(interleaved))
	f32.Float32ToInt16Scale(integers, interleaved, (1<<15)/peak)
	data, err := binary.Append(nil, binary.LittleEndian, integers)
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	config := flacpcm.Config{SampleRate: referenceRate, BitDepth: 16, Channels: len(channels), CompressionLevel: 3}
	if err := flacpcm.EncodeInterleaved(&encoded, config, data); err != nil {
		return err
	}
	return os.WriteFile(path, encoded.Bytes(), 0o600)
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/fileio/table"
)

// eachSource decodes the corpus until use has had enough, starting again if it is too short. In the order of a hash,
// the first hours are whole speakers from all over it.
func (b *bench) eachSource(ctx context.Context, use func(source corpus.Row, samples []float32) (enough bool, err error)) error {
	sources, err := corpus.Read(b.corpus, corpus.Options{})
	if err = cmp.Or(err, corpus.RequireSpeakers(sources)); err != nil {
		return err
	}
	slices.SortStableFunc(sources, func(a, b corpus.Row) int {
		return cmp.Compare(crc32.ChecksumIEEE([]byte(a.Speaker)), crc32.ChecksumIEEE([]byte(b.Speaker)))
	})
	for i := 0; ; i++ {
		samples, err := harness.Samples(ctx, sources[i%len(sources)])
		if err != nil {
			return err
		}
		if enough, err := use(sources[i%len(sources)], samples); enough || err != nil {
			return err
		}
	}
}

// writeClips lists some hours of WAV files, so that no codec is timed. They are the corpus's own recordings, or
// else those joined and cut to a length. Lists of one kind share their files.
func (b *bench) writeClips(ctx context.Context, path string, groups []string) error {
	hours, _ := strconv.ParseFloat(groups[0], 64)
	seconds, _ := strconv.Atoi(groups[1])
	folder := filepath.Join(b.work, "clips"+groups[1])
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	var cells [][]string
	var held []float32
	speakers, left := map[string]string{}, int(hours*3600*harness.Rate)
	err := b.eachSource(ctx, func(source corpus.Row, samples []float32) (bool, error) {
		// Numbered names are sorted and free of spaces, as Kaldi needs.
		speakers[source.Speaker] = cmp.Or(speakers[source.Speaker], fmt.Sprintf("speaker%06d", len(speakers)))
		held = append(held, samples...)
		for length := cmp.Or(seconds*harness.Rate, len(held)); len(held) >= length && left > 0; held, left = held[length:], left-length {
			id := fmt.Sprintf("clip%08d", len(cells))
			clip := filepath.Join(folder, id+".wav")
			cells = append(cells, []string{id, speakers[source.Speaker], source.Session, source.Sex, clip})
			if _, err := os.Stat(clip); err == nil {
				continue
			}
			if err := harness.WriteWAV(clip, held[:length]); err != nil {
				return true, err
			}
		}
		return left <= 0, nil
	})
	return cmp.Or(err, writeTable(path, cells))
}

func writeTable(path string, cells [][]string) error {
	return outfile.Write(path, func(w io.Writer) error {
		return table.Write(w, []string{"id", "speaker", "session", "sex", "path"}, cells)
	})
}

func (b *bench) writeRecording(ctx context.Context, path string, groups []string) error {
	seconds, _ := strconv.Atoi(groups[0])
	joined := make([]float32, 0, seconds*harness.Rate)
	err := b.eachSource(ctx, func(_ corpus.Row, samples []float32) (bool, error) {
		joined = append(joined, samples[:min(len(samples), cap(joined)-len(joined))]...)
		return len(joined) == cap(joined), nil
	})
	if err != nil {
		return err
	}
	return harness.WriteWAV(path, joined)
}

func (b *bench) listRecording(ctx context.Context, path string, groups []string) error {
	clip, err := b.input(ctx, groups[0]+".wav")
	return cmp.Or(err, writeTable(path, [][]string{{"clip", "speaker", "", "", clip}}))
}

func (b *bench) readClips(ctx context.Context, name string) ([]corpus.Row, error) {
	list, err := b.input(ctx, name+".tsv")
	if err != nil {
		return nil, err
	}
	return corpus.Read(list, corpus.Options{})
}

func (b *bench) writeKaldiList(ctx context.Context, path string, groups []string) error {
	rows, err := b.readClips(ctx, groups[0])
	return cmp.Or(err, harness.WritePairs(path, len(rows), func(i int) (string, string) {
		if groups[1] == "scp" {
			return rows[i].ID, rows[i].Path
		}
		return rows[i].ID, rows[i].Speaker
	}))
}

// writeTrials pairs each clip with every clip in turn, or draws pairs at random. Kaldi takes no labels.
func (b *bench) writeTrials(ctx context.Context, path string, groups []string) error {
	rows, err := b.readClips(ctx, groups[0])
	if err != nil {
		return err
	}
	count, _ := strconv.Atoi(groups[1])
	trials, random := corpus.Trials{Enroll: corpus.IDs(rows), Test: corpus.IDs(rows)}, rand.New(rand.NewPCG(1, 1))
	for i := range count {
		enroll, test, label := i/len(rows)%len(rows), i%len(rows), corpus.Unlabelled
		if groups[2] == "shuffled" {
			enroll, test = random.IntN(len(rows)), random.IntN(len(rows))
		}
		if groups[3] == "trials" {
			if label = corpus.Nontarget; rows[enroll].Speaker == rows[test].Speaker {
				label = corpus.Target
			}
		}
		trials.Pairs, trials.Labels = append(trials.Pairs, corpus.Pair{Enroll: int32(enroll), Test: int32(test)}), append(trials.Labels, label)
	}
	return outfile.Write(path, trials.Write)
}

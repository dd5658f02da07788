package train

import (
	"context"
	"errors"
	"io"
	"os"

	"example.com/timbre/audio"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/table"
	"example.com/timbre/internal/train/dataset"
	"example.com/timbre/internal/train/ivector"
	"example.com/timbre/internal/train/network"
)

// The length of a corpus is estimated from this many recordings, or fewer if they are long.
const probeRecordings, probeSeconds = 12, 600

// Hours estimates the length of a corpus from the sizes of its files, and from hearing a few.
func Hours(ctx context.Context, rows []corpus.Row) float64 {
	var known float64
	var files, commands []weighted
	for i, row := range rows {
		info, err := os.Stat(row.Path)
		switch {
		case row.End > 0:
			known += (row.End - row.Start).Seconds()
		case row.Command != "":
			commands = append(commands, weighted{&rows[i], 1})
		case err == nil && info.Mode().IsRegular() && row.Path != table.Stdin:
			files = append(files, weighted{&rows[i], float64(info.Size())})
		}
	}
	return (known + estimateSeconds(ctx, files) + estimateSeconds(ctx, commands)) / 3600
}

type weighted struct {
	row    *corpus.Row
	weight float64
}

func estimateSeconds(ctx context.Context, rows []weighted) float64 {
	var total, heard, seconds float64
	for _, r := range rows {
		total += r.weight
	}
	probes := min(probeRecordings, len(rows))
	for k := 0; k < probes && seconds < probeSeconds; k++ {
		r := rows[(2*k+1)*len(rows)/(2*probes)]
		if length, err := secondsOf(ctx, *r.row); err == nil { // Decoding reports the others.
			heard, seconds = heard+r.weight, seconds+length
		}
	}
	return seconds * total / max(heard, 1)
}

func secondsOf(ctx context.Context, row corpus.Row) (seconds float64, err error) {
	err = row.WithAudio(ctx, 0, func(r *audio.Reader) error {
		block := make([][]float32, r.Channels())
		for c := range block {
			block[c] = make([]float32, r.Rate())
		}
		for ctx.Err() == nil {
			n, err := r.Read(block)
			if seconds += float64(n) / float64(r.Rate()); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	return seconds, err
}

// AudioBytes is the size of decoded audio.
func (c Config) AudioBytes(hours float64) float64 {
	return hours * 3600 * float64(c.Spectrum.Rate) * dataset.SampleBytes
}

// Disk is the most bytes that the work files of training take at a time, if all the audio is speech.
func (j *Job) Disk(hours float64, recordings int) float64 {
	c, clips := j.Config.fitted(hours), float64(recordings)
	conditions, _ := c.conditions(j.Sources.Types())
	vectors := clips * float64(len(conditions)+c.Robust.Copies) * dataset.FloatBytes
	if j.From != nil && j.From.Embedder != nil {
		c.Spectrum = j.From.Embedder.Spectrum
		return c.AudioBytes(hours) + vectors*float64(j.From.Embedder.Dimension())
	}
	seconds, frameBytes := hours*3600, dataset.FloatBytes/c.Spectrum.Seconds(1)
	copied := float64(c.IVector.Copies) * min(seconds, clips*ivectorSeconds)
	gaussians, rank := float64(c.IVector.Gaussians), float64(c.IVector.Rank)
	var frames, largest, all, loadings float64
	for _, cepstra := range c.allCepstra() {
		dimension := float64(cepstra.Dimension())
		frames += (seconds + copied) * dimension * frameBytes
		loadings += gaussians * dimension * rank * dataset.FloatBytes
		moments := clips * float64(1+c.IVector.Copies) * gaussians * (1 + dimension) * dataset.FloatBytes
		sums := gaussians * rank * ((rank+1)/2 + dimension) * 8 * j.sumCopies(recordings*(1+c.IVector.Copies))
		largest, all = max(largest, moments+sums), all+moments+sums
	}
	var xvector float64
	if c.XVector.Width > 0 {
		xvector = float64(c.XVector.Copies) * min(c.XVector.Seconds*network.CopyLengthFactor, seconds/clips) * float64(c.Spectrum.Bands) * frameBytes
	}
	vectors *= rank*float64(len(c.allCepstra())) + float64(c.XVector.Dimension)
	if j.Work != nil && j.Work.Cache {
		return c.AudioBytes(hours) + loadings + frames + all + xvector + vectors
	}
	return c.AudioBytes(hours) + loadings + max(frames+largest, xvector, vectors)
}

// sumCopies is how many copies of an extractor's accumulators may be on disk: a checkpoint, or each task's result.
func (j *Job) sumCopies(clips int) float64 {
	if j.Work == nil || j.Work.Runner == nil {
		return 1
	}
	return float64(min(j.Work.Tasks, (clips+ivector.ClipsPerBatch-1)/ivector.ClipsPerBatch))
}

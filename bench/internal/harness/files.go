package harness

import (
	"context"
	"fmt"
	"io"

	"example.com/timbre/audio"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
)

// Rate is the only one that the peer reads.
const Rate = 16000

// Samples returns one channel of a recording.
func Samples(ctx context.Context, source corpus.Row) ([]float32, error) {
	r, err := source.Open(ctx, Rate)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	channels, err := r.ReadAll()
	if err != nil {
		return nil, err
	}
	return channels[min(max(source.Channel, 1), len(channels))-1], nil
}

// WriteWAV saves samples as a file that both sides read.
func WriteWAV(path string, samples []float32) error {
	return outfile.Write(path, func(w io.Writer) error { return audio.WriteWAV(w, Rate, [][]float32{samples}) })
}

// Decode saves one channel of a recording with WriteWAV, and returns its length in seconds.
func Decode(ctx context.Context, source corpus.Row, path string) (float64, error) {
	samples, err := Samples(ctx, source)
	if err != nil {
		return 0, err
	}
	return float64(len(samples)) / Rate, WriteWAV(path, samples)
}

// WritePairs writes one of Kaldi's lists, which have two fields on a line.
func WritePairs(path string, lines int, pair func(i int) (string, string)) error {
	return outfile.Write(path, func(w io.Writer) error {
		for i := range lines {
			first, second := pair(i)
			if _, err := fmt.Fprintln(w, first, second); err != nil {
				return err
			}
		}
		return nil
	})
}

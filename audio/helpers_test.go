package audio

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func readFile(t *testing.T, path string, options Options) ([][]float32, error) {
	t.Helper()
	return drain(Open(t.Context(), path, options))
}

func readBytes(t *testing.T, src io.Reader, options Options) ([][]float32, error) {
	t.Helper()
	return drain(NewReader(t.Context(), src, options))
}

func drain(r *Reader, err error) ([][]float32, error) {
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return r.ReadAll()
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// asStream cannot seek, and delivers less than it is asked for, as a pipe does.
func asStream(data []byte) io.Reader { return iotest.HalfReader(bytes.NewReader(data)) }

var errSource = errors.New("the connection broke")

func failingAfter(data []byte) io.Reader {
	return io.MultiReader(bytes.NewReader(data), iotest.ErrReader(errSource))
}

func tone(hertz float64, rate, frames int) []float32 {
	samples := make([]float32, frames)
	for i := range samples {
		samples[i] = float32(0.5 * math.Sin(2*math.Pi*hertz*float64(i)/float64(rate)))
	}
	return samples
}

func interleave(channels [][]float32) []float32 {
	var samples []float32
	for i := range channels[0] {
		for _, channel := range channels {
			samples = append(samples, channel[i])
		}
	}
	return samples
}

func rms(samples []float32) float64 {
	var sum float64
	for _, x := range samples {
		sum += float64(x) * float64(x)
	}
	return math.Sqrt(sum / float64(len(samples)))
}

func envelope(samples []float32) []float32 {
	var levels []float32
	for chunk := range slices.Chunk(samples, 320) {
		levels = append(levels, float32(rms(chunk)))
	}
	return levels
}

// checkClose wants the difference to lie snr decibels below the signal.
func checkClose(t *testing.T, got, want []float32, snr float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d samples, want %d", len(got), len(want))
	}
	difference := make([]float32, len(got))
	for i := range got {
		difference[i] = got[i] - want[i]
	}
	if noise := rms(difference); !(noise <= rms(want)*math.Pow(10, -snr/20)) {
		t.Errorf("the difference is %.1f dB down, want %g", 20*math.Log10(rms(want)/noise), snr)
	}
}

func checkError(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want %q with %q", err, kind, words)
	}
}

// sources offers the same bytes as a file and as a stream.
func sources(data []byte) []io.Reader { return []io.Reader{bytes.NewReader(data), asStream(data)} }

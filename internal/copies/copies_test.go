package copies

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/timbre/audio"
	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/parallel"
)

const testRate = 22050

func tone(peak float64) []float32 {
	samples := make([]float32, testRate+1)
	for i := range samples {
		samples[i] = float32(peak * math.Sin(0.2*float64(i)))
	}
	return samples
}

func save(t *testing.T, channels ...[]float32) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "source.wav"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := audio.WriteWAV(file, testRate, channels); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

// run copies the rows into dir, and returns the rows and the audio that its list leads to.
func run(t *testing.T, dir string, rows ...corpus.Row) (listed []corpus.Row, sounds []recording) {
	t.Helper()
	job := Job{Dir: dir, Conditions: []augment.Condition{{RT60: 0.1, Noise: "white", SNR: 10}}}
	result, err := job.Run(t.Context(), parallel.Pool{}, rows)
	if err != nil || len(result.Bad) > 0 {
		t.Fatal(err, result.Bad)
	}
	if listed, err = corpus.Read(result.List, corpus.Options{}); err != nil {
		t.Fatal(err)
	}
	for _, row := range listed {
		sound, err := read(t.Context(), row)
		if err != nil {
			t.Fatal(err)
		}
		sounds = append(sounds, sound)
	}
	return listed, sounds
}

func TestIDsStayInsideTheFolder(t *testing.T) {
	parent, path := t.TempDir(), save(t, tone(0.1))
	ids := []string{"../up", "..", `a\b`, "a/b", "a_b", "A_B", "a_b~2", "a/b.flac", ".wav", "NUL", "=1+1", "émile", strings.Repeat("long", 200)}
	var rows []corpus.Row
	for _, id := range ids {
		rows = append(rows, corpus.Row{ID: id, Path: path})
	}
	listed, _ := run(t, filepath.Join(parent, "out"), rows...)
	if !slices.Equal(corpus.IDs(listed), ids) {
		t.Errorf("the ids became %q", corpus.IDs(listed))
	}
	names := map[string]bool{}
	files, _ := filepath.Glob(filepath.Join(parent, "out", "[^.]*.wav"))
	for _, file := range files {
		names[strings.ToLower(filepath.Base(file))] = true
	}
	if beside, _ := os.ReadDir(parent); len(beside) != 1 || len(names) != len(ids) || names["nul.wav"] {
		t.Errorf("the files are %v, in %v", names, beside)
	}
}

func TestChannelsStayApart(t *testing.T) {
	path := save(t, tone(0.1), tone(-0.1), tone(0))
	_, sounds := run(t, t.TempDir(), corpus.Row{ID: "a", Path: path})
	_, picked := run(t, t.TempDir(), corpus.Row{ID: "a", Path: path, Channel: 1})
	all := sounds[0].channels
	if len(all) != 3 || len(picked[0].channels) != 1 || sounds[0].rate != testRate || len(all[0]) != testRate+1 {
		t.Fatal("a copy must keep its source's channels, rate and length")
	}
	for i, x := range picked[0].channels[0] {
		if all[0][i] != x || math.Abs(float64(all[1][i]+x)) > 1.0/32768 || all[2][i] != 0 {
			t.Fatalf("frame %d is %g, %g, %g, and %g alone", i, all[0][i], all[1][i], all[2][i], x)
		}
	}
}

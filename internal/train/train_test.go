package train

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/train/ivector"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPresetsHaveThePapersSizes(t *testing.T) {
	for name, want := range map[string][3]int{"kaldi": {60, 512, 200}, "imap": {50, 512, 400}, "multicondition": {38, 2048, 400}} {
		c := must(Preset(name))
		if got := [3]int{c.Cepstra.Dimension(), c.IVector.Gaussians, c.IVector.Rank}; got != want || c.Validate() != nil {
			t.Errorf("%s has features, Gaussians and rank %v, want %v; %v", name, got, want, c.Validate())
		}
	}
}

func TestOverrideChangesOnlyWhatItNames(t *testing.T) {
	for text, wantErr := range map[string]string{
		"\ufeff[xvector]\r\nsteps = 7\r\n": "",
		"[xvector]\nstep = 7\n":            "line 2: there is no setting xvector.step",
		"[xvector]\nsteps = -7\n":          "steps",
	} {
		path, c := filepath.Join(t.TempDir(), "c.toml"), must(Preset(DefaultPreset))
		must(0, os.WriteFile(path, []byte(text), 0o600))
		err := c.Override(path)
		if wantErr == "" && (err != nil || c.XVector.Steps != 7 || c.XVector.Width == 0) || wantErr != "" && !strings.Contains(fmt.Sprint(err), wantErr) {
			t.Errorf("%q gave %+v, %v", text, c.XVector, err)
		}
	}
}

func TestHeldOutPrefersSpeakersWithSeveralSessions(t *testing.T) {
	var rows []corpus.Row
	for i := range 200 {
		row := corpus.Row{Speaker: fmt.Sprint("once", i/2), Session: "a"}
		if i < 60 {
			row = corpus.Row{Speaker: fmt.Sprint("twice", i/2), Session: fmt.Sprint(i)}
		}
		rows = append(rows, row)
	}
	chosen := HeldOut(rows, 32)
	for speaker := range chosen {
		if !strings.HasPrefix(speaker, "twice") {
			t.Errorf("%s was held out", speaker)
		}
	}
	if len(chosen) != 12 || len(HeldOut(rows[:20], 32)) != 0 {
		t.Errorf("%d were held out of 100, and %d of 10", len(chosen), len(HeldOut(rows[:20], 32)))
	}
}

// tinyRecipe is the default one whole, with its networks and its held-out speakers, at a size that takes seconds.
func tinyRecipe() (Config, []corpus.Row) {
	var rows []corpus.Row
	for i := range 270 {
		rows = append(rows, corpus.Row{
			ID: fmt.Sprint(i), Speaker: fmt.Sprint(i % 45), Session: fmt.Sprint(i),
			Path: fmt.Sprintf("../../examples/%s-%d.flac", []string{"awb", "rms", "slt"}[i%3], 1+i%2),
		})
	}
	c := must(Preset(DefaultPreset))
	c.Mask.Width, c.Mask.Steps, c.Mask.Batch, c.Mask.Rate = 8, 20, 8, 0.1
	c.XVector.Width, c.XVector.Pooled, c.XVector.Dimension, c.XVector.Steps, c.XVector.Batch, c.XVector.Copies = 8, 8, 4, 5, 8, 1000
	c.IVector = ivector.Config{Gaussians: 4, Rank: 4, SampleFrames: 2000, SampleIterations: 2, Stride: 5, StrideIterations: 1, Iterations: 1}
	c.Variety.RT60s, c.Variety.Generated, c.Robust.Copies = []float64{0.1}, []string{"white"}, 1
	return c, rows
}

var tinyModel = sync.OnceValue(func() []byte {
	c, rows := tinyRecipe()
	var file bytes.Buffer
	job := Job{Config: c, Pool: parallel.Pool{Jobs: 1}}
	must(0, must(job.Train(context.Background(), rows)).Write(&file))
	return file.Bytes()
})

func TestTheDefaultRecipeHasEveryPart(t *testing.T) {
	m := must(model.Read(bytes.NewReader(tinyModel()), int64(len(tinyModel()))))
	if b := m.Backends[0]; m.Embedder.Mask == nil || m.Embedder.Dimension() != 12 || b.Name != backend.MethodRobust || b.Scorer == nil {
		t.Errorf("the model has %d dimensions and the methods %v", m.Embedder.Dimension(), m.Methods())
	}
}

func TestAFailureNamesItsFileWhateverTheName(t *testing.T) {
	clip := must(os.ReadFile("../../examples/slt-1.flac"))
	t.Chdir(t.TempDir())
	must(0, os.WriteFile("1", clip, 0o600))
	_, failures, err := Extract(t.Context(), parallel.Pool{}, must(model.Builtin()), []corpus.Row{{Path: "1", Channel: 2}})
	if err != nil || !strings.HasPrefix(fmt.Sprint(failures[0]), "1: there is no channel 2") {
		t.Errorf("got %v and %v", failures, err)
	}
}

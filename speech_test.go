package timbre_test

import (
	"path/filepath"
	"testing"

	"example.com/timbre"
	"example.com/timbre/internal/testenv"
)

func TestRecordedTrafficAndMachinesHoldNoSpeech(t *testing.T) {
	directory := testenv.Data(t, "noise/eval")
	models := map[string]*timbre.Model{
		"a mask":    ok(timbre.Load("testdata/released/builtin.timbre")),
		"a network": ok(openNetwork(t, wespeaker().file(), false)),
	}
	for _, noiseType := range []string{"car", "construction", "helicopter", "machine"} {
		paths := ok(filepath.Glob(filepath.Join(directory, noiseType, "*.flac")))
		if len(paths) == 0 {
			t.Fatalf("no recordings of %s", noiseType)
		}
		for name, model := range models {
			for _, path := range paths {
				if e := ok(model.Embed(t.Context(), timbre.File(path))); e.HasSpeech() {
					t.Errorf("with %s, %s has %g s of speech", name, path, e.Speech)
				}
			}
		}
	}
}

func TestANetworkEmbedsAWordInAClipOfOneSecond(t *testing.T) {
	model := ok(openNetwork(t, wespeaker().file(), false))
	for _, name := range []string{"awb-1", "rms-1", "slt-1"} {
		clip := make([]float32, exampleRate)
		copy(clip[exampleRate/4:], spoken(t, name)[exampleRate/2:][:exampleRate/2])
		if e := ok(model.Embed(t.Context(), timbre.Samples(clip, exampleRate))); !e.HasSpeech() || e.Speech > 0.8 {
			t.Errorf("half a second of %s gave %d dimensions and %g s of speech", name, len(e.Vector), e.Speech)
		}
	}
}

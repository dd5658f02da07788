package timbre_test

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/timbre"
)

func TestErrorsNameTheClip(t *testing.T) {
	m, samples, flac := ok(timbre.Default()), timbre.Samples(spoken(t, "slt-1"), exampleRate), ok(os.ReadFile("examples/slt-1.flac"))
	t.Chdir(t.TempDir())
	ok(0, os.WriteFile("a", flac, 0o600))
	for want, clip := range map[string]timbre.Clip{
		"a: there is no channel 2":               timbre.File("a").Channel(2),
		"open b: ":                               timbre.File("b"),
		"the second clip: there is no channel 2": samples.Channel(2),
	} {
		if _, err := m.Compare(t.Context(), samples, clip); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACosineNeedsItsOwnThreshold(t *testing.T) {
	m := ok(timbre.Default())
	voice, byCosine := ok(m.Embed(t.Context(), timbre.File("examples/slt-1.flac"))), ok(m.WithMethod("cosine"))
	if result, err := byCosine.CompareEmbeddings(voice, voice); err == nil {
		t.Errorf("got %+v", result)
	}
	byCosine = ok(byCosine.WithThreshold(0.5))
	if result := ok(byCosine.CompareEmbeddings(voice, voice)); result.Decision != timbre.Same || math.Abs(result.LLR-1) > 1e-6 {
		t.Errorf("got %+v", result)
	}
	one, other := ok(m.Prepare(voice)), ok(byCosine.Prepare(voice))
	for _, pair := range [][2]*timbre.Voices{{one, other}, {other, one}} {
		if scores, err := pair[0].Scores(pair[1]); err == nil {
			t.Errorf("two methods gave %v", scores)
		}
	}
}

func TestAWaveformMarksTheSpeechOfItsChannel(t *testing.T) {
	m, voice := ok(timbre.Default()), spoken(t, "slt-1")
	silence := make([]float32, len(voice))
	early, late := slices.Concat(voice, silence, silence), slices.Concat(silence, silence, voice)
	for channel, want := range [][]bool{{true, false, true}, {true, false, false}, {false, false, true}} {
		w := ok(m.Waveform(t.Context(), stereo(early, late).Channel(channel), 9))
		if got := []bool{w.Speech[1], w.Speech[4], w.Speech[7]}; w.Seconds != 18 || !slices.Equal(got, want) || w.Peaks[1] > 0 != want[0] {
			t.Errorf("channel %d gives %+v", channel, w)
		}
	}
	if w, err := m.Waveform(t.Context(), stereo(early, late).Channel(3), 9); err == nil {
		t.Errorf("a channel that is not there gives %+v", w)
	}
}

func TestEmbedAllGoesOnPastABadClip(t *testing.T) {
	model, clip := loadSmallModel(), timbre.File("examples/slt-1.flac")
	embeddings, failures, err := model.EmbedAll(t.Context(), timbre.File("absent.wav"), clip)
	if err != nil || failures[0] == nil || failures[1] != nil {
		t.Fatalf("got %v and %v", failures, err)
	}
	if expected := ok(model.Embed(t.Context(), clip)); !(cosine(embeddings[1], expected) > 0.99999) {
		t.Errorf("got %v, expected %v", embeddings[1], expected)
	}
}

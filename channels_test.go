package timbre_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/timbre"
	"example.com/timbre/audio"
	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/testenv"
)

func addScaled(a, b []float32, gain float32) []float32 {
	sum := slices.Clone(a)
	for i := range sum {
		sum[i] += gain * b[i]
	}
	return sum
}

// makeCalls returns pairs of channels that hold two clips of equal length.
func makeCalls(first, second []float32) map[string][2][]float32 {
	pause := make([]float32, len(first))
	left, right := slices.Concat(first, pause), slices.Concat(pause, second)
	narrow := func(x []float32) []float32 {
		return audio.Resample(audio.Resample(x, exampleRate, 8000), 8000, exampleRate)
	}
	return map[string][2][]float32{
		"at once":                   {first, second},
		"at once, crosstalk -12 dB": {addScaled(first, second, 0.25), addScaled(second, first, 0.25)},
		"in turn at 8 kHz":          {narrow(left), narrow(right)},
		"crosstalk -12 dB":          {addScaled(left, right, 0.25), addScaled(right, left, 0.25)},
		"crosstalk -9 dB, unequal":  {addScaled(left, right, 0.35), affine(addScaled(right, left, 0.35), 0.2, 0)},
	}
}

// makeStereoRecordings returns pairs of channels that hold one clip.
func makeStereoRecordings(voice []float32, seed uint64) map[string][2][]float32 {
	var sources augment.Sources
	render := func(c augment.Corruption, microphone uint64) []float32 {
		c.Seed = 2*seed + microphone
		return affine(ok(sources.Render(c, voice, exampleRate))[:len(voice)], 0.5, 0)
	}
	room, colour := augment.Corruption{RT60: 0.5}, augment.Corruption{Colour: 4}
	noise := augment.Corruption{Noise: augment.Noise{Type: "white", SNR: 5}}
	return map[string][2][]float32{
		"delayed and quieter": {voice, affine(slices.Concat(make([]float32, 300), voice)[:len(voice)], 0.1, 0)},
		"spaced in a room":    {render(room, 0), render(room, 1)},
		"near and far":        {voice, render(room, 1)},
		"two microphones":     {render(colour, 0), render(colour, 1)},
		"noise on one":        {voice, render(noise, 1)},
		"noise on both":       {render(noise, 0), render(noise, 1)},
	}
}

// loadSmallModel returns a model that is quick to run, since the choice of channels does not depend on it.
func loadSmallModel() *timbre.Model { return ok(timbre.Load("testdata/compat/0.1.0/model.timbre")) }

func TestSeparateSpeechOnTwoChannelsIsNotMixed(t *testing.T) {
	model, first, second := loadSmallModel(), spoken(t, "rms-1"), spoken(t, "awb-1")
	calls := makeCalls(first, second)
	// Each of these turns fills a segment of the stream, in which the channels are then alike.
	left, right := slices.Repeat(first, 10), slices.Repeat(second, 10)
	calls["long turns"] = [2][]float32{
		slices.Concat(left, affine(right, 0.25, 0)), slices.Concat(affine(left, 0.25, 0), right),
	}
	for name, call := range calls {
		_, err := model.Embed(t.Context(), stereo(call[0], call[1]))
		if !errors.Is(err, timbre.ErrSeveralVoices) || strings.Contains(err.Error(), "--") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOneSourceOnTwoChannelsIsMixed(t *testing.T) {
	model := loadSmallModel()
	for name, channels := range makeStereoRecordings(spoken(t, "slt-1"), 0) {
		if e, err := model.Embed(t.Context(), stereo(channels[0], channels[1])); err != nil || !e.HasSpeech() {
			t.Errorf("%s: got %+v, %v", name, e.Quality, err)
		}
	}
}

func TestChannelDecisionsOnRealSpeech(t *testing.T) {
	const pairCount, length = 20, 6 * exampleRate
	rows := ok(corpus.Read(filepath.Join(testenv.Data(t, "corpus"), "eval.tsv"), corpus.Options{}))
	ids := []string{"ls1320-122612-00", "ls2300-131720-00"}
	for i := 1; i < pairCount; i++ {
		ids = append(ids, rows[i*len(rows)/pairCount].ID)
	}
	var voices [][]float32
	for _, id := range ids {
		r := ok(rows[slices.Index(corpus.IDs(rows), id)].Open(t.Context(), exampleRate))
		voices = append(voices, slices.Concat(ok(r.ReadAll())[0], make([]float32, length))[:length])
		ok(0, r.Close())
	}
	model, mistakes := loadSmallModel(), []string{}
	for i := range pairCount {
		for separate, cases := range map[bool]map[string][2][]float32{
			true: makeCalls(voices[i], voices[i+1]), false: makeStereoRecordings(voices[i], uint64(i)),
		} {
			for name, channels := range cases {
				_, err := model.Embed(t.Context(), stereo(channels[0], channels[1]))
				if errors.Is(err, timbre.ErrSeveralVoices) != separate {
					mistakes = append(mistakes, fmt.Sprint(ids[i], " ", name))
				}
			}
		}
	}
	if len(mistakes) > 0 {
		t.Errorf("wrong decisions: %q", mistakes)
	}
}

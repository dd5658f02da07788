package timbre_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"example.com/timbre"
	"example.com/timbre/audio"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/augment"
)

const exampleRate = 16000

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func spoken(t *testing.T, name string) []float32 {
	t.Helper()
	r := ok(audio.Open(t.Context(), "examples/"+name+".flac", audio.Options{}))
	defer r.Close()
	return ok(r.ReadAll())[0][:6*exampleRate]
}

func affine(samples []float32, gain, offset float32) []float32 {
	changed := make([]float32, len(samples))
	for i, v := range samples {
		changed[i] = gain*v + offset
	}
	return changed
}

func stereo(left, right []float32) timbre.Clip {
	var file bytes.Buffer
	ok(0, audio.WriteWAV(&file, exampleRate, [][]float32{left, right}))
	return timbre.Reader(&file)
}

func cosine(a, b embedding.Embedding) float64 {
	var ab, aa, bb float64
	for i, v := range a.Vector {
		ab, aa, bb = ab+float64(v*b.Vector[i]), aa+float64(v*v), bb+float64(b.Vector[i]*b.Vector[i])
	}
	return ab / math.Sqrt(aa*bb)
}

func TestHowAClipWasSavedDoesNotChangeTheVoice(t *testing.T) {
	model, voice := ok(timbre.Default()), spoken(t, "rms-1")
	want := ok(model.Embed(t.Context(), timbre.Samples(voice, exampleRate)))
	for name, clip := range map[string]timbre.Clip{
		"very quiet":         timbre.Samples(affine(voice, 1e-4, 0), exampleRate),
		"on the int16 scale": timbre.Samples(affine(voice, 32768, 0), exampleRate),
		"with an offset":     timbre.Samples(affine(voice, 0.5, 0.3), exampleRate),
		"at 44.1 kHz":        timbre.Samples(audio.Resample(voice, exampleRate, 44100), 44100),
		"on both channels":   stereo(voice, voice),
		"inverted on one":    stereo(voice, affine(voice, -1, 0)),
		"beside silence":     stereo(make([]float32, len(voice)), voice),
		"chosen from a call": stereo(spoken(t, "awb-1"), voice).Channel(2),
	} {
		if got := ok(model.Embed(t.Context(), clip)); !got.HasSpeech() || cosine(got, want) < 0.99 {
			t.Errorf("%s: the embedding has quality %+v and cosine %g", name, got.Quality, cosine(got, want))
		}
	}
}

// siren glides as a voice's pitch does, with as many harmonics.
func siren() []float32 {
	samples, phase := make([]float32, 8*exampleRate), 0.0
	for i := range samples {
		seconds := float64(i) / exampleRate
		phase += 2 * math.Pi * (400 + 250*math.Sin(2*math.Pi*1.5*seconds)) / exampleRate
		for harmonic := 1.0; harmonic <= 6; harmonic++ {
			samples[i] += float32(0.1 * (1.2 + math.Sin(2*math.Pi*3*seconds)) * math.Sin(harmonic*phase) / harmonic)
		}
	}
	return samples
}

func TestAStrangeMicrophoneDoesNotMakeStrangersAlike(t *testing.T) {
	model, sources := ok(timbre.Default()), &augment.Sources{}
	for seed := range uint64(6) {
		through := func(name string) timbre.Clip {
			return timbre.Samples(ok(sources.Render(augment.Corruption{Seed: seed, Colour: 30}, spoken(t, name), exampleRate)), exampleRate)
		}
		if result := ok(model.Compare(t.Context(), through("awb-1"), through("rms-2"))); result.Decision == timbre.Same {
			t.Errorf("microphone %d gave %+v", seed, result)
		}
	}
}

func TestOnlyAVoiceGetsADecision(t *testing.T) {
	model, voice := ok(timbre.Default()), spoken(t, "slt-1")
	var sources augment.Sources
	sounds := map[string][]float32{"silence": make([]float32, 5*exampleRate), "half a second": voice[exampleRate:][:exampleRate/2], "one sample": {0.5}, "a siren": siren()}
	for _, noiseType := range augment.GeneratedTypes() {
		for take := range uint64(3) {
			c := sources.Describe(augment.Condition{Noise: noiseType}, take, "")
			c.HeldOut = true
			sounds[fmt.Sprint(noiseType, take)] = ok(sources.NoiseAlone(c, 10*exampleRate, exampleRate))
			if noisy := timbre.Samples(ok(sources.Render(c, voice, exampleRate)), exampleRate); !ok(model.Embed(t.Context(), noisy)).HasSpeech() {
				t.Errorf("speech in %s noise at 0 dB was not heard", noiseType)
			}
		}
	}
	for name, samples := range sounds {
		clip := timbre.Samples(samples, exampleRate)
		if result := ok(model.Compare(t.Context(), clip, clip)); result.Decision != timbre.None || !strings.Contains(result.Reason, "speech") {
			t.Errorf("%s gave %+v", name, result)
		}
	}
}

func TestALoopedClipCountsItsSpeechOnce(t *testing.T) {
	model, voice := ok(timbre.Default()), spoken(t, "awb-1")
	embed := func(samples []float32) embedding.Embedding {
		return ok(model.Embed(t.Context(), timbre.Samples(samples, exampleRate)))
	}
	// The periods are not multiples of a frame, and the longer clip has several segments.
	for period, count := range map[int]int{2*exampleRate + 80: 6, 2*exampleRate + 160: 6, len(voice): 30} {
		once, looped := embed(voice[:period]), embed(slices.Repeat(voice[:period], count))
		if looped.Speech < 0.9*once.Speech || looped.Speech > once.Speech+1 || cosine(once, looped) < 0.8 {
			t.Errorf("%g s of speech, %d times, count as %g s, with cosine %g",
				once.Speech, count, looped.Speech, cosine(once, looped))
		}
	}
	other := spoken(t, "awb-2")
	if joined, sum := embed(slices.Concat(voice, other)).Speech, embed(voice).Speech+embed(other).Speech; joined < sum-0.3 {
		t.Errorf("two sentences count as %g s, expected %g", joined, sum)
	}
}

func TestEmbedStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := ok(timbre.Default()).Embed(ctx, timbre.Samples(spoken(t, "awb-1"), exampleRate)); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

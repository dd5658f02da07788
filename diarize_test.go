package timbre_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/timbre"
	"example.com/timbre/audio"
	"example.com/timbre/internal/augment"
)

// turnSeconds is the length of what spoken returns.
const turnSeconds = 6

func joinExamples(t *testing.T, names ...string) (samples []float32) {
	for _, name := range names {
		samples = append(samples, spoken(t, name)...)
	}
	return samples
}

func diarizeClip(t *testing.T, clip timbre.Clip, speakerCount int) timbre.Diarization {
	return ok(ok(timbre.Default()).Diarize(t.Context(), clip, timbre.DiarizeOptions{SpeakerCount: speakerCount}))
}

// checkTurns requires a turn for each of labels, each within half a second of its example.
func checkTurns(t *testing.T, d timbre.Diarization, offset float64, labels ...string) {
	t.Helper()
	isExpected := len(d.Turns) == len(labels)
	for i, turn := range d.Turns {
		start := offset + float64(i*turnSeconds)
		isExpected = isExpected && turn.Speaker == "speaker_"+labels[i] &&
			math.Abs(turn.Start-start) < 0.5 && math.Abs(turn.End-start-turnSeconds) < 0.5
	}
	if !isExpected {
		t.Errorf("got %+v, expected speakers %v for %d s each", d.Turns, labels, turnSeconds)
	}
}

func TestDiarizeFindsTheSpeakersAndTheirTurns(t *testing.T) {
	clip := timbre.Samples(joinExamples(t, "slt-1", "rms-1", "slt-2", "awb-1", "rms-2"), exampleRate)
	d := diarizeClip(t, clip, 0)
	checkTurns(t, d, 0, "1", "2", "1", "3", "2")
	m := ok(timbre.Default())
	voice := ok(m.Embed(t.Context(), timbre.File("examples/awb-2.flac")))
	for i, speaker := range d.Speakers {
		if result := ok(m.CompareEmbeddings(voice, speaker.Embedding)); (result.Decision == timbre.Same) != (i == 2) {
			t.Errorf("%s scores %.1f against awb", speaker.Label, result.LLR)
		}
	}
	checkTurns(t, diarizeClip(t, clip.Part(turnSeconds*time.Second, 3*turnSeconds*time.Second), 0), turnSeconds, "1", "2")
}

func TestDiarizeObeysTheSpeakerCount(t *testing.T) {
	clip := timbre.Samples(joinExamples(t, "slt-1", "rms-1"), exampleRate)
	for _, count := range []int{1, 2, 5} {
		if d := diarizeClip(t, clip, count); len(d.Speakers) != count {
			t.Errorf("got %d speakers, expected %d", len(d.Speakers), count)
		}
	}
	for _, count := range []int{-1, timbre.MaxSpeakerCount + 1} {
		if _, err := ok(timbre.Default()).Diarize(t.Context(), clip, timbre.DiarizeOptions{SpeakerCount: count}); err == nil {
			t.Errorf("a count of %d was accepted", count)
		}
	}
}

func TestDiarizeGivesTheSameResultInEveryRun(t *testing.T) {
	clip := timbre.Samples(joinExamples(t, "slt-1", "rms-1", "awb-1"), exampleRate)
	first := diarizeClip(t, clip, 0)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if second := diarizeClip(t, clip, 0); len(first.Turns) == 0 || !reflect.DeepEqual(first, second) {
		t.Errorf("got %+v and then %+v", first.Turns, second.Turns)
	}
}

func TestOneSpeakerWithLightMusicIsOneSpeaker(t *testing.T) {
	pause := make([]float32, 4*exampleRate)
	samples := slices.Concat(pause, spoken(t, "slt-1"), pause, spoken(t, "slt-2"), pause)
	music := augment.Corruption{Noise: augment.Noise{Type: "music", SNR: 15}, Seed: 1}
	d := diarizeClip(t, timbre.Samples(ok(new(augment.Sources).Render(music, samples, exampleRate)), exampleRate), 0)
	if len(d.Speakers) != 1 || math.Abs(d.Speakers[0].Seconds-2*turnSeconds) > 1.5 {
		t.Errorf("got %+v", d.Turns)
	}
}

func TestNoSpeechGivesAnEmptyRTTM(t *testing.T) {
	for name, samples := range map[string][]float32{
		"silence": make([]float32, 3*exampleRate), "a siren": siren(), "one sample": {0.5},
	} {
		var rttm bytes.Buffer
		d := diarizeClip(t, timbre.Samples(samples, exampleRate), 2)
		if ok(0, d.WriteRTTM(&rttm, "a")); rttm.Len() > 0 || len(d.Speakers) > 0 {
			t.Errorf("%s gave %q", name, &rttm)
		}
	}
}

func TestTurnsEndWithinAFileOf44100Hz(t *testing.T) {
	const rate, sampleCount = 44100, 463_001 // It ends in the middle of a word, and of a frame.
	samples := audio.Resample(joinExamples(t, "slt-1", "rms-1"), exampleRate, rate)[:sampleCount]
	d, seconds := diarizeClip(t, timbre.Samples(samples, rate), 0), float64(sampleCount)/rate
	if end := d.Turns[len(d.Turns)-1].End; end > seconds || end < seconds-0.3 || math.Abs(d.Seconds-seconds) > 0.001 {
		t.Errorf("the last turn ends at %g s and the audio at %g s, expected %g s", end, d.Seconds, seconds)
	}
}

func TestDiarizeUsesTheChannelsOfACall(t *testing.T) {
	// One voice on both sides shows that the channels decide.
	for name, channels := range makeCalls(spoken(t, "slt-1"), spoken(t, "slt-2")) {
		d := diarizeClip(t, stereo(channels[0], channels[1]), 0)
		if len(d.Turns) != 2 || len(d.Speakers) != 2 || d.Turns[0].Channel+d.Turns[1].Channel != 3 ||
			min(d.Speakers[0].Seconds, d.Speakers[1].Seconds) < turnSeconds-1 ||
			max(d.Speakers[0].Seconds, d.Speakers[1].Seconds) > turnSeconds+0.5 {
			t.Errorf("%s: got %+v", name, d.Turns)
		}
	}
}

func TestDiarizeMixesTwoMicrophones(t *testing.T) {
	channels := makeStereoRecordings(joinExamples(t, "slt-1", "rms-1"), 1)["delayed and quieter"]
	checkTurns(t, diarizeClip(t, stereo(channels[0], channels[1]), 0), 0, "1", "2")
}

func TestDiarizeRefusesLongAudioAndStopsWithItsContext(t *testing.T) {
	m, clip := ok(timbre.Default()), timbre.File("examples/slt-1.flac")
	if _, err := m.Diarize(t.Context(), clip.Within(time.Second), timbre.DiarizeOptions{}); !errors.Is(err, audio.ErrLimit) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := m.Diarize(ctx, clip, timbre.DiarizeOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNamesStayTextInRTTMAndWebVTT(t *testing.T) {
	d := timbre.Diarization{Turns: []timbre.Turn{{Start: 3599.5, End: 3661.25, Speaker: "Ann <b> & --> Lee"}}}
	var rttm, vtt strings.Builder
	ok(0, errors.Join(d.WriteRTTM(&rttm, "team\u00a0meeting\t1"), d.WriteVTT(&vtt)))
	if rttm.String() != "SPEAKER team_meeting_1 1 3599.500 61.750 <NA> <NA> Ann_<b>_&_-->_Lee <NA> <NA>\n" {
		t.Errorf("got %q", &rttm)
	}
	const name = "Ann &lt;b&gt; &amp; --&gt; Lee"
	if vtt.String() != "WEBVTT\n\n00:59:59.500 --> 01:01:01.250\n<v "+name+">"+name+"\n" {
		t.Errorf("got %q", &vtt)
	}
}

func TestAClipWithTwoVoicesGetsNoDecision(t *testing.T) {
	m, voice := ok(timbre.Default()), timbre.File("examples/slt-2.flac")
	blend := timbre.Samples(joinExamples(t, "slt-1", "rms-1"), exampleRate)
	result := ok(m.Compare(t.Context(), voice, blend))
	if result.Decision != timbre.None || result.Reason != "the second clip seems to hold several speakers" {
		t.Errorf("got %+v", result)
	}
	if err := timbre.CheckSpeech(ok(m.EmbedSpeaker(t.Context(), blend))); !errors.Is(err, timbre.ErrSeveralSpeakers) {
		t.Errorf("got %v", err)
	}
	single := timbre.Samples(joinExamples(t, "slt-1", "slt-2"), exampleRate)
	if checked := ok(m.EmbedSpeaker(t.Context(), single)); !reflect.DeepEqual(checked, ok(m.Embed(t.Context(), single))) {
		t.Errorf("EmbedSpeaker differs from Embed for one voice, and counts %d speakers", checked.SpeakerCount)
	}
}

func TestTheCheckForSeveralSpeakersKeepsTheEmbedding(t *testing.T) {
	model, clip := ok(timbre.Default()), timbre.File("examples/slt-1.flac")
	got, expected := ok(model.EmbedSpeaker(t.Context(), clip)), ok(model.Embed(t.Context(), clip))
	if !got.HasSpeech() || !reflect.DeepEqual(got, expected) {
		t.Errorf("got %+v, expected %+v", got, expected)
	}
}

func TestCompareOpensTheCallersSourcesInOrder(t *testing.T) {
	var opened []string // The race detector reports concurrent calls.
	makeClip := func(path string) timbre.Clip {
		return timbre.Source(func(ctx context.Context, options audio.Options) (*audio.Reader, error) {
			opened = append(opened, path)
			return audio.Open(ctx, path, options)
		})
	}
	expected := []string{"examples/slt-1.flac", "examples/slt-2.flac"}
	ok(loadSmallModel().Compare(t.Context(), makeClip(expected[0]), makeClip(expected[1])))
	if !slices.Equal(opened, expected) {
		t.Errorf("opened %q, expected %q", opened, expected)
	}
}

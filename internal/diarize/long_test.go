package diarize

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"example.com/timbre/audio"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/fileio/rttm"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// readSpeakers returns the segments of up to seconds[i] of the corpus's speaker i.
func readSpeakers(t *testing.T, m *model.Model, seconds ...float64) [][]Segment {
	speakers, durations := make([][]Segment, len(seconds)), make([]float64, len(seconds))
	var names []string
	for _, row := range must(corpus.Read(testenv.Data(t, "corpus/eval.tsv"), corpus.Options{})) {
		if !slices.Contains(names, row.Speaker) {
			names = append(names, row.Speaker)
		}
		if i := slices.Index(names, row.Speaker); i < len(seconds) && durations[i] < seconds[i] {
			must(0, row.WithAudio(t.Context(), m.Embedder.Detector.Spectrum.Rate, func(r *audio.Reader) error {
				recording := must(Read(t.Context(), &encoder.WorkerPool{Embedder: m.Embedder}, r, 0))
				speakers[i], durations[i] = append(speakers[i], recording.Segments...), durations[i]+recording.Seconds
				return nil
			}))
		}
	}
	return speakers
}

// arrangeTurns fills so many minutes with turns of 3 to 12 segments. The first mainCount speakers take turns, and
// repeat themselves if they must. Each of the others speaks all of their segments once.
func arrangeTurns(speakers [][]Segment, mainCount int, minutes float64) (segments []Segment, reference []rttm.Turn) {
	random, next, time := rand.New(rand.NewPCG(1, 1)), make([]int, len(speakers)), 0.0
	addTurn := func(speaker, segmentCount int) {
		start := time
		for range segmentCount {
			s := speakers[speaker][next[speaker]%len(speakers[speaker])]
			s.Start, s.End = time, time+s.getSeconds()
			segments, time = append(segments, s), s.End
			next[speaker]++
		}
		reference = append(reference, rttm.Turn{Speaker: strconv.Itoa(speaker), Start: start, End: time})
		time += 0.3
	}
	for minor, turn := mainCount, 0; time < 60*minutes; turn++ {
		addTurn(turn%mainCount, 3+random.IntN(10))
		if minor < len(speakers) && time > 60*minutes*float64(minor)/float64(len(speakers)) {
			addTurn(minor, len(speakers[minor]))
			minor++
		}
	}
	return segments, reference
}

// Each recording is embedded once, which keeps 110 minutes of conversation to 20 minutes of audio.
func TestLongConversationsKeepTheirSpeakerCount(t *testing.T) {
	testenv.Full(t)
	m := must(model.Open(testenv.GetModelName()))
	must(0, m.Embedder.Start())
	speakers := readSpeakers(t, m, 600, 600, 120, 10, 10, 10)
	for _, test := range []struct {
		name                    string
		speakerCount, mainCount int
		minutes                 float64
	}{
		{"two people for 20 minutes", 2, 2, 20}, {"three who say little in 90 minutes", 6, 3, 90},
	} {
		t.Run(test.name, func(t *testing.T) {
			if test.speakerCount > test.mainCount && testenv.GetModelName() == model.BuiltinName {
				// .ci/accuracy runs this case with CAM++. docs/diarize.md states the built-in model's limit.
				t.Skip("the built-in model loses one of them, and splits a main speaker's sessions")
			}
			segments, reference := arrangeTurns(speakers[:test.speakerCount], test.mainCount, test.minutes)
			result := must(Diarize(t.Context(), must(m.Backend("")), segments, 0))
			var system []rttm.Turn
			for _, turn := range result.Turns {
				system = append(system, rttm.Turn{Speaker: strconv.Itoa(turn.Speaker), Start: turn.Start, End: turn.End})
			}
			// JER weighs every speaker alike, so it notices one who is lost.
			if e := MeasureErrors(reference, system, 0.25); len(result.Speakers) != test.speakerCount || e.ComputeJER() > 0.1 {
				t.Errorf("got %d speakers and a JER of %.3f", len(result.Speakers), e.ComputeJER())
			}
		})
	}
}

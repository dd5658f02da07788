package speech

import (
	"slices"
	"testing"

	"example.com/timbre/audio"
	"example.com/timbre/internal/frontend"
)

func readSamples(t *testing.T, path string) []float32 {
	t.Helper()
	r, err := audio.Open(t.Context(), path, audio.Options{Rate: rate})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	channels, err := r.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return channels[0]
}

func TestStreamDecidesAsOneRunDoesWithABoundedDelay(t *testing.T) {
	d := DefaultDetector()
	samples := slices.Repeat(slices.Concat(readSamples(t, "../../examples/awb-1.flac"), make([]float32, 2*rate)), 2)
	stream, sampleCount := d.NewStream(d.Spectrum), 0
	var marks []bool
	collect := func(frames frontend.Frames, _ bool) error {
		delay := float64(sampleCount)/rate - d.Spectrum.Seconds(frames.Start)
		if frames.Start != len(marks) || delay > 7 {
			t.Errorf("frame %d follows %d frames, with a delay of %g s", frames.Start, len(marks), delay)
		}
		marks = append(marks, frames.Speech...)
		return nil
	}
	for block := range slices.Chunk(samples, 333) {
		sampleCount += len(block)
		if err := stream.Write(block, collect); err != nil {
			t.Fatal(err)
		}
	}
	if err := stream.Flush(collect); err != nil {
		t.Fatal(err)
	}
	chunked := marks

	// Without Write's loop, the network runs once over all frames.
	marks, sampleCount = nil, 0
	if err := stream.begin(); err != nil {
		t.Fatal(err)
	}
	stream.analyse(samples, false)
	if err := stream.Flush(collect); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(chunked, marks) || !slices.Contains(marks, true) || marks[len(marks)-50] {
		t.Errorf("chunks match one run: %v; speech is found: %v; silence is marked: %v",
			slices.Equal(chunked, marks), slices.Contains(marks, true), marks[len(marks)-50])
	}
}

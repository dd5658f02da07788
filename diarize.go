package timbre

import (
	"context"
	"errors"
	"fmt"
	"math"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/diarize"
	"example.com/timbre/internal/model"
)

// MaxSpeakerCount is the highest [DiarizeOptions.SpeakerCount].
const MaxSpeakerCount = 100

// DiarizeOptions are the settings of [Model.Diarize]. The zero value is the default.
type DiarizeOptions struct {
	// SpeakerCount is the number of speakers. With 0 it is estimated.
	SpeakerCount int
}

// Diarize finds the speakers of a recording and their turns. A recording without speech has neither.
// Channels that hold different speakers are kept apart, unless [Clip.Channel] chooses one.
//
// The clip is read once, as a stream. The result does not depend on the model's method or threshold.
func (m *Model) Diarize(ctx context.Context, clip Clip, options DiarizeOptions) (Diarization, error) {
	embedder := m.model.Embedder
	if embedder == nil {
		return Diarization{}, model.ErrNoEmbedder
	}
	if options.SpeakerCount < 0 || options.SpeakerCount > MaxSpeakerCount {
		return Diarization{}, fmt.Errorf("the number of speakers is %d, but must be from 1 to %d",
			options.SpeakerCount, MaxSpeakerCount)
	}
	scorer := m.getCalibratedBackend()
	if scorer == nil {
		return Diarization{}, errors.New("diarization needs likelihood ratios, and the model has only the cosine")
	}
	r, err := clip.open(ctx, embedder.Detector.Spectrum.Rate)
	if err != nil {
		return Diarization{}, clip.named(err)
	}
	defer r.Close()
	recording, err := diarize.Read(ctx, m.workers, r, clip.channel)
	if err != nil {
		return Diarization{}, clip.named(err)
	}
	result, err := diarize.Diarize(ctx, scorer, recording.Segments, options.SpeakerCount)
	if err != nil {
		return Diarization{}, err
	}
	return newDiarization(result, clip.start.Seconds(), recording.Seconds), nil
}

// getCalibratedBackend returns the default method, or nil if that gives no likelihood ratios.
func (m *Model) getCalibratedBackend() *backend.Backend {
	if b, err := m.model.Backend(""); err == nil && b.Name != backend.MethodCosine {
		return b
	}
	return nil
}

// newDiarization rounds the times to milliseconds, and never past the audio's end.
func newDiarization(result diarize.Result, offset, seconds float64) Diarization {
	d := Diarization{Seconds: math.Floor(1000*(offset+seconds)) / 1000, Speakers: []DiarizedSpeaker{}, Turns: []Turn{}}
	round := func(seconds float64) float64 { return min(math.Round(1000*seconds)/1000, d.Seconds) }
	for i, e := range result.Speakers {
		d.Speakers = append(d.Speakers, DiarizedSpeaker{Label: fmt.Sprint("speaker_", i+1), Embedding: e})
	}
	for _, turn := range result.Turns {
		speaker := &d.Speakers[turn.Speaker]
		start, end := round(offset+turn.Start), round(offset+turn.End)
		speaker.Seconds = round(speaker.Seconds + end - start)
		d.Turns = append(d.Turns, Turn{start, end, speaker.Label, turn.Channel})
	}
	return d
}

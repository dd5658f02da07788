package timbre

import (
	"context"
	"errors"
	"fmt"

	"example.com/timbre/audio"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/diarize"
	"example.com/timbre/internal/model"
)

// ErrSeveralSpeakers says that people take turns in a clip. [Model.Diarize] gives their times.
var ErrSeveralSpeakers = errors.New("seems to hold several speakers")

// minCheckedSeconds is the least speech in which two speakers can be told apart.
const minCheckedSeconds = 3

// EmbedSpeaker is Embed for a clip that should hold one speaker. It also diarizes the clip, at about twice the cost,
// and sets SpeakerCount if it finds several. [Model.CompareEmbeddings] and [CheckSpeech] refuse such an embedding.
func (m *Model) EmbedSpeaker(ctx context.Context, clip Clip) (embedding.Embedding, error) {
	embedder, scorer := m.model.Embedder, m.getCalibratedBackend()
	if embedder == nil {
		return embedding.Embedding{}, model.ErrNoEmbedder
	}
	if scorer == nil {
		return m.Embed(ctx, clip)
	}
	track := diarize.NewTrack(m.workers, 0)
	statistics, err := m.readStatistics(ctx, clip, func(block []float32) error {
		return track.Write(audio.Resample(block, embedder.Spectrum.Rate, embedder.Detector.Spectrum.Rate))
	})
	if err != nil {
		return embedding.Embedding{}, err
	}
	if embedder.MeasureQuality(statistics).Speech < minCheckedSeconds {
		return m.solve(clip, statistics)
	}
	var e embedding.Embedding
	track.Include(statistics, func(solved embedding.Embedding) { e = solved })
	segments, err := track.Finish()
	if err != nil {
		return embedding.Embedding{}, clip.named(err)
	}
	count, err := diarize.CountClearSpeakers(ctx, scorer, segments)
	if count > 1 {
		e.SpeakerCount = count
	}
	return e, err
}

func describeSpeakers(which string) error { return fmt.Errorf("%s %w", which, ErrSeveralSpeakers) }

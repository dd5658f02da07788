package diarize

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat"

	"example.com/timbre/audio"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/frontend"
)

// Recording is what is kept of the audio: a few kilobytes for each second of speech.
type Recording struct {
	Seconds float64
	// Segments are ordered by track, and then by time.
	Segments []Segment
}

// Read cuts a recording at the speech detector's rate into segments. The channel counts from 1. With 0,
// the channels are mixed until a minute of them carries separate sources, and each is a track from then on.
func Read(ctx context.Context, workers *encoder.WorkerPool, r *audio.Reader, channel int) (*Recording, error) {
	marker := workers.Embedder.Detector.NewStream(workers.Embedder.Spectrum)
	markSpeech := func(samples []float32) ([]bool, error) { return marker.Mark(samples, r.Rate()) }
	tracks, sampleCount := []*Track{NewTrack(workers, 0)}, 0
	getSeconds := func() float64 { return float64(sampleCount) / float64(r.Rate()) }
	err := new(frontend.Source).ReadSegments(ctx, r, channel, func(channels [][]float32) error {
		offset := getSeconds()
		sampleCount += len(channels[0])
		if len(tracks) == 1 {
			mixed, err := frontend.MixUnlessSeparate(channels, r.Rate(), markSpeech)
			if err != nil {
				return err
			}
			if mixed != nil {
				return tracks[0].Write(mixed)
			}
			for range channels {
				tracks = append(tracks, NewTrack(workers, offset))
			}
		}
		for c, samples := range channels {
			if err := tracks[c+1].Write(samples); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, t := range tracks {
		if _, err := t.Finish(); err != nil {
			return nil, err
		}
	}
	recording := &Recording{Seconds: getSeconds(), Segments: tracks[0].segments}
	for c := range tracks[1:] {
		recording.Segments = append(recording.Segments, removeCrosstalk(tracks[1:], c)...)
	}
	return recording, nil
}

// removeCrosstalk returns the segments of channels[index] that are no weaker copy of another channel's speech.
func removeCrosstalk(channels []*Track, index int) (kept []Segment) {
	// Within this many dB of another channel, a copy leaves open which channel the speaker is nearer to.
	const ambiguousDB = 5
	loudLevels := make([]float64, len(channels))
	for c, t := range channels {
		loudLevels[c] = findLoudLevel(t.segments)
	}
	for _, segment := range channels[index].segments {
		margin := math.Inf(1)
		for c, other := range channels {
			if c != index && len(other.segments) > 0 {
				gainDB := loudLevels[index] - loudLevels[c]
				margin = min(margin, measureCopyMargin(channels[index], other, segment, gainDB))
			}
		}
		if segment.Track = index + 1; margin > ambiguousDB {
			segment.Channel = index + 1
		}
		if margin > -ambiguousDB {
			kept = append(kept, segment)
		}
	}
	return kept
}

// measureCopyMargin returns by how many dB a segment is louder on its own track than on another that has the same
// envelope, beyond the gainDB between the tracks. It is +∞ if the envelopes differ at every delay of an echo.
func measureCopyMargin(own, other *Track, segment Segment, gainDB float64) float64 {
	const maxDelayFrames, rangeDB = 30, 30
	getFrame := func(seconds float64) int { return int(math.Round((seconds - own.offset) / own.spans.Seconds(1))) }
	first, end := getFrame(segment.Start), getFrame(segment.End)
	getEnvelope := func(levels []float32) (envelope []float64, peak float64) {
		peak = math.Inf(-1)
		for _, level := range levels {
			peak = max(peak, float64(level))
		}
		for _, level := range levels {
			envelope = append(envelope, max(float64(level), peak-rangeDB))
		}
		return envelope, peak
	}
	envelope, peak := getEnvelope(own.levels[first:end])
	for delay := 0; delay <= min(maxDelayFrames, first); delay++ {
		otherEnvelope, otherPeak := getEnvelope(other.levels[first-delay : end-delay])
		// Noise and reverberation blur a weak copy, so it needs less correlation.
		margin := peak - otherPeak - gainDB
		if stat.Correlation(envelope, otherEnvelope, nil) > 0.85+min(margin, 0)/50 {
			return margin
		}
	}
	return math.Inf(1)
}

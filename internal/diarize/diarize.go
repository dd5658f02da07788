// Package diarize finds who spoke when, and scores such results against a reference.
//
// [Read] cuts the speech into segments of about a second and embeds each once. [Diarize] merges the
// segments into clusters by the scorer's log-likelihood ratios, and refines those with a hidden Markov model.
// Every threshold on a voice is such a ratio, so none depends on the encoder.
package diarize

import (
	"cmp"
	"context"
	"slices"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/model"
)

// Result lists the speakers in order of their first turns, and the turns in order of their starts.
type Result struct {
	Speakers []embedding.Embedding
	Turns    []Turn
}

// Turn is an interval in seconds. Speaker is an index, and Channel is 0 unless the channels were kept apart.
type Turn struct {
	Start, End       float64
	Speaker, Channel int
}

// Diarize groups the segments into speakerCount speakers, or into as many as it finds if that is 0.
// The scores of b must be log-likelihood ratios.
func Diarize(ctx context.Context, b *backend.Backend, segments []Segment, speakerCount int) (Result, error) {
	return (&clusterer{ctx: ctx, backend: b, segments: removeBackground(segments)}).diarize(speakerCount)
}

func (c *clusterer) diarize(speakerCount int) (Result, error) {
	clusters, err := c.findSpeakers(speakerCount)
	if err != nil || len(clusters) == 0 {
		return Result{}, err
	}
	result, order := Result{Turns: joinTurns(c.segments, clusters)}, map[int]int{}
	for i, turn := range result.Turns {
		if _, found := order[turn.Speaker]; !found {
			order[turn.Speaker] = len(order)
			result.Speakers = append(result.Speakers, clusters[turn.Speaker].getEmbedding())
		}
		result.Turns[i].Speaker = order[turn.Speaker]
	}
	return result, nil
}

// CountClearSpeakers counts the main speaker, and those others who say enough to change the clip's embedding and
// are likelier another person than not. That asks more than Diarize does, since its callers refuse the clip.
func CountClearSpeakers(ctx context.Context, b *backend.Backend, segments []Segment) (int, error) {
	// The bias merges more, so that a short, degraded segment is not counted as a speaker.
	const minShare, bias = 0.05, -0.8
	result, err := (&clusterer{ctx: ctx, backend: b, segments: removeBackground(segments), bias: bias}).diarize(0)
	if err != nil || len(result.Speakers) == 0 {
		return 0, err
	}
	speakers := result.Speakers
	slices.SortFunc(speakers, func(a, b embedding.Embedding) int { return cmp.Compare(b.Speech, a.Speech) })
	count := 1
	for _, other := range speakers[1:] {
		llr, err := model.Score(b, speakers[0], other)
		if err != nil {
			return 0, err
		}
		if other.Speech >= minShare*speakers[0].Speech && llr < 0 {
			count++
		}
	}
	return count, nil
}

package speakers

import (
	"fmt"
	"math"
	"slices"

	"example.com/timbre"
	"example.com/timbre/embedding"
)

// clearMismatch is the score below which an error calls a clip clearly another voice: ten to one against.
const clearMismatch = -math.Ln10

// getJoinThreshold is the score that a clip needs against a voiceprint to join it. It lies a sixth of the way from no
// evidence to a match: the caller vouches for the clip, but evidence must still favour it.
// A cosine has only its threshold.
func getJoinThreshold(m *timbre.Model) float64 {
	if !m.IsCalibrated() {
		return m.Threshold()
	}
	return max(m.Threshold(), 0) / 6
}

// A joinCheck finds the clips that may not join a voiceprint.
type joinCheck struct {
	name      string
	model     *timbre.Model
	threshold float64
}

// newJoinCheck takes a model with its own threshold. A view's threshold is for decisions, and does not move the check.
func (s *Store) newJoinCheck(name string, m *timbre.Model) joinCheck {
	if !m.IsCalibrated() {
		m = s.applyThreshold(m)
	}
	return joinCheck{name, m, getJoinThreshold(m)}
}

// findRefused returns an error for each clip that does not match the enrolled ones, or the first clip if there are none.
// A clip that passes adds its evidence, and the others are tried again, so a weak clip may come before a strong one.
func (c joinCheck) findRefused(enrolled, clips []embedding.Embedding) (refused []*ClipError, err error) {
	accepted := &voiceprint{clips: slices.Clone(enrolled)}
	pending := make([]int, len(clips))
	for i := range pending {
		pending[i] = i
	}
	for previousCount := -1; len(accepted.clips) > previousCount && len(pending) > 0; {
		previousCount, refused = len(accepted.clips), nil
		for _, i := range pending {
			if accepted.has(clips[i]) {
				continue
			}
			if len(accepted.clips) > 0 {
				result, err := c.model.CompareEmbeddings(embedding.Mean(accepted.clips), clips[i])
				if err != nil {
					return nil, err
				}
				if mismatch := c.describeMismatch(result); mismatch != nil {
					refused = append(refused, &ClipError{i, mismatch})
					continue
				}
			}
			accepted.clips = append(accepted.clips, clips[i])
		}
		pending = pending[:0]
		for _, failure := range refused {
			pending = append(pending, failure.Index)
		}
	}
	return refused, nil
}

// describeMismatch is nil if the result lets the clip join.
func (c joinCheck) describeMismatch(result timbre.Result) error {
	certainty := "may be"
	switch {
	case result.Decision == timbre.None:
		return fmt.Errorf("it may be %w than the earlier clips of %q, whose model hears too little speech in it",
			ErrOtherVoice, c.name)
	case result.LLR >= c.threshold:
		return nil
	case result.LLR < clearMismatch:
		certainty = "is clearly"
	}
	return fmt.Errorf("it %s %w than the earlier clips of %q (score %.1f, where joining needs %.1f)",
		certainty, ErrOtherVoice, c.name, result.LLR, c.threshold)
}

package speakers

import (
	"context"

	"example.com/timbre"
	"example.com/timbre/embedding"
)

// Verify decides whether a clip is the named speaker's, under the model of their voiceprint.
// The result's first quality sums up the enrolled clips.
func (s *Store) Verify(ctx context.Context, name string, clip timbre.Clip) (timbre.Result, error) {
	return s.verify(ctx, name, &probe{clip: &clip})
}

// VerifyEmbedding is Verify for a clip that the model of the speaker's voiceprint has embedded.
func (s *Store) VerifyEmbedding(ctx context.Context, name string, clip embedding.Embedding) (timbre.Result, error) {
	return s.verify(ctx, name, newEmbeddedProbe(0, clip))
}

func (s *Store) verify(ctx context.Context, name string, p *probe) (timbre.Result, error) {
	m, voice, err := s.Voiceprint(ctx, name)
	if err != nil {
		return timbre.Result{}, err
	}
	clip, err := p.embed(ctx, m)
	if err != nil {
		return timbre.Result{}, err
	}
	result, err := m.CompareEmbeddings(voice, clip)
	if silence := timbre.CheckSpeech(clip); silence != nil {
		result.Reason = silence.Error()
	}
	return result, err
}

// Voiceprint returns the mean embedding of a speaker's clips, and the model that embeds and scores clips against it.
func (s *Store) Voiceprint(ctx context.Context, name string) (m *timbre.Model, voice embedding.Embedding, err error) {
	err = s.read(ctx, func(tx *transaction) error {
		v, err := tx.readEnrolled(ctx, name)
		if err == nil {
			voice = embedding.Mean(v.clips)
			m, err = tx.loadModel(ctx, v.modelID)
		}
		return err
	})
	if err != nil {
		return nil, embedding.Embedding{}, err
	}
	return s.applyThreshold(m), voice, nil
}

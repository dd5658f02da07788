package speakers

import (
	"context"
	"fmt"
	"strings"

	"example.com/timbre"
	"example.com/timbre/embedding"
)

// maxConflicts bounds each list in Conflicts.
const maxConflicts = 5

// Conflicts are the enrolled speakers who may be the same person as a new one.
type Conflicts struct {
	// Voices are those whom Identify would match with the new clips, best first.
	Voices []Candidate `json:"similar_voices,omitempty"`
	// Names differ from the new name only in case, accents or spacing.
	Names []string `json:"similar_names,omitempty"`
}

// String describes the conflicts in a sentence.
func (c Conflicts) String() string {
	var clauses []string
	for _, voice := range c.Voices {
		clauses = append(clauses, fmt.Sprintf("this voice is enrolled already as %q (score %.1f)", voice.Speaker, voice.LLR))
	}
	for _, name := range c.Names {
		clauses = append(clauses, fmt.Sprintf("the similar name %q is enrolled already", name))
	}
	return strings.Join(clauses, "; ")
}

func (s *Store) findConflicts(ctx context.Context, r enrollRequest) (found Conflicts, err error) {
	err = s.read(ctx, func(tx *transaction) error {
		var name string
		return eachRow(ctx, tx, `SELECT name FROM timbre_speakers WHERE folded_name = $1 AND name <> $2 ORDER BY id LIMIT $3`,
			[]any{foldName(r.name), r.name, maxConflicts}, []any{&name}, func() error {
				found.Names = append(found.Names, name)
				return nil
			})
	})
	if err != nil {
		return found, err
	}
	everybody := *s
	everybody.group = ""
	segments, err := everybody.loadSegments(ctx)
	if err != nil || len(segments) == 0 {
		return found, err
	}
	tests := map[*timbre.Model]embedding.Embedding{}
	for _, m := range listModels(segments) {
		clips, err := r.embedClips(ctx, m)
		if err != nil {
			return found, err
		}
		tests[m] = embedding.Mean(clips)
	}
	ranked, err := everybody.rankSpeakers(ctx, segments, tests, maxConflicts)
	for _, l := range ranked.leaders {
		if l.LLR >= getIdentifyThreshold(countSpeakers(segments, ""), s.applyThreshold(l.model)) && l.Speaker != r.name {
			found.Voices = append(found.Voices, l.Candidate)
		}
	}
	return found, err
}

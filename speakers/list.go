package speakers

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"example.com/timbre/embedding"
)

// Speaker describes an enrolled speaker.
type Speaker struct {
	Name  string `json:"speaker"`
	Clips int    `json:"clips"`
	// Speech is the seconds of speech in all the clips.
	Speech float64 `json:"speech_seconds"`
	// Updated is when the newest clip was enrolled.
	Updated time.Time `json:"updated"`
	// Embedder made the voiceprint. Outdated says that the store has since been switched to another.
	Embedder string   `json:"embedder"`
	Outdated bool     `json:"outdated"`
	Groups   []string `json:"groups,omitempty"`
}

// Page selects speakers in the order of their names' code points. The zero value selects them all.
type Page struct {
	// Prefix is what their names start with, and After the last name on the page before.
	Prefix, After string
	// Limit is the most to list, or 0 for no limit.
	Limit int
	// Search is text anywhere in their names, in any case and with or without accents.
	Search string
	// Outdated selects only those whose voiceprints are from an earlier embedder.
	Outdated bool
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// List describes the speakers on a page.
func (s *Store) List(ctx context.Context, page Page) ([]Speaker, error) {
	if text := page.Prefix + " " + page.After + " " + page.Search; !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, fmt.Errorf("%w: it is not UTF-8 text", ErrBadName)
	}
	if page.Limit <= 0 {
		page.Limit = math.MaxInt32
	}
	prefix := norm.NFC.String(page.Prefix)
	f := s.newFilter().add(`name > ? AND name >= ? AND name < ?`,
		norm.NFC.String(page.After), prefix, prefix+string(utf8.MaxRune))
	if page.Search != "" {
		f = f.add(`folded_name LIKE ? ESCAPE '\'`, "%"+likeEscaper.Replace(foldName(page.Search))+"%")
	}
	list := []Speaker{}
	err := s.read(ctx, func(tx *transaction) error {
		if page.Outdated {
			f = f.add(`model <> ?`, tx.getCurrentID())
		}
		var one Speaker
		var updated, modelID int64
		var groups sql.NullString
		query := fmt.Sprintf(`SELECT name, model, count(*), sum(speech_seconds), max(enrolled),
			(SELECT string_agg(group_name, '%c') FROM timbre_members WHERE speaker = s.id)
			FROM (SELECT id, name, model FROM timbre_speakers s WHERE %s ORDER BY name LIMIT %d) s
			JOIN timbre_clips ON speaker = s.id GROUP BY name, s.id, model ORDER BY name`, '\n', f.condition, page.Limit)
		fields := []any{&one.Name, &modelID, &one.Clips, &one.Speech, &updated, &groups}
		return eachRow(ctx, tx, query, f.args, fields, func() error {
			one.Updated, one.Groups = time.Unix(updated, 0).UTC(), nil
			one.Embedder, one.Outdated = tx.getModel(modelID).embedder, modelID != tx.getCurrentID()
			if groups.Valid {
				one.Groups = slices.Sorted(strings.SplitSeq(groups.String, "\n"))
			}
			list = append(list, one)
			return nil
		})
	})
	return list, err
}

// EnrolledClip describes one clip of a voiceprint.
type EnrolledClip struct {
	// Hash is what DeleteClip takes, and Position counts the clips in the order of enrolment, from 1.
	Hash     string    `json:"clip"`
	Position int       `json:"position"`
	Enrolled time.Time `json:"enrolled"`
	embedding.Quality
	// LLR is its score against the speaker's other clips, or nil if there are none.
	LLR *float64 `json:"llr,omitempty"`
}

// ListClips describes a speaker's clips, oldest first.
func (s *Store) ListClips(ctx context.Context, name string) (list []EnrolledClip, err error) {
	err = s.read(ctx, func(tx *transaction) error {
		v, err := tx.readEnrolled(ctx, name)
		if err != nil {
			return err
		}
		var enrolled int64
		err = eachRow(ctx, tx, `SELECT enrolled FROM timbre_clips WHERE speaker = $1 ORDER BY position`,
			[]any{v.id}, []any{&enrolled}, func() error {
				i := len(list)
				list = append(list, EnrolledClip{v.hashes[i], i + 1, time.Unix(enrolled, 0).UTC(), v.clips[i].Quality, nil})
				return nil
			})
		if err != nil {
			return err
		}
		m, err := tx.loadModel(ctx, v.modelID)
		if err != nil {
			return err
		}
		return scoreHeldOutClips(ctx, s.applyThreshold(m), []*voiceprint{v}, func(_ *voiceprint, i int, llr float64) {
			list[i].LLR = &llr
		})
	})
	return list, err
}

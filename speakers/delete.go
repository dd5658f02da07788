package speakers

import (
	"context"
	"fmt"
	"slices"
)

// Delete removes speakers: all of them or, if one is not enrolled, none.
// Nothing of them stays in the bytes of a SQLite file.
func (s *Store) Delete(ctx context.Context, names ...string) error {
	return s.changeEach(ctx, names, func(tx *transaction, v *voiceprint) error { return tx.deleteSpeaker(ctx, v.id) })
}

// changeEach calls change for each name in one transaction, unless one of them is not enrolled.
func (s *Store) changeEach(ctx context.Context, names []string, change func(*transaction, *voiceprint) error) error {
	return s.write(ctx, func(tx *transaction) error {
		voiceprints := map[int64]*voiceprint{}
		for _, name := range names {
			v, err := tx.readEnrolled(ctx, name)
			if err != nil {
				return err
			}
			voiceprints[v.id] = v
		}
		for _, v := range voiceprints {
			if err := change(tx, v); err != nil {
				return err
			}
		}
		return nil
	})
}

func (tx *transaction) deleteSpeaker(ctx context.Context, id int64) error {
	tx.markChanged(id)
	tx.needsScrub = true
	for _, rows := range []string{"timbre_clips WHERE speaker", "timbre_members WHERE speaker", "timbre_speakers WHERE id"} {
		if err := tx.exec(ctx, `DELETE FROM `+rows+` = $1`, id); err != nil {
			return err
		}
	}
	return nil
}

// DeleteClip removes the clip with a hash from ListClips or Audit, in the way of Delete.
// A speaker goes with their last clip.
func (s *Store) DeleteClip(ctx context.Context, name, hash string) error {
	return s.changeEach(ctx, []string{name}, func(tx *transaction, v *voiceprint) error {
		switch {
		case !slices.Contains(v.hashes, hash):
			return refusal{fmt.Errorf("the clip %q of %q is %w", hash, v.name, ErrNotEnrolled)}
		case len(v.hashes) == 1:
			return tx.deleteSpeaker(ctx, v.id)
		}
		tx.markChanged(v.id)
		return tx.exec(ctx, `DELETE FROM timbre_clips WHERE speaker = $1 AND hash = $2`, v.id, hash)
	})
}

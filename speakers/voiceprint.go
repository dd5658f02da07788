package speakers

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/embedding"
)

// MaxClips is the most that one speaker may have.
const MaxClips = 1000

// sameClipDistance is the share of a vector's length within which another vector is of the same clip.
// Processors round differently, so equal hashes would miss a clip that comes again through another replica.
const sameClipDistance = 0.02

// A voiceprint is a speaker's clips, oldest first, all from the embedder of one kept model.
type voiceprint struct {
	id, modelID int64 // The id is 0 until it is saved.
	name        string
	clips       []embedding.Embedding
	hashes      []string
	savedCount  int // how many of the clips are in the database
}

func (v *voiceprint) has(clip embedding.Embedding) bool {
	within := sameClipDistance * float32(math.Sqrt(float64(f32.DotProduct(clip.Vector, clip.Vector))))
	return slices.ContainsFunc(v.clips, func(other embedding.Embedding) bool {
		return len(other.Vector) == len(clip.Vector) && f32.EuclideanDistance(other.Vector, clip.Vector) <= within
	})
}

// readVoiceprints returns those that a filter selects, in the order of their ids.
func (tx *transaction) readVoiceprints(ctx context.Context, f filter) (all []*voiceprint, err error) {
	var (
		id, modelID int64
		name, hash  string
		vector      sql.RawBytes
		clip        embedding.Embedding
	)
	err = eachRow(ctx, tx, `SELECT s.id, model, name, hash, speech_seconds, snr_db, bandwidth_hz, clipping, vector
		FROM timbre_speakers s JOIN timbre_clips c ON c.speaker = s.id WHERE `+f.condition+` ORDER BY s.id, position`,
		f.args, []any{&id, &modelID, &name, &hash, &clip.Speech, &clip.SNR, &clip.Bandwidth, &clip.Clipping, &vector},
		func() error {
			if len(all) == 0 || all[len(all)-1].id != id {
				all = append(all, &voiceprint{id: id, modelID: modelID, name: name})
			}
			clip.Vector, clip.Embedder = make([]float32, len(vector)/4), tx.getModel(modelID).embedder
			_, err := binary.Decode(vector, binary.LittleEndian, clip.Vector)
			v := all[len(all)-1]
			v.clips, v.hashes, v.savedCount = append(v.clips, clip), append(v.hashes, hash), v.savedCount+1
			return err
		})
	return all, err
}

// readOrCreate returns the voiceprint of a valid name in any group, or else an empty one for the model modelID.
func (tx *transaction) readOrCreate(ctx context.Context, name string, modelID int64) (*voiceprint, error) {
	found, err := tx.readVoiceprints(ctx, matchAll().add(`name = ?`, name))
	if len(found) == 0 {
		return &voiceprint{name: name, modelID: modelID}, err
	}
	return found[0], err
}

// readEnrolled returns the voiceprint of a speaker in the view's group.
func (tx *transaction) readEnrolled(ctx context.Context, name string) (*voiceprint, error) {
	name, err := CheckName(name)
	if err != nil {
		return nil, refusal{err}
	}
	found, err := tx.readVoiceprints(ctx, tx.store.newFilter().add(`name = ?`, name))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, refusal{fmt.Errorf("%q is %w%s", name, ErrNotEnrolled, tx.store.describeGroup())}
	}
	return found[0], nil
}

func (v *voiceprint) add(clip embedding.Embedding) {
	hash := sha256.Sum256(encode(clip.Vector))
	v.clips, v.hashes = append(v.clips, clip), append(v.hashes, hex.EncodeToString(hash[:8]))
}

func encode(vector []float32) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, vector) // It fails only for other types.
	return data
}

// save writes the clips that were added, and adds the speaker to the view's group.
func (tx *transaction) save(ctx context.Context, v *voiceprint) error {
	if v.id == 0 {
		err := eachRow(ctx, tx, `INSERT INTO timbre_speakers (id, name, folded_name, model)
			VALUES ((SELECT coalesce(max(id), 0) + 1 FROM timbre_speakers), $1, $2, $3) RETURNING id`,
			[]any{v.name, foldName(v.name), v.modelID}, []any{&v.id}, func() error { return nil })
		if err != nil {
			return err
		}
	}
	for ; v.savedCount < len(v.clips); v.savedCount++ {
		clip := v.clips[v.savedCount]
		err := tx.exec(ctx, `INSERT INTO timbre_clips
			(speaker, position, hash, enrolled, speech_seconds, snr_db, bandwidth_hz, clipping, vector) VALUES
			($1, (SELECT coalesce(max(position), 0) + 1 FROM timbre_clips WHERE speaker = $1), $2, $3, $4, $5, $6, $7, $8)`,
			v.id, v.hashes[v.savedCount], time.Now().Unix(), clip.Speech, clip.SNR, clip.Bandwidth, clip.Clipping,
			encode(clip.Vector))
		if err != nil {
			return err
		}
		tx.markChanged(v.id)
	}
	if group := tx.store.group; group != "" {
		return tx.addMember(ctx, group, v.id)
	}
	return nil
}

// resetVoiceprint deletes the clips of a saved voiceprint, and moves it to the model modelID.
func (tx *transaction) resetVoiceprint(ctx context.Context, v *voiceprint, modelID int64) error {
	*v = voiceprint{id: v.id, name: v.name, modelID: modelID}
	if err := tx.exec(ctx, `DELETE FROM timbre_clips WHERE speaker = $1`, v.id); err != nil {
		return err
	}
	return tx.exec(ctx, `UPDATE timbre_speakers SET model = $1 WHERE id = $2`, modelID, v.id)
}

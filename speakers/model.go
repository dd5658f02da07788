package speakers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/timbre"
)

// A keptModel is a row of timbre_model. There is one for each embedder that is current or has voiceprints.
type keptModel struct {
	id, revision int64
	embedder     string
}

// modelCache holds the kept models that have been loaded, by revision.
type modelCache struct {
	override *timbre.Model // Options.Model
	current  atomic.Pointer[timbre.Model]

	mutex  sync.Mutex
	loaded map[int64]*timbre.Model
}

func newModelCache(override *timbre.Model) *modelCache {
	return &modelCache{override: override, loaded: map[int64]*timbre.Model{}}
}

// Model is the one that new clips are embedded with, as of the last call that used it. See also [Store.CurrentModel].
func (s *Store) Model() *timbre.Model { return s.applyThreshold(s.models.current.Load()) }

// CurrentModel is Model after a query to the database, in which another process may have switched it.
func (s *Store) CurrentModel(ctx context.Context) (m *timbre.Model, err error) {
	err = s.read(ctx, func(tx *transaction) error {
		m, err = tx.loadModel(ctx, tx.getCurrentID())
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.applyThreshold(m), nil
}

func (s *Store) applyThreshold(m *timbre.Model) *timbre.Model {
	if s.threshold != nil {
		m, _ = m.WithThreshold(*s.threshold) // Store.WithThreshold has validated it.
	}
	return m
}

// KeepModel makes m the current model, in every process that has the store open. It replaces the kept model of the
// same embedder. Voiceprints from another embedder stay under their own model, until their speaker is enrolled again.
func (s *Store) KeepModel(ctx context.Context, m *timbre.Model) error {
	file, err := encodeModel(m)
	if err != nil {
		return err
	}
	err = s.write(ctx, func(tx *transaction) error {
		id, isKept := tx.findModel(m.Embedder())
		if isKept {
			err = tx.replaceModel(ctx, id, m, file)
		} else {
			id, err = tx.insertModel(ctx, m.Embedder(), file)
		}
		if err != nil {
			return err
		}
		return tx.exec(ctx, `UPDATE timbre_model_states SET is_current = CASE WHEN id = $1 THEN 1 ELSE 0 END`, id)
	})
	if err == nil {
		_, err = s.CurrentModel(ctx)
	}
	return err
}

// ModelUsage describes a model that a store keeps.
type ModelUsage struct {
	Embedder string `json:"embedder"`
	// Current is true of the one model that new clips are embedded with.
	Current bool `json:"current"`
	// Speakers counts those whose voiceprints it scores.
	Speakers int `json:"speakers"`
}

// ListModels describes the kept models, the current one first.
func (s *Store) ListModels(ctx context.Context) (list []ModelUsage, err error) {
	err = s.read(ctx, func(tx *transaction) error {
		for i, kept := range tx.keptModels {
			usage, filter := ModelUsage{Embedder: kept.embedder, Current: i == 0}, s.newFilter().add(`model = ?`, kept.id)
			query := `SELECT count(*) FROM timbre_speakers s WHERE ` + filter.condition
			if err := tx.QueryRowContext(ctx, query, filter.args...).Scan(&usage.Speakers); err != nil {
				return err
			}
			list = append(list, usage)
		}
		return nil
	})
	return list, err
}

func encodeModel(m *timbre.Model) ([]byte, error) {
	if len(m.Methods()) == 0 {
		return nil, fmt.Errorf("%w, since it has no back end; train one first", ErrBadModel)
	}
	var file bytes.Buffer
	err := m.Write(&file)
	return file.Bytes(), err
}

func describe(embedder string) string { return cmp.Or(embedder, "another toolkit's") }

func (tx *transaction) readKeptModels(ctx context.Context) error {
	var kept keptModel
	err := eachRow(ctx, tx, `SELECT id, revision, embedder FROM timbre_model JOIN timbre_model_states USING (id)
		ORDER BY is_current DESC, id`,
		nil, []any{&kept.id, &kept.revision, &kept.embedder}, func() error {
			tx.keptModels = append(tx.keptModels, kept)
			return nil
		})
	if err == nil && len(tx.keptModels) == 0 {
		return errors.New("the store is damaged: it has no model")
	}
	return err
}

func (tx *transaction) getCurrentID() int64 { return tx.keptModels[0].id }

// getModel returns the zero value for an unknown id.
func (tx *transaction) getModel(id int64) keptModel {
	for _, kept := range tx.keptModels {
		if kept.id == id {
			return kept
		}
	}
	return keptModel{}
}

func (tx *transaction) findModel(embedder string) (id int64, isKept bool) {
	for _, kept := range tx.keptModels {
		if kept.embedder == embedder {
			return kept.id, true
		}
	}
	return 0, false
}

// loadModel returns a kept model, or the override for its embedder. It has its own threshold, and not the view's.
func (tx *transaction) loadModel(ctx context.Context, id int64) (m *timbre.Model, err error) {
	cache, kept := tx.store.models, tx.getModel(id)
	if m = cache.override; m == nil || m.Embedder() != kept.embedder {
		if m, err = tx.loadRevision(ctx, id, kept.revision); err != nil {
			return nil, err
		}
	}
	if id == tx.getCurrentID() {
		cache.current.Store(m)
	}
	return m, nil
}

func (tx *transaction) loadRevision(ctx context.Context, id, revision int64) (*timbre.Model, error) {
	cache := tx.store.models
	cache.mutex.Lock()
	defer cache.mutex.Unlock()
	if m := cache.loaded[revision]; m != nil {
		return m, nil
	}
	var file []byte
	if err := tx.QueryRowContext(ctx, `SELECT file FROM timbre_model WHERE id = $1`, id).Scan(&file); err != nil {
		return nil, err
	}
	m, err := timbre.Read(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(cache.loaded, func(revision int64, _ *timbre.Model) bool {
		return !slices.ContainsFunc(tx.keptModels, func(kept keptModel) bool { return kept.revision == revision })
	})
	cache.loaded[revision] = m
	return m, nil
}

// checkOverride loads the current model, and makes sure that Options.Model can stand for it.
func (tx *transaction) checkOverride(ctx context.Context) error {
	current := tx.keptModels[0]
	if m := tx.store.models.override; m != nil {
		if m.Embedder() != current.embedder {
			return fmt.Errorf("%w (%s) than the model's (%s); use the store's own model, or switch the store to this one",
				ErrOtherEmbedder, describe(current.embedder), describe(m.Embedder()))
		}
		if err := tx.checkCanScore(ctx, current.id, m); err != nil {
			return err
		}
	}
	_, err := tx.loadModel(ctx, current.id)
	return err
}

// checkCanScore tries m on a voiceprint of the kept model id if both are from other toolkits, whose embedders have no ids.
func (tx *transaction) checkCanScore(ctx context.Context, id int64, m *timbre.Model) error {
	if m.Embedder() != "" {
		return nil
	}
	found, err := tx.readVoiceprints(ctx, matchAll().add(`s.id = (SELECT min(id) FROM timbre_speakers WHERE model = ?)`, id))
	if err != nil || len(found) == 0 {
		return err
	}
	if _, err := m.Prepare(found[0].clips[0]); err != nil {
		return fmt.Errorf("%w than the model's (%w); use the store's own model, or a new store", ErrOtherEmbedder, err)
	}
	return nil
}

func (tx *transaction) replaceModel(ctx context.Context, id int64, m *timbre.Model, file []byte) error {
	if err := tx.checkCanScore(ctx, id, m); err != nil {
		return refusal{err}
	}
	if err := tx.exec(ctx, `UPDATE timbre_model SET file = $1 WHERE id = $2`, file, id); err != nil {
		return err
	}
	if err := tx.exec(ctx, `UPDATE timbre_model_states SET revision = $1 WHERE id = $2`, newRevision(), id); err != nil {
		return err
	}
	return tx.exec(ctx, `UPDATE timbre_shards SET revision = $1`, newRevision()) // They were prepared by the old one.
}

// insertModel adds a model that is not current.
func (tx *transaction) insertModel(ctx context.Context, embedder string, file []byte) (id int64, err error) {
	kept := keptModel{revision: newRevision(), embedder: embedder}
	err = tx.QueryRowContext(ctx, `INSERT INTO timbre_model (id, embedder, file)
		VALUES ((SELECT max(id) + 1 FROM timbre_model), $1, $2) RETURNING id`, embedder, file).Scan(&kept.id)
	if err != nil {
		return 0, err
	}
	tx.keptModels = append(tx.keptModels, kept)
	return kept.id, tx.exec(ctx, `INSERT INTO timbre_model_states VALUES ($1, $2, 0)`, kept.id, kept.revision)
}

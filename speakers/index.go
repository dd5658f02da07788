package speakers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"example.com/timbre"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/parallel"
)

// shardSize is how many speaker ids share a revision. It is part of the schema.
const shardSize = 2048

// An index holds speakers in memory, prepared for scoring. Each change gives one shard a new revision in the database,
// so a process finds what any other has changed with one small query, and prepares only that shard again.
type index struct {
	mutex  sync.Mutex
	shards map[int64]*shard
}

// A shard is immutable once it is loaded.
type shard struct {
	id, revision int64
	segments     []*segment
}

// A segment is the speakers of a shard whose voiceprints are under one model.
type segment struct {
	model  *timbre.Model
	names  []string
	voices *timbre.Voices
	// members has the indexes of each group's speakers.
	members map[string][]int
}

// countSpeakers counts the members of group, or everybody if it is empty.
func (s *segment) countSpeakers(group string) int {
	if group == "" {
		return len(s.names)
	}
	return len(s.members[group])
}

// Preload does the work that the first Identify would otherwise begin with.
func (s *Store) Preload(ctx context.Context) error {
	_, err := s.loadSegments(ctx)
	return err
}

// listShards returns the ids and revisions of the shards that may hold speakers of the view's group.
func (s *Store) listShards(ctx context.Context) (shards []*shard, err error) {
	f := matchAll()
	if s.group != "" {
		f = f.add(fmt.Sprintf(`EXISTS (SELECT 1 FROM timbre_members
			WHERE group_name = ? AND speaker >= id * %d AND speaker < (id + 1) * %[1]d)`, shardSize), s.group)
	}
	err = s.read(ctx, func(tx *transaction) error {
		var id, revision int64
		return eachRow(ctx, tx, `SELECT id, revision FROM timbre_shards WHERE `+f.condition+` ORDER BY id`,
			f.args, []any{&id, &revision}, func() error {
				shards = append(shards, &shard{id: id, revision: revision})
				return nil
			})
	})
	return shards, err
}

// loadSegments returns those that have speakers of the view's group, with every change committed before the call.
func (s *Store) loadSegments(ctx context.Context) (segments []*segment, err error) {
	shards, err := s.listShards(ctx)
	if err == nil {
		err = s.fillShards(ctx, shards)
	}
	for _, sh := range shards {
		segments = append(segments, sh.segments...)
	}
	return slices.DeleteFunc(segments, func(seg *segment) bool { return seg.countSpeakers(s.group) == 0 }), err
}

// fillShards takes each shard from the index, or else from the database. What it loads is kept even if ctx ends.
func (s *Store) fillShards(ctx context.Context, shards []*shard) error {
	s.index.mutex.Lock()
	defer s.index.mutex.Unlock()
	var staleIndexes []int
	for i, listed := range shards {
		if cached := s.index.shards[listed.id]; cached != nil && cached.revision == listed.revision {
			shards[i] = cached
		} else {
			staleIndexes = append(staleIndexes, i)
			delete(s.index.shards, listed.id) // Otherwise a switch of model would double the memory.
		}
	}
	if s.group == "" && len(s.index.shards)+len(staleIndexes) > len(shards) { // A smaller store has replaced this one.
		maps.DeleteFunc(s.index.shards, func(_ int64, cached *shard) bool { return !slices.Contains(shards, cached) })
	}
	loaded := make([]*shard, len(staleIndexes))
	err := parallel.Pool{}.Each(ctx, len(loaded), func(_, i int) (err error) {
		loaded[i], err = s.loadShard(ctx, shards[staleIndexes[i]].id)
		return err
	})
	for i, sh := range loaded {
		if sh != nil {
			shards[staleIndexes[i]], s.index.shards[sh.id] = sh, sh
		}
	}
	return err
}

// loadShard reads the revision again, in the same snapshot as the speakers.
func (s *Store) loadShard(ctx context.Context, id int64) (*shard, error) {
	sh, f := &shard{id: id}, matchAll().addShard(id)
	var batches []voiceprintBatch
	var groups map[int64][]string
	err := s.read(ctx, func(tx *transaction) error {
		err := tx.QueryRowContext(ctx, `SELECT revision FROM timbre_shards WHERE id = $1`, id).Scan(&sh.revision)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if groups, err = tx.readGroups(ctx, f); err == nil {
			batches, err = tx.readBatches(ctx, f)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, batch := range batches {
		seg := &segment{model: batch.model, names: make([]string, len(batch.voiceprints)), members: map[string][]int{}}
		means := make([]embedding.Embedding, len(batch.voiceprints))
		for i, v := range batch.voiceprints {
			seg.names[i], means[i] = v.name, embedding.Mean(v.clips)
			for _, group := range groups[v.id] {
				seg.members[group] = append(seg.members[group], i)
			}
		}
		if seg.voices, err = s.applyThreshold(batch.model).Prepare(means...); err != nil {
			return nil, err
		}
		sh.segments = append(sh.segments, seg)
	}
	return sh, nil
}

// A voiceprintBatch is voiceprints under one model.
type voiceprintBatch struct {
	model       *timbre.Model
	voiceprints []*voiceprint
}

// readBatches returns the voiceprints that a filter selects, in a batch for each model that has any, the current first.
func (tx *transaction) readBatches(ctx context.Context, f filter) (batches []voiceprintBatch, err error) {
	all, err := tx.readVoiceprints(ctx, f)
	if err != nil {
		return nil, err
	}
	for _, kept := range tx.keptModels {
		selected := slices.DeleteFunc(slices.Clone(all), func(v *voiceprint) bool { return v.modelID != kept.id })
		if len(selected) == 0 {
			continue
		}
		m, err := tx.loadModel(ctx, kept.id)
		if err != nil {
			return nil, err
		}
		batches = append(batches, voiceprintBatch{m, selected})
	}
	return batches, nil
}

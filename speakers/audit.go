package speakers

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"example.com/timbre"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/parallel"
)

// Findings are the result of an audit, the surest first.
type Findings struct {
	Enrolled int `json:"enrolled"`
	// Threshold is the score from which two speakers count as one voice. It is that of Identify.
	Threshold  float64     `json:"threshold"`
	Duplicates []Duplicate `json:"duplicates"`
	Misfits    []Misfit    `json:"misfits"`
}

// Duplicate is one voice under two names.
type Duplicate struct {
	Speakers [2]string `json:"speakers"`
	LLR      float64   `json:"llr"`
}

// Misfit is a clip that could not join the rest of its speaker's.
type Misfit struct {
	Speaker string `json:"speaker"`
	// Clip is the hash that DeleteClip takes, and Position its index in the order of enrolment, from 1.
	Clip     string  `json:"clip"`
	Position int     `json:"position"`
	LLR      float64 `json:"llr"`
}

// Audit scores every speaker against every other of the same embedder, and every clip against the rest of its speaker's.
func (s *Store) Audit(ctx context.Context) (Findings, error) {
	found := Findings{Duplicates: []Duplicate{}, Misfits: []Misfit{}}
	galleries, err := s.auditClips(ctx, &found)
	if err != nil {
		return Findings{}, err
	}
	found.Threshold = getIdentifyThreshold(found.Enrolled, s.Model())
	for _, g := range galleries {
		m, err := g.model.WithThreshold(getIdentifyThreshold(found.Enrolled, s.applyThreshold(g.model)))
		if err != nil {
			return Findings{}, err
		}
		pairs, err := m.FindPairs(ctx, g.means)
		if err != nil {
			return Findings{}, err
		}
		for _, pair := range pairs {
			found.Duplicates = append(found.Duplicates, Duplicate{[2]string{g.names[pair.First], g.names[pair.Second]}, pair.LLR})
		}
	}
	slices.SortStableFunc(found.Duplicates, func(a, b Duplicate) int { return cmp.Compare(b.LLR, a.LLR) })
	slices.SortFunc(found.Misfits, func(a, b Misfit) int {
		return cmp.Or(cmp.Compare(a.LLR, b.LLR), cmp.Compare(a.Speaker, b.Speaker), cmp.Compare(a.Position, b.Position))
	})
	return found, nil
}

// A gallery is the mean embeddings of speakers under one model.
type gallery struct {
	model *timbre.Model
	names []string
	means []embedding.Embedding
}

// auditClips reads the store a shard at a time, counts the speakers and adds the misfits to found.
// It returns a gallery for each embedder, in the order of the speakers' ids.
func (s *Store) auditClips(ctx context.Context, found *Findings) ([]gallery, error) {
	shards, err := s.listShards(ctx)
	if err != nil {
		return nil, err
	}
	var mutex sync.Mutex
	parts := make([][]gallery, len(shards))
	err = parallel.Pool{}.Each(ctx, len(shards), func(_, i int) error {
		var batches []voiceprintBatch
		err := s.read(ctx, func(tx *transaction) (err error) {
			batches, err = tx.readBatches(ctx, s.newFilter().addShard(shards[i].id))
			return err
		})
		for _, batch := range batches {
			part, check := gallery{model: batch.model}, s.newJoinCheck("", batch.model)
			for _, v := range batch.voiceprints {
				part.names, part.means = append(part.names, v.name), append(part.means, embedding.Mean(v.clips))
			}
			parts[i] = append(parts[i], part)
			err = cmp.Or(err, scoreHeldOutClips(ctx, check.model, batch.voiceprints, func(v *voiceprint, clip int, llr float64) {
				if llr < check.threshold {
					mutex.Lock()
					defer mutex.Unlock()
					found.Misfits = append(found.Misfits, Misfit{v.name, v.hashes[clip], clip + 1, llr})
				}
			}))
		}
		return err
	})
	var galleries []gallery
	for _, part := range slices.Concat(parts...) {
		found.Enrolled += len(part.names)
		if i := slices.IndexFunc(galleries, func(g gallery) bool { return g.model.Embedder() == part.model.Embedder() }); i < 0 {
			galleries = append(galleries, part)
		} else {
			galleries[i].names = append(galleries[i].names, part.names...)
			galleries[i].means = append(galleries[i].means, part.means...)
		}
	}
	return galleries, err
}

// scoreHeldOutClips visits the score of each clip against the rest of its voiceprint, where there is a rest.
func scoreHeldOutClips(
	ctx context.Context, m *timbre.Model, voiceprints []*voiceprint, visit func(v *voiceprint, clip int, llr float64),
) error {
	type trial struct {
		*voiceprint
		clip int
	}
	var trials []trial
	for _, v := range voiceprints {
		for i := range v.clips {
			if len(v.clips) > 1 {
				trials = append(trials, trial{v, i})
			}
		}
	}
	const batchSize = 128 // Only the diagonal of a batch's scores is used, but its voices share their set-up.
	for batch := range slices.Chunk(trials, batchSize) {
		var rests, heldOut []embedding.Embedding
		for _, t := range batch {
			rests = append(rests, embedding.Mean(slices.Concat(t.clips[:t.clip], t.clips[t.clip+1:])))
			heldOut = append(heldOut, t.clips[t.clip])
		}
		rows, rowsErr := m.Prepare(rests...)
		columns, columnsErr := m.Prepare(heldOut...)
		if err := cmp.Or(rowsErr, columnsErr, ctx.Err()); err != nil {
			return err
		}
		scores, err := rows.Scores(columns)
		if err != nil {
			return err
		}
		for i, t := range batch {
			visit(t.voiceprint, t.clip, scores[i*len(batch)+i])
		}
	}
	return nil
}

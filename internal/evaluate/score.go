package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/parallel"
)

const (
	// A matrix product is worth its unwanted cells while it has at most this many for each trial.
	cellsPerTrial = 3
	// A batch has this many sides. Blocks keep more for each side than lists do.
	blockBatch, listBatch = 128, 512
	// Each batch of lists makes a pass over the held sides, so it is never many times smaller.
	heldPerBatched = 16
)

// Score returns a score for each trial, in order. Scores are symmetric, so it holds whichever side has fewer ids,
// and takes the other in batches, which it prepares, scores and drops.
func (c *Clips) Score(ctx context.Context, pool parallel.Pool, b *backend.Backend) ([]float64, error) {
	pairs := c.trials.Pairs
	s := scorer{Clips: c, backend: b, held: byID(c.enroll, c.trials.Enroll), batched: byID(c.test, c.trials.Test), scores: make([]float64, len(pairs))}
	if s.swapped = len(c.enroll.clipsOf) > len(c.test.clipsOf); s.swapped {
		s.held, s.batched = s.batched, s.held
	}
	var err error
	if s.prepared, err = s.prepare(s.held, 0, len(s.held.clipsOf)); err != nil {
		return nil, err
	}
	sides, size, score := len(s.batched.clipsOf), max(listBatch, s.prepared.Len()/heldPerBatched), s.scoreLists
	if s.prepared.Len()*sides <= cellsPerTrial*len(pairs) {
		size, score = blockBatch, s.scoreBlock
	}
	order, starts := corpus.GroupBy(corpus.UpTo(len(pairs)), (sides+size-1)/size, func(i int32) int32 { return s.pair(i).Test / int32(size) })
	advance, scratches := pool.Stage("scoring", len(pairs)), make([]scratch, pool.Workers())
	err = pool.Ranges(ctx, sides, size, func(worker, first, end int) error {
		match, err := s.match(first, end)
		if err != nil {
			return err
		}
		trials := order[starts[first/size]:starts[first/size+1]]
		score(batch{match, first, end - first, trials}, &scratches[worker])
		advance(len(trials))
		return nil
	})
	if err != nil {
		return nil, err
	}
	for i, score := range s.scores {
		if math.IsNaN(score) || math.IsInf(score, 0) {
			return nil, fmt.Errorf("back end %q gives %s and %s a score of %v: the model or their vectors are damaged",
				b.Name, c.trials.Enroll[pairs[i].Enroll], c.trials.Test[pairs[i].Test], score)
		}
	}
	return s.scores, nil
}

type scorer struct {
	*Clips
	backend       *backend.Backend
	held, batched sortedSide
	swapped       bool // the held sides are the tests
	prepared      *backend.Sides
	scores        []float64
}

// sortedSide has its ids in order, so that the order of a list cannot change a score's rounding.
type sortedSide struct {
	side
	places []int32 // by the list's number for an id
}

func byID(s side, ids []string) sortedSide {
	sorted := sortedSide{side{s.Source, make([][]int, len(ids))}, make([]int32, len(ids))}
	for place, id := range slices.SortedFunc(corpus.UpTo(len(ids)), func(a, b int32) int { return cmp.Compare(ids[a], ids[b]) }) {
		sorted.clipsOf[place], sorted.places[id] = s.clipsOf[id], int32(place)
	}
	return sorted
}

// batch is some of the batched sides, matched with the held ones, and their trials.
type batch struct {
	*backend.Trials
	first, sides int
	trials       []int32
}

// pair gives a trial's held side as Enroll, and its batched one as Test.
func (s *scorer) pair(trial int32) corpus.Pair {
	p := s.trials.Pairs[trial]
	if s.swapped {
		p.Enroll, p.Test = p.Test, p.Enroll
	}
	return corpus.Pair{Enroll: s.held.places[p.Enroll], Test: s.batched.places[p.Test]}
}

func (s *scorer) prepare(of sortedSide, first, end int) (*backend.Sides, error) {
	sides := make([]backend.Side, end-first)
	for i, clips := range of.clipsOf[first:end] {
		for _, clip := range clips {
			sides[i].Clips = append(sides[i].Clips, s.clips[clip].Embedding)
		}
	}
	prepared, err := s.backend.Prepare(sides)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", of.Name, err)
	}
	return prepared, nil
}

func (s *scorer) match(first, end int) (*backend.Trials, error) {
	prepared, err := s.prepare(s.batched, first, end)
	if err != nil {
		return nil, err
	}
	match, err := s.backend.Match(s.prepared, prepared)
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", s.enroll.Name, s.test.Name, err)
	}
	return match, nil
}

// scratch is a worker's memory.
type scratch struct {
	scores []float64
	pairs  []corpus.Pair
	held   []int32
}

// scoreBlock scores every pair of sides, and picks out the trials.
func (s *scorer) scoreBlock(b batch, w *scratch) {
	w.scores = linalg.Resized(w.scores, s.prepared.Len()*b.sides)
	b.Block(w.scores, 0, s.prepared.Len())
	for _, i := range b.trials {
		p := s.pair(i)
		s.scores[i] = w.scores[int(p.Enroll)*b.sides+int(p.Test)-b.first]
	}
}

// scoreLists is scoreBlock for sparse trials.
func (s *scorer) scoreLists(b batch, w *scratch) {
	count := len(b.trials)
	w.scores, w.pairs, w.held = linalg.Resized(w.scores, count), linalg.Resized(w.pairs, count), linalg.Resized(w.held, count)
	for n, i := range b.trials { // They lie far apart, so they are read once.
		w.pairs[n] = s.pair(i)
	}
	order, starts := corpus.GroupBy(corpus.UpTo(count), b.sides, func(n int32) int32 { return w.pairs[n].Test - int32(b.first) })
	for place, n := range order {
		w.held[place] = w.pairs[n].Enroll
	}
	lists := make([][]int32, b.sides)
	for side := range lists {
		lists[side] = w.held[starts[side]:starts[side+1]]
	}
	b.Lists(w.scores, lists)
	for place, n := range order {
		s.scores[b.trials[n]] = w.scores[place]
	}
}

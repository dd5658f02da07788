package dataset

import (
	"context"
	"math/rand/v2"

	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/shard"
)

// FloatBytes is the size of a stored feature.
const FloatBytes = 4

// FrameStore is one part's view of the speech frames of many clips on disk.
// A clip's record has the frames of each part in turn.
type FrameStore struct {
	records              *shard.Store
	ClipCount, Dimension int
	before, width        int // the dimensions of the earlier parts, and of all
}

// Framer makes frames on one goroutine.
type Framer struct {
	*encoder.Worker
	rate  int
	parts [][]float32
}

// NewFramers returns a framer of the first parts for each worker.
func NewFramers(workers int, e *encoder.Embedder, parts int) []Framer {
	framers := make([]Framer, workers)
	for i := range framers {
		framers[i] = Framer{e.NewWorker(), e.Spectrum.Rate, make([][]float32, parts)}
	}
	return framers
}

// Record returns the speech frames of each part in turn. They are valid until the next call.
func (f *Framer) Record(samples []float32) []float32 {
	for p := range f.parts {
		f.parts[p] = f.parts[p][:0]
	}
	_ = new(frontend.Segmenter).Write([][]float32{samples}, f.rate, true, func(channels [][]float32) error {
		segment := f.Analyse(channels[0])
		for p := range f.parts {
			f.parts[p] = append(f.parts[p], f.Frames(p, segment).Data...)
		}
		return nil
	})
	for _, frames := range f.parts[1:] {
		f.parts[0] = append(f.parts[0], frames...)
	}
	return f.parts[0]
}

// StoreFrames renders copies and keeps their frames under a key. It returns a store for each part.
func StoreFrames(
	ctx context.Context, pool parallel.Pool, key shard.Key, e *encoder.Embedder, recordings *Recordings,
	sources *augment.Sources, copies int, describe func(i int) Copy,
) (stores []*FrameStore, err error) {
	copiers, framers := NewCopiers(pool, recordings, sources), NewFramers(pool.Workers(), e, len(e.Parts))
	stage := shard.Stage{Name: "features", Key: key, Items: copies, Pool: pool}
	records, err := shard.Map(ctx, recordings.Work, stage, shard.Singly(func(worker, i int) ([]byte, error) {
		samples, err := copiers[worker].Render(describe(i))
		if err != nil {
			return nil, err
		}
		return shard.Bytes(framers[worker].Record(samples)), nil
	}))
	width := 0
	for _, part := range e.Parts {
		stores = append(stores, &FrameStore{
			records: records, ClipCount: copies, Dimension: part.Cepstra.Dimension(), before: width,
		})
		width += part.Cepstra.Dimension()
	}
	for _, store := range stores {
		store.width = width
	}
	return stores, err
}

// CountFrames is the length of a clip.
func (s *FrameStore) CountFrames(clip int) int { return s.records.Len(clip) / FloatBytes / s.width }

// CountAllFrames is the length of all clips.
func (s *FrameStore) CountAllFrames() (frames int) {
	for clip := range s.ClipCount {
		frames += s.CountFrames(clip)
	}
	return frames
}

// Read fills dst from a clip's frames, starting at element first.
func (s *FrameStore) Read(dst []float32, clip, first int) error {
	return s.records.Read(shard.Bytes(dst), clip, FloatBytes*(s.before*s.CountFrames(clip)+first))
}

// ReadClip returns every stride-th frame of a clip, in dst's memory.
func (s *FrameStore) ReadClip(dst *linalg.Matrix[float32], clip, stride int) (linalg.Matrix[float32], error) {
	dst.Resize(s.CountFrames(clip), s.Dimension)
	view := *dst
	view.Rows, view.RowStride = (dst.Rows+stride-1)/stride, stride*s.Dimension
	return view, s.Read(dst.Data, clip, 0)
}

// Sample returns at most n frames, evenly spread over the store, from a random start.
func (s *FrameStore) Sample(
	ctx context.Context, pool parallel.Pool, n int, random *rand.Rand,
) (linalg.Matrix[float32], error) {
	total, starts := s.CountAllFrames(), make([]int, s.ClipCount+1)
	for clip := range s.ClipCount {
		starts[clip+1] = starts[clip] + s.CountFrames(clip)
	}
	n = min(n, total)
	offset := random.IntN(total)
	frameOf := func(row int) int { return (row*total + offset) / n }
	firstRow := func(frame int) int { return max(0, (frame*n-offset+total-1)/total) }
	kept, buffers := linalg.New[float32](n, s.Dimension), make([]linalg.Matrix[float32], pool.Workers())
	return kept, pool.Each(ctx, s.ClipCount, func(worker, clip int) error {
		first, end := firstRow(starts[clip]), firstRow(starts[clip+1])
		if first == end {
			return nil
		}
		span := &buffers[worker]
		span.Resize(frameOf(end-1)-frameOf(first)+1, s.Dimension)
		err := s.Read(span.Data, clip, (frameOf(first)-starts[clip])*s.Dimension)
		for row := first; row < end; row++ {
			copy(kept.Row(row), span.Row(frameOf(row)-frameOf(first)))
		}
		return err
	})
}

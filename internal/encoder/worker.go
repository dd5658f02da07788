package encoder

import (
	"cmp"
	"context"

	"example.com/timbre/audio"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/speech"
)

// BatchSize is a number of clips that Worker.Finish solves at full speed.
const BatchSize = 48

// Worker runs an embedder and holds its scratch memory. It is for one goroutine.
type Worker struct {
	embedder *Embedder
	parts    []partEncoder
	encoder  Encoder // the only part with a vector, or a join

	source frontend.Source
	// detector gives a streaming embedder its frames. marker judges other audio meanwhile, such as each channel.
	detector, marker *speech.Stream

	segmenter   frontend.Segmenter
	analyser    *frontend.Analyser
	spectrogram frontend.Spectrogram
	masker      speech.Masker

	spare []*Statistics
}

// NewWorker returns a worker for a valid embedder. Analyse and Frames need no extractors yet.
func (e *Embedder) NewWorker() *Worker {
	w := &Worker{embedder: e, analyser: frontend.NewAnalyser(e.Spectrum)}
	var encoders join
	for _, part := range e.Parts {
		if w.parts = append(w.parts, part.newEncoder(e.Spectrum)); part.Dimension() > 0 {
			encoders = append(encoders, w.parts[len(w.parts)-1])
		}
	}
	if w.encoder = encoders; len(encoders) == 1 {
		w.encoder = encoders[0]
	}
	if e.Marking != nil {
		w.masker.Marking = *e.Marking
	}
	if e.IsStreaming() {
		w.detector = e.Detector.NewStream(e.Spectrum)
	}
	return w
}

// markSpeech returns the detector's decisions on samples at the embedder's rate.
func (w *Worker) markSpeech(samples []float32) ([]bool, error) {
	if w.marker == nil {
		w.marker = w.embedder.Detector.NewStream(w.embedder.Spectrum)
	}
	return w.marker.Mark(samples, w.embedder.Spectrum.Rate)
}

// markChannel is markSpeech for one of several channels. It marks nothing unless the detector confirms speech.
func (w *Worker) markChannel(samples []float32) ([]bool, error) {
	marks, err := w.markSpeech(samples)
	if w.marker.ConfirmedSeconds() < w.embedder.Detector.ConfirmSeconds {
		clear(marks)
	}
	return marks, err
}

// Statistics is all that is kept of a clip while it streams by. Its size does not depend on the clip's.
type Statistics struct {
	sums     []float32
	meter    speech.Meter
	clipping float64
	// unconfirmedSeconds is the speech that the detector has yet to confirm before the clip counts as speech.
	unconfirmedSeconds float64
	failure            error
}

// NewStatistics returns the statistics of no audio.
func (w *Worker) NewStatistics() *Statistics {
	last := len(w.spare) - 1
	if last < 0 {
		return &Statistics{sums: make([]float32, w.encoder.SumsLength())}
	}
	s := w.spare[last]
	s.meter.Reset()
	w.spare, *s = w.spare[:last], Statistics{sums: s.sums, meter: s.meter}
	clear(s.sums)
	return s
}

// Read streams a recording at the embedder's rate into statistics. The channel is as for frontend.Source.ReadMono.
func (w *Worker) Read(ctx context.Context, r *audio.Reader, channel int) (*Statistics, error) {
	return w.ReadObserved(ctx, r, channel, func([]float32) error { return nil })
}

// ReadObserved is Read, and also passes observe each block of the one channel that it embeds.
func (w *Worker) ReadObserved(
	ctx context.Context, r *audio.Reader, channel int, observe func(block []float32) error,
) (*Statistics, error) {
	s := w.NewStatistics()
	s.unconfirmedSeconds = w.embedder.Detector.ConfirmSeconds
	write := w.newWriter(s, func(samples []float32) error { return w.addUnknown(s, samples) })
	err := w.source.ReadMono(ctx, r, channel, w.markChannel, func(block []float32) error {
		return cmp.Or(observe(block), write(block, false))
	})
	if err != nil {
		return nil, err
	}
	s.clipping = r.Clipping(channel)
	return s, write(nil, true)
}

// Gather returns the statistics of one channel of samples at the embedder's rate, which are known to hold a voice.
func (w *Worker) Gather(samples []float32) *Statistics {
	s := w.NewStatistics()
	s.failure = w.newWriter(s, func(samples []float32) error {
		w.Add(s, w.Analyse(samples))
		return s.failure
	})(samples, true)
	return s
}

// newWriter begins a clip, and returns the function that adds its blocks to s: as timed frames if the embedder
// is streaming, and otherwise through addSegment.
func (w *Worker) newWriter(s *Statistics, addSegment func([]float32) error) func(block []float32, last bool) error {
	encoder, ok := w.encoder.(StreamEncoder)
	if !ok || w.detector == nil {
		w.segmenter.Reset()
		return func(block []float32, last bool) error {
			return w.segmenter.Write([][]float32{block}, w.embedder.Spectrum.Rate, last, func(c [][]float32) error {
				return addSegment(c[0])
			})
		}
	}
	w.detector.Reset()
	addFrames := func(frames frontend.Frames, last bool) error {
		s.meter.AddFrames(frames)
		return encoder.Write(s.sums, frames, last)
	}
	return func(block []float32, last bool) error {
		if err := w.detector.Write(block, addFrames); err != nil || !last {
			return err
		}
		err := w.detector.Flush(addFrames)
		s.unconfirmedSeconds -= w.detector.ConfirmedSeconds()
		return err
	}
}

// ReadSamples appends to dst the one channel that Read would embed.
func (w *Worker) ReadSamples(ctx context.Context, dst []float32, r *audio.Reader, channel int) ([]float32, error) {
	err := w.source.ReadMono(ctx, r, channel, w.markChannel, func(block []float32) error {
		dst = append(dst, block...)
		return nil
	})
	return dst, err
}

// MeasureQuality returns that of a clip, which has no speech unless the detector confirmed some.
func (e *Embedder) MeasureQuality(clip *Statistics) (q embedding.Quality) {
	if clip.unconfirmedSeconds <= 0 {
		q = clip.meter.Quality(e.Spectrum)
	}
	q.Clipping = clip.clipping
	return q
}

// Finish returns the embeddings of a batch of clips, and takes their statistics back for reuse.
// No embedding depends on the others in its batch.
func (w *Worker) Finish(clips []*Statistics) ([]embedding.Embedding, error) {
	// The statistics may come from other workers, and would then accumulate without a limit.
	w.spare = append(w.spare, clips[:min(len(clips), BatchSize-len(w.spare))]...)
	e, embeddings := w.embedder, make([]embedding.Embedding, len(clips))
	var voiced []int
	var sums [][]float32
	for i, clip := range clips {
		if clip.failure != nil {
			return nil, clip.failure
		}
		embeddings[i].Embedder, embeddings[i].Quality = e.ID, e.MeasureQuality(clip)
		if embeddings[i].Speech >= e.MinSpeechSeconds() {
			voiced, sums = append(voiced, i), append(sums, clip.sums)
		}
	}
	if len(voiced) == 0 {
		return embeddings, nil
	}
	vectors := linalg.New[float32](len(voiced), e.Dimension())
	for row, i := range voiced {
		embeddings[i].Vector = vectors.Row(row)[:vectors.Cols:vectors.Cols]
	}
	return embeddings, w.encoder.Extract(vectors, sums)
}

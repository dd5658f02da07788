package encoder

import (
	"fmt"

	"example.com/timbre/audio"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/pretrained"
	"example.com/timbre/internal/speech"
)

// A SpanEncoder detects the speech in one stream of samples, and embeds any span of its frames.
// A network that is local in time computes each frame once; any other encoder runs again for each span.
// Its memory is bounded by the frames that have not been discarded. It is for one goroutine.
type SpanEncoder struct {
	embedder  *Embedder
	detector  *speech.Stream
	isLive    bool
	liveMeter speech.Meter

	// Without a pooler, a span is embedded by one of workers.
	pooler  *pretrained.Pooler
	workers *WorkerPool
	// The spans that wait for SolveQueue.
	queued    []*Statistics
	receivers []func(embedding.Embedding)

	samples      frontend.Queue // unless the embedder is streaming
	power, peaks frontend.Queue
	// The detector's decisions on the frames from first on.
	speech, confirmed []bool
	first             int
}

// NewSpanEncoder returns a span encoder that shares the pool's scratch memory. No result depends on the sizes
// of the blocks, and End is up to 12 s behind the samples until Flush.
func (p *WorkerPool) NewSpanEncoder() *SpanEncoder { return p.newSpanEncoder(false) }

// NewLiveSpanEncoder is NewSpanEncoder with a delay of 0.2 s, plus a pooled network's receptive field.
// Its sliding means do not wait for later audio, so its results depend on the sizes of the blocks.
func (p *WorkerPool) NewLiveSpanEncoder() *SpanEncoder { return p.newSpanEncoder(true) }

func (p *WorkerPool) newSpanEncoder(isLive bool) *SpanEncoder {
	e := p.Embedder
	s := &SpanEncoder{embedder: e, detector: e.Detector.NewStream(e.Spectrum), isLive: isLive, workers: p}
	if e.IsStreaming() {
		s.pooler = e.Parts[0].ONNX.NewPooler(s.isLive)
	}
	s.samples.Reset(1)
	s.power.Reset(e.Detector.Spectrum.Bands)
	s.peaks.Reset(1)
	return s
}

// Rate is that of the samples for Write, in Hz.
func (s *SpanEncoder) Rate() int { return s.embedder.Detector.Spectrum.Rate }

// Seconds is the time that a number of frames cover.
func (s *SpanEncoder) Seconds(frameCount int) float64 {
	return s.embedder.Detector.Spectrum.Seconds(frameCount)
}

// IsPooled reports whether Embed only pools frame outputs, and so costs little.
func (s *SpanEncoder) IsPooled() bool { return s.pooler != nil }

// Write adds samples.
func (s *SpanEncoder) Write(samples []float32) error {
	if !s.embedder.IsStreaming() {
		s.samples.Append(samples...)
	}
	if s.isLive {
		return s.detector.WriteLive(samples, s.addFrames)
	}
	return s.detector.Write(samples, s.addFrames)
}

// Flush ends the stream, and makes all of its frames ready. No Write or Flush may follow.
func (s *SpanEncoder) Flush() error { return s.detector.Flush(s.addFrames) }

func (s *SpanEncoder) addFrames(frames frontend.Frames, last bool) error {
	s.power.Append(frames.Power.Data...)
	s.peaks.Append(frames.Peak...)
	s.speech, s.confirmed = append(s.speech, frames.Speech...), append(s.confirmed, frames.Confirmed...)
	if s.isLive {
		s.liveMeter.AddFrames(frames)
	}
	if s.pooler != nil {
		s.pooler.Write(frames, last)
	}
	return nil
}

// End is the number of frames that are ready.
func (s *SpanEncoder) End() int {
	if s.pooler != nil {
		return s.pooler.End()
	}
	return s.power.End()
}

// IsSpeech returns the detector's decision on a frame that is ready and has not been discarded.
func (s *SpanEncoder) IsSpeech(frame int) bool { return s.speech[frame-s.first] }

// GetPower returns the detector's mel power of the frames [first, end). It is valid until the next Write or Discard.
func (s *SpanEncoder) GetPower(first, end int) linalg.Matrix[float32] {
	return s.power.Rows(first, end)
}

// CountSpeech counts the frames of speech in [first, end), and those above the detector's ConfirmThreshold.
func (s *SpanEncoder) CountSpeech(first, end int) (speechCount, confirmedCount int) {
	for i := first - s.first; i < end-s.first; i++ {
		if s.speech[i] {
			speechCount++
		}
		if s.confirmed[i] {
			confirmedCount++
		}
	}
	return speechCount, confirmedCount
}

// Embed returns the embedding of the frames [first, end), which has no vector if they hold too little speech.
// Its quality counts repeated audio as speech, and has no clipping.
func (s *SpanEncoder) Embed(first, end int) (result embedding.Embedding, err error) {
	if err = s.Queue(first, end, func(e embedding.Embedding) { result = e }); err == nil {
		err = s.SolveQueue()
	}
	return result, err
}

// Queue is Embed for many spans: i-vectors are solved several times faster in batches. It passes the embedding
// to receive, at the latest during SolveQueue. The span's frames may be discarded meanwhile.
func (s *SpanEncoder) Queue(first, end int, receive func(embedding.Embedding)) (err error) {
	if first < s.first || first > end || end > s.End() {
		panic(fmt.Sprintf("encoder: the span [%d, %d) is outside [%d, %d)", first, end, s.first, s.End()))
	}
	e, frames, meter := s.embedder, s.getFrames(first, end), speech.Meter{IncludesRepeats: true}
	meter.AddFrames(frames)
	result := embedding.Embedding{Embedder: e.ID, Quality: meter.Quality(e.Detector.Spectrum)}
	switch {
	case result.Speech < e.MinSpeechSeconds():
	case s.pooler != nil:
		result.Vector, err = s.pooler.Pool(first, end)
	case e.IsStreaming():
		worker := s.workers.Get()
		defer s.workers.Put(worker)
		network, _ := worker.encoder.(StreamEncoder)
		sums := make([]float32, network.SumsLength())
		result.Vector, err = make([]float32, e.Dimension()), network.Write(sums, frames, true)
		pretrained.Mean(result.Vector, sums)
	default:
		if s.QueueStatistics(s.gatherSamples(first, end), receive); len(s.queued) < BatchSize {
			return nil
		}
		return s.SolveQueue()
	}
	receive(result)
	return err
}

// QueueStatistics adds any clip of the same embedder to the next batch.
func (s *SpanEncoder) QueueStatistics(clip *Statistics, receive func(embedding.Embedding)) {
	s.queued, s.receivers = append(s.queued, clip), append(s.receivers, receive)
}

// SolveQueue delivers the embeddings of all queued spans.
func (s *SpanEncoder) SolveQueue() error {
	if len(s.queued) == 0 {
		return nil
	}
	worker := s.workers.Get()
	defer s.workers.Put(worker)
	embeddings, err := worker.Finish(s.queued)
	for i, e := range embeddings {
		s.receivers[i](e)
	}
	s.queued, s.receivers = nil, nil
	return err
}

// CountRepeatedFrames counts the frames of speech in a live stream that copy earlier audio, as a loop does.
func (s *SpanEncoder) CountRepeatedFrames() int { return s.liveMeter.CountRepeatedFrames() }

// getFrames returns a span as a stream of its own.
func (s *SpanEncoder) getFrames(first, end int) frontend.Frames {
	return frontend.Frames{
		Power: s.power.Rows(first, end), Peak: s.peaks.Rows(first, end).Data,
		Speech: s.speech[first-s.first : end-s.first],
	}
}

func (s *SpanEncoder) gatherSamples(first, end int) *Statistics {
	worker := s.workers.Get()
	defer s.workers.Put(worker)
	hop := s.embedder.Detector.Spectrum.Hop()
	samples := audio.Resample(s.samples.Rows(first*hop, end*hop).Data, s.Rate(), s.embedder.Spectrum.Rate)
	return worker.Gather(trimSilence(samples))
}

// Discard permits the span encoder to drop the frames before an index, or all that are ready if it is past End.
func (s *SpanEncoder) Discard(before int) {
	before = min(max(before, s.first), s.End())
	s.speech, s.confirmed, s.first = s.speech[before-s.first:], s.confirmed[before-s.first:], before
	s.power.Discard(before)
	s.peaks.Discard(before)
	if s.pooler != nil {
		s.pooler.Discard(before)
	}
	if !s.embedder.IsStreaming() {
		s.samples.Discard(before * s.embedder.Detector.Spectrum.Hop())
	}
}

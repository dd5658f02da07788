package encoder

import (
	"cmp"
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/speech"
)

// Segment is up to a few minutes of one channel, analysed as a whole.
type Segment struct {
	// Spectrogram is brought to a standard level, by the factor Gain.
	Spectrogram frontend.Spectrogram
	Gain        float32
	Speech      []bool // for each frame

	clean   frontend.Spectrogram // the input of the cepstra
	samples []float32            // for ONNX networks, which have front ends of their own
	failure error                // of the detector
}

// Analyse chooses the frames of samples at the embedder's rate. The result is valid until the next call.
func (w *Worker) Analyse(samples []float32) Segment {
	e := w.embedder
	w.analyser.Analyse(&w.spectrogram, samples)
	segment := w.AnalyseSpectrogram(w.spectrogram)
	segment.samples = samples
	if e.Marking == nil {
		marks, err := w.markSpeech(samples)
		segment.Speech = speech.Retime(marks, e.Detector.Spectrum.HopMS, e.Spectrum.HopMS, w.spectrogram.Mel.Rows)
		segment.failure = err
	}
	return segment
}

// AnalyseSpectrogram is Analyse from the spectrogram on, which it rescales in place. It serves no ONNX network.
func (w *Worker) AnalyseSpectrogram(spectrogram frontend.Spectrogram) Segment {
	gain := spectrogram.LevelGain()
	spectrogram.Scale(gain)
	e, segment := w.embedder, Segment{Spectrogram: spectrogram, Gain: gain, clean: spectrogram}
	switch {
	case e.Marking == nil:
	case e.Mask == nil || gain == 0:
		segment.Speech = e.Marking.MarkAboveFloor(e.Spectrum, spectrogram)
	default:
		segment.clean, segment.Speech = w.masker.Clean(e.Mask, e.Spectrum, spectrogram)
	}
	return segment
}

// Frames returns a part's features of the speech in a segment. They are valid until the next call.
func (w *Worker) Frames(part int, segment Segment) linalg.Matrix[float32] {
	return w.parts[part].computeFeatures(segment)
}

// Add counts a segment into a clip's statistics.
func (w *Worker) Add(s *Statistics, segment Segment) {
	if s.failure = cmp.Or(s.failure, segment.failure); s.failure != nil || segment.Gain == 0 {
		return
	}
	s.meter.Add(segment.Spectrogram, segment.clean, segment.Speech, 1/segment.Gain)
	if w.embedder.Marking == nil {
		s.meter.AddMinima(segment.Spectrogram.Mel, segment.Speech, 1/segment.Gain)
	}
	s.failure = w.encoder.Accumulate(s.sums, segment)
}

// addUnknown adds a segment of samples that may hold no speech at all.
func (w *Worker) addUnknown(s *Statistics, samples []float32) error {
	if w.embedder.Marking == nil {
		w.Add(s, w.Analyse(samples))
		s.unconfirmedSeconds -= w.marker.ConfirmedSeconds()
		return s.failure
	}
	segment := w.Analyse(trimSilence(samples))
	if w.Add(s, segment); s.failure == nil {
		s.failure = w.confirmSpeech(s, segment)
	}
	return s.failure
}

// confirmSpeech runs the detector until it has confirmed speech: first on the loudest moment, which settles most
// clips at a fraction of the encoder's cost, and then on windows that start at marked frames.
func (w *Worker) confirmSpeech(s *Statistics, segment Segment) error {
	const momentSeconds, windowSeconds = 0.6, 3
	if s.unconfirmedSeconds <= 0 || !slices.Contains(segment.Speech, true) {
		return nil
	}
	rate, hop := w.embedder.Spectrum.Rate, w.embedder.Spectrum.Hop()
	detect := func(start, length int) (seconds float64, err error) {
		end := min(max(start, 0)+length, len(segment.samples))
		_, err = w.markSpeech(segment.samples[max(0, end-length):end])
		return w.marker.ConfirmedSeconds(), err
	}
	length := int(momentSeconds * float64(rate))
	seconds, err := detect(f32.MaxIdx(segment.clean.Energy)*hop-length/2, length)
	if seconds >= s.unconfirmedSeconds {
		s.unconfirmedSeconds = 0
	}
	for t := 0; t < len(segment.Speech) && s.unconfirmedSeconds > 0 && err == nil; t++ {
		if segment.Speech[t] {
			seconds, err = detect(t*hop, windowSeconds*rate)
			s.unconfirmedSeconds -= seconds
			t += windowSeconds * rate / hop
		}
	}
	return err
}

// trimSilence drops the digital silence that editors leave, which would pass for a very low noise floor.
func trimSilence(samples []float32) []float32 {
	for len(samples) > 0 && samples[len(samples)-1] == 0 {
		samples = samples[:len(samples)-1]
	}
	return samples[max(0, slices.IndexFunc(samples, func(v float32) bool { return v != 0 })):]
}

package timbre

import (
	"context"
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/model"
)

// Waveform is what it takes to draw a clip, which is cut into equal columns.
type Waveform struct {
	Seconds float64 `json:"seconds"`
	// Peaks is the highest level in each column. Full scale is 1.
	Peaks []float32 `json:"peaks"`
	// Speech says whether each column holds speech.
	Speech []bool `json:"speech"`
}

// Waveform outlines a clip's chosen channel, or else all of them together, and marks where the model hears speech.
func (m *Model) Waveform(ctx context.Context, clip Clip, columns int) (Waveform, error) {
	if m.model.Embedder == nil {
		return Waveform{}, model.ErrNoEmbedder
	}
	frames, err := m.frames(ctx, clip)
	if err != nil {
		return Waveform{}, clip.named(err)
	}
	w := Waveform{Seconds: frames.Seconds}
	for i := range columns {
		w.Peaks = append(w.Peaks, f32.MaxAbs(column(frames.Peaks, i, columns)))
		w.Speech = append(w.Speech, slices.Contains(column(frames.Speech, i, columns), true))
	}
	return w, nil
}

// frames is the waveform with a column for each of the embedder's frames.
func (m *Model) frames(ctx context.Context, clip Clip) (w Waveform, err error) {
	r, err := clip.open(ctx, m.model.Embedder.Spectrum.Rate)
	if err != nil {
		return w, err
	}
	defer r.Close()
	worker := m.workers.Get()
	defer m.workers.Put(worker)
	err = new(frontend.Source).ReadSegments(ctx, r, clip.channel, func(channels [][]float32) error {
		w.Seconds += float64(len(channels[0])) / float64(r.Rate())
		first := len(w.Speech)
		for _, samples := range channels {
			marks := worker.Analyse(samples).Speech
			for t, speech := range marks {
				if first+t == len(w.Speech) {
					w.Peaks, w.Speech = append(w.Peaks, 0), append(w.Speech, false)
				}
				w.Peaks[first+t] = max(w.Peaks[first+t], f32.MaxAbs(column(samples, t, len(marks))))
				w.Speech[first+t] = w.Speech[first+t] || speech
			}
		}
		return nil
	})
	return w, err
}

// column is part i of n equal ones. It is empty only if values is.
func column[T any](values []T, i, n int) []T {
	from := i * len(values) / n
	return values[from:min(max((i+1)*len(values)/n, from+1), len(values))]
}

package embedding

import (
	"slices"

	"github.com/tphakala/simd/f32"
)

// fullWeightSeconds is the speech from which a clip counts fully in a mean. Beyond it, the session matters more than the length.
const fullWeightSeconds = 10

// Mean makes one embedding of a speaker's clips, with all of their seconds of speech. They must be from one embedder.
// Those without speech are left out, so the mean has no vector if none has one. Its quality is that of those whose quality is known.
//
// PLDA could add the clips' evidence itself, but would take each for a new session. Clips that are enrolled together
// mostly share one, and on held-out speakers their mean makes fewer errors and stays calibrated.
func Mean(clips []Embedding) Embedding {
	clips = slices.DeleteFunc(slices.Clone(clips), func(clip Embedding) bool { return !clip.HasSpeech() })
	switch len(clips) {
	case 0:
		return Embedding{}
	case 1:
		return clips[0]
	}
	weight := func(clip Embedding) float64 { return min(max(clip.Speech, 1), fullWeightSeconds) }
	var total, known float64
	for _, clip := range clips {
		if total += weight(clip); clip.Known() {
			known += weight(clip)
		}
	}
	mean := Embedding{Vector: make([]float32, len(clips[0].Vector)), Embedder: clips[0].Embedder}
	for _, clip := range clips {
		f32.AddScaled(mean.Vector, float32(weight(clip)/total), clip.Vector)
		if !clip.Known() {
			continue
		}
		share := weight(clip) / known
		mean.Speech += clip.Speech
		mean.SNR += share * clip.SNR
		mean.Bandwidth += share * clip.Bandwidth
		mean.Clipping += share * clip.Clipping
	}
	return mean
}

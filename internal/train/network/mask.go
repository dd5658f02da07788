package network

import (
	"context"

	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/neural"
	"example.com/timbre/internal/speech"
	"example.com/timbre/internal/train/dataset"
)

// One example in noiseAloneEvery has no speech, so that the mask learns what is not a voice.
const noiseAloneEvery = 7

// TrainMask teaches a network to find the speech in corrupted copies, which are rendered as it goes.
func (t Trainer) TrainMask(
	ctx context.Context, config StackConfig, checkpoint neural.Checkpoint,
) (*neural.Network, error) {
	spectrum := t.Spectrum
	mask := speech.NewMask(spectrum.Bands, config.Width, config.Dilations, t.Variety.NewRandom("mask weights", 0))
	type scratch struct {
		analyser     *frontend.Analyser
		noisy, clean frontend.Spectrogram
		masker       speech.Masker
	}
	copiers, workers := dataset.NewCopiers(t.Pool, t.Recordings, t.Variety.Sources), make([]scratch, t.Pool.Workers())
	for i := range workers {
		workers[i].analyser, workers[i].masker.Marking = frontend.NewAnalyser(spectrum), speech.DefaultMarking
	}
	lesson := func(worker, example int, gradients []neural.Gradient) (float64, error) {
		w, random := &workers[worker], t.Variety.NewRandom("mask", example)
		drawn, _ := t.Variety.Draw(random, config.Seconds)
		var mixture, voice []float32
		var err error
		if random.IntN(noiseAloneEvery) == 0 {
			drawn.Corruption.Noise = t.Variety.DrawNoise(random, 0)
			mixture, err = t.Variety.Sources.NoiseAlone(drawn.Corruption, int(config.Seconds*float64(spectrum.Rate)), spectrum.Rate)
			voice = make([]float32, len(mixture))
		} else {
			mixture, voice, err = copiers[worker].RenderParts(drawn)
		}
		if err != nil {
			return 0, err
		}
		w.analyser.Analyse(&w.noisy, mixture)
		w.analyser.Analyse(&w.clean, voice)
		gain := w.noisy.LevelGain()
		if gain == 0 {
			return 0, nil
		}
		w.noisy.Scale(gain)
		w.clean.Scale(gain)
		return w.masker.Learn(gradients[0], mask, spectrum, w.noisy.Mel, w.clean.Mel, w.masker.MarkAboveFloor(spectrum, w.clean)), nil
	}
	_, err := neural.Train(ctx, t.Pool, "mask", config.Schedule, checkpoint, lesson, neural.Trainee{Network: mask})
	return mask, err
}

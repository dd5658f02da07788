package speech

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/timbre/internal/frontend"
)

const rate = 16000

var config = frontend.SpectrumConfig{Rate: rate, WindowMS: 25, HopMS: 10, Window: "povey", Preemphasis: 0.97, Bands: 30, LowHz: 20, HighHz: 7600}

// bursts is 12 s of hiss whose level is set at each moment, with a sound 20 dB above it in the last half of each second.
func bursts(level func(seconds float64) float64, sounding bool) frontend.Spectrogram {
	random, samples := rand.New(rand.NewPCG(1, 1)), make([]float32, 12*rate)
	for i := range samples {
		value := random.NormFloat64()
		if sounding && i%rate >= rate/2 {
			value += 10 * random.NormFloat64()
		}
		samples[i] = float32(value * level(float64(i)/rate))
	}
	var spectrogram frontend.Spectrogram
	frontend.NewAnalyser(config).Analyse(&spectrogram, samples)
	return spectrogram
}

func constant(level float64) func(float64) float64 { return func(float64) float64 { return level } }

func TestMarkAboveFloorFindsTheSoundAtAnyLevel(t *testing.T) {
	for name, level := range map[string]func(float64) float64{
		"quiet": constant(1e-5), "loud": constant(3000),
		"a floor that rises 18 dB": func(seconds float64) float64 { return math.Pow(2, seconds/4) },
	} {
		for frame, marked := range DefaultMarking.MarkAboveFloor(config, bursts(level, true)) {
			if at := frame % 100; at > 10 && at < 40 && marked || at > 52 && at < 98 && !marked {
				t.Fatalf("%s: frame %d is marked %v", name, frame, marked)
			}
		}
	}
}

func TestSteadyNoiseAndSilenceAreNotSpeech(t *testing.T) {
	for _, level := range []float64{0, 0.3} {
		if slices.Contains(DefaultMarking.MarkAboveFloor(config, bursts(constant(level), false)), true) {
			t.Errorf("speech was found in hiss of level %g", level)
		}
	}
}

func TestMeterMeasuresLengthSNRAndBandwidth(t *testing.T) {
	spectrogram := bursts(constant(1), true)
	var whole Meter
	for range 2 {
		whole.Add(spectrogram, spectrogram, DefaultMarking.MarkAboveFloor(config, spectrogram), 1)
	}
	// The marks reach a little past each burst. The second copy is a repeat, of which only the edges count.
	if q := whole.Quality(config); q.Speech < 6 || q.Speech > 8.5 || math.Abs(q.SNR-20) > 1.5 || q.Bandwidth != 7600 {
		t.Fatalf("the quality is %+v", q)
	}
}

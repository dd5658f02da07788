package frontend

import (
	"bytes"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"example.com/timbre/audio"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/testenv"
)

var (
	kaldiSpectrum = SpectrumConfig{Rate: 16000, WindowMS: 25, HopMS: 10, Window: "povey", Preemphasis: 0.97, Bands: 30, LowHz: 20, HighHz: 7600}
	kaldiCepstra  = CepstraConfig{
		Energy: true, Lifter: 22, Static: Span{0, 20}, Delta: Span{0, 20}, DoubleDelta: Span{0, 20}, DeltaWindow: 3, Normalise: Sliding,
	}
)

func frames(spectrum SpectrumConfig, cepstra CepstraConfig, samples []float32) linalg.Matrix[float32] {
	var spectrogram Spectrogram
	NewAnalyser(spectrum).Analyse(&spectrogram, samples)
	return NewCepstra(cepstra, spectrum.Bands).Frames(spectrogram, slices.Repeat([]bool{true}, spectrogram.Mel.Rows))
}

func read(t *testing.T, path string, scale float32) []float32 {
	t.Helper()
	r, err := audio.Open(t.Context(), path, audio.Options{Rate: 16000})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	channels, err := r.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for i := range channels[0] {
		channels[0][i] *= scale
	}
	return channels[0]
}

func TestFramesMatchKaldi(t *testing.T) {
	testenv.Program(t, "compute-mfcc-feats")
	clip, list := testenv.Data(t, "formats/one-clip/source.wav"), filepath.Join(t.TempDir(), "wav.scp")
	if err := os.WriteFile(list, []byte("clip "+clip+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const mfcc = `compute-mfcc-feats --dither=0 --num-ceps=20 --num-mel-bins=30 --high-freq=7600 --snip-edges=false `
	plain := CepstraConfig{Lifter: 22, Static: Span{0, 20}, DeltaWindow: 1, Normalise: None}
	hamming := kaldiSpectrum
	hamming.Window, hamming.WindowMS = "hamming", 20
	for _, c := range []struct {
		pipeline string
		spectrum SpectrumConfig
		cepstra  CepstraConfig
	}{
		{mfcc + `--use-energy=false --window-type=hamming --frame-length=20 "scp:$0" ark,t:-`, hamming, plain},
		{
			mfcc + `"scp:$0" ark:- | add-deltas --delta-window=3 ark:- ark:- | apply-cmvn-sliding --center=true --cmn-window=300 ark:- ark,t:-`,
			kaldiSpectrum, kaldiCepstra,
		},
	} {
		text, err := exec.CommandContext(t.Context(), "sh", "-c", c.pipeline, list).Output()
		if err != nil {
			t.Fatal(err)
		}
		want := strings.Fields(string(text[bytes.IndexByte(text, '[')+1 : bytes.IndexByte(text, ']')]))
		got := frames(c.spectrum, c.cepstra, read(t, clip, 32768))
		if len(want) != len(got.Data) {
			t.Fatalf("%d values, and Kaldi has %d", len(got.Data), len(want))
		}
		for i, field := range want {
			if value, err := strconv.ParseFloat(field, 64); err != nil || math.Abs(value-float64(got.Data[i])) > 5e-3 {
				t.Fatalf("frame %d, feature %d is %g, and Kaldi has %s", i/got.Cols, i%got.Cols, got.Data[i], field)
			}
		}
	}
}

func TestAToneLandsInItsBand(t *testing.T) {
	for _, band := range []int{3, 15, 28} {
		tone := make([]float32, 1600)
		for i := range tone {
			tone[i] = float32(math.Sin(2 * math.Pi * kaldiSpectrum.CentreHz(band) * float64(i) / 16000))
		}
		var spectrogram Spectrogram
		NewAnalyser(kaldiSpectrum).Analyse(&spectrogram, tone)
		if row := spectrogram.Mel.Row(5); spectrogram.Mel.Rows != 10 || row[band] != slices.Max(row) {
			t.Errorf("%d frames, and band %d is not the strongest of %v", spectrogram.Mel.Rows, band, row)
		}
	}
}

func TestMeanVarianceGivesStandardColumns(t *testing.T) {
	config := kaldiCepstra
	config.Normalise = MeanVariance
	got := linalg.Convert[float64](frames(kaldiSpectrum, config, read(t, "../../examples/slt-1.flac", 1)).T())
	for j := range got.Rows {
		if mean, deviation := stat.PopMeanStdDev(got.Row(j), nil); math.Abs(mean) > 1e-3 || math.Abs(deviation-1) > 1e-3 {
			t.Fatalf("feature %d has mean %g and deviation %g", j, mean, deviation)
		}
	}
}

func TestRootCepstraIgnoreTheLevel(t *testing.T) {
	config := CepstraConfig{Root: 7, Static: Span{0, 20}, Delta: Span{0, 10}, DeltaWindow: 2, Normalise: Mean}
	soft := frames(kaldiSpectrum, config, read(t, "../../examples/slt-1.flac", 1e3))
	loud := frames(kaldiSpectrum, config, read(t, "../../examples/slt-1.flac", 1e5))
	for i, v := range soft.Data {
		if math.Abs(float64(v-loud.Data[i])) > 1e-3 {
			t.Fatalf("value %d is %g when soft and %g when loud", i, v, loud.Data[i])
		}
	}
}

func TestClipsShorterThanAWindow(t *testing.T) {
	for samples, want := range map[int]int{0: 0, 1: 0, 80: 1, 399: 2} {
		if got := frames(kaldiSpectrum, kaldiCepstra, make([]float32, samples)); got.Rows != want {
			t.Errorf("%d samples gave %d frames, want %d", samples, got.Rows, want)
		}
	}
}

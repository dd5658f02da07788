package frontend

import (
	"bytes"
	"fmt"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/testenv"
)

var wespeakerSpectrum = SpectrumConfig{Rate: 16000, WindowMS: 25, HopMS: 10, Window: "hamming", Preemphasis: 0.97, Bands: 80, LowHz: 20, HighHz: 8000}

func TestFilterbanksMatchKaldi(t *testing.T) {
	program, clip := testenv.Program(t, "compute-fbank-feats"), testenv.Data(t, "formats/one-clip/source.wav")
	for _, window := range []string{"hamming", "povey"} {
		kaldi := exec.CommandContext(t.Context(), program, "--dither=0", "--num-mel-bins=80", "--window-type="+window, "scp:-", "ark,t:-")
		kaldi.Stdin = strings.NewReader(fmt.Sprintln("clip", clip))
		text, err := kaldi.Output()
		if err != nil {
			t.Fatal(err)
		}
		want := strings.Fields(string(text[bytes.IndexByte(text, '[')+1 : bytes.IndexByte(text, ']')]))
		config := wespeakerSpectrum
		config.Window = window
		got := NewStream(config).Write(read(t, clip, 1), true).Power
		if len(want) != got.Rows*got.Cols {
			t.Fatalf("%d frames, and Kaldi has %d", got.Rows, len(want)/got.Cols)
		}
		var worst float64
		for i, field := range want {
			value, err := strconv.ParseFloat(field, 64)
			if err != nil {
				t.Fatal(err)
			}
			worst = max(worst, math.Abs(value-math.Log(32768*32768*float64(got.At(i/got.Cols, i%got.Cols)))))
		}
		t.Logf("%s: %d values differ by at most %.2g", window, len(want), worst)
		if !(worst < 1e-3) {
			t.Fail()
		}
	}
}

func TestFilterbanksKeepWholeFramesAndFloorSilence(t *testing.T) {
	for sampleCount, expected := range map[int]int{0: 0, 399: 0, 400: 1, 559: 1, 560: 2, 16000: 98} {
		if got := NewStream(wespeakerSpectrum).Write(make([]float32, sampleCount), true); got.End() != expected {
			t.Errorf("%d samples gave %d frames, expected %d", sampleCount, got.End(), expected)
		}
	}
	frames := linalg.Of(2, 1, []float32{0, 0.25})
	if NormaliseGlobally(frames, 4); math.Abs(float64(frames.At(0, 0)-frames.At(1, 0))+15.942385) > 1e-4 {
		t.Errorf("silence and unit power gave %v", frames.Data)
	}
}

package frontend

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"os/exec"
	"testing"

	"example.com/timbre/internal/testenv"
)

const recipeFeaturesScript = `
import sys, torch
from timbre_recipe.features import Filterbank
samples = torch.frombuffer(bytearray(sys.stdin.buffer.read()), dtype=torch.float32)
sys.stdout.buffer.write(Filterbank()(samples[None]).contiguous().numpy().tobytes())
`

func TestSlidingFeaturesEqualThoseOfTheTrainingRecipe(t *testing.T) {
	samples := read(t, testenv.Data(t, "formats/one-clip/source.wav"), 1)
	var input bytes.Buffer
	if err := binary.Write(&input, binary.LittleEndian, samples); err != nil {
		t.Fatal(err)
	}
	python := exec.CommandContext(t.Context(), testenv.Path(t, "TIMBRE_TEST_PYTHON"), "-c", recipeFeaturesScript)
	python.Dir, python.Stdin, python.Stderr = "../../recipe", &input, os.Stderr
	output, err := python.Output()
	if err != nil {
		t.Fatal(err)
	}
	features, _ := streamFeatures(t, samples, 4000)
	expected := make([]float32, len(features))
	if n, err := binary.Decode(output, binary.LittleEndian, expected); err != nil || n != len(output) {
		t.Fatalf("the recipe gave %d values, and the front end %d", len(output)/4, len(features))
	}
	if len(features) <= 80*slidingConfig.MeanFrames {
		t.Fatal("the clip is too short for the window to slide")
	}
	for i, v := range features {
		if !(math.Abs(float64(v-expected[i])) < 2e-3) {
			t.Fatalf("band %d of frame %d is %g, and %g in the recipe", i%80, i/80, v, expected[i])
		}
	}
}

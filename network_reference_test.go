package timbre_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/npy"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/nn"
	"example.com/timbre/internal/nn/onnx"
	"example.com/timbre/internal/testenv"
	"example.com/timbre/metric"
)

// referenceCase is one input of a network, with the engine's output and the reference's.
type referenceCase struct {
	path             string // of the input, without its extension
	frameCount       int
	speaker          string // for the cases of the EER
	actual, expected []float32
}

func readSamples(t *testing.T, row corpus.Row) []float32 {
	reader := ok(row.Open(t.Context(), rate))
	defer reader.Close()
	return ok(reader.ReadAll())[0]
}

// computeFeatures returns 3D-Speaker's features of frameCount frames.
func computeFeatures(samples []float32, frameCount int) nn.Tensor {
	frames := frontend.NewStream(frontend.SpectrumConfig{
		Rate: rate, WindowMS: 25, HopMS: 10, Window: "povey", Preemphasis: 0.97,
		Bands: bands, LowHz: 20, HighHz: rate / 2,
	}).Write(samples[:400+160*(frameCount-1)], true).Power
	frontend.NormaliseGlobally(frames, 1)
	return nn.Tensor{Shape: []int{1, frameCount, bands}, Data: frames.Data[:frameCount*bands]}
}

func computeCosine(a, b []float32) float64 {
	return float64(f32.DotProduct(a, b)) / math.Sqrt(float64(f32.SumOfSquares(a))*float64(f32.SumOfSquares(b)))
}

// TestNetworksMatchTheirReferences compares CAM++ with PyTorch, and the others with ONNX Runtime, on real speech.
func TestNetworksMatchTheirReferences(t *testing.T) {
	networkDirectory, workDirectory := testenv.Path(t, "TIMBRE_TEST_NETWORKS"), t.TempDir()
	rows := ok(corpus.Read(testenv.Data(t, "corpus/eval.tsv"), corpus.Options{}))
	var longClip []float32
	for i := 0; len(longClip) < 31*rate; i++ {
		longClip = append(longClip, readSamples(t, rows[i])...)
	}
	cases := map[string][]*referenceCase{}
	for name, frameCounts := range map[string][]int{
		"campplus": {98, 199, 200, 201, 203, 298, 401, 602, 1198, 1801, 3000}, // It pools segments of 200 frames.
		"resnet34": {98, 301, 1198}, "ecapa512": {98, 301, 1198}, "eres2net": {98, 301, 602},
	} {
		model := ok(onnx.Parse(ok(os.ReadFile(filepath.Join(networkDirectory, name+".onnx")))))
		program := ok(nn.Compile(&model.Graph, model.Inputs[0].Name, model.Outputs[0].Name))
		var workspace nn.Workspace
		ok(0, os.Mkdir(filepath.Join(workDirectory, name), 0o700))
		addCase := func(samples []float32, frameCount int, speaker string) {
			path := filepath.Join(workDirectory, name, fmt.Sprint(len(cases[name])))
			input := computeFeatures(samples, frameCount)
			var file bytes.Buffer
			ok(0, npy.Write(&file, input.Shape[1:], input.Data))
			ok(0, os.WriteFile(path+".npy", file.Bytes(), 0o600))
			actual := append([]float32(nil), ok(workspace.Run(program, input)).Data...)
			cases[name] = append(cases[name], &referenceCase{path, frameCount, speaker, actual, nil})
		}
		for _, frameCount := range frameCounts {
			addCase(longClip, frameCount, "")
		}
		for i := 0; name == "campplus" && i < len(rows); i += 4 { // Clips of a second give enough errors to compare.
			row := rows[i]
			row.Start, row.End = time.Second, 2200*time.Millisecond
			addCase(readSamples(t, row), 100, row.Speaker)
		}
	}
	python := exec.CommandContext(t.Context(), testenv.Path(t, "TIMBRE_TEST_PYTHON"), "scripts/networks/reference.py",
		networkDirectory, workDirectory)
	if output, err := python.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for name, list := range cases {
		lowestCosine, largestError := 1.0, 0.0
		for _, c := range list {
			file := ok(os.ReadFile(c.path + ".expected.npy"))
			c.expected = ok(ok(npy.Read(bytes.NewReader(file), int64(len(file)))).Float32s())
			relativeError := float64(f32.EuclideanDistance(c.actual, c.expected)) /
				math.Sqrt(float64(f32.SumOfSquares(c.expected)))
			lowestCosine = min(lowestCosine, computeCosine(c.actual, c.expected))
			largestError = max(largestError, relativeError)
			if len(c.actual) != len(c.expected) || !(relativeError < 0.01) { // That implies a cosine above 0.9999.
				t.Errorf("%s on %d frames has a relative error of %.2g", name, c.frameCount, relativeError)
			}
		}
		t.Logf("%s: lowest cosine %.7f, largest relative error %.2g", name, lowestCosine, largestError)
	}
	actualEER := computeEER(cases["campplus"], func(c *referenceCase) []float32 { return c.actual })
	expectedEER := computeEER(cases["campplus"], func(c *referenceCase) []float32 { return c.expected })
	t.Logf("CAM++ has an EER of %.3f%%, and of %.3f%% in PyTorch", 100*actualEER, 100*expectedEER)
	if !(math.Abs(actualEER-expectedEER) < 0.02*expectedEER) {
		t.Error("the EERs differ by more than 2%")
	}
}

func computeEER(cases []*referenceCase, getVector func(*referenceCase) []float32) float64 {
	var targets, impostors []float64
	for i, a := range cases {
		for _, b := range cases[:i] {
			switch score := computeCosine(getVector(a), getVector(b)); {
			case a.speaker == "" || b.speaker == "":
			case a.speaker == b.speaker:
				targets = append(targets, score)
			default:
				impostors = append(impostors, score)
			}
		}
	}
	return ok(metric.New(targets, impostors)).EER()
}

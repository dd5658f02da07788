package timbre_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tphakala/simd/f32"
	"golang.org/x/sync/errgroup"

	"example.com/timbre"
	"example.com/timbre/audio"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/testenv"
)

const rate = 16000

func saveFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// openNetwork puts a network into the built-in model, and reads the result back from its file.
func openNetwork(t *testing.T, graph []byte, join bool) (*timbre.Model, error) {
	t.Helper()
	m, err := ok(model.Builtin()).WithNetwork(saveFile(t, "network.onnx", graph), join)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	if err := m.Write(&file); err != nil {
		return nil, err
	}
	return timbre.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
}

// readSpeech returns a real clip that starts and ends on a sample other than zero, with its peak at half of full scale.
func readSpeech(t *testing.T) []float32 {
	t.Helper()
	r := ok(audio.Open(t.Context(), testenv.Data(t, "formats/one-clip/source.wav"), audio.Options{Rate: rate}))
	defer r.Close()
	samples := ok(r.ReadAll())[0]
	f32.Scale(samples, samples, 16384/f32.MaxAbs(samples))
	for i, v := range samples {
		samples[i] = float32(math.Round(float64(v))) / 32768
	}
	samples[0], samples[len(samples)-1] = 1.0/32768, 1.0/32768
	return samples
}

// kaldiFilterbanks are those of samples on the scale of an int16.
func kaldiFilterbanks(t *testing.T, samples []float32, window string) (frames [][]float64) {
	t.Helper()
	var wav bytes.Buffer
	if err := audio.WriteWAV(&wav, rate, [][]float32{samples}); err != nil {
		t.Fatal(err)
	}
	kaldi := exec.CommandContext(t.Context(), testenv.Program(t, "compute-fbank-feats"), "--dither=0", "--num-mel-bins=80", "--window-type="+window, "scp:-", "ark,t:-")
	kaldi.Stdin = strings.NewReader(fmt.Sprintln("clip", saveFile(t, "clip.wav", wav.Bytes())))
	fields := strings.Fields(string(ok(kaldi.Output())))
	for row := range slices.Chunk(fields[2:len(fields)-1], bands) {
		frames = append(frames, nil)
		for _, field := range row {
			frames[len(frames)-1] = append(frames[len(frames)-1], ok(strconv.ParseFloat(field, 64)))
		}
	}
	return frames
}

func difference(got []float32, want []float64) (worst float64) {
	if len(got) != len(want) {
		return math.Inf(1)
	}
	for i := range want {
		worst = max(worst, math.Abs(float64(got[i])-want[i]))
	}
	return worst
}

func TestEmbeddingsMatchKaldiAndPlainLoops(t *testing.T) {
	samples := readSpeech(t)
	hamming, povey := kaldiFilterbanks(t, samples, "hamming"), kaldiFilterbanks(t, samples, "povey")
	var unit [][]float64 // the same on a scale of 1, where the floor comes into play
	for t, frame := range povey {
		unit = append(unit, nil)
		for _, value := range frame {
			unit[t] = append(unit[t], max(value-30*math.Ln2, -23*math.Ln2))
		}
	}
	halves := forward(hamming[:400])
	for i, value := range forward(hamming[len(hamming)-400:]) {
		halves[i] = (halves[i] + value) / 2
	}
	open3 := []int{-1, -1, bands}
	for name, c := range map[string]struct {
		network
		want []float64
	}{
		"WeSpeaker":      {wespeaker(), forward(hamming)},
		"3D-Speaker":     {network{input: "feature", output: "embedding", shape: open3}, forward(unit)},
		"sherpa-onnx":    {network{input: "x", output: "y", shape: open3, metadata: map[string]string{"framework": "3d-speaker", "sample_rate": "16000"}}, forward(unit)},
		"another window": {network{input: "x", output: "y", shape: []int{1, -1, -1}, metadata: map[string]string{"window_type": "povey"}}, forward(povey)},
		"a fixed length": {network{input: "feats", output: "embs", shape: []int{1, 400, bands}}, halves},
	} {
		for _, gain := range []float32{1, 0.001} {
			scaled := make([]float32, len(samples))
			f32.Scale(scaled, samples, gain)
			worst := difference(ok(ok(openNetwork(t, c.file(), false)).Embed(t.Context(), timbre.Samples(scaled, rate))).Vector, c.want)
			t.Logf("%s at a gain of %g differs by at most %.2g", name, gain, worst)
			if !(worst < 1e-4) {
				t.Fail()
			}
		}
	}
}

func TestJoinedVectorsAreThoseOfEachPart(t *testing.T) {
	clip := timbre.File("examples/slt-1.flac")
	embed := func(m *timbre.Model, err error) []float32 { return ok(ok(m, err).Embed(t.Context(), clip)).Vector }
	alone := embed(openNetwork(t, wespeaker().file(), false))
	f32.Normalize(alone, alone)
	// In a join, the base model chooses the network's frames.
	base, got := embed(timbre.Default()), embed(openNetwork(t, wespeaker().file(), true))
	if len(got) != len(base)+len(alone) || computeCosine(got[:len(base)], base) < 0.999999 ||
		f32.DotProduct(got[len(base):], alone) < 0.999 {
		t.Errorf("got %v", got)
	}
}

func TestOneModelServesManyGoroutines(t *testing.T) {
	m, clip := ok(openNetwork(t, wespeaker().file(), false)), timbre.File("examples/slt-1.flac")
	want := ok(m.Embed(t.Context(), clip)).Vector
	var group errgroup.Group
	for range 16 {
		group.Go(func() error {
			got, err := m.Embed(t.Context(), clip)
			if err == nil && !slices.Equal(got.Vector, want) {
				err = fmt.Errorf("got %v, want %v", got.Vector, want)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
}

func TestWrongGraphsSayWhatToDo(t *testing.T) {
	changed := func(change func(*network)) []byte {
		n := wespeaker()
		change(&n)
		return n.file()
	}
	described := func(key, value string) []byte {
		return changed(func(n *network) { n.metadata = map[string]string{key: value} })
	}
	// A graph must not reach a file, even one that is there.
	t.Chdir(filepath.Dir(saveFile(t, "weights.bin", ok(binary.Append(nil, binary.LittleEndian, weights)))))
	for name, c := range map[string]struct {
		graph []byte
		want  string
	}{
		"empty":        {nil, "not an ONNX file"},
		"cut short":    {wespeaker().file()[:500], "copy or export it again"},
		"no batch":     {changed(func(n *network) { n.shape = []int{-1, bands}; n.unpooled = true }), `takes "feats" [any, 80]; export`},
		"a batch of 8": {changed(func(n *network) { n.shape = []int{8, -1, bands} }), `takes "feats" [8, any, 80]; export`},
		"transposed":   {changed(func(n *network) { n.shape = []int{-1, bands, -1} }), `takes "feats" [any, 80, any]; export`},
		"unpooled":     {changed(func(n *network) { n.unpooled = true }), `gives "embs" [1, 200, 24] for 200 frames; export`},
		"in two files": {changed(func(n *network) { n.weightsFile = "weights.bin" }), "write it as one file"},
		"NeMo":         {described("framework", "nemo"), `"nemo", whose front end Timbre lacks`},
		"normalised":   {described("feature_normalize_type", "per_feature"), "global-mean"},
		"no window":    {described("feature_normalize_type", "sliding-mean"), "mean_frames"},
		"no rate":      {described("sample_rate", "16k"), "a whole number of Hz"},
		"an LSTM":      {bytes.Replace(wespeaker().file(), []byte("Relu"), []byte("LSTM"), 1), `"LSTM" is not supported`},
		"too high":     {described("sample_rate", "48000"), "takes audio at 48000 Hz"}, // to be joined
	} {
		if _, err := openNetwork(t, c.graph, name == "too high"); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "network.onnx") {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

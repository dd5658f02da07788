package pretrained

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/nn"
	"example.com/timbre/internal/nn/onnx"
)

const (
	wespeaker, speaker3D, timbre = "wespeaker", "3d-speaker", "timbre"

	int16Scale   = 1 << 15
	defaultBands = 80
)

// Import reads an ONNX file, works out its front end, and tries it.
func Import(path string) (*Network, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > MaxBytes {
		return nil, fmt.Errorf("%s has %d bytes, and the limit for a network is %d", path, info.Size(), MaxBytes)
	} else if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", path)
	}
	graph, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	n := &Network{Graph: graph}
	model, err := onnx.Parse(graph)
	for _, step := range []func(*onnx.Model) error{n.readShapes, n.readConventions, n.readNormalisation, n.probe} {
		if err == nil {
			err = step(model)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return n, nil
}

func (n *Network) readShapes(model *onnx.Model) error {
	inputs, outputs := model.Inputs, model.Outputs
	if len(inputs) != 1 || !inputs[0].Float32 || len(inputs[0].Shape) != 3 {
		return wrongShape("takes %s", list(inputs))
	}
	batch, frames, bands := inputs[0].Shape[0], inputs[0].Shape[1], inputs[0].Shape[2]
	if transposed := frames >= 0 && bands < 0; batch > 1 || frames > mostFrames || transposed {
		return wrongShape("takes %s", inputs[0])
	}
	if bands < 0 {
		bands = defaultBands
	}
	chosen := slices.IndexFunc(outputs, func(output onnx.ValueInfo) bool {
		return len(outputs) == 1 || output.Name == "embs" || output.Name == "embedding"
	})
	if chosen < 0 || !outputs[chosen].Float32 {
		return wrongShape("gives %s", list(outputs))
	}
	n.Frames, n.Spectrum.Bands, n.Output = max(frames, 0), bands, outputs[chosen].Name
	return nil
}

// readConventions follows the metadata that sherpa-onnx adds. The toolkits' own exporters write none,
// but WeSpeaker's calls its output embs, and 3D-Speaker's embedding.
func (n *Network) readConventions(model *onnx.Model) error {
	metadata := func(key string) string { return model.Metadata[key] }
	if n.Framework = metadata("framework"); n.Framework == "" {
		n.Framework = wespeaker
		if n.Output == "embedding" {
			n.Framework = speaker3D
		}
	}
	// All use Kaldi's filterbanks. 3D-Speaker leaves the window, and the scale of the samples, as torchaudio has them.
	window, unitScale := "hamming", "0"
	switch n.Framework {
	case wespeaker:
	case speaker3D:
		window, unitScale = "povey", "1"
	case timbre:
		unitScale = "1"
	default:
		return fmt.Errorf("it is from the framework %q, whose front end Timbre lacks; use a network from WeSpeaker or 3D-Speaker", n.Framework)
	}
	unit, err := strconv.ParseBool(cmp.Or(metadata("normalize_samples"), unitScale))
	if err != nil {
		return fmt.Errorf("its normalize_samples is %q; make that metadata 0 or 1", metadata("normalize_samples"))
	}
	if n.FullScale = int16Scale; unit {
		n.FullScale = 1
	}
	rate, err := strconv.Atoi(cmp.Or(metadata("sample_rate"), "16000"))
	if err != nil {
		return fmt.Errorf("its sample_rate is %q; make that metadata a whole number of Hz", metadata("sample_rate"))
	}
	n.Spectrum = frontend.SpectrumConfig{
		Rate: rate, WindowMS: 25, HopMS: 10, Window: cmp.Or(metadata("window_type"), window), Preemphasis: 0.97,
		Bands: n.Spectrum.Bands, LowHz: 20, HighHz: float64(rate) / 2,
	}
	if err := n.Spectrum.Validate(); err != nil {
		return wrongShape("takes %s, with a front end whose %v", model.Inputs[0], err)
	}
	return nil
}

// readNormalisation reads which frames the network takes, and which mean is subtracted from them.
func (n *Network) readNormalisation(model *onnx.Model) error {
	if text := model.Metadata["speech_margin_ms"]; text != "" {
		margin, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return fmt.Errorf("its speech_margin_ms is %q; make that metadata a whole number from 0 to 65535", text)
		}
		n.SpeechMarginMS = new(int(margin))
	}
	switch kind := model.Metadata["feature_normalize_type"]; kind {
	case "", "global-mean":
		return nil
	case "sliding-mean":
		sliding, err := frontend.ParseSlidingConfig(model.Metadata)
		n.Sliding = &sliding
		return err
	default:
		return fmt.Errorf("its feature_normalize_type is %q; use a network that takes filterbanks less their mean "+
			"(global-mean or sliding-mean)", kind)
	}
}

// probe finds the dimension by running the graph, since exporters often leave it open.
// The second length shows up a graph that was traced for one length, or that gives a vector for each frame.
// The longest window is only planned, which checks the engine's limits.
func (n *Network) probe(model *onnx.Model) error {
	if n.once.Do(func() { n.program, n.failure = n.compile(model) }); n.failure != nil {
		return n.failure
	}
	frameCount := cmp.Or(n.Frames, mostFrames)
	if err := n.program.CheckShape([]int{1, frameCount, n.Spectrum.Bands}); err != nil {
		return fmt.Errorf("the network cannot run on %d frames of %d bands: %w", frameCount, n.Spectrum.Bands, err)
	}
	var workspace nn.Workspace
	random := rand.New(rand.NewPCG(0, 0))
	for _, length := range []int{200, leastFrames} {
		frames := linalg.New[float32](cmp.Or(n.Frames, length), n.Spectrum.Bands)
		for i := range frames.Data {
			frames.Data[i] = float32(random.NormFloat64())
		}
		vector, err := n.run(&workspace, frames)
		if err != nil {
			return err
		}
		n.Dimension = len(vector)
	}
	return n.Validate()
}

func wrongShape(format string, args ...any) error {
	return fmt.Errorf("the graph %s; export a speaker network that maps float32 filterbanks [batch, frames, bands] "+
		"to one output [batch, dimension], as WeSpeaker's export_onnx.py does", fmt.Sprintf(format, args...))
}

func list(tensors []onnx.ValueInfo) string {
	const maxListed = 8
	var texts []string
	for _, t := range tensors[:min(len(tensors), maxListed)] {
		texts = append(texts, t.String())
	}
	return cmp.Or(strings.Join(texts, " and "), "nothing")
}

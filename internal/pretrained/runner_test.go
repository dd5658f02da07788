package pretrained

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/nn"
)

var heard = frontend.SpectrumConfig{Rate: 16000, HopMS: 20}

// compileFrameCounter returns a program whose output is the number of frames times factor.
func compileFrameCounter(factor float32) (*nn.Program, error) {
	return nn.Compile(&nn.Graph{
		Constants: map[string]nn.Tensor{"axis": {Data: []float32{1}}, "factor": {Shape: []int{1}, Data: []float32{factor}}},
		Nodes: []nn.Node{
			{Operator: "Shape", Inputs: []string{"x"}, Outputs: []string{"shape"}},
			{Operator: "Gather", Inputs: []string{"shape", "axis"}, Outputs: []string{"count"}},
			{Operator: "Mul", Inputs: []string{"count", "factor"}, Outputs: []string{"y"}},
		},
	}, "x", "y")
}

// accumulate runs noise through a network, with speech marked in the seconds [from, to), and returns its vector.
func accumulate(factor float32, rate, fixed int, seconds, from, to float64) (float32, error) {
	n := &Network{
		Spectrum:  frontend.SpectrumConfig{Rate: rate, WindowMS: 25, HopMS: 10, Window: "hamming", Bands: 24, HighHz: float64(rate) / 2},
		FullScale: 1, Frames: fixed, Dimension: 1,
	}
	n.once.Do(func() { n.program, n.failure = compileFrameCounter(factor) })
	random, samples := rand.New(rand.NewPCG(1, 1)), make([]float32, int(seconds*16000))
	for i := range samples {
		samples[i] = random.Float32()
	}
	marks := make([]bool, int(seconds*50))
	for t := int(from * 50); t < int(to*50); t++ {
		marks[t] = true
	}
	sums, vector := make([]float32, n.SumsLength()), []float32{0}
	err := n.NewRunner().Accumulate(sums, samples, heard, marks)
	Mean(vector, sums)
	return vector[0], err
}

func TestWindowsAreBoundedAndKeepNearTheSpeech(t *testing.T) {
	for name, c := range map[string]struct {
		rate, fixed       int
		seconds, from, to float64
		expectedLength    float64
	}{
		"a usual clip":      {16000, 0, 10, 1, 9, 998},
		"a long one":        {16000, 0, 89, 0, 89, 2966},
		"mostly pause":      {16000, 0, 40, 20, 23, 500},
		"a moment":          {16000, 0, 0.2, 0, 0.2, leastFrames},
		"a fixed length":    {16000, 200, 5, 0, 5, 200},
		"less than that":    {16000, 200, 1, 0, 1, 200},
		"a narrower band":   {8000, 0, 10, 4, 6, 400},
		"nothing but pause": {16000, 0, 5, 0, 0, 0},
	} {
		length, err := accumulate(1, c.rate, c.fixed, c.seconds, c.from, c.to)
		if err != nil || !(math.Abs(float64(length)-c.expectedLength) < 0.01) {
			t.Errorf("%s: got windows of %g frames and the error %v, expected %g frames", name, length, err, c.expectedLength)
		}
	}
}

func TestAnAnswerThatIsNoNumberIsAnError(t *testing.T) {
	if _, err := accumulate(float32(math.NaN()), 16000, 0, 2, 0, 2); err == nil || !strings.Contains(err.Error(), "not finite") {
		t.Errorf("got %v", err)
	}
}

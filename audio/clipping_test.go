package audio

import (
	"math"
	"testing"
)

// A sine that is cut at half its height spends two thirds of its time there.
func TestClippingSurvivesResampling(t *testing.T) {
	const rate = 48000
	clipped, quiet, offset := make([]float32, rate), make([]float32, rate), make([]float32, rate)
	for i := range clipped {
		sine := float32(math.Sin(2 * math.Pi * 100 * float64(i) / rate))
		clipped[i], quiet[i], offset[i] = min(max(sine, -0.5), 0.5), 0.4*sine*float32(i)/rate, 0.01
	}
	for _, to := range []int{rate, 16000} {
		r, err := FromSamples(rate, [][]float32{offset, clipped, quiet, make([]float32, rate)}, Options{Rate: to})
		if err == nil {
			_, err = r.ReadAll()
		}
		if err != nil {
			t.Fatal(err)
		}
		for channel, want := range map[int]float64{0: 2.0 / 3, 2: 2.0 / 3, 3: 0, 4: 0} {
			if got := r.Clipping(channel); math.Abs(got-want) > 0.005 {
				t.Errorf("at %d Hz, channel %d is clipped for %.4f of the time, not %.4f", to, channel, got, want)
			}
		}
	}
}

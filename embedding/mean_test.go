package embedding

import (
	"slices"
	"testing"
)

func TestMeanWeighsShortClipsLess(t *testing.T) {
	mean := Mean([]Embedding{
		{Vector: []float32{5, 0}, Speech: 60, SNR: 30},
		{Vector: []float32{0, 5}, Speech: 2.5, SNR: 5},
	})
	if !slices.Equal(mean.Vector, []float32{4, 1}) || mean.Speech != 62.5 || mean.SNR != 25 {
		t.Fatalf("the mean is %+v", mean)
	}
}

func TestMeanLeavesOutClipsWithoutSpeech(t *testing.T) {
	silent := Embedding{Speech: 0.5}
	if mean := Mean([]Embedding{silent, {Vector: []float32{2}}, {Vector: []float32{4}}}); !slices.Equal(mean.Vector, []float32{3}) || mean.Speech != 0 {
		t.Errorf("the mean is %+v", mean)
	}
	if Mean(nil).HasSpeech() || Mean([]Embedding{silent, silent}).HasSpeech() {
		t.Error("the mean of no speech has a vector")
	}
}

func TestMeanTakesItsQualityFromTheClipsThatHaveOne(t *testing.T) {
	known := Quality{Speech: 3, SNR: 30, Bandwidth: 7600, Clipping: 0.25}
	if mean := Mean([]Embedding{{Vector: []float32{4}}, {Vector: []float32{8}, Quality: known}}); mean.Vector[0] != 7 || mean.Quality != known {
		t.Errorf("the mean is %+v", mean)
	}
}

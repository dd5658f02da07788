package frontend

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/timbre/internal/linalg"
)

var slidingConfig = SlidingConfig{MeanFrames: 301, FloorDB: -55}

// makeBursts returns noise whose level changes every tenth of a second, with some digital silence.
func makeBursts(sampleCount int) []float32 {
	random, samples := rand.New(rand.NewPCG(1, 2)), make([]float32, sampleCount)
	for block := range slices.Chunk(samples, 1600) {
		level := math.Pow(10, -4*random.Float64()) * float64(min(1, random.IntN(5)))
		for i := range block {
			block[i] = float32(level * random.NormFloat64())
		}
	}
	return samples
}

// streamFeatures also returns the largest number of frames that were written and not yet returned.
func streamFeatures(t *testing.T, samples []float32, blockSize int) (features []float32, maxDelay int) {
	t.Helper()
	var normaliser SlidingNormaliser
	var queue Queue
	stream, sampleCount, end := NewStream(wespeakerSpectrum), 0, 0
	normaliser.Reset(slidingConfig, 80)
	queue.Reset(80)
	for block := range slices.Chunk(samples, blockSize) {
		sampleCount += len(block)
		frames := stream.Write(block, sampleCount == len(samples))
		if frames.Start != end {
			t.Fatalf("frames start at %d, expected %d", frames.Start, end)
		}
		normaliser.Write(&queue, frames.Power, sampleCount == len(samples))
		end, maxDelay = frames.End(), max(maxDelay, sampleCount/160-queue.End())
	}
	return queue.Rows(0, queue.End()).Data, maxDelay
}

func TestBlockSizesChangeNoFeatureAndTheDelayIsBounded(t *testing.T) {
	samples := makeBursts(200_000)
	expected, _ := streamFeatures(t, samples, len(samples))
	for _, blockSize := range []int{1, 159, 4001, 100_000} {
		features, delay := streamFeatures(t, samples, blockSize)
		if !slices.Equal(features, expected) || delay > 470 {
			t.Errorf("blocks of %d samples change the features, or delay them by %d frames", blockSize, delay)
		}
	}
}

// slidingReference follows the definition at SlidingConfig in float64.
func slidingReference(power linalg.Matrix[float32]) linalg.Matrix[float64] {
	windowMeans := func(x linalg.Matrix[float64]) linalg.Matrix[float64] {
		means, size := linalg.New[float64](x.Rows, x.Cols), min(slidingConfig.MeanFrames, x.Rows)
		for t := range x.Rows {
			for offset := range size {
				for b, v := range x.Row(min(max(t-slidingConfig.MeanFrames/2, 0), x.Rows-size) + offset) {
					means.Row(t)[b] += v / float64(size)
				}
			}
		}
		return means
	}
	logs := linalg.Convert[float64](power)
	means := windowMeans(logs)
	for t := range logs.Rows {
		var level float64
		for _, v := range means.Row(t) {
			level += v / float64(logs.Cols)
		}
		for b, v := range logs.Row(t) {
			logs.Set(t, b, math.Log(v+math.Pow(10, slidingConfig.FloorDB/10)*level+1e-20))
		}
	}
	for i, mean := range windowMeans(logs).Data {
		logs.Data[i] -= mean
	}
	return logs
}

func TestSlidingFeaturesFollowTheirDefinition(t *testing.T) {
	for _, frameCount := range []int{1, 150, 301, 302, 460, 700} {
		samples := makeBursts(240 + 160*frameCount)
		features, _ := streamFeatures(t, samples, 3000)
		expected := slidingReference(NewStream(wespeakerSpectrum).Write(samples, true).Power)
		if len(features) != 80*frameCount {
			t.Fatalf("%d values for %d frames", len(features), frameCount)
		}
		for i, v := range features {
			if !(math.Abs(float64(v)-expected.Data[i]) < 1e-3) {
				t.Fatalf("frame %d of %d has %g, expected %g", i/80, frameCount, v, expected.Data[i])
			}
		}
	}
}

func TestBlockSizesChangeNoSegment(t *testing.T) {
	const rate = 10
	for sampleCount, expected := range map[int][]int{899: {899}, 900: {600, 300}, 2000: {600, 600, 800}} {
		for _, blockSize := range []int{1, 77, 5000} {
			var segmenter Segmenter
			var lengths []int
			var joined []float32
			samples, written := makeBursts(sampleCount), 0
			for block := range slices.Chunk(samples, blockSize) {
				written += len(block)
				_ = segmenter.Write([][]float32{block}, rate, written == sampleCount, func(c [][]float32) error {
					lengths, joined = append(lengths, len(c[0])), append(joined, c[0]...)
					return nil
				})
			}
			if !slices.Equal(lengths, expected) || !slices.Equal(joined, samples) {
				t.Errorf("%d samples in blocks of %d gave segments of %v", sampleCount, blockSize, lengths)
			}
		}
	}
}

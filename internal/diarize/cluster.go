package diarize

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
	"github.com/tphakala/simd/f64"

	"example.com/timbre/embedding"
)

// A cluster sums segments that are taken for one speaker's. Each counts by its seconds of speech.
type cluster struct {
	members                 []int
	sum                     []float32 // of unit vectors
	seconds, snr, bandwidth float64
	moments                 []float64
	gaussian                *gaussian // a cache of the fit to moments
	distinctSeconds         float64   // a cache of countDistinctSeconds
	// The weighted sums of the members' times, and of their squares.
	timeSum, timeSquareSum float64
	// channel is that of the members that have one, or 0.
	channel  int
	embedder string
}

// add counts a segment that has a vector, or with a sign of −1 takes it out again. It does not change members.
func (c *cluster) add(s *Segment, sign float64) {
	e := &s.Embedding
	if !e.HasSpeech() {
		return
	}
	if c.sum == nil {
		c.sum, c.embedder = make([]float32, len(e.Vector)), e.Embedder
	}
	weight, time := sign*e.Speech, (s.Start+s.End)/2
	c.timeSum += weight * time
	c.timeSquareSum += weight * time * time
	f32.AddScaled(c.sum, float32(weight/math.Sqrt(float64(f32.SumOfSquares(e.Vector))+1e-30)), e.Vector)
	c.seconds += weight
	c.snr += weight * e.SNR
	c.bandwidth += weight * e.Bandwidth
	c.channel = max(c.channel, s.Channel)
}

func (c *cluster) addMoments(moments []float32) {
	if c.moments == nil && moments != nil {
		c.moments = make([]float64, len(moments))
	}
	for i, value := range moments {
		c.moments[i] += float64(value)
	}
}

func (c *cluster) absorb(other *cluster) {
	c.gaussian, c.distinctSeconds = nil, 0
	f64.Add(c.moments, c.moments, other.moments)
	c.members = append(c.members, other.members...)
	f32.Add(c.sum, c.sum, other.sum)
	c.timeSum += other.timeSum
	c.timeSquareSum += other.timeSquareSum
	c.seconds += other.seconds
	c.snr += other.snr
	c.bandwidth += other.bandwidth
	c.channel = max(c.channel, other.channel)
}

// countDistinctSeconds leaves out members that repeat an earlier one, as an announcement does. It stops at
// longSeconds, beyond which no threshold changes.
func (c *cluster) countDistinctSeconds(segments []Segment) float64 {
	// Segments that start within maxSpanSeconds of each other may share a vector without being repeats.
	const minRepeatCosine, maxSpanSeconds = 0.97, 4
	if c.distinctSeconds > 0 {
		return c.distinctSeconds
	}
	var distinct []*Segment
	for _, i := range c.members {
		s := &segments[i]
		x := s.Embedding.Vector
		isRepeated := func(other *Segment) bool {
			y := other.Embedding.Vector
			return math.Abs(s.Start-other.Start) > maxSpanSeconds && float64(f32.DotProduct(x, y)) >
				minRepeatCosine*math.Sqrt(float64(f32.SumOfSquares(x)*f32.SumOfSquares(y)))
		}
		if c.distinctSeconds < longSeconds && s.Embedding.HasSpeech() && !slices.ContainsFunc(distinct, isRepeated) {
			distinct, c.distinctSeconds = append(distinct, s), c.distinctSeconds+s.Embedding.Speech
		}
	}
	return c.distinctSeconds
}

// getEmbedding returns the mean embedding, which has no vector if the cluster is empty.
func (c *cluster) getEmbedding() embedding.Embedding {
	if c.seconds < 1e-6 {
		return embedding.Embedding{}
	}
	vector := make([]float32, len(c.sum))
	f32.Scale(vector, c.sum, float32(1/c.seconds))
	return embedding.Embedding{Vector: vector, Embedder: c.embedder, Quality: embedding.Quality{
		Speech: c.seconds, SNR: c.snr / c.seconds, Bandwidth: c.bandwidth / c.seconds,
	}}
}

// measureSeparation returns the distance between two clusters' mean times, over the sum of their deviations.
// It is near 0 if they alternate throughout, and from about √3 if one ends before the other starts.
func measureSeparation(a, b *cluster) float64 {
	getMoments := func(c *cluster) (mean, deviation float64) {
		mean = c.timeSum / c.seconds
		return mean, math.Sqrt(max(c.timeSquareSum/c.seconds-mean*mean, 1e-6))
	}
	aMean, aDeviation := getMoments(a)
	bMean, bDeviation := getMoments(b)
	return math.Abs(aMean-bMean) / (aDeviation + bDeviation)
}

// areCompatible reports whether one speaker can be on both channels, where 0 is any.
func areCompatible(a, b int) bool { return a == b || a == 0 || b == 0 }

func newCluster(segments []Segment, members ...int) *cluster {
	c := &cluster{members: members}
	for _, i := range members {
		c.add(&segments[i], 1)
		c.addMoments(segments[i].Moments)
	}
	return c
}

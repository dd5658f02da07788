package augment

import (
	"math"

	"github.com/tphakala/simd/f32"
)

// The constants of ITU-T P.56, method B.
const (
	envelopeSeconds = 0.03
	hangoverSeconds = 0.2
	marginDB        = 15.9
)

// The envelope is far slower than the samples, so it is followed in steps of this many a second.
const envelopeRate = 500

// ActiveLevel is the ITU-T P.56 level of speech while it is active, through the 300–3400 Hz
// weighting, in dB relative to a full-scale square wave. Digital silence gives -Inf.
func ActiveLevel(samples []float32, rate int) float64 {
	step := min(max(rate/envelopeRate, 1), filterBlock)
	meter := newActivity(float64(step) / float64(rate))
	energy := weigh(samples, rate, filterBlock/step*step, func(block []float32) {
		f32.Abs(block, block)
		for ; len(block) > 0; block = block[min(step, len(block)):] {
			part := block[:min(step, len(block))]
			meter.add(float64(f32.Sum(part))/float64(len(part)), len(part))
		}
	})
	return meter.level(energy)
}

// NoiseLevel is the mean power through the same weighting, in the same dB.
// An SNR is the speech's ActiveLevel less the noise's NoiseLevel.
func NoiseLevel(samples []float32, rate int) float64 {
	return decibels(weigh(samples, rate, filterBlock, func([]float32) {}) / float64(max(len(samples), 1)))
}

func decibels(power float64) float64 { return 10 * math.Log10(power) }

// weigh shows the weighted signal to visit in blocks of the given size, and returns its energy.
func weigh(samples []float32, rate, size int, visit func(block []float32)) (energy float64) {
	var state filterState
	band, buffer := telephoneBand(rate), make([]float32, size)
	for ; len(samples) > 0; samples = samples[len(buffer):] {
		buffer = buffer[:min(size, len(samples))]
		band.step(buffer, samples[:len(buffer)], &state)
		energy += float64(f32.SumOfSquares(buffer))
		visit(buffer)
	}
	return energy
}

// Threshold j of the activity detector is 2^(j-unitThreshold), as the exponent of a float32 has it.
const (
	thresholds    = 256
	unitThreshold = 127
)

// activity counts for how long the envelope, with its hangover, reaches each threshold.
type activity struct {
	smoothing    float64
	hangover     int // steps
	once, twice  float64
	now, highest int
	heldUntil    [thresholds]int
	samples      [thresholds]int // for which this was the highest threshold held
}

func newActivity(stepSeconds float64) *activity {
	return &activity{
		smoothing: 1 - math.Exp(-stepSeconds/envelopeSeconds),
		hangover:  int(math.Round(hangoverSeconds / stepSeconds)),
	}
}

func (a *activity) add(magnitude float64, samples int) {
	const floor = 1e-30 // keeps the envelope from becoming subnormal
	a.once += a.smoothing * (magnitude + floor - a.once)
	a.twice += a.smoothing * (a.once - a.twice)
	reached := int(uint8(math.Float32bits(float32(a.twice)) >> 23))
	a.now++
	a.heldUntil[reached] = a.now + a.hangover
	a.highest = max(a.highest, reached)
	for a.heldUntil[a.highest] < a.now {
		a.highest--
	}
	a.samples[a.highest] += samples
}

// level finds the threshold that lies the margin below the level of what exceeds it.
func (a *activity) level(energy float64) float64 {
	active := 0
	for _, n := range a.samples {
		active += n
	}
	level, excess := math.Inf(-1), 0.0
	for j := 0; active > 0 && energy > 0; j++ {
		next := decibels(energy / float64(active))
		nextExcess := next - decibels(4)*float64(j-unitThreshold) - marginDB
		if nextExcess <= 0 && j > 0 {
			return level + (next-level)*excess/(excess-nextExcess)
		}
		level, excess = next, nextExcess
		active -= a.samples[j]
	}
	return level
}

package frontend

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
)

const (
	envelopeBlocksPerSecond = 20
	// releaseFactor is the decay of power per block that reverberation can explain: 60 dB in a second.
	releaseFactor = 0.5
	// A block is active if it has this multiple of the power of the channel's quietest tenth.
	activeRatio = 4
	// A level difference counts if this many blocks reach it, and this share of the active ones.
	minDominantBlocks, minDominantShare = 6, 0.03
	// maxBalanceRange is how far, in dB, the level difference of two microphones on one source may vary.
	maxBalanceRange = 9
)

// An envelope is the power of a channel over time.
type envelope struct {
	power  []float32 // of each block
	speech []bool
}

// add appends samples at a rate in Hz. The marks cover them evenly, and may be empty.
func (e *envelope) add(samples []float32, rate int, marks []bool) {
	size := rate / envelopeBlocksPerSecond
	for start := 0; start+size <= len(samples); start += size {
		// The first difference removes offsets, hum and the room modes that differ most between microphones.
		distance := f32.EuclideanDistance(samples[start:start+size-1], samples[start+1:start+size])
		e.power = append(e.power, distance*distance)
		e.speech = append(e.speech, len(marks) > 0 && marks[(start+size/2)*len(marks)/len(samples)])
	}
}

// hasSeparateSources reports whether two channels each dominate the other at some time.
//
// One source keeps one level difference between two channels, whatever their gains, delays and rooms, so their
// dominances cancel. Two sources give each channel its own, even with crosstalk.
func hasSeparateSources(envelopes []envelope) bool {
	for i, a := range envelopes {
		for _, b := range envelopes[:i] {
			if a.measureDominance(b)+b.measureDominance(a) > maxBalanceRange {
				return true
			}
		}
	}
	return false
}

// measureDominance returns the level difference in dB that the channel's speech sustains over another channel.
// It is −∞ if the channel has too little speech.
func (e envelope) measureDominance(other envelope) float64 {
	if !slices.Contains(e.speech, true) {
		return math.Inf(-1)
	}
	floor := slices.Sorted(slices.Values(e.power))[len(e.power)/10]
	var ratios []float64
	var held float32
	for t, power := range e.power {
		// Looking one block ahead allows for a delay between the channels.
		held = max(releaseFactor*held, other.power[t], other.power[min(t+1, len(e.power)-1)])
		if e.speech[t] && power > activeRatio*floor {
			ratios = append(ratios, float64(power)/(float64(held)+math.SmallestNonzeroFloat32))
		}
	}
	rank := max(minDominantBlocks, int(minDominantShare*float64(len(ratios))))
	if len(ratios) < rank {
		return math.Inf(-1)
	}
	slices.Sort(ratios)
	return 10 * math.Log10(ratios[len(ratios)-rank])
}

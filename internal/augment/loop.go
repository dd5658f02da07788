package augment

import (
	"math"

	"github.com/tphakala/simd/f32"
)

const (
	fadeSeconds  = 0.05
	probeSeconds = 0.1 // a stretch must be audible within this time of its start
	energyBlock  = 16
)

// loop is a noise that repeats without a click, with its weighted energy tabulated.
type loop struct {
	rate    int
	samples []float32 // a whole number of blocks
	before  []float64 // the weighted energy before each block, and the total
}

// newLoop fades the end of the noise into its beginning, at constant power. It keeps and changes samples.
func newLoop(samples []float32, rate int) *loop {
	fade := min(int(fadeSeconds*float64(rate)), len(samples)/4)
	length := (len(samples) - fade) / energyBlock * energyBlock
	for i := range fade {
		in, out := math.Sincos(math.Pi / 2 * float64(i) / float64(fade))
		samples[i] = float32(in)*samples[i] + float32(out)*samples[length+i]
	}
	l := &loop{rate: rate, samples: samples[:length], before: make([]float64, 1, length/energyBlock+1)}

	// The filter first runs over the loop's end, so that it meets the beginning as it will in use.
	lead := min(length, filterBlock)
	weighted := make([]float32, lead+length)
	l.read(weighted, length-lead, 1)
	telephoneBand(rate).apply(weighted, weighted)
	total := 0.0
	for at := lead; at < len(weighted); at += energyBlock {
		total += float64(f32.SumOfSquares(weighted[at : at+energyBlock]))
		l.before = append(l.before, total)
	}
	return l
}

// energy is the weighted energy of n samples.
func (l *loop) energy(from, n int) float64 {
	upTo := func(at int) float64 {
		turns, block, part := at/len(l.samples), at%len(l.samples)/energyBlock, float64(at%energyBlock)/energyBlock
		return float64(turns)*l.before[len(l.before)-1] + (1-part)*l.before[block] + part*l.before[block+1]
	}
	return upTo(from+n) - upTo(from)
}

// audible moves on from a pause in the noise, which no gain could bring to an SNR, for a stretch of n samples.
func (l *loop) audible(from, n int) int {
	n = max(min(n, int(probeSeconds*float64(l.rate))), 1)
	least := 0.01 * l.energy(0, len(l.samples)) * float64(n) / float64(len(l.samples))
	for moved := 0; moved < len(l.samples) && l.energy(from, n) < least; moved += n {
		from += n
	}
	return from % len(l.samples)
}

// read plays the loop into dst. Another speed interpolates linearly: its aliases are just more noise.
func (l *loop) read(dst []float32, from int, speed float64) {
	if speed == 1 {
		for ; len(dst) > 0; from = 0 {
			dst = dst[copy(dst, l.samples[from:]):]
		}
		return
	}
	const one = 1 << 32 // positions are in fixed point
	samples := l.samples
	at, step, end := int64(from)*one, int64(speed*one), int64(len(samples))*one
	for i := range dst {
		here, next := int(at>>32), int(at>>32)+1
		if next == len(samples) {
			next = 0
		}
		dst[i] = samples[here] + (samples[next]-samples[here])*(float32(int32(at>>8&0xffffff))*(1.0/(1<<24)))
		if at += step; at >= end {
			at -= end
		}
	}
}

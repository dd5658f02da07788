package audio

import (
	"cmp"
	"slices"

	"github.com/tphakala/simd/f32"
)

// Clipping is the share of the frames read so far that are stuck at their channel's peak, wherever that lies.
// The channel counts from 1, and 0 takes the one with the highest peak.
//
// It is measured before resampling, whose ripple would hide the flat tops.
func (r *Reader) Clipping(channel int) float64 {
	meter := slices.MaxFunc(r.clipping, func(a, b clipMeter) int { return cmp.Compare(a.peak, b.peak) })
	if channel > 0 {
		meter = r.clipping[channel-1]
	}
	return float64(meter.stuck) / float64(max(1, meter.samples))
}

// clipMeter counts the samples of one channel that stay at the peak after another.
type clipMeter struct {
	peak, last     float32
	stuck, samples int64
}

func (m *clipMeter) add(samples []float32) {
	const near = 0.999
	m.samples += int64(len(samples))
	for block := range slices.Chunk(samples, 256) {
		if f32.MaxAbs(block) <= near*m.peak {
			m.last = 0
			continue
		}
		for _, x := range block {
			if level := max(x, -x); near*level > m.peak {
				m.peak, m.stuck = level, 0
			} else if limit := near * m.peak; min(x, m.last) > limit || max(x, m.last) < -limit {
				m.stuck++
			}
			m.last = x
		}
	}
}

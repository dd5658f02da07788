package augment

import (
	"cmp"
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
	"gonum.org/v1/gonum/stat"
)

const (
	roomsPerTime = 64
	soundSpeed   = 343.0 // m/s
)

type roomKey struct {
	rt60         float64
	number, rate int
}

var simulatedRooms memo[roomKey, *response]

// simulatedRoom is the response of a numbered room with the given reverberation time.
func simulatedRoom(rt60 float64, number, rate int) *response {
	return simulatedRooms.get(roomKey{rt60, number, rate}, func() *response {
		return newResponse(simulateRoom(rt60, number, rate), 0)
	})
}

// simulateRoom draws rooms until one decays evenly in the time asked for, with its direct path the strongest tap.
func simulateRoom(rt60 float64, number, rate int) []float32 {
	const attempts, tolerance = 200, 0.05
	d := newDice(uint64(number)^math.Float64bits(rt60), roomName)
	var best []float32
	least := math.Inf(1)
	for i := 0; i < attempts && least > tolerance; i++ {
		taps, miss := drawShoebox(d, rt60).tuned(rt60, rate)
		if f32.MaxAbs(taps[1:]) > 0.9*taps[0] {
			miss += tolerance
		}
		if best == nil || miss < least {
			best, least = taps, miss
		}
	}
	return best
}

// shoebox is a rectangular room with a talker and a microphone, in metres.
type shoebox struct{ size, talker, microphone [3]float64 }

// drawShoebox makes larger rooms for longer times, as real ones are.
func drawShoebox(d dice, rt60 float64) shoebox {
	const clearance, nearest, farthest = 0.4, 0.5, 3.0
	scale := math.Sqrt(0.45 + 1.5*rt60)
	room := shoebox{size: [3]float64{scale * d.between(3.5, 8), scale * d.between(3, 6), max(2.2, scale*d.between(2.3, 3.3))}}
	for room.distance() < nearest || room.distance() > farthest {
		for _, point := range []*[3]float64{&room.talker, &room.microphone} {
			*point = [3]float64{
				d.between(clearance, room.size[0]-clearance), d.between(clearance, room.size[1]-clearance), d.between(0.8, 1.8),
			}
		}
	}
	return room
}

func (s shoebox) distance() float64 {
	return math.Hypot(math.Hypot(s.talker[0]-s.microphone[0], s.talker[1]-s.microphone[1]), s.talker[2]-s.microphone[2])
}

// tuned adjusts the walls until the response measures rt60, and returns its relative error.
// Eyring's formula is only the first guess: a shoebox's field is not diffuse, and decays more slowly.
func (s shoebox) tuned(rt60 float64, rate int) (taps []float32, miss float64) {
	x, y, z := s.size[0], s.size[1], s.size[2]
	loss := 1.4 * 0.161 * x * y * z / (4 * (x*y + y*z + x*z) * rt60) // nepers a reflection
	taps = make([]float32, int(1.1*rt60*float64(rate)))
	for range 8 {
		s.render(taps, math.Exp(-loss), rate)
		fitted, direct := decayTimes(taps, rate)
		miss = max(math.Abs(fitted/rt60-1), math.Abs(direct/rt60-1))
		if math.Abs(fitted/rt60-1) < 0.01 {
			break
		}
		loss *= min(max(fitted/rt60, 0.5), 2)
	}
	return taps, miss
}

// image is a mirror image of the talker along one axis.
type image struct{ squared, gain float64 } // the squared distance from the microphone, and what the walls leave

// images lists those within reach, nearest first.
func (s shoebox) images(axis int, reach, reflection float64) []image {
	var list []image
	most := int(reach/s.size[axis]) + 1
	for n := -most; n <= most; n++ {
		inside := s.talker[axis]
		if n%2 != 0 {
			inside = s.size[axis] - inside
		}
		apart := float64(n)*s.size[axis] + inside - s.microphone[axis]
		list = append(list, image{apart * apart, math.Pow(reflection, math.Abs(float64(n)))})
	}
	slices.SortFunc(list, func(a, b image) int { return cmp.Compare(a.squared, b.squared) })
	return list
}

// render is Allen and Berkley's image method, with the direct path as a unit tap at time zero.
func (s shoebox) render(taps []float32, reflection float64, rate int) {
	clear(taps)
	direct, perMetre := s.distance(), float64(rate)/soundSpeed
	reach := direct + float64(len(taps)-1)/perMetre
	ys, zs := s.images(1, reach, reflection), s.images(2, reach, reflection)
	for _, x := range s.images(0, reach, reflection) {
		for _, y := range ys {
			squared, gain := x.squared+y.squared, x.gain*y.gain*direct
			for _, z := range zs {
				distance := math.Sqrt(squared + z.squared)
				if distance > reach {
					break
				}
				taps[int((distance-direct)*perMetre+0.5)] += float32(gain * z.gain / distance)
			}
		}
	}
	// The echoes are all positive, and pile up into an offset that no real room has.
	taps[0]--
	newFilter(rate).highPass(80, 2).apply(taps, taps)
	taps[0]++
}

// decayTimes measures RT30: the time for 60 dB, extrapolated from Schroeder's curve between -5 and -35 dB.
// One figure is a least-squares fit and the other joins the two ends; they agree when the decay is even.
func decayTimes(taps []float32, rate int) (fitted, direct float64) {
	var total, remaining float64
	for _, tap := range taps {
		total += float64(tap * tap)
	}
	top, bottom := total*amplitude(2*-5), total*amplitude(2*-35)
	var times, levels []float64
	for i, tap := range slices.Backward(taps) {
		if remaining += float64(tap * tap); bottom <= remaining && remaining <= top {
			times, levels = append(times, float64(i)/float64(rate)), append(levels, decibels(remaining))
		}
	}
	if len(times) < 2 {
		return 0, 0
	}
	_, slope := stat.LinearRegression(times, levels, nil, false)
	return 60 / math.Abs(slope), 2 * (times[0] - times[len(times)-1])
}

// measuredResponse trims what comes before the direct path, which is the first strong peak.
func measuredResponse(taps []float32, rate int) *response {
	strong := f32.MaxAbs(taps) / 2
	direct := slices.IndexFunc(taps, func(tap float32) bool { return max(tap, -tap) >= strong })
	for direct+1 < len(taps) && taps[direct+1]/taps[direct] > 1 {
		direct++
	}
	lead := min(direct, rate/500, partition-1) // the peak's own ringing
	return newResponse(taps[direct-lead:], lead)
}

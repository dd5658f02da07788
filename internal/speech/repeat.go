package speech

import (
	"slices"

	"github.com/tphakala/simd/f32"
)

const (
	// A frame's signature is its log power in signatureBands bands, summed over smoothingFrames frames so that
	// it hardly depends on where the frames fall.
	signatureBands, smoothingFrames = 16, 3
	// A block of repeatBlockFrames is a repeat if its squared distance from earlier audio is below
	// maxRepeatDistance times its own variation in time.
	repeatBlockFrames, maxRepeatDistance = 32, 0.1
	// maxHistoryFrames bounds the memory: later audio is compared with this many frames from the clip's start.
	maxHistoryFrames = 3000
)

// repeatCounter counts the frames of speech that copy earlier audio, as in a looped clip. They add no evidence.
type repeatCounter struct {
	repeatedFrames int

	// pooled has the power of the block's frames, after that of the frames that its first is smoothed with.
	pooled                             [(smoothingFrames - 1 + repeatBlockFrames) * signatureBands]float32
	block                              [repeatBlockFrames * signatureBands]float32 // signatures
	blockFrameCount, blockSpeechFrames int
	previousRepeated                   bool

	history              []float32 // signatures
	tilts                []float32 // of each frame of history
	tiltEnergies, bounds []float32 // of the block that starts at each frame of history
}

// reset forgets all frames, and keeps the memory.
func (c *repeatCounter) reset() {
	*c = repeatCounter{history: c.history[:0], tilts: c.tilts[:0], tiltEnergies: c.tiltEnergies[:0], bounds: c.bounds}
}

// addFrame takes a frame's mel power, times scale.
func (c *repeatCounter) addFrame(power []float32, scale float32, isSpeech bool) {
	pooled := (*[signatureBands]float32)(c.pooled[(smoothingFrames-1+c.blockFrameCount)*signatureBands:])
	first := 0
	for band := range pooled {
		end := int(uint((band+1)*len(power)+signatureBands-1) / signatureBands)
		var sum float32
		for _, value := range power[first:end] {
			sum += value
		}
		pooled[band], first = scale*sum, end
	}
	if isSpeech {
		c.blockSpeechFrames++
	}
	if c.blockFrameCount++; c.blockFrameCount == repeatBlockFrames {
		c.finishBlock()
	}
}

func (c *repeatCounter) finishBlock() {
	block := c.block[:]
	clear(block)
	for delay := range smoothingFrames {
		f32.Add(block, block, c.pooled[delay*signatureBands:])
	}
	copy(c.pooled[:], c.pooled[len(block):])
	// A floor 40 dB under the block's peak keeps digital silence from dominating the distance.
	f32.AddScalar(block, block, 1e-4*f32.Max(block)+1e-20)
	f32.Log(block, block)
	// Only the shape of each spectrum counts, or any two onsets would look alike.
	var tilts [repeatBlockFrames]float32
	for t := range tilts {
		frame := (*[signatureBands]float32)(c.block[t*signatureBands:])
		var low, high float32
		for band := range signatureBands / 2 {
			low, high = low+frame[band], high+frame[signatureBands/2+band]
		}
		for band := range frame {
			frame[band] -= (low + high) / signatureBands
		}
		tilts[t] = (low - high) / 4 // A projection on a unit vector, since 4² is signatureBands.
	}
	if c.previousRepeated = c.blockSpeechFrames > 0 && c.isRepeat(&tilts); c.previousRepeated {
		c.repeatedFrames += c.blockSpeechFrames
	}
	if len(c.history) < maxHistoryFrames*signatureBands {
		c.history, c.tilts = append(c.history, block...), append(c.tilts, tilts[:]...)
		for offset := len(c.tiltEnergies); offset+repeatBlockFrames <= len(c.tilts); offset++ {
			c.tiltEnergies = append(c.tiltEnergies, f32.SumOfSquares(c.tilts[offset:][:repeatBlockFrames]))
		}
	}
	c.blockFrameCount, c.blockSpeechFrames = 0, 0
}

// countRepeatedFrames takes an unfinished block to be like the one before it.
func (c *repeatCounter) countRepeatedFrames() int {
	if c.previousRepeated {
		return c.repeatedFrames + c.blockSpeechFrames
	}
	return c.repeatedFrames
}

// isRepeat compares the block with the history at every offset. The distance between their tilts is a lower bound,
// which one correlation gives for all offsets, and which rules out nearly all.
func (c *repeatCounter) isRepeat(tilts *[repeatBlockFrames]float32) bool {
	var mean [signatureBands]float32
	for frame := range slices.Chunk(c.block[:], signatureBands) {
		f32.AddScaled(mean[:], 1.0/repeatBlockFrames, frame)
	}
	variation := f32.SumOfSquares(c.block[:]) - repeatBlockFrames*f32.SumOfSquares(mean[:])
	limit := maxRepeatDistance * variation
	c.bounds = append(c.bounds[:0], c.tiltEnergies...)
	for t := 0; t < len(tilts) && len(c.bounds) > 0; t++ {
		f32.AddScaled(c.bounds, -2*tilts[t], c.tilts[t:])
	}
	tiltLimit := limit - f32.SumOfSquares(tilts[:])
	for offset, bound := range c.bounds {
		if bound < tiltLimit {
			distance := f32.EuclideanDistance(c.block[:], c.history[offset*signatureBands:][:len(c.block)])
			if distance*distance < limit {
				return true
			}
		}
	}
	return false
}

package speech

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/neural"
)

// detectionWeight is that of the decision on speech, beside the mask's squared error in one band.
const detectionWeight = 0.15

// NewMask returns an untrained network that gives, for each frame, the share of each band that is speech,
// and last the log odds that the frame holds speech at all.
func NewMask(bands, width int, dilations []int, random *rand.Rand) *neural.Network {
	n := neural.Stack(2*bands, 3, width, dilations, random)
	n.Add(neural.Layer{Taps: 1, Dilation: 1, Linear: true}, width, bands+1, random)
	return n
}

// ValidateMask checks a mask that was read from a file.
func ValidateMask(mask *neural.Network, bands int) error {
	if err := mask.Validate(2 * bands); err != nil {
		return err
	}
	if mask.Outputs() != bands+1 {
		return errors.New("the mask does not fit the spectrum")
	}
	return nil
}

// Masker runs a mask. It holds scratch memory for one goroutine.
type Masker struct {
	Marking
	pass        neural.Pass
	logs, input linalg.Matrix[float32]
	clean       frontend.Spectrogram
}

// shares runs the mask on a spectrogram at the standard level. The network sees each band's log power,
// and its height over the band's floor, which looks alike in noises that it has never heard.
func (m *Masker) shares(mask *neural.Network, config frontend.SpectrumConfig, noisy linalg.Matrix[float32]) linalg.Matrix[float32] {
	bands, block := noisy.Cols, inFrames(config, blockSeconds)
	floors := floors(noisy, block, m.PowerFloor)
	f32.LogInPlace(floors.Data)
	m.logs.Resize(noisy.Rows, bands)
	f32.AddScalar(m.logs.Data, noisy.Data, m.PowerFloor)
	f32.LogInPlace(m.logs.Data)
	m.input.Resize(noisy.Rows, 2*bands)
	for t := range noisy.Rows {
		row := m.input.Row(t)
		f32.AddScalar(row[:bands], m.logs.Row(t), m.LogOffset)
		f32.Sub(row[bands:], m.logs.Row(t), floors.Row(t/block))
	}
	f32.Scale(m.input.Data, m.input.Data, m.LogScale)
	shares := m.pass.Forward(mask, m.input)
	f32.Clamp(shares.Data, shares.Data, -15, 15)
	f32.SigmoidInPlace(shares.Data)
	return shares
}

// Clean takes a spectrogram at the standard level. It returns the speech in it, which is valid until the next call,
// and the frames that hold some.
func (m *Masker) Clean(
	mask *neural.Network, config frontend.SpectrumConfig, noisy frontend.Spectrogram,
) (frontend.Spectrogram, []bool) {
	frames, bands := noisy.Mel.Rows, noisy.Mel.Cols
	shares := m.shares(mask, config, noisy.Mel)
	m.clean.Mel.Resize(frames, bands)
	linalg.Copy(m.clean.Mel, shares.Slice(0, frames, 0, bands))
	power := m.clean.Mel.Data
	f32.Clamp(power, power, m.MinMask, 1)
	f32.PowInPlace(power, m.MaskRoot)
	f32.Mul(power, power, noisy.Mel.Data)
	m.clean.Energy = m.clean.Energy[:0]
	marks := make([]bool, frames)
	for t := range frames {
		m.clean.Energy = append(m.clean.Energy, f32.Sum(m.clean.Mel.Row(t)))
		marks[t] = shares.At(t, bands) > m.MaskThreshold
	}
	return m.clean, tidy(marks, inFrames(config, burstSeconds), 0)
}

// Learn is a neural.Lesson's work on one clip. Clean is the speech in noisy, at the same scale, and marks says where it is.
func (m *Masker) Learn(gradient neural.Gradient, mask *neural.Network, config frontend.SpectrumConfig, noisy, clean linalg.Matrix[float32], marks []bool) float64 {
	slope, bands := m.shares(mask, config, noisy), noisy.Cols
	f32.Scale(m.logs.Data, m.logs.Data, 1.0/m.MaskRoot)
	f32.ExpInPlace(m.logs.Data)
	m.clean.Mel.Resize(clean.Rows, bands)
	f32.AddScalar(m.clean.Mel.Data, clean.Data, m.PowerFloor)
	f32.PowInPlace(m.clean.Mel.Data, 1.0/m.MaskRoot)

	var loss float64
	scratch := make([]float32, bands)
	for t, speech := range marks {
		// With s the share, y the mixture and x the speech: the loss is ½(sy − x)², and its slope (sy − x)·y·s(1 − s).
		shares, heard, miss := slope.Row(t)[:bands], m.logs.Row(t), m.clean.Mel.Row(t)
		f32.Mul(scratch, shares, heard)
		f32.Sub(miss, scratch, miss)
		loss += float64(f32.SumOfSquares(miss)) / 2
		f32.SubFromScalar(shares, shares, 1)
		f32.Mul(shares, shares, scratch)
		f32.Mul(shares, shares, miss)

		residue := slope.At(t, bands)
		if speech {
			residue--
		}
		loss -= detectionWeight * math.Log(max(1e-7, 1-math.Abs(float64(residue))))
		slope.Set(t, bands, detectionWeight*residue)
	}
	m.pass.Backward(mask, gradient, slope, false)
	return loss / float64(len(marks))
}

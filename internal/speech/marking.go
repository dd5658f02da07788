package speech

import "errors"

// Marking holds the numbers with which an i-vector or x-vector embedder chooses its frames, from a whole segment.
// Its vectors depend on them.
type Marking struct {
	// The mask multiplies this root of the power, where errors in weak and strong bands weigh about alike.
	MaskRoot float32 `json:"mask_root"`
	// The mask's input is LogScale·(ln(power + PowerFloor) + LogOffset), for a spectrogram whose mean is 1.
	PowerFloor float32 `json:"power_floor"`
	LogOffset  float32 `json:"log_offset"`
	LogScale   float32 `json:"log_scale"`
	// MinMask bounds the attenuation of a band. Frames with a probability above MaskThreshold are chosen.
	MinMask       float32 `json:"min_mask"`
	MaskThreshold float32 `json:"mask_threshold"`

	// Without a mask, a frame must exceed MinRatio times the noise floor, and RatioExponent of the way, in dB,
	// from the floor to the peak, and MinShare of the loud frames' power.
	MinRatio      float32 `json:"min_ratio"`
	RatioExponent float64 `json:"ratio_exponent"`
	MinShare      float32 `json:"min_share"`
}

// DefaultMarking is what training uses, and what a model file without these numbers was trained with.
var DefaultMarking = Marking{
	MaskRoot: 7, PowerFloor: 1e-6, LogOffset: 3, LogScale: 0.25, MinMask: 0.02, MaskThreshold: 0.5,
	MinRatio: 2.5, RatioExponent: 0.3, MinShare: 3e-5,
}

// Validate checks the numbers that could make a result infinite.
func (m Marking) Validate() error {
	if !(m.MaskRoot >= 1 && m.PowerFloor > 0 && m.MinMask > 0 && m.MinMask <= 1) {
		return errors.New("mask_root must be at least 1, power_floor above 0, and min_mask above 0 and at most 1")
	}
	return nil
}

// Widen marks every frame that is within reach of a marked one.
func Widen(marks []bool, reach int) []bool { return tidy(marks, 1, reach) }

// Retime returns count marks for frames every toMS, from those of frames every fromMS.
func Retime(marks []bool, fromMS, toMS, count int) []bool {
	retimed := make([]bool, count)
	for t := 0; t < count && len(marks) > 0; t++ {
		retimed[t] = marks[min(t*toMS/fromMS, len(marks)-1)]
	}
	return retimed
}

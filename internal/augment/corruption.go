package augment

import (
	"fmt"
	"math"
	"time"
)

// Limits of the effects that only a Corruption has.
const (
	minSpeed   = 0.25
	maxSpeed   = 4.0
	maxColour  = 40.0
	minLowPass = 200.0
)

// Noise describes one stretch of added noise. The zero value is none.
type Noise struct {
	Type   string        `json:"type"`
	File   string        `json:"file,omitempty"`   // the recording, below the noise folder; empty for generated noise
	Offset time.Duration `json:"offset,omitempty"` // where the stretch starts in the recording
	SNR    float64       `json:"snr"`              // dB of active speech over this noise
	Speed  float64       `json:"speed,omitempty"`  // playback speed; 0 means 1
	Colour float64       `json:"colour,omitempty"` // dB of random equalisation
}

// Corruption describes one copy of a recording. Effects apply in the order of the fields.
// The zero value leaves the recording untouched, and only cropping and Speed change its length.
type Corruption struct {
	// Seed picks the simulated room, the generated noise and the random equalisers.
	Seed uint64 `json:"seed,omitempty"`
	// HeldOut takes simulated rooms and generated noise from a second pool, which training leaves for tests.
	HeldOut bool `json:"held_out,omitempty"`

	Start   float64 `json:"start,omitempty"`   // where the crop lies, from 0 (at the beginning) to 1 (at the end)
	Seconds float64 `json:"seconds,omitempty"` // the crop's length; 0 keeps everything
	Speed   float64 `json:"speed,omitempty"`   // playback speed, to the nearest 0.01; 0 means 1

	// RT60 is the seconds of reverberation in a simulated room. Each value gets a pool of rooms
	// that stays in memory, so use a few values rather than a continuous range.
	RT60     float64 `json:"rt60,omitempty"`
	Response string  `json:"response,omitempty"` // a measured room, below the folder of responses
	Colour   float64 `json:"colour,omitempty"`   // dB of random microphone colouring, on the speech
	Ringing  bool    `json:"ringing,omitempty"`  // a random resonant channel, as of a horn or a pipe, on the speech

	Noise  Noise `json:"noise,omitzero"`
	Second Noise `json:"second,omitzero"` // another noise on top, at its own SNR

	LowPass   float64 `json:"low_pass,omitempty"`  // Hz, on the mixture
	Telephone bool    `json:"telephone,omitempty"` // 300–3400 Hz, 8 kHz and µ-law, on the mixture

	Channel Channel `json:"channel,omitzero"` // on the mixture; Renderer.Parts counts its effect as noise
}

// Validate checks that the numbers are in range.
func (c Corruption) Validate() error {
	for _, n := range [...]Noise{{Speed: c.Speed, Colour: c.Colour}, c.Noise, c.Second} {
		if err := n.validate(); err != nil {
			return err
		}
	}
	switch {
	case !zeroOrWithin(c.Start, 0, 1):
		return fmt.Errorf("the start of a crop must be between 0 and 1, not %g", c.Start)
	case !zeroOrWithin(c.LowPass, minLowPass, math.MaxFloat64):
		return fmt.Errorf("a low-pass must be at %g Hz or more, not %g", minLowPass, c.LowPass)
	}
	return Condition{RT60: c.RT60, Measured: c.Response != "", Seconds: c.Seconds}.Validate()
}

func (n Noise) validate() error {
	switch {
	case !zeroOrWithin(n.Speed, minSpeed, maxSpeed):
		return fmt.Errorf("a speed must be between %g and %g, not %g", minSpeed, maxSpeed, n.Speed)
	case !zeroOrWithin(n.Colour, 0, maxColour):
		return fmt.Errorf("colouring must be between 0 and %g dB, not %g", maxColour, n.Colour)
	case n.Offset < 0:
		return fmt.Errorf("a noise offset cannot be negative, as %v is", n.Offset)
	}
	return Condition{SNR: n.SNR}.Validate()
}

// Crop returns the part [from, to) of a recording of the given length that the copy is made from.
func (c Corruption) Crop(length, rate int) (from, to int) {
	kept := int(math.Round(c.Seconds * float64(rate)))
	if c.Seconds == 0 || kept >= length {
		return 0, length
	}
	from = int(c.Start * float64(length-kept))
	return from, from + kept
}

// onSpeech keeps only what changes the speech before noise is added.
func (c Corruption) onSpeech() Corruption {
	c.Noise, c.Second, c.LowPass, c.Telephone, c.Channel = Noise{}, Noise{}, 0, false, Channel{}
	if c.RT60 == 0 && c.Colour == 0 && !c.Ringing {
		c.Seed, c.HeldOut = 0, false
	}
	return c
}

// member picks one of a pool of the given size, or of the held-out pool after it.
func (c Corruption) member(d dice, size int) int {
	if c.HeldOut {
		return size + d.IntN(size)
	}
	return d.IntN(size)
}

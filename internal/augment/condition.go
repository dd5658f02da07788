// Package augment makes noisy, reverberant and band-limited copies of recordings.
//
// A Condition is what is asked for, a Corruption describes one copy exactly, and Sources turns
// the first into the second and the second into samples. Everything is seeded.
package augment

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Names of the conditions that are not noise types.
const (
	cleanName     = "clean"
	roomName      = "room"
	measuredName  = "rir"
	telephoneName = "telephone"
	cropName      = "crop"
)

// Limits of what can be asked for.
const (
	maxSNR  = 100.0
	minRT60 = 0.05
	maxRT60 = 5.0
	minCrop = 0.01
	maxCrop = 1e6
)

// Condition is a kind of corruption. Its parts combine, and the zero value is clean.
type Condition struct {
	Noise     string  // a noise type, or empty for none
	SNR       float64 // dB
	RT60      float64 // seconds in a simulated room, or 0 for none
	Measured  bool    // a measured room response
	Telephone bool
	Seconds   float64 // the length to crop to, or 0 for all
}

// String names the condition: clean, or any of crop@SECONDS, room@RT, rir, TYPE@SNR and telephone,
// joined by + in the order in which they are applied.
func (c Condition) String() string {
	var parts []string
	valued := func(name string, value float64) {
		if value == 0 {
			value = 0 // not -0
		}
		parts = append(parts, name+"@"+strconv.FormatFloat(value, 'f', -1, 64))
	}
	if c.Seconds != 0 {
		valued(cropName, c.Seconds)
	}
	if c.RT60 != 0 {
		valued(roomName, c.RT60)
	}
	if c.Measured {
		parts = append(parts, measuredName)
	}
	if c.Noise != "" {
		valued(c.Noise, c.SNR)
	}
	if c.Telephone {
		parts = append(parts, telephoneName)
	}
	if parts == nil {
		return cleanName
	}
	return strings.Join(parts, "+")
}

// ParseCondition reads a name as String writes it.
func ParseCondition(name string) (Condition, error) {
	var c Condition
	if name == cleanName {
		return c, nil
	}
	for part := range strings.SplitSeq(name, "+") {
		kind, text, _ := strings.Cut(part, "@")
		value, err := strconv.ParseFloat(text, 64)
		switch {
		case part == telephoneName && !c.Telephone:
			c.Telephone = true
		case part == measuredName && !c.Measured:
			c.Measured = true
		case err == nil && kind == roomName && value != 0 && c.RT60 == 0:
			c.RT60 = value
		case err == nil && kind == cropName && value != 0 && c.Seconds == 0:
			c.Seconds = value
		case err == nil && checkTypeName(kind) == nil && c.Noise == "":
			c.Noise, c.SNR = kind, value
		default:
			return Condition{}, fmt.Errorf("condition %q: expected clean, or TYPE@SNR, room@RT, rir, telephone or crop@SECONDS joined by +", name)
		}
	}
	if err := c.Validate(); err != nil {
		return Condition{}, fmt.Errorf("condition %q: %w", name, err)
	}
	return c, nil
}

// Validate checks that the condition's numbers are in range.
func (c Condition) Validate() error {
	switch {
	case !(math.Abs(c.SNR) <= maxSNR):
		return fmt.Errorf("the SNR must be between %g and %g dB, not %g", -maxSNR, maxSNR, c.SNR)
	case !zeroOrWithin(c.RT60, minRT60, maxRT60):
		return fmt.Errorf("the reverberation time must be between %g and %g seconds, not %g", minRT60, maxRT60, c.RT60)
	case !zeroOrWithin(c.Seconds, minCrop, maxCrop):
		return fmt.Errorf("the length of a crop must be between %g and %.0f seconds, not %g", minCrop, maxCrop, c.Seconds)
	case c.RT60 != 0 && c.Measured:
		return errors.New("a copy is in a simulated room or a measured one, not both")
	}
	return nil
}

func zeroOrWithin(value, low, high float64) bool { return value == 0 || low <= value && value <= high }

func checkTypeName(name string) error {
	if name == "" || name == roomName || name == cropName || strings.ContainsAny(name, "+@") {
		return fmt.Errorf("%q cannot name a noise type: %s, %s, + and @ have a meaning in the names of conditions", name, roomName, cropName)
	}
	return nil
}

package augment

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"example.com/timbre/audio"
)

const (
	offsetStep      = 10 * time.Millisecond // a whole number of samples at the usual rates
	minNoiseSeconds = 0.05
	silenceDB       = -90.0 // just above the dither of 16-bit audio
)

// Sources holds noises and measured rooms. It is immutable and safe to share.
// A nil or zero Sources still has generated noise and simulated rooms.
type Sources struct {
	noises    map[string]noiseType
	responses []*recording // sorted by name
	files     []string
}

// noiseType is recorded or generated.
type noiseType struct {
	recordings []*recording // sorted by name
	generator  *generator
}

// recording is a noise or a measured response, with what has been made of it at each rate.
type recording struct {
	name      string
	rate      int
	samples   []float32
	loops     memo[int, *loop]
	responses memo[int, *response]
}

// at returns a new copy of the samples.
func (r *recording) at(rate int) []float32 {
	if rate == r.rate {
		return slices.Clone(r.samples)
	}
	return audio.Resample(r.samples, r.rate, rate)
}

func (r *recording) loop(rate int) *loop {
	return r.loops.get(rate, func() *loop { return newLoop(r.at(rate), rate) })
}

func (r *recording) checkNoise() error {
	switch {
	case float64(len(r.samples)) < minNoiseSeconds*float64(r.rate):
		return fmt.Errorf("it is empty or shorter than %g s", minNoiseSeconds)
	case !(NoiseLevel(r.samples, r.rate) > silenceDB):
		return fmt.Errorf("it is silent between %g and %g Hz, where an SNR is measured", bandLow, bandHigh)
	}
	return nil
}

func findRecording(sorted []*recording, name string) (*recording, bool) {
	i, ok := slices.BinarySearchFunc(sorted, name, func(r *recording, name string) int { return strings.Compare(r.name, name) })
	if !ok {
		return nil, false
	}
	return sorted[i], true
}

// Types lists, sorted, the noise types that were loaded or added. See also GeneratedTypes.
func (s *Sources) Types() []string { return slices.Sorted(maps.Keys(s.orEmpty().noises)) }

// HasResponses reports whether there are measured rooms.
func (s *Sources) HasResponses() bool { return len(s.orEmpty().responses) > 0 }

func (s *Sources) orEmpty() *Sources {
	if s == nil {
		return &Sources{}
	}
	return s
}

func (s *Sources) with(name string, t noiseType) (*Sources, error) {
	if err := checkTypeName(name); err != nil {
		return nil, err
	}
	s = s.orEmpty()
	wider := &Sources{noises: map[string]noiseType{}, responses: s.responses, files: s.files}
	maps.Copy(wider.noises, s.noises)
	wider.noises[name] = t
	return wider, nil
}

// noise finds a type. One that was loaded or added hides a generated one of the same name.
func (s *Sources) noise(name string) (noiseType, error) {
	if t, ok := s.orEmpty().noises[name]; ok {
		return t, nil
	}
	if g, ok := generators[name]; ok {
		return noiseType{generator: g}, nil
	}
	folder := "no noise folder was given"
	if types := s.Types(); len(types) > 0 {
		folder = "the noise folder has " + strings.Join(types, ", ")
	}
	return noiseType{}, fmt.Errorf("there is no noise type %q: %s, and the generated types are %s",
		name, folder, strings.Join(GeneratedTypes(), ", "))
}

// Check reports the first condition that is out of range or needs something that s lacks.
func (s *Sources) Check(conditions ...Condition) error {
	for _, c := range conditions {
		if err := c.Validate(); err != nil {
			return err
		}
		if c.Measured && !s.HasResponses() {
			return errors.New("a measured room was asked for, but no folder of impulse responses was given")
		}
		if c.Noise != "" {
			if _, err := s.noise(c.Noise); err != nil {
				return err
			}
		}
	}
	return nil
}

// Describe draws the copy of a recording for a condition that has passed Check.
// The result depends on nothing but the arguments and the sources.
func (s *Sources) Describe(c Condition, runSeed uint64, recordingID string) Corruption {
	return s.DescribeAt(c, runSeed, recordingID, recordingID)
}

// DescribeAt is Describe for recordings made in a named place. Those in one place share
// the room and the noise recording, but each has its own stretch of the noise and its own crop.
func (s *Sources) DescribeAt(c Condition, runSeed uint64, recordingID, place string) Corruption {
	if c == (Condition{}) {
		return Corruption{}
	}
	name := c.String()
	shared, own := newDice(runSeed, "place", name, place), newDice(runSeed, "recording", name, recordingID)
	// 48 bits survive in programs that read every number as a float64.
	made := Corruption{Seed: shared.Uint64() >> 16, Seconds: c.Seconds, RT60: c.RT60, Telephone: c.Telephone}
	if c.Seconds != 0 {
		made.Start = own.Float64()
	}
	if c.Measured {
		made.Response = measuredName // Render reports it, if there is none to draw
		if s.HasResponses() {
			made.Response = oneOf(shared, s.responses...).name
		}
	}
	if c.Noise != "" {
		made.Noise = s.drawNoise(c.Noise, c.SNR, shared, own)
	}
	return made
}

// DrawNoise picks a recording of a type and an offset in it, for a Corruption that is built by hand.
func (s *Sources) DrawNoise(noiseType string, snr float64, random *rand.Rand) Noise {
	return s.drawNoise(noiseType, snr, dice{random}, dice{random})
}

func (s *Sources) drawNoise(name string, snr float64, forFile, forOffset dice) Noise {
	n := Noise{Type: name, SNR: snr}
	t, err := s.noise(name)
	switch {
	case err != nil: // Render reports it
	case t.generator != nil:
		n.Offset = duration(forOffset.between(0, t.generator.seconds)).Truncate(offsetStep)
	default:
		r := oneOf(forFile, t.recordings...)
		l := r.loop(r.rate)
		drawn := duration(forOffset.between(0, float64(len(l.samples))/float64(r.rate))).Truncate(offsetStep)
		n.File, n.Offset = r.name, duration(float64(l.audible(sampleAt(drawn, r.rate), math.MaxInt))/float64(r.rate))
	}
	return n
}

// loop finds the noise that n describes; d picks it if it is generated.
func (s *Sources) loop(c Corruption, n Noise, d dice, rate int) (*loop, error) {
	t, err := s.noise(n.Type)
	if err != nil {
		return nil, err
	}
	if t.generator != nil && n.File == "" {
		return t.generator.loop(n.Type, c.member(d, t.generator.variants), rate), nil
	}
	r, ok := findRecording(t.recordings, n.File)
	if !ok {
		return nil, fmt.Errorf("noise type %s has no file %q", n.Type, n.File)
	}
	return r.loop(rate), nil
}

// response finds the room that c describes, which must have one.
func (s *Sources) response(c Corruption, rate int) (*response, error) {
	if c.RT60 != 0 {
		return simulatedRoom(c.RT60, c.member(newDice(c.Seed, roomName), roomsPerTime), rate), nil
	}
	r, ok := findRecording(s.orEmpty().responses, c.Response)
	if !ok {
		return nil, fmt.Errorf("there is no measured impulse response %q", c.Response)
	}
	return r.responses.get(rate, func() *response { return measuredResponse(r.at(rate), rate) }), nil
}

func duration(seconds float64) time.Duration {
	return time.Duration(math.Round(seconds * float64(time.Second)))
}

func sampleAt(t time.Duration, rate int) int { return int(math.Round(t.Seconds() * float64(rate))) }

// NoiseSeconds is the length of all the recorded noise.
func (s *Sources) NoiseSeconds() (seconds float64) {
	for _, name := range s.Types() {
		for _, r := range s.noises[name].recordings {
			seconds += float64(len(r.samples)) / float64(r.rate)
		}
	}
	return seconds
}

package dataset

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/timbre/internal/augment"
)

// VarietyConfig says how the copies that an embedder learns from are corrupted. A share is that of all copies.
type VarietyConfig struct {
	// Speeds make new speakers out of the real ones.
	Speeds []float64 `json:"speeds" toml:"speeds"`

	NoiseShare float64    `json:"noise_share" toml:"noise_share"`
	SNR        [2]float64 `json:"snr" toml:"snr"` // the range, in dB
	// Generated are noise types that need no recordings, and GeneratedShare is theirs of the noise.
	// A type that is listed twice is drawn twice as often. Crowd is made from the corpus's own speakers.
	Generated      []string `json:"generated" toml:"generated"`
	GeneratedShare float64  `json:"generated_share" toml:"generated_share"`

	RoomShare      float64   `json:"room_share" toml:"room_share"`
	RT60s          []float64 `json:"rt60s" toml:"rt60s"`
	ColourShare    float64   `json:"colour_share" toml:"colour_share"`
	TelephoneShare float64   `json:"telephone_share" toml:"telephone_share"`
}

const (
	crowdNoise    = "crowd"
	crowdTalkers  = 200
	crowdSeconds  = 8
	microphoneDB  = 4
	noiseColourDB = 6
)

// Validate reports settings that are out of range.
func (c VarietyConfig) Validate() error {
	var errs []error
	for _, speed := range c.Speeds {
		errs = append(errs, augment.Corruption{Speed: speed}.Validate())
	}
	for _, rt60 := range c.RT60s {
		errs = append(errs, augment.Corruption{RT60: rt60}.Validate())
	}
	if len(c.Speeds) == 0 || len(c.RT60s) == 0 || len(c.Generated) == 0 || !(c.SNR[0] <= c.SNR[1]) {
		errs = append(errs, errors.New("variety needs speeds, rt60s, generated noise types and a rising snr range"))
	}
	for _, name := range c.Generated {
		if name != crowdNoise && !slices.Contains(augment.GeneratedTypes(), name) {
			errs = append(errs, errors.New("there is no generated noise type "+name))
		}
	}
	return errors.Join(errs...)
}

// Variety draws corrupted copies of the recordings that an embedder may learn from.
type Variety struct {
	VarietyConfig
	Sources  *augment.Sources
	recorded []string // noise types
	seed     uint64

	speakerOf  map[int]int // by recording
	speakers   int
	Indexes    []int     // of the recordings that may be drawn
	cumulative []float64 // of their weights
}

// NewVariety leaves out the held-out speakers, even as talkers in a crowd.
func NewVariety(
	config VarietyConfig, sources *augment.Sources, seed uint64, recordings *Recordings, heldOut map[string]bool,
) (*Variety, error) {
	var usable []int
	for i, row := range recordings.Rows {
		if !heldOut[row.Speaker] && recordings.Len(i) > 0 {
			usable = append(usable, i)
		}
	}
	if len(usable) == 0 {
		return nil, errors.New("the corpus holds no audio")
	}
	v := &Variety{
		VarietyConfig: config, Sources: sources, recorded: sources.Types(), seed: seed, speakerOf: map[int]int{},
		Indexes: usable,
	}
	numbers, lengths := map[string]int{}, map[string]float64{}
	for _, i := range usable {
		speaker := recordings.Rows[i].Speaker
		if _, known := numbers[speaker]; !known {
			numbers[speaker] = len(numbers)
		}
		v.speakerOf[i] = numbers[speaker]
		lengths[speaker] += float64(recordings.Len(i))
	}
	v.speakers = len(numbers)
	// A speaker is drawn by the root of their hours, between favouring the talkative and wearing out the brief.
	var total float64
	for _, i := range usable {
		total += float64(recordings.Len(i)) / math.Sqrt(lengths[recordings.Rows[i].Speaker])
		v.cumulative = append(v.cumulative, total)
	}
	if !slices.Contains(v.Generated, crowdNoise) || slices.Contains(v.recorded, crowdNoise) {
		return v, nil
	}
	var talkers [][]float32
	random := v.NewRandom("crowd", 0)
	for range crowdTalkers {
		i := v.recording(random)
		samples, err := recordings.Read(&Buffer{}, i, 0, min(recordings.Len(i), crowdSeconds*recordings.Rate))
		if err != nil {
			return nil, err
		}
		talkers = append(talkers, samples)
	}
	var err error
	v.Sources, err = sources.WithBabble(crowdNoise, talkers, recordings.Rate)
	return v, err
}

// NewRandom returns the source for one example of one purpose, whichever worker draws it.
func (v *Variety) NewRandom(purpose string, example int) *rand.Rand {
	return rand.New(rand.NewPCG(v.seed^Hash(purpose), uint64(example)*0x9e3779b97f4a7c15))
}

func (v *Variety) recording(random *rand.Rand) int {
	i, _ := slices.BinarySearch(v.cumulative, random.Float64()*v.cumulative[len(v.cumulative)-1])
	return v.Indexes[i]
}

// Draw returns a copy of at most the given length, and the number of its speaker at its speed.
func (v *Variety) Draw(random *rand.Rand, seconds float64) (c Copy, voice int) {
	speed := random.IntN(len(v.Speeds))
	c = Copy{Recording: v.recording(random), Corruption: v.corruption(random)}
	c.Corruption.Speed, c.Corruption.Start, c.Corruption.Seconds = v.Speeds[speed], random.Float64(), seconds
	return c, v.speakerOf[c.Recording]*len(v.Speeds) + speed
}

// CountClasses is the number of speakers times that of speeds.
func (v *Variety) CountClasses() int { return v.speakers * len(v.Speeds) }

func (v *Variety) corruption(random *rand.Rand) augment.Corruption {
	chance := func(share float64) bool { return random.Float64() < share }
	c := augment.Corruption{Seed: random.Uint64()}
	if chance(v.RoomShare) {
		if v.Sources.HasResponses() && chance(0.5) {
			c.Response = v.Sources.Describe(augment.Condition{Measured: true}, c.Seed, "").Response
		} else {
			c.RT60 = pick(random, v.RT60s)
		}
	}
	if chance(v.ColourShare) {
		c.Colour = microphoneDB
	}
	if chance(v.NoiseShare) {
		c.Noise = v.DrawNoise(random, v.snr(random))
		if chance(0.2) {
			c.Second = v.DrawNoise(random, c.Noise.SNR+3+10*random.Float64())
		}
	}
	if c.Telephone = chance(v.TelephoneShare); !c.Telephone && chance(v.TelephoneShare/2) {
		c.LowPass = pick(random, []float64{3800, 4500, 5300, 6500})
	}
	return c
}

// snr leans toward the low end of its range, where the errors are.
func (v *Variety) snr(random *rand.Rand) float64 {
	return v.SNR[0] + (v.SNR[1]-v.SNR[0])*math.Pow(random.Float64(), 1.5)
}

// DrawNoise changes the pitch and the colour of most recordings, so that a few stand for many.
func (v *Variety) DrawNoise(random *rand.Rand, snr float64) augment.Noise {
	types := v.recorded
	if len(types) == 0 || random.Float64() < v.GeneratedShare {
		types = v.Generated
	}
	noise := v.Sources.DrawNoise(pick(random, types), snr, random)
	if !slices.Contains(augment.GeneratedTypes(), noise.Type) {
		noise.Speed = pick(random, []float64{0.8, 0.9, 0, 0, 1.1, 1.25})
	}
	if random.IntN(2) == 0 {
		noise.Colour = noiseColourDB
	}
	return noise
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

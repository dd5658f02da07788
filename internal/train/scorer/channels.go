package scorer

import (
	"math/rand/v2"

	"example.com/timbre/internal/augment"
)

// babble is the noise type that is mixed from the reference's own speakers.
const babble = "reference-babble"

// A family groups related channels. Calibration leaves whole families out of a fit to measure unseen channels.
type family struct {
	name     string
	channels []augment.Corruption
}

// listFamilies returns the simulated channels. Their seeds, and so their rooms, filters and noises, are not set.
func listFamilies() []family {
	type (
		c       = augment.Corruption
		channel = augment.Channel
	)
	noise := func(name string, snr float64) augment.Noise { return augment.Noise{Type: name, SNR: snr} }
	return []family{
		{"low-pass", []c{
			{Channel: channel{Rate: 8000}}, {Channel: channel{Rate: 11025}}, {Channel: channel{Rate: 6000}},
			{LowPass: 4500}, {LowPass: 2000}, {Colour: 10, Channel: channel{Rate: 8000}},
		}},
		{"high-pass", []c{
			{Channel: channel{HighPass: 200}}, {Channel: channel{HighPass: 350}}, {Channel: channel{HighPass: 600}},
			{Channel: channel{HighPass: 300, Rate: 11025}},
		}},
		{"telephone", []c{
			{Telephone: true}, {Channel: channel{HighPass: 330, Rate: 7200}},
			{Telephone: true, Noise: noise(babble, 15)}, {Telephone: true, RT60: 0.4, Colour: 8},
			{Channel: channel{HighPass: 450, Rate: 6000}},
		}},
		{"clipping", []c{
			{Channel: channel{Overdrive: 12}}, {Channel: channel{Overdrive: 22}}, {Channel: channel{Overdrive: 32}},
			{Telephone: true, Channel: channel{Overdrive: 18, Rate: 8000}},
		}},
		{"dynamics", []c{
			{Channel: channel{Compression: 4}}, {Colour: 10, Channel: channel{Compression: 8}},
			{Channel: channel{Bits: 6}}, {Channel: channel{Rate: 8000, Bits: 7}},
		}},
		{"suppression", []c{
			{Channel: channel{Suppression: 12}}, {Channel: channel{Suppression: 30}},
			{Noise: noise("coloured", 10), Channel: channel{Suppression: 20}},
			{Noise: noise(babble, 12), Channel: channel{Suppression: 15, Rate: 8000}},
		}},
		{"codec", []c{
			{Channel: channel{Codec: augment.CELT, Bitrate: 8000}},
			{Channel: channel{Codec: augment.CELT, Bitrate: 14000}},
			{Channel: channel{Codec: augment.SILK, Bitrate: 6000}},
			{Channel: channel{Codec: augment.NarrowbandSILK, Bitrate: 6000}},
			{Telephone: true, Channel: channel{Codec: augment.NarrowbandSILK, Bitrate: 8000}},
			{Channel: channel{Rate: 8000, Codec: augment.CELT, Bitrate: 10000}},
		}},
		{"room", []c{
			{RT60: 0.3}, {RT60: 0.6}, {RT60: 1}, {RT60: 1.6}, {RT60: 0.5, Colour: 10, Noise: noise("coloured", 15)},
			{RT60: 0.8, Noise: noise(babble, 10)},
		}},
		{"microphone", []c{
			{Colour: 15}, {Colour: 20, Noise: noise("hum", 20)}, {Ringing: true},
			{Ringing: true, Channel: channel{Overdrive: 10}},
		}},
		{"babble", []c{
			{Noise: noise(babble, 15)}, {Noise: noise(babble, 8)}, {Noise: noise(babble, 4)}, {Noise: noise(babble, 0)},
		}},
		{"noise", []c{
			{Noise: noise("white", 15)}, {Noise: noise("white", 3)}, {Noise: noise("coloured", 10)},
			{Noise: noise("coloured", 5)}, {Noise: noise("coloured", 0)}, {Noise: noise("hum", 5)},
			{Noise: noise("music", 8)}, {Noise: noise("clatter", 5)},
		}},
	}
}

// drawRecorded returns count channels with the recorded noises, from 0 to 15 dB, and measured rooms of sources.
func drawRecorded(sources *augment.Sources, count int, random *rand.Rand) family {
	recorded, types := family{name: "recorded"}, sources.Types()
	for i := 0; i < count && (len(types) > 0 || sources.HasResponses()); i++ {
		condition := augment.Condition{Measured: sources.HasResponses() && (len(types) == 0 || i%3 == 2)}
		if len(types) > 0 {
			condition.Noise, condition.SNR = types[i%len(types)], 15*random.Float64()
		}
		recorded.channels = append(recorded.channels, sources.Describe(condition, random.Uint64(), ""))
	}
	return recorded
}

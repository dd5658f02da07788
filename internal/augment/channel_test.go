package augment

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tphakala/simd/f32"
)

const channelTestRate = 16000

func makeTone(hz, peak float64) []float32 {
	samples := make([]float32, channelTestRate)
	for i := range samples {
		samples[i] = float32(peak * math.Sin(2*math.Pi*hz*float64(i)/channelTestRate))
	}
	return samples
}

func TestChannelSetsTheLevelOfATone(t *testing.T) {
	for _, c := range []struct {
		channel           Channel
		hz, lowDB, highDB float64
	}{
		{Channel{Rate: 8000}, 1000, -0.5, 0.5},
		{Channel{Rate: 8000}, 6000, -200, -40},
		{Channel{Overdrive: 30}, 440, 2.5, 3.1}, // nearly a square wave
		{Channel{Bits: 6}, 440, -0.5, 0.5},
		{Channel{Codec: CELT, Bitrate: 14000}, 440, -3, 3},
		{Channel{Codec: SILK, Bitrate: 12000}, 440, -3, 3},
		{Channel{Codec: NarrowbandSILK, Bitrate: 8000}, 6000, -200, -30},
	} {
		tone := makeTone(c.hz, 0.5)
		output := slices.Clone(tone)
		err := c.channel.apply(output, channelTestRate)
		gain := decibels(float64((f32.SumOfSquares(output) + 1e-12) / f32.SumOfSquares(tone)))
		if err != nil || gain < c.lowDB || gain > c.highDB || slices.Equal(output, tone) {
			t.Errorf("%+v at %g Hz: a gain of %.1f dB, error %v", c.channel, c.hz, gain, err)
		}
	}
}

func TestSuppressionWidensAndCompressionNarrowsTheDynamicRange(t *testing.T) {
	for channel, expectedDB := range map[Channel]float64{{Suppression: 20}: 50, {Compression: 3}: 10} {
		samples := slices.Concat(makeTone(440, 0.5*amplitude(-30)), makeTone(440, 0.5))
		err := channel.apply(samples, channelTestRate)
		quiet, loud := samples[4000:12000], samples[channelTestRate:][4000:12000]
		dB := decibels(float64(f32.SumOfSquares(loud) / f32.SumOfSquares(quiet)))
		if err != nil || math.Abs(dB-expectedDB) > 2 {
			t.Errorf("%+v turns 30 dB into %.1f, expected %g; error %v", channel, dB, expectedDB, err)
		}
	}
}

func TestUnknownCodecIsAnError(t *testing.T) {
	err := Channel{Codec: "amr"}.apply(makeTone(440, 0.5), channelTestRate)
	if err == nil || !strings.Contains(err.Error(), "codec amr") {
		t.Errorf("the error is %v", err)
	}
}

package augment

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tphakala/simd/f32"
)

const testRate = 16000

var builtIn *Sources

func TestLevelOfASine(t *testing.T) {
	for _, rate := range []int{8000, 16000, 44100} {
		for _, peak := range []float64{1, 0.1, 0.003} {
			tone, silence, want := sine(1000, peak, 10, rate), make([]float32, 5*rate), 20*math.Log10(peak/math.Sqrt2)
			bare, padded := ActiveLevel(tone, rate), ActiveLevel(slices.Concat(silence, tone, silence), rate)
			t.Logf("%d Hz, peak %g: %+.3f dB alone, %+.3f dB in silence", rate, peak, bare-want, padded-want)
			near(t, "the level alone", bare, want, 0.2)
			near(t, "the level in silence", padded, want, 0.2)
		}
	}
}

func TestSNR(t *testing.T) {
	rumble := gaussian(1, 0.01, 12345)
	for i := 1; i < len(rumble); i++ {
		rumble[i] += 0.98 * rumble[i-1]
	}
	s, err := withNoise("rumble", rumble, 22050)
	if err != nil {
		t.Fatal(err)
	}
	for i, kind := range append(GeneratedTypes(), "rumble") {
		for j, rate := range []int{8000, 16000, 44100} {
			speech, snr := talk(uint64(i), 2.5, rate), float64(5+10*j)
			c := s.Describe(Condition{Noise: kind, SNR: snr}, 1, kind)
			if (i+j)%3 == 0 {
				c.Noise.Speed, c.Noise.Colour = 1.3, 6
			}
			near(t, fmt.Sprint("the SNR of ", kind, " at ", rate), referenceSNR(render(t, s, c, speech, rate), speech, 1, rate), snr, 0.1)
		}
	}
}

func TestOverloadScalesTheWholeMixture(t *testing.T) {
	speech := talk(1, 4, testRate)
	f32.Scale(speech, speech, 8)
	r := builtIn.NewRenderer()
	r.Load(speech, testRate)
	mixture, part, _, err := r.Parts(Corruption{Noise: Noise{Type: "white", SNR: -10}})
	if err != nil {
		t.Fatal(err)
	}
	gain := f32.MaxAbs(part) / f32.MaxAbs(speech)
	if peak := f32.MaxAbs(mixture); peak > 1 || gain > 0.9 {
		t.Fatalf("peak %g, gain %g", peak, gain)
	}
	near(t, "the SNR", referenceSNR(mixture, speech, gain, testRate), -10, 0.1)
}

func TestSecondNoiseHasItsOwnSNR(t *testing.T) {
	speech, white := talk(2, 4, testRate), Noise{Type: "white", SNR: 13}
	second := white
	second.Offset = time.Second
	mixture := render(t, nil, Corruption{Noise: white, Second: second}, speech, testRate)
	near(t, "the SNR", referenceSNR(mixture, speech, 1, testRate), 10, 0.1)
}

func TestShortNoiseLoopsWithoutAClick(t *testing.T) {
	s, err := withNoise("tone", sine(437, 0.5, 0.3131, testRate), testRate)
	if err != nil {
		t.Fatal(err)
	}
	for _, speed := range []float64{1, 0.77} {
		c := s.Describe(Condition{Noise: "tone"}, 1, "a")
		c.Noise.Speed = speed
		noise, err := s.NoiseAlone(c, 3*testRate, testRate)
		if err != nil {
			t.Fatal(err)
		}
		steps := make([]float32, len(noise)-1)
		f32.Sub(steps, noise[1:], noise)
		if smooth := 2 * math.Pi * 437 / testRate * f32.MaxAbs(noise); f32.MaxAbs(steps) > 1.1*smooth {
			t.Errorf("a step of %g, where the tone's own are %g", f32.MaxAbs(steps), smooth)
		}
	}
}

func TestOffsetsNameTheNoiseAndAvoidItsPauses(t *testing.T) {
	recorded := slices.Concat(make([]float32, 5*testRate), gaussian(3, 0.1, testRate), make([]float32, 5*testRate))
	s, err := withNoise("burst", recorded, testRate)
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(20) {
		c := s.Describe(Condition{Noise: "burst"}, seed, "a")
		noise, err := s.NoiseAlone(c, testRate, testRate)
		if err != nil {
			t.Fatal(err)
		}
		named := recorded[int(math.Round(c.Noise.Offset.Seconds()*testRate)):][:testRate]
		near(t, "the correlation", float64(f32.DotProduct(noise, named))/math.Sqrt(energyOf(noise)*energyOf(named)), 1, 1e-4)
	}
}

func TestRooms(t *testing.T) {
	for rt60, count := range map[float64]int{0.05: 8, 0.1: 16, 0.3: 8, 0.5: 4, 1: 2, 2: 1} {
		for i := range count {
			const start = 100
			rate := []int{16000, 8000, 48000}[i%3]
			impulse := make([]float32, int(1.5*rt60*float64(rate)))
			impulse[start] = 0.5
			taps := render(t, nil, builtIn.Describe(Condition{RT60: rt60}, 1, fmt.Sprint(i)), impulse, rate)
			near(t, "RT30", referenceRT30(taps[start:], rate), rt60, 0.1*rt60)
			if len(taps) != len(impulse) || taps[start] != f32.MaxAbs(taps) || f32.MaxAbs(taps[:start]) > 1e-6 {
				t.Errorf("room %d of %g s moves the impulse or changes the length", i, rt60)
			}
		}
	}
}

func TestConvolutionMatchesTheSum(t *testing.T) {
	var c convolver
	for _, size := range [][3]int{{0, 5, 0}, {1, 5, 3}, {4096, 4096, 0}, {4090, 9000, 32}, {13000, 4097, 7}, {30000, 9000, 1}} {
		src, taps, direct := gaussian(1, 1, size[0]), gaussian(2, 1, size[1]), size[2]
		got, norm := make([]float32, len(src)), math.Sqrt(energyOf(taps))
		c.apply(got, src, newResponse(taps, direct))
		for i := len(src) - 1; i >= 0; i -= 61 {
			want := 0.0
			for k, tap := range taps {
				if j := i + direct - k; j >= 0 && j < len(src) {
					want += float64(tap) * float64(src[j])
				}
			}
			near(t, fmt.Sprint(size, " sample ", i), float64(got[i]), want/norm, 1e-4)
		}
	}
}

// gainAt is the dB by which a corruption changes a tone.
func gainAt(t *testing.T, c Corruption, hz float64) float64 {
	t.Helper()
	const from, to = testRate / 4, testRate / 2
	tone := sine(hz, 0.02, 0.6, testRate)
	return 10 * math.Log10(energyOf(render(t, nil, c, tone, testRate)[from:to])/energyOf(tone[from:to]))
}

func TestBandLimits(t *testing.T) {
	for c, edges := range map[Corruption][]float64{{Telephone: true}: {100, 5000}, {LowPass: 3000}: {4200, 7000}} {
		near(t, "the gain at 1 kHz", gainAt(t, c, 1000), 0, 0.2)
		for _, hz := range edges {
			if gain := gainAt(t, c, hz); gain > -50 {
				t.Errorf("%+v leaves %g Hz at %.1f dB", c, hz, gain)
			}
		}
	}
}

func TestColouringGrowsWithItsStrength(t *testing.T) {
	deviation := func(dB float64) float64 {
		var gains []float64
		for seed := range uint64(30) {
			gains = append(gains, gainAt(t, Corruption{Seed: seed, Colour: dB}, 1000))
		}
		return math.Sqrt(energyOf(gains) / float64(len(gains)))
	}
	near(t, "the deviation at 2 dB", deviation(2), 1.2, 0.6)
	near(t, "the deviation at 8 dB", deviation(8), 4.8, 2.4)
}

func TestRingingIsUnevenAndDiesAway(t *testing.T) {
	click := make([]float32, testRate)
	click[0] = 0.01
	for seed := range uint64(10) {
		c := Corruption{Seed: seed, Ringing: true}
		var gains []float64
		for hz := 400.0; hz < 5000; hz *= 1.07 {
			gains = append(gains, gainAt(t, c, hz))
		}
		response := render(t, nil, c, click, testRate)
		if spread, tail := slices.Max(gains)-slices.Min(gains), energyOf(response[testRate/2:])/energyOf(response); spread < 6 || tail > 1e-4 {
			t.Errorf("seed %d: the gains span %.1f dB, and %.2g of the energy comes after half a second", seed, spread, tail)
		}
	}
}

func TestMuLawMatchesG711(t *testing.T) {
	for value := -32768; value < 32768; value++ {
		biased, segment := min(max(value, -value), 32635)+132, 0
		for biased>>(segment+8) != 0 {
			segment++
		}
		want := ((biased>>(segment+3)&15)<<3+132)<<segment - 132
		got := []float32{float32(value) / 32768}
		if quantiseMuLaw(got); float64(got[0])*32768 != math.Copysign(float64(want), float64(value)) {
			t.Fatalf("%d becomes %g, want ±%d", value, got[0]*32768, want)
		}
	}
}

func TestCropAndSpeed(t *testing.T) {
	speech := talk(1, 4, testRate)
	if got := render(t, nil, Corruption{Start: 0.5, Seconds: 1}, speech, testRate); !slices.Equal(got, speech[24000:40000]) {
		t.Error("the crop is not the middle second")
	}
	if got := render(t, nil, Corruption{Start: 1, Seconds: 9}, speech, testRate); !slices.Equal(got, speech) {
		t.Error("a crop longer than the recording changed it")
	}
	fast, want := render(t, nil, Corruption{Speed: 1.25}, sine(400, 0.5, 1, testRate), testRate), sine(500, 0.5, 0.8, testRate)
	if len(fast) != len(want) || f32.EuclideanDistance(fast[200:12000], want[200:12000]) > 0.05 {
		t.Error("400 Hz at speed 1.25 is not 500 Hz for 0.8 s")
	}
}

var everything = Corruption{
	Seed: 7, Start: 0.3, Seconds: 2, Speed: 0.9, RT60: 0.3, Colour: 6, Ringing: true, LowPass: 5000, Telephone: true,
	Noise: Noise{Type: "hum", SNR: 5, Speed: 1.1, Colour: 6}, Second: Noise{Type: "white", SNR: 15},
}

func TestReuseNeverChangesAResult(t *testing.T) {
	quieter, elsewhere := everything, everything
	quieter.Noise.SNR, elsewhere.Seed = 20, 8
	copies := []Corruption{{}, everything, quieter, elsewhere, {Noise: everything.Noise}, {Colour: 3}, {Seed: 1, Colour: 3}, {Telephone: true}}
	var group sync.WaitGroup
	for worker := range uint64(3) {
		group.Go(func() {
			r := builtIn.NewRenderer()
			for _, seconds := range []float64{3, 0, 0.0001, 0.01, 1} {
				speech := talk(worker, seconds, testRate)
				r.Load(slices.Clone(speech), testRate)
				for _, c := range copies {
					want, err := builtIn.Render(c, speech, testRate)
					mixture, part, noise, partsErr := r.Parts(c)
					if err != nil || partsErr != nil || !slices.Equal(mixture, want) {
						t.Errorf("%+v of %g s differs: %v, %v", c, seconds, err, partsErr)
					}
					for i := range mixture {
						if !(math.Abs(float64(part[i]+noise[i]-mixture[i])) < 1e-6) {
							t.Errorf("the parts of %+v do not add up", c)
							break
						}
					}
				}
			}
		})
	}
	group.Wait()
}

func TestPartsSeparateSpeechFromNoise(t *testing.T) {
	speech, noisy := talk(1, 3, testRate), everything
	noisy.Telephone = false
	r := builtIn.NewRenderer()
	r.Load(speech, testRate)
	_, part, _, err := r.Parts(noisy)
	quiet := noisy
	quiet.Noise, quiet.Second = Noise{}, Noise{}
	if err != nil || !slices.Equal(part, render(t, nil, quiet, speech, testRate)) {
		t.Errorf("the speech part is not the copy without noise: %v", err)
	}
}

func TestSilenceStaysSilent(t *testing.T) {
	if got := render(t, nil, everything, make([]float32, 3*testRate), testRate); energyOf(got) != 0 {
		t.Errorf("its energy is %g", energyOf(got))
	}
}

func TestGeneratedNoiseIsVariedAndHeldOut(t *testing.T) {
	s, err := builtIn.WithBabble("crowd", [][]float32{talk(1, 2, 8000), talk(2, 1, 8000), nil, talk(3, 3, 8000)}, 8000)
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range append(GeneratedTypes(), "crowd") {
		heard := map[float32]bool{}
		for i := range uint64(8) {
			c := Corruption{Seed: i / 2, HeldOut: i%2 == 1, Noise: Noise{Type: kind, SNR: 20}}
			noise, err := s.NoiseAlone(c, 4*testRate, testRate)
			if err != nil {
				t.Fatal(err)
			}
			near(t, "the level of "+kind, NoiseLevel(noise, testRate), -46, 0.2)
			heard[f32.Sum(noise)] = true
		}
		if len(heard) < 6 {
			t.Errorf("8 draws of %s gave %d noises", kind, len(heard))
		}
	}
	if _, err := builtIn.WithBabble("crowd", [][]float32{talk(1, 2, 8000)}, 8000); err == nil {
		t.Error("one talker made babble")
	}
}

func TestBadCorruptionsAreRefused(t *testing.T) {
	for _, c := range []Corruption{
		{Start: 2}, {Seconds: -1}, {Speed: 100}, {RT60: 60}, {RT60: math.NaN()}, {Colour: -1}, {LowPass: 1}, {Response: "hall.wav"},
		{Noise: Noise{Type: "rain"}}, {Noise: Noise{Type: "white", File: "a.wav"}},
		{Second: Noise{Type: "white", SNR: math.Inf(1)}}, {Noise: Noise{Type: "white", Offset: -1}},
	} {
		if _, err := builtIn.Render(c, make([]float32, 100), testRate); err == nil {
			t.Errorf("%+v was rendered", c)
		}
	}
}

func BenchmarkRender(b *testing.B) {
	white, all := Noise{Type: "white", SNR: 5}, everything
	all.Seconds, all.Telephone, all.LowPass = 0, false, 0
	speech := talk(1, 20, testRate)
	for _, test := range []struct {
		name   string
		c      Corruption
		reload bool
	}{
		{"noise", Corruption{Noise: white}, true},
		{"further-noise", Corruption{Noise: white}, false},
		{"varied-noise", Corruption{Noise: everything.Noise}, true},
		{"room-0.5", Corruption{RT60: 0.5}, true},
		{"room-1", Corruption{RT60: 1}, true},
		{"colour", Corruption{Colour: 6}, true},
		{"speed", Corruption{Speed: 0.9}, true},
		{"telephone", Corruption{Telephone: true}, true},
		{"speed-room-colour-two-noises", all, true},
	} {
		b.Run(test.name, func(b *testing.B) {
			render(b, nil, test.c, speech, testRate)
			r := builtIn.NewRenderer()
			r.Load(speech, testRate)
			for b.Loop() {
				if test.reload {
					r.Load(speech, testRate)
				}
				if _, err := r.Render(test.c); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(20*float64(b.N)/b.Elapsed().Seconds(), "×real-time")
		})
	}
}

// withNoise returns sources that have one recording as a noise type.
func withNoise(name string, samples []float32, rate int) (*Sources, error) {
	return builtIn.with(name, noiseType{recordings: []*recording{{name: name, rate: rate, samples: samples}}})
}

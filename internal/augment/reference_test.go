package augment

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
)

// The measurements in this file share no code with the package: they work in float64,
// sample by sample, and weight by the Butterworth formula in the frequency domain.

func widen(samples []float32, length int) []float64 {
	wide := make([]float64, length)
	for i, x := range samples {
		wide[i] = float64(x)
	}
	return wide
}

func referenceWeighting(samples []float32, rate int) []float64 {
	size := 1
	for size < len(samples)+rate/10 {
		size *= 2
	}
	fft := fourier.NewFFT(size)
	spectrum := fft.Coefficients(nil, widen(samples, size))
	warp := func(hz float64) float64 { return math.Tan(math.Pi * hz / float64(rate)) }
	for k := range spectrum {
		w := warp(fft.Freq(k) * float64(rate))
		spectrum[k] *= complex(1/math.Sqrt((1+math.Pow(warp(300)/w, 16))*(1+math.Pow(w/warp(3400), 16)))/float64(size), 0)
	}
	return fft.Sequence(nil, spectrum)[:len(samples)]
}

func energyOf[T float32 | float64](samples []T) (sum float64) {
	for _, x := range samples {
		sum += float64(x) * float64(x)
	}
	return sum
}

func referenceNoiseLevel(samples []float32, rate int) float64 {
	return 10 * math.Log10(energyOf(referenceWeighting(samples, rate))/float64(len(samples)))
}

// referenceActiveLevel is method B of ITU-T P.56, with a counter and a hangover for each threshold.
func referenceActiveLevel(samples []float32, rate int) float64 {
	const count = 20
	x := referenceWeighting(samples, rate)
	g, hangover := math.Exp(-1/(0.03*float64(rate))), rate/5
	var active [count]int
	since := slices.Repeat([]int{hangover}, count)
	var p, q float64
	for _, sample := range x {
		p = g*p + (1-g)*math.Abs(sample)
		q = g*q + (1-g)*p
		for j, threshold := 0, 1.0/(1<<count); j < count; j, threshold = j+1, 2*threshold {
			if q >= threshold {
				active[j], since[j] = active[j]+1, 0
			} else if since[j] < hangover {
				active[j], since[j] = active[j]+1, since[j]+1
			}
		}
	}
	energy := energyOf(x)
	level := func(j int) float64 { return 10 * math.Log10(energy/float64(active[j])) }
	margin := func(j int) float64 { return level(j) - 20*math.Log10(math.Ldexp(1, j-count)) }
	for j := 1; j < count; j++ {
		if margin(j) <= 15.9 {
			return level(j-1) + (level(j)-level(j-1))*(margin(j-1)-15.9)/(margin(j-1)-margin(j))
		}
	}
	return math.NaN()
}

// referenceSNR splits a mixture into the speech, scaled by gain, and the rest.
func referenceSNR(mixture, speech []float32, gain float32, rate int) float64 {
	scaled, noise := make([]float32, len(speech)), make([]float32, len(speech))
	for i := range speech {
		scaled[i] = gain * speech[i]
		noise[i] = mixture[i] - scaled[i]
	}
	return referenceActiveLevel(scaled, rate) - referenceNoiseLevel(noise, rate)
}

// referenceRT30 fits a line to Schroeder's curve from -5 to -35 dB.
func referenceRT30(taps []float32, rate int) float64 {
	total := energyOf(taps)
	var n, st, sl, stt, stl float64
	for i, left := 0, total; left > total*math.Pow(10, -3.5); i++ {
		if t, l := float64(i)/float64(rate), 10*math.Log10(left/total); l <= -5 {
			n, st, sl, stt, stl = n+1, st+t, sl+l, stt+t*t, stl+t*l
		}
		left -= float64(taps[i]) * float64(taps[i])
	}
	return -60 * (n*stt - st*st) / (n*stl - st*sl)
}

func sine(hz, peak, seconds float64, rate int) []float32 {
	samples := make([]float32, int(seconds*float64(rate)))
	for i := range samples {
		samples[i] = float32(peak * math.Sin(2*math.Pi*hz*float64(i)/float64(rate)))
	}
	return samples
}

func gaussian(seed uint64, deviation float64, n int) []float32 {
	random, samples := rand.New(rand.NewPCG(seed, 1)), make([]float32, n)
	for i := range samples {
		samples[i] = float32(deviation * random.NormFloat64())
	}
	return samples
}

// talk is like speech to a level meter: buzzing syllables of many levels, with pauses.
func talk(seed uint64, seconds float64, rate int) []float32 {
	random, samples := rand.New(rand.NewPCG(seed, 2)), gaussian(seed, 1e-4, int(seconds*float64(rate)))
	for at := 0; at < len(samples); {
		length, pitch, peak := rate/10+random.IntN(rate/4), 90+150*random.Float64(), 0.02+0.1*random.Float64()
		for i := range min(length, len(samples)-at) {
			saw := 2*math.Mod(pitch*float64(i)/float64(rate), 1) - 1
			samples[at+i] += float32(peak * math.Sin(math.Pi*float64(i)/float64(length)) * saw)
		}
		at += length + random.IntN(4)/3*random.IntN(rate)
	}
	return samples
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.4f, want %.4f ± %g", what, got, want, tolerance)
	}
}

func render(t testing.TB, s *Sources, c Corruption, samples []float32, rate int) []float32 {
	t.Helper()
	mixture, err := s.Render(c, samples, rate)
	if err != nil {
		t.Fatal(err)
	}
	return mixture
}

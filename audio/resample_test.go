package audio

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var conversions = [][2]int{
	{48000, 16000}, {44100, 16000}, {11025, 16000}, {8000, 16000}, {14400, 16000}, {16000, 8000},
	{44101, 16000}, {7919, 16000}, {MaxRate - 1, 16000}, // too many phases for an exact table
}

func middle(samples []float32) []float32 { return samples[len(samples)/4 : 3*len(samples)/4] }

func TestResampleKeepsTonesInPlace(t *testing.T) {
	for _, rates := range conversions {
		from, to := rates[0], rates[1]
		t.Run(fmt.Sprint(rates), func(t *testing.T) {
			for _, share := range []float64{0.01, 0.5, 0.93} {
				hertz := share * float64(min(from, to)) / 2
				got := Resample(tone(hertz, from, from/5), from, to)
				checkClose(t, middle(got), middle(tone(hertz, to, len(got))), 75)
			}
		})
	}
}

func TestResampleRemovesWhatWouldAlias(t *testing.T) {
	for _, rates := range conversions {
		from, to := rates[0], rates[1]
		for _, share := range []float64{1.02, 1.2, 1.9} {
			if from < to {
				continue
			}
			in := tone(share*float64(to)/2, from, from/5)
			if level := 20 * math.Log10(rms(middle(Resample(in, from, to)))/rms(in)); level > -80 {
				t.Errorf("%v: a tone at %g of Nyquist comes through at %.1f dB", rates, share, level)
			}
		}
	}
}

func TestResampleHasExactLengthInAnyBlocks(t *testing.T) {
	for _, rates := range conversions {
		from, to := rates[0], rates[1]
		f := newFilter(from, to)
		if len(f.table) > 2*maxExactTable {
			t.Errorf("%v: a table of %d coefficients", rates, len(f.table))
		}
		in := tone(440, from, 3000)
		convert := func(in []float32, block int) (out []float32) {
			r := newResampler(f)
			for chunk := range slices.Chunk(in, block) {
				out = r.push(out, chunk)
			}
			return r.flush(out)
		}
		random := rand.New(rand.NewPCG(1, 2))
		for _, n := range []int{0, 1, 2, 63, 64, 65, 441, 1000, len(in)} {
			got := convert(in[:n], 1+random.IntN(200))
			if want := (n*to + from - 1) / from; len(got) != want {
				t.Fatalf("%v: %d samples, want %d", rates, len(got), want)
			}
			if !slices.Equal(got, convert(in[:n], len(in))) {
				t.Fatalf("%v: the block size changes the result", rates)
			}
		}
	}
}

func BenchmarkResample(b *testing.B) {
	for _, rates := range conversions[:7] {
		b.Run(fmt.Sprint(rates[0], "-", rates[1]), func(b *testing.B) {
			const seconds = 20
			in := tone(440, rates[0], seconds*rates[0])
			for b.Loop() {
				Resample(in, rates[0], rates[1])
			}
			b.ReportMetric(seconds*float64(b.N)/b.Elapsed().Seconds(), "×realtime")
		})
	}
}

package audio

import (
	"math"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"
)

// The low-pass filter is a Kaiser-windowed sinc. It is flat up to 93% of the lower rate's Nyquist
// frequency, and 80 dB down from 102%.
const (
	filterSpan = 128   // in samples at the lower rate
	cutoff     = 0.975 // of the lower Nyquist frequency
	kaiserBeta = 8

	maxExactTable      = 1 << 18 // coefficients; a ratio that needs more interpolates between phases
	interpolatedPhases = 512     // per sample at the lower rate
)

// Resample converts one channel from one positive rate to another, with no delay. The result is a
// new slice of ⌈len(samples)·to/from⌉ samples.
func Resample(samples []float32, from, to int) []float32 {
	if from <= 0 || to <= 0 {
		panic("audio: Resample needs positive rates")
	}
	if from == to {
		return slices.Clone(samples)
	}
	r := newResampler(filterFor(from, to))
	out := make([]float32, 0, int64(len(samples))*r.up/r.down+1)
	for chunk := range slices.Chunk(samples, r.chunk()) {
		out = r.push(out, chunk)
	}
	return r.flush(out)
}

// A filter makes up outputs from every down inputs. Row p of its table gives the signal at p/phases
// of the way from the input under tap taps/2-1 to the next.
type filter struct {
	up, down int64
	taps     int
	phases   int64     // equal to up, unless that table would be too large
	table    []float32 // (phases+1) × taps
}

// filters keeps recent designs, since making one costs more than running it over a few seconds.
var filters = struct {
	sync.Mutex
	byRates map[[2]int]*filter
}{byRates: map[[2]int]*filter{}}

const maxFilters = 64

func filterFor(from, to int) *filter {
	filters.Lock()
	defer filters.Unlock()
	rates := [2]int{from, to}
	if filters.byRates[rates] == nil {
		if len(filters.byRates) == maxFilters {
			clear(filters.byRates)
		}
		filters.byRates[rates] = newFilter(from, to)
	}
	return filters.byRates[rates]
}

func newFilter(from, to int) *filter {
	common := from
	for rest := to; rest != 0; {
		common, rest = rest, common%rest
	}
	const vectorWidth = 16
	scale := min(1, float64(to)/float64(from))
	f := &filter{up: int64(to / common), down: int64(from / common)}
	f.taps = int(math.Ceil(filterSpan/scale/vectorWidth)) * vectorWidth
	f.phases = f.up
	if f.up*int64(f.taps) > maxExactTable {
		f.phases = int64(math.Ceil(interpolatedPhases * scale))
	}
	f.table = make([]float32, int(f.phases+1)*f.taps)
	half := float64(f.taps / 2)
	for p := range f.phases + 1 {
		row := f.row(p)
		for i := range row {
			t := float64(i+1) - half - float64(p)/float64(f.phases)
			row[i] = float32(sinc(cutoff*scale*t) * besselI0(kaiserBeta*math.Sqrt(max(0, 1-t*t/(half*half)))))
		}
		f32.Scale(row, row, 1/f32.Sum(row))
	}
	return f
}

func (f *filter) row(phase int64) []float32 { return f.table[int(phase)*f.taps:][:f.taps] }

// chunk is the number of inputs to push at once, so that neither side is much over a block.
func (f *filter) chunk() int { return int(min(blockFrames, blockFrames*f.down/f.up+1)) }

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x)
}

// besselI0 sums the series Σ ((x/2)ᵏ/k!)².
func besselI0(x float64) float64 {
	sum := 1.0
	for k, term := 1.0, 1.0; term > 1e-9*sum; k++ {
		term *= x * x / (4 * k * k)
		sum += term
	}
	return sum
}

// A resampler runs a filter along one channel. How the input is divided does not change the output.
type resampler struct {
	*filter
	history []float32 // the inputs that later outputs need
	next    int64     // where in history the next output's taps begin, in 1/up of an input
	strand  []float32 // the outputs of one phase
}

func newResampler(f *filter) *resampler {
	return &resampler{filter: f, history: make([]float32, f.taps/2-1)}
}

// push appends to out every output that the inputs so far determine.
func (r *resampler) push(out, in []float32) []float32 {
	r.history = append(r.history, in...)
	reach := int64(len(r.history)-r.taps+1)*r.up - r.next
	if reach <= 0 {
		return out
	}
	n := int((reach + r.down - 1) / r.down)
	out = slices.Grow(out, n)[:len(out)+n]
	if fresh := out[len(out)-n:]; r.phases == r.up {
		r.convolveExact(fresh)
	} else {
		r.convolveInterpolated(fresh)
	}
	r.next += int64(n) * r.down
	r.history = slices.Delete(r.history, 0, int(r.next/r.up))
	r.next %= r.up
	return out
}

// flush appends the last outputs, whose taps reach past the end of the input.
func (r *resampler) flush(out []float32) []float32 {
	return r.push(out, make([]float32, r.taps/2))
}

// convolveExact takes one phase at a time: every up-th output has the same row, down inputs apart.
func (r *resampler) convolveExact(out []float32) {
	up := int(r.up)
	for first := range min(up, len(out)) {
		at := r.next + int64(first)*r.down
		count := (len(out) - first + up - 1) / up
		r.strand = slices.Grow(r.strand[:0], count)[:count]
		f32.ConvolveDecimate(r.strand, r.history[at/r.up:], r.row(at%r.up), int(r.down), 0)
		for i, sample := range r.strand {
			out[first+i*up] = sample
		}
	}
}

func (r *resampler) convolveInterpolated(out []float32) {
	for i := range out {
		at := r.next + int64(i)*r.down
		window := r.history[at/r.up:][:r.taps]
		fine := at % r.up * r.phases
		before := f32.DotProductUnsafe(window, r.row(fine/r.up))
		after := f32.DotProductUnsafe(window, r.row(fine/r.up+1))
		out[i] = before + (after-before)*float32(fine%r.up)/float32(r.up)
	}
}

package augment

import (
	"math"

	"github.com/tphakala/simd/c64"
	"github.com/tphakala/simd/f32"
)

// Responses are cut into partitions of one length: longer transforms fall out of the cache and cost more a sample.
const (
	partition = 4096
	bins      = partition + 1
)

// response is an impulse response of unit energy, ready for convolution.
type response struct {
	spectra [][]complex64 // one for each partition
	direct  int           // the tap of the direct path, below one partition
}

func newResponse(taps []float32, direct int) *response {
	plan, frame := newPlan(2*partition), make([]float32, 2*partition)
	gain := float32(1 / math.Sqrt(float64(f32.SumOfSquares(taps))))
	r := &response{direct: direct}
	for at := 0; at < len(taps); at += partition {
		clear(frame)
		f32.Scale(frame[:partition], taps[at:], gain)
		spectrum := make([]complex64, bins)
		plan.RFFT(spectrum, frame, nil)
		r.spectra = append(r.spectra, spectrum)
	}
	return r
}

func newPlan(size int) *f32.STFTPlan {
	plan, err := f32.NewSTFTPlan(size)
	if err != nil {
		panic(err)
	}
	return plan
}

// convolver holds the scratch memory of partitioned overlap-save convolution.
type convolver struct {
	plan         *f32.STFTPlan
	frame        []float32
	history      []complex64 // the spectra of the latest blocks, as a ring
	sum, product []complex64
}

// apply fills dst, which is as long as src and apart from it, so that the direct path adds no delay.
func (c *convolver) apply(dst, src []float32, r *response) {
	if c.plan == nil {
		c.plan, c.frame = newPlan(2*partition), make([]float32, 2*partition)
		c.sum, c.product = make([]complex64, bins), make([]complex64, bins)
	}
	parts := len(r.spectra)
	c.history = sized(c.history, parts*bins)
	spectrum := func(block int) []complex64 { return c.history[block%parts*bins:][:bins] }
	for block, at := 0, 0; at < len(src)+r.direct; block, at = block+1, at+partition {
		c.plan.RFFT(spectrum(block), c.window(src, at-partition), nil)
		c64.Mul(c.sum, spectrum(block), r.spectra[0])
		for p := 1; p < min(parts, block+1); p++ {
			c64.Mul(c.product, spectrum(block-p), r.spectra[p])
			c64.Add(c.sum, c.sum, c.product)
		}
		c.plan.IRFFT(c.frame, c.sum)
		early := max(r.direct-at, 0)
		copy(dst[at+early-r.direct:], c.frame[partition+early:])
	}
}

// window is two partitions of src from the given sample, with zeros beyond its ends.
func (c *convolver) window(src []float32, from int) []float32 {
	if from >= 0 && from+len(c.frame) <= len(src) {
		return src[from:][:len(c.frame)]
	}
	clear(c.frame)
	copy(c.frame[max(-from, 0):], src[max(from, 0):])
	return c.frame
}

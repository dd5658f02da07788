package speech

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/linalg"
)

const (
	subBands      = 8
	lowHz, highHz = 120, 4000 // where speech is strongest and every channel passes it
	smoothSeconds = 0.05
	blockSeconds  = 0.1
	floorSeconds  = 2    // on each side: longer than anyone talks without a gap in each sub-band
	burstSeconds  = 0.06 // anything shorter is a click
	edgeSeconds   = 0.02 // added to each end of a stretch, for weak consonants
)

// MarkAboveFloor marks the frames that stand clear of the noise floor, which it tracks in each sub-band.
func (m Marking) MarkAboveFloor(config frontend.SpectrumConfig, spectrogram frontend.Spectrogram) []bool {
	frames := spectrogram.Mel.Rows
	marks := make([]bool, frames)
	if frames == 0 {
		return marks
	}
	power := smooth(linalg.Product(spectrogram.Mel, subBandWeights(config)), inFrames(config, smoothSeconds)/2)
	total := make([]float32, frames)
	for t := range total {
		total[t] = f32.Sum(power.Row(t))
	}
	loud := loudLevel(total)
	if !(loud > 0) {
		return marks
	}
	block := inFrames(config, blockSeconds)
	inverse := floors(power, block, loud*1e-7)
	f32.Reciprocal(inverse.Data, inverse.Data)
	ratio := make([]float32, frames)
	for t := range ratio {
		ratio[t] = f32.DotProduct(power.Row(t), inverse.Row(t/block)) / subBands
	}
	threshold := max(m.MinRatio, float32(math.Pow(float64(loudLevel(ratio)), m.RatioExponent)))
	for t := range marks {
		marks[t] = ratio[t] > threshold && total[t] > m.MinShare*loud
	}
	return tidy(marks, inFrames(config, burstSeconds), inFrames(config, edgeSeconds))
}

func inFrames(config frontend.SpectrumConfig, seconds float64) int {
	return max(1, int(math.Round(seconds/config.Seconds(1))))
}

func subBandWeights(config frontend.SpectrumConfig) linalg.Matrix[float32] {
	var bands []int
	for band := range config.Bands {
		if hz := config.CentreHz(band); hz >= lowHz && hz <= highHz {
			bands = append(bands, band)
		}
	}
	weights := linalg.New[float32](config.Bands, subBands)
	for i, band := range bands {
		weights.Set(band, i*subBands/len(bands), 1)
	}
	return weights
}

// smooth sums each row with reach rows on either side.
func smooth(power linalg.Matrix[float32], reach int) linalg.Matrix[float32] {
	sum := power.Clone()
	for shift := power.Cols; shift <= reach*power.Cols && shift < len(sum.Data); shift += power.Cols {
		rest := len(sum.Data) - shift
		f32.Add(sum.Data[shift:], sum.Data[shift:], power.Data[:rest])
		f32.Add(sum.Data[:rest], sum.Data[:rest], power.Data[shift:])
		// The ends count themselves again, or they would look quieter than the floor.
		f32.Add(sum.Data[:shift], sum.Data[:shift], power.Data[:shift])
		f32.Add(sum.Data[rest:], sum.Data[rest:], power.Data[rest:])
	}
	return sum
}

// floors returns, for each block of frames and each band, the least mean power of the blocks around it.
func floors(power linalg.Matrix[float32], block int, least float32) linalg.Matrix[float32] {
	blocks := (power.Rows + block - 1) / block
	means := linalg.New[float32](blocks, power.Cols)
	for b := range blocks {
		// The last block overlaps the one before, as a shorter one would dip lower by chance.
		end := min((b+1)*block, power.Rows)
		for t := max(0, end-block); t < end; t++ {
			f32.AddScaled(means.Row(b), 1/float32(min(block, end)), power.Row(t))
		}
	}
	const reach = int(floorSeconds / blockSeconds)
	byBand := means.T().Clone()
	for j := range power.Cols {
		band, lowest := byBand.Row(j), -1
		for b := range blocks {
			first, end := max(0, b-reach), min(blocks, b+reach+1)
			if lowest < first {
				lowest = first + f32.MinIdx(band[first:end])
			} else if band[end-1] <= band[lowest] {
				lowest = end - 1
			}
			means.Set(b, j, max(least, band[lowest]))
		}
	}
	return means
}

// loudLevel is the level that the loudest stretches reach: a high quantile of the peaks of short blocks,
// so that neither one bang nor long silence decides it.
func loudLevel(values []float32) float32 {
	var peaks []float32
	for block := range slices.Chunk(values, 20) {
		peaks = append(peaks, f32.Max(block))
	}
	slices.Sort(peaks)
	return peaks[max(0, len(peaks)-1-min(len(peaks)/10, 10))]
}

// tidy drops stretches shorter than least, and widens the others by edge.
func tidy(marks []bool, least, edge int) []bool {
	tidied := make([]bool, len(marks))
	for start := 0; start < len(marks); start++ {
		end := start
		for end < len(marks) && marks[end] {
			end++
		}
		if end-start >= least {
			for t := max(0, start-edge); t < min(len(marks), end+edge); t++ {
				tidied[t] = true
			}
		}
		start = end
	}
	return tidied
}

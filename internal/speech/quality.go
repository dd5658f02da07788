package speech

import (
	"math"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/linalg"
)

// The SNR that is reported lies between these, in dB.
const leastSNR, mostSNR = -15, 50

// leastPauseFrames is the fewest that are taken to show the noise.
const leastPauseFrames = 3

// Meter measures the quality of a clip, a segment at a time.
type Meter struct {
	// IncludesRepeats counts audio that repeats earlier audio as speech too, which saves most of the time.
	IncludesRepeats bool

	speechFrames, pauseFrames, minimaFrames int
	// Power by band: summed over the speech, over what a mask leaves of it, over the pauses and over the minima.
	speech, clean, pauses, minima []float32
	repeats                       repeatCounter
}

// Reset begins another clip, and keeps the memory for finding repeats.
func (m *Meter) Reset() {
	m.repeats.reset()
	*m = Meter{IncludesRepeats: m.IncludesRepeats, repeats: m.repeats}
}

// Add counts a segment whose speech is marked, at scale times its power. Digital silence is no pause: it hides the noise.
func (m *Meter) Add(heard, clean frontend.Spectrogram, marks []bool, scale float32) {
	m.size(heard.Mel.Cols)
	for t, speech := range marks {
		if !m.IncludesRepeats {
			m.repeats.addFrame(heard.Mel.Row(t), scale, speech)
		}
		if speech {
			m.speechFrames++
			f32.AddScaled(m.speech, scale, heard.Mel.Row(t))
			f32.AddScaled(m.clean, scale, clean.Mel.Row(t))
		} else if heard.Energy[t] > 0 {
			m.pauseFrames++
			f32.AddScaled(m.pauses, scale, heard.Mel.Row(t))
		}
	}
}

func (m *Meter) size(bands int) {
	if len(m.speech) == 0 {
		m.speech, m.clean, m.pauses = make([]float32, bands), make([]float32, bands), make([]float32, bands)
		m.minima = make([]float32, bands)
	}
}

// AddFrames counts timed frames from the detector.
func (m *Meter) AddFrames(frames frontend.Frames) {
	spectrogram := frontend.Spectrogram{Mel: frames.Power, Energy: frames.Peak} // Add only tests Energy for zero.
	m.Add(spectrogram, spectrogram, frames.Speech, 1)
	m.AddMinima(frames.Power, frames.Speech, 1)
}

// AddMinima counts the quietest moment of each second with speech. Those stand in for the noise if the detector,
// which bridges the gaps between words, leaves no pauses.
func (m *Meter) AddMinima(power linalg.Matrix[float32], marks []bool, scale float32) {
	const blockFrames, momentFrames = 100, 3
	for block := 0; block < power.Rows; block += blockFrames {
		end, quietest, lowest := min(block+blockFrames, power.Rows), -1, float32(math.MaxFloat32)
		for t := block; t+momentFrames <= end; t++ {
			if sum := f32.Sum(power.RowRange(t, t+momentFrames).Data); marks[t] && sum < lowest {
				quietest, lowest = t, sum
			}
		}
		if quietest < 0 || m.minimaFrames > 0 && end-block < blockFrames/2 { // A short last block may hold no gap.
			continue
		}
		for i := range momentFrames {
			m.minimaFrames++
			f32.AddScaled(m.minima, scale, power.Row(quietest+i))
		}
	}
}

// noise is the power under a frame of speech: that of the pauses or, without any, of the minima or
// of what the mask took off.
func (m *Meter) noise(band int) float64 {
	if m.minimaFrames > 0 && m.pauseFrames < m.minimaFrames {
		return float64(m.minima[band]) / float64(m.minimaFrames)
	}
	if m.pauseFrames < leastPauseFrames {
		return float64(m.speech[band]-m.clean[band]) / float64(m.speechFrames)
	}
	return float64(m.pauses[band]) / float64(m.pauseFrames)
}

// CountRepeatedFrames counts the frames of speech that copy earlier audio.
func (m *Meter) CountRepeatedFrames() int { return m.repeats.countRepeatedFrames() }

// Quality sums up what was added.
func (m *Meter) Quality(config frontend.SpectrumConfig) embedding.Quality {
	if m.speechFrames == 0 {
		return embedding.Quality{}
	}
	voice := make([]float64, len(m.speech))
	var voiceSum, noiseSum float64
	for band := range voice {
		noise := m.noise(band)
		voice[band] = max(0, float64(m.speech[band])/float64(m.speechFrames)-noise)
		// Like the SNR of a corrupted copy, this one is taken over the telephone band, without pre-emphasis.
		if hz := config.CentreHz(band); hz >= 300 && hz <= 3400 {
			voiceSum += voice[band] / config.EmphasisGain(hz)
			noiseSum += noise / config.EmphasisGain(hz)
		}
	}
	const tiny = 1e-30
	return embedding.Quality{
		Speech:    config.Seconds(m.speechFrames - m.CountRepeatedFrames()),
		SNR:       min(max(10*math.Log10((voiceSum+tiny)/(noiseSum+tiny)), leastSNR), mostSNR),
		Bandwidth: bandwidth(config, m.speech),
	}
}

// bandwidth is the top of the highest band within 35 dB of the mean band.
func bandwidth(config frontend.SpectrumConfig, power []float32) float64 {
	least, band := f32.Mean(power)*3e-4, len(power)-1
	for band > 0 && power[band] < least {
		band--
	}
	return math.Round(config.CentreHz(band + 1))
}

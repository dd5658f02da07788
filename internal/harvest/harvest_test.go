package harvest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/train"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func examples() (rows []corpus.Row) {
	for i := range 18 {
		speaker := []string{"awb", "rms", "slt"}[i%3]
		rows = append(rows, corpus.Row{
			ID: fmt.Sprint(i), Speaker: speaker, Session: fmt.Sprint(i), Start: time.Duration(i/6) * time.Second,
			Path: fmt.Sprintf("../../examples/%s-%d.flac", speaker, 1+i%2),
		})
	}
	return rows
}

var small = sync.OnceValues(func() (*model.Model, *Reference) {
	job := train.Job{Config: must(train.Preset("imap"))}
	job.Config.IVector.Gaussians, job.Config.IVector.Rank = 16, 10
	m := must(job.Train(context.Background(), examples()))
	return m, must(Prepare(context.Background(), parallel.Pool{}, m.Embedder, examples(), 0))
})

// hear returns a row's audio in a condition, and its embedding.
func hear(t *testing.T, row corpus.Row, c augment.Condition) ([]float32, embedding.Embedding) {
	t.Helper()
	m, r := small()
	var sources augment.Sources
	// The synthetic voices hardly pause, so each clip gains half a second in which only the noise is heard.
	samples := append(must(r.read(t.Context(), row, Length)), make([]float32, m.Embedder.Spectrum.Rate/2)...)
	samples = must(sources.Render(sources.Describe(c, 0, row.ID), samples, m.Embedder.Spectrum.Rate))
	w := m.Embedder.NewWorker()
	return samples, must(w.Finish([]*encoder.Statistics{w.Gather(samples)}))[0]
}

func meanShift(p Pairs) []float32 {
	clean, noisy := p.Clean, p.Noisy
	shift := make([]float32, len(clean[0]))
	for i := range clean {
		f32.AddScaled(shift, 1/float32(len(clean)), noisy[i])
		f32.AddScaled(shift, -1/float32(len(clean)), clean[i])
	}
	return shift
}

func distance(a, b []float32) float64 {
	difference := slices.Clone(a)
	f32.AddScaled(difference, -1, b)
	return math.Sqrt(float64(f32.DotProduct(difference, difference)))
}

// The comparison is of spectra, since a small model's vectors move by up to a fifth of their shift from one draw of the real noise
// to the next. The bound allows for the half second of noise alone, which lowers a short clip's mean level of speech by 0.4 dB.
func TestHarvestedNoiseIsAsLoudAsTheRealNoiseInEveryBand(t *testing.T) {
	const boundDB = 1
	m, _ := small()
	w, rows := m.Embedder.NewWorker(), examples()[:6]
	for _, inSamples := range []bool{false, true} {
		r := &Reference{embedder: m.Embedder, inSamples: inSamples, workers: encoder.WorkerPool{Embedder: m.Embedder}}
		for _, row := range rows {
			r.clips = append(r.clips, must(r.load(t.Context(), row)))
		}
		for _, snr := range []float64{15, 5} {
			excess := make([]float64, m.Embedder.Spectrum.Bands)
			add := func(sign float64, segment encoder.Segment, frames int, gain float32) {
				for frame := range frames {
					for band, power := range segment.Spectrogram.Mel.Row(frame) {
						excess[band] += sign * 10 * math.Log10(float64(power/segment.Gain/gain)) / float64(frames*len(rows))
					}
				}
			}
			// Each reference gets the noise of the next clip, which has another voice.
			for i, row := range rows {
				condition := augment.Condition{Noise: "white", SNR: snr}
				clean := w.Analyse(must(r.read(t.Context(), row, Length)))
				donor, _ := hear(t, rows[(i+1)%len(rows)], condition)
				add(1, r.mixture(w, new(frontend.Spectrogram), i, r.listen(donor)), len(clean.Speech), clean.Gain)
				rendered, _ := hear(t, row, condition)
				add(-1, w.Analyse(rendered), len(clean.Speech), 1)
			}
			if !(max(slices.Max(excess), -slices.Min(excess)) < boundDB) {
				t.Errorf("at %g dB, with samples %v, the bands are too loud by %.1f dB", snr, inSamples, excess)
			}
		}
	}
}

func TestHarvestedNoiseShiftsVectorsMostLikeRealNoiseAtItsSNR(t *testing.T) {
	_, r := small()
	snrs := []float64{15, 5}
	rendered, harvested := make([]Pairs, len(snrs)), make([]Pairs, len(snrs))
	for _, row := range examples() {
		_, before := hear(t, row, augment.Condition{})
		for k, snr := range snrs {
			samples, after := hear(t, row, augment.Condition{Noise: "white", SNR: snr})
			rendered[k] = Pairs{append(rendered[k].Clean, before.Vector), append(rendered[k].Noisy, after.Vector)}
			pairs := must(r.Mix(t.Context(), parallel.Pool{}, samples, after))
			harvested[k] = Pairs{append(harvested[k].Clean, pairs.Clean...), append(harvested[k].Noisy, pairs.Noisy...)}
		}
	}
	for k, snr := range snrs {
		got := meanShift(harvested[k])
		own, other, none := distance(got, meanShift(rendered[k])), distance(got, meanShift(rendered[1-k])), distance(got, make([]float32, len(got)))
		if !(own < min(other, none)) {
			t.Errorf("at %g dB the shift is %.2f from the real one, %.2f from that at %g dB and %.2f from none", snr, own, other, snrs[1-k], none)
		}
	}
}

func TestDenoisingBringsClipsBackToTheirSource(t *testing.T) {
	m, r := small()
	b := must(m.Backend("baseline"))
	var before, after float64
	for _, row := range examples()[:6] {
		_, source := hear(t, row, augment.Condition{})
		samples, e := hear(t, row, augment.Condition{Noise: "white", SNR: 10})
		pairs := must(r.Mix(t.Context(), parallel.Pool{}, samples, e))
		before += must(model.Score(b, source, e))
		after += must(model.Score(b, source, must(b.Denoise(e, pairs.Clean, pairs.Noisy, nil))))
	}
	if after <= before {
		t.Errorf("the scores add up to %g, and to %g after denoising", before, after)
	}
}

func TestTooLittleNoiseLeavesTheClipAlone(t *testing.T) {
	m, r := small()
	row := examples()[0]
	samples, e := hear(t, row, augment.Condition{})
	if got := must(r.denoise(t.Context(), parallel.Pool{}, m.Backends[0], row, e)); !slices.Equal(got.Vector, e.Vector) {
		t.Error("a clean clip was changed")
	}
	e.SNR = 5
	rate := m.Embedder.Spectrum.Rate
	for name, clip := range map[string][]float32{"a moment": samples[rate : rate+rate/4], "digital silence": make([]float32, rate)} {
		if pairs := must(r.Mix(t.Context(), parallel.Pool{}, clip, e)); pairs.Clean != nil {
			t.Errorf("noise was harvested from %s", name)
		}
	}
}

func TestTooSmallAReference(t *testing.T) {
	m, _ := small()
	if _, err := Prepare(t.Context(), parallel.Pool{}, m.Embedder, examples()[:3], 0); err == nil || !strings.Contains(err.Error(), "has 3") {
		t.Errorf("got %v", err)
	}
}

func TestDrawTakesEverySpeakerFirst(t *testing.T) {
	rows, seen := examples(), map[string]bool{}
	for _, i := range Draw(rows, 3, 5) {
		seen[rows[i].Speaker] = true
	}
	if len(seen) != 3 {
		t.Errorf("three draws gave the speakers %v", seen)
	}
}

func TestDenoisedVectorsGetTheCalibrationOfIMAP(t *testing.T) {
	job := train.Job{Config: must(train.Preset("imap")), Sources: new(augment.Sources)}
	job.From, _ = small()
	job.Config.Conditions, job.Config.IndexCopies = []string{"white@5"}, 0
	m := must(job.Train(t.Context(), examples()))
	got, imap, baseline := must(Backend(m, Method)), must(m.Backend("imap")), must(m.Backend("baseline"))
	if got.Calibration != imap.Calibration || got.Calibration == baseline.Calibration || len(got.Conditions()) != 1 {
		t.Errorf("got %v with the conditions %v; i-MAP has %v", got.Calibration, got.Conditions(), imap.Calibration)
	}
}

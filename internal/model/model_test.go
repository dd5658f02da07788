package model

import (
	"archive/zip"
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/gmm"
	"example.com/timbre/internal/ivector"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/speech"
)

// rewrite returns a model file with each member passed through change. A nil result drops the member.
func rewrite(t *testing.T, original string, change func(name string, data []byte) []byte) []byte {
	t.Helper()
	archive, err := zip.NewReader(strings.NewReader(original), int64(len(original)))
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	out := zip.NewWriter(&file)
	for _, member := range archive.File {
		r, err := member.Open()
		if err != nil {
			t.Fatal(err)
		}
		data, err := io.ReadAll(r)
		if data = change(member.Name, data); data != nil && err == nil {
			var w io.Writer
			if w, err = out.CreateHeader(&zip.FileHeader{Name: member.Name}); err == nil {
				_, err = w.Write(data)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := out.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestTheBuiltinModelIsSmallCreditedAndWritesBackWhole(t *testing.T) {
	m, err := Builtin()
	if err != nil {
		t.Fatal(err)
	}
	var file, again bytes.Buffer
	must(0, m.Write(&file))
	err = must(Read(bytes.NewReader(file.Bytes()), int64(file.Len()))).Write(&again)
	if err != nil || !bytes.Equal(file.Bytes(), again.Bytes()) {
		t.Errorf("writing it again gives other bytes, %v", err)
	}
	if len(builtin) > 16_000_000 || !strings.Contains(m.Trainings[0].Credits, "LibriSpeech") || !(m.Threshold > 0) {
		t.Errorf("%d bytes, threshold %g and credits %q", len(builtin), m.Threshold, m.Trainings[0].Credits)
	}
}

func TestOneBackendIsReadAlone(t *testing.T) {
	whole, err := Builtin()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range whole.Backends {
		m, err := LoadBackend("", want.Name)
		if err != nil || m.Embedder != nil || len(m.Backends) != 1 || !reflect.DeepEqual(m.Backends[0].Groups, want.Groups) {
			t.Errorf("%s is not read alone and whole: %v", want.Name, err)
		}
	}
	if m, err := LoadBackend("", "unknown"); err != nil || !slices.Equal(m.Methods(), whole.Methods()) {
		t.Errorf("the methods cannot be listed: %v", err)
	}
}

func TestDamageIsNamed(t *testing.T) {
	builtin := string(must(os.ReadFile("../../testdata/released/builtin.timbre"))) // It has every kind of array.
	inManifest := func(from, to string) []byte {
		return rewrite(t, builtin, func(name string, data []byte) []byte {
			if name == manifestName {
				return bytes.Replace(data, []byte(from), []byte(to), 1)
			}
			return data
		})
	}
	without := func(suffix string) []byte {
		return rewrite(t, builtin, func(name string, data []byte) []byte {
			if strings.HasSuffix(name, suffix) {
				return nil
			}
			return data
		})
	}
	flipped := []byte(builtin)
	flipped[len(flipped)/2] ^= 1
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"empty":          {nil, "not a Timbre model"},
		"cut short":      {[]byte(builtin[:len(builtin)/2]), "damaged"},
		"a flipped bit":  {flipped, "checksum"},
		"newer":          {inManifest(`"version": 1`, `"version": 3`), "upgrade"},
		"fewer bands":    {inManifest(`"bands": 64`, `"bands": 40`), "damaged"},
		"no taps":        {inManifest(`"taps": 3`, `"taps": 0`), "damaged"},
		"no variances":   {without("variances.npy"), "variances"},
		"no weights":     {without("layers/1/weights.npy"), "layer 2"},
		"no projections": {without("transform.npy"), "projection"},
	} {
		if _, err := Read(bytes.NewReader(c.file), int64(len(c.file))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

// FuzzManifest changes the manifest of a small model, since a checksum stops nearly every change to a whole file.
func FuzzManifest(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	frames := linalg.Of(2, 8, make([]float32, 16))
	cepstra := frontend.CepstraConfig{Static: frontend.Span{0, 8}, DeltaWindow: 1, Normalise: frontend.Mean}
	small := &Model{Embedder: &encoder.Embedder{
		Spectrum: frontend.SpectrumConfig{Rate: 8000, WindowMS: 20, HopMS: 20, Window: "povey", Bands: 8, HighHz: 4000},
		Detector: speech.DefaultDetector(), Marking: new(speech.DefaultMarking),
		Mask:  speech.NewMask(8, 4, []int{2}, random),
		Parts: []encoder.Part{{Cepstra: cepstra, Extractor: ivector.Random(gmm.Scatter(frames, 2, random), 3, random)}},
	}}
	var file bytes.Buffer
	if err := small.Write(&file); err != nil {
		f.Fatal(err)
	}
	_, seed, err := readManifest(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	samples := make([]float32, 16000)
	for i := range samples {
		samples[i] = random.Float32()
	}
	f.Fuzz(func(t *testing.T, manifest []byte) {
		changed := rewrite(t, file.String(), func(name string, data []byte) []byte {
			if name == manifestName {
				return manifest
			}
			return data
		})
		m, err := Read(bytes.NewReader(changed), int64(len(changed)))
		if bytes.Equal(manifest, seed) && err != nil {
			t.Fatal(err)
		}
		if err == nil && m.Embedder != nil { // whatever loads must run
			w := m.Embedder.NewWorker()
			_, _ = w.Finish([]*encoder.Statistics{w.Gather(samples)})
		}
	})
}

package augment

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/audio"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/testenv"
)

func wav(t *testing.T, rate int, channels ...[]float32) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := audio.WriteWAV(&file, rate, channels); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func folderOf(t *testing.T, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestLoadNoise(t *testing.T) {
	hiss, stray := wav(t, 8000, make([]float32, 8000), gaussian(1, 0.1, 8000)), []byte("stray")
	dir := folderOf(t, map[string][]byte{
		"car/a.wav": hiss, "car/city/b.WAV": hiss, "music/c.wav": hiss,
		"README": stray, "car/notes.txt": stray, "car/._a.wav": stray, "__MACOSX/car/a.wav": stray, ".git/HEAD": stray,
	})
	want := []string{"car", "music"}
	if os.Symlink(folderOf(t, map[string][]byte{"d.wav": hiss}), filepath.Join(dir, "rain")) == nil {
		want = append(want, "rain")
	}
	s, err := Load(t.Context(), parallel.Pool{}, dir, "")
	if err != nil || !slices.Equal(s.Types(), want) {
		t.Fatalf("types %v, error %v", s.Types(), err)
	}
	files := map[string]bool{}
	for seed := range uint64(20) {
		files[s.Describe(Condition{Noise: "car"}, seed, "a").Noise.File] = true
	}
	if len(files) != 2 || !files["car/city/b.WAV"] {
		t.Errorf("car draws from %v", files)
	}
	if file := s.Describe(Condition{Noise: "music"}, 0, "a").Noise.File; file != "music/c.wav" {
		t.Errorf("the folder's music must hide the generated one, but the file is %q", file)
	}
	if err := s.Check(Condition{Noise: "car"}, Condition{Noise: "babble"}); err == nil || !strings.Contains(err.Error(), `"babble"`) {
		t.Errorf("a missing type gives %v", err)
	}
	if one, err := Load(t.Context(), parallel.Pool{}, filepath.Join(dir, "music"), ""); err != nil || !slices.Equal(one.Types(), []string{"music"}) {
		t.Errorf("a folder of files is the types %v, error %v", one.Types(), err)
	}
}

func TestLoadNamesWhatIsWrong(t *testing.T) {
	good, silent := wav(t, testRate, gaussian(1, 0.1, testRate)), wav(t, testRate, make([]float32, testRate))
	for _, test := range []struct {
		files map[string][]byte
		named []string
	}{
		{map[string][]byte{"car/good.wav": good, "car/zero.wav": nil, "fan/quiet.wav": silent}, []string{"zero.wav", "quiet.wav", "silent"}},
		{map[string][]byte{"car/header.wav": wav(t, testRate, nil)}, []string{"header.wav"}},
		{map[string][]byte{"car/dither.wav": wav(t, testRate, gaussian(1, 0.5/32768, testRate))}, []string{"dither.wav", "silent"}},
		{map[string][]byte{"car/good.wav": good, "wind/README": nil}, []string{"wind", "no audio"}},
		{map[string][]byte{"room/good.wav": good}, []string{`"room"`, "rename"}},
		{map[string][]byte{"old/good.wav": good, "today.wav": good}, []string{"today.wav", "subfolder"}},
		{nil, []string{"no audio"}},
	} {
		_, err := Load(t.Context(), parallel.Pool{}, folderOf(t, test.files), "")
		for _, word := range test.named {
			if err == nil || !strings.Contains(err.Error(), word) {
				t.Errorf("the error does not name %s: %v", word, err)
			}
		}
	}
	_, err := Load(t.Context(), parallel.Pool{}, "", folderOf(t, map[string][]byte{"hall.wav": silent}))
	if err == nil || !strings.Contains(err.Error(), "hall.wav") {
		t.Errorf("a silent response gives %v", err)
	}
	if builtIn.Check(Condition{Measured: true}) == nil {
		t.Error("a measured room passes the check without responses")
	}
}

func TestMeasuredResponseKeepsTheTiming(t *testing.T) {
	taps := make([]float32, 48000)
	taps[3000], taps[3000+4800] = 0.6, 0.8 // an echo may be stronger than the direct path
	s, err := Load(t.Context(), parallel.Pool{}, "", folderOf(t, map[string][]byte{"halls/a.wav": wav(t, 48000, taps)}))
	if err != nil {
		t.Fatal(err)
	}
	impulse := make([]float32, testRate)
	impulse[10] = 1
	got := render(t, s, s.Describe(Condition{Measured: true}, 0, "a"), impulse, testRate)
	near(t, "the direct path", float64(got[10]), 0.6, 0.02)
	near(t, "the echo", float64(got[10+1600]), 0.8, 0.02)
}

func TestSNROfRealSpeechInRealNoise(t *testing.T) {
	s, err := Load(t.Context(), parallel.Pool{}, testenv.Data(t, "noise/train"), "")
	if err != nil {
		t.Fatal(err)
	}
	paths, _ := filepath.Glob(filepath.Join(testenv.Data(t, "corpus/train"), "*", "*", "*.opus"))
	const clips = 8
	r, worst := s.NewRenderer(), 0.0
	for i := range clips {
		var clip recording
		if err := clip.decode(t.Context(), paths[i*len(paths)/clips], 0); err != nil {
			t.Fatal(err)
		}
		speech := clip.at(testRate)
		r.Load(speech, testRate)
		for j, kind := range s.Types() {
			c := Condition{Noise: kind, SNR: float64((i+j)%5*5 - 5), Seconds: float64(i % 2 * 3)}
			corruption := s.Describe(c, 1, fmt.Sprint(i))
			mixture, part, _, err := r.Parts(corruption)
			if err != nil {
				t.Fatal(err)
			}
			from, to := corruption.Crop(len(speech), testRate)
			snr := referenceSNR(mixture, speech[from:to], f32.MaxAbs(part)/f32.MaxAbs(speech[from:to]), testRate)
			near(t, fmt.Sprint("the SNR of clip ", i, " in ", c), snr, c.SNR, 0.1)
			worst = max(worst, math.Abs(snr-c.SNR))
		}
	}
	t.Logf("the largest error is %.3f dB", worst)
}

func TestEveryRoomOfThePools(t *testing.T) {
	testenv.Full(t)
	for _, rt60 := range []float64{0.1, 0.3, 0.5, 1} {
		worst := 0.0
		for number := range 2 * roomsPerTime {
			worst = max(worst, math.Abs(referenceRT30(simulateRoom(rt60, number, testRate), testRate)/rt60-1))
		}
		t.Logf("the largest error at %g s is %.1f%%", rt60, 100*worst)
		near(t, "the relative error of RT30", worst, 0, 0.1)
	}
}

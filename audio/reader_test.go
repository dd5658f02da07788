package audio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func wavOf(t testing.TB, rate int, channels ...[]float32) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := WriteWAV(&file, rate, channels); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestBlocksOfAnySizeEqualResample(t *testing.T) {
	channels := [][]float32{tone(300, 44100, 50000), tone(1000, 44100, 50000), tone(5000, 44100, 50000)}
	for _, size := range []int{1, 777, 100000} {
		r, err := FromSamples(44100, channels, Options{Rate: 16000})
		if err != nil {
			t.Fatal(err)
		}
		if r.Rate() != 16000 || r.SourceRate() != 44100 || r.Channels() != 3 {
			t.Fatalf("%d Hz from %d Hz in %d channels", r.Rate(), r.SourceRate(), r.Channels())
		}
		got, block := make([][]float32, 3), [][]float32{make([]float32, size), make([]float32, size), make([]float32, size)}
		for {
			n, err := r.Read(block)
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			for c := range got {
				got[c] = append(got[c], block[c][:n]...)
			}
		}
		for c := range got {
			if !slices.Equal(got[c], Resample(channels[c], 44100, 16000)) {
				t.Errorf("blocks of %d change channel %d", size, c)
			}
		}
	}
}

func toneFiles(t testing.TB) map[string][]byte {
	t.Helper()
	files := map[string][]byte{"wav": wavOf(t, 16000, tone(440, 16000, 8000))}
	for _, format := range []string{"flac", "opus", "mp3"} {
		files[format] = contents(t, "testdata/tone."+format)
	}
	return files
}

func TestFormatsKeepTimeAndLevel(t *testing.T) {
	want := tone(440, 16000, 8000)
	for format, data := range toneFiles(t) {
		t.Run(format, func(t *testing.T) {
			tagged := append(slices.Clone(data), append([]byte("TAG"), make([]byte, 125)...)...)
			for _, src := range append(sources(data), sources(tagged)...) {
				got, err := readBytes(t, src, Options{})
				if err != nil || len(got) != 1 || len(got[0]) != len(want) {
					t.Fatalf("want one channel of %d samples: %v", len(want), err)
				}
				checkClose(t, middle(got[0]), middle(want), 15)
			}
		})
	}
}

func TestStartAndEnd(t *testing.T) {
	const ms = time.Millisecond
	for format, data := range toneFiles(t) {
		t.Run(format, func(t *testing.T) {
			whole, err := readBytes(t, asStream(data), Options{})
			if err != nil {
				t.Fatal(err)
			}
			for options, want := range map[Options][]float32{
				{Start: 100 * ms, End: 350 * ms}:  whole[0][1600:5600],
				{Start: 499 * ms}:                 whole[0][7984:],
				{Start: 400 * ms, End: time.Hour}: whole[0][6400:],
			} {
				for _, src := range sources(data) {
					got, err := readBytes(t, src, options)
					if err != nil {
						t.Fatalf("%+v: %v", options, err)
					}
					checkClose(t, got[0], want, 40)
				}
			}
			for _, start := range []time.Duration{500 * ms, time.Minute} {
				for _, src := range sources(data) {
					if _, err := readBytes(t, src, Options{Start: start}); err == nil || !strings.Contains(err.Error(), "end of the recording (500ms)") {
						t.Errorf("a start at %v gives %v", start, err)
					}
				}
			}
		})
	}
}

func TestJoinedFilesAreReadWhole(t *testing.T) {
	for _, format := range []string{"opus", "mp3"} {
		data := toneFiles(t)[format]
		for _, src := range sources(slices.Concat(data, data)) {
			if got, err := readBytes(t, src, Options{}); err != nil || len(got[0]) < 16000 {
				t.Errorf("%s: the second half is lost: %v", format, err)
			}
		}
	}
}

// resealOgg mends the checksums of edited pages.
func resealOgg(data []byte) []byte {
	var sealed []byte
	src := bytes.NewReader(data)
	for page := (oggPage{}); page.read(src) == nil; sealed = append(sealed, page...) {
		binary.LittleEndian.PutUint32(page[oggChecksumAt:], page.checksum())
	}
	return append(sealed, data[len(sealed):]...)
}

func TestOpusHeader(t *testing.T) {
	data := contents(t, "testdata/tone.opus")
	plain, err := readBytes(t, asStream(data), Options{Rate: 16000})
	if err != nil {
		t.Fatal(err)
	}
	copy(data[bytes.Index(data, []byte("OpusHead"))+12:], little(uint32(44100), int16(-20*256)))
	r, err := NewReader(t.Context(), asStream(resealOgg(data)), Options{Rate: 16000})
	quiet, err := drain(r, err)
	if err != nil {
		t.Fatal(err)
	}
	if ratio := rms(quiet[0]) / rms(plain[0]); r.SourceRate() != 44100 || math.Abs(ratio-0.1) > 1e-6 {
		t.Errorf("a source rate of %d and a gain of %g, want 44100 and 0.1", r.SourceRate(), ratio)
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	t.Setenv("PATH", "")
	for format, data := range toneFiles(t) {
		for size := 0; size < len(data); size += 1 + len(data)/60 {
			if format == "opus" && bytes.HasPrefix(data[size:], []byte(oggMagic)) {
				continue // a live recording may stop after any page
			}
			for _, src := range sources(data[:size]) {
				_, err := readBytes(t, src, Options{})
				if !errors.Is(err, errTruncated) && (size > 400 || !errors.Is(err, ErrUnsupported)) {
					t.Errorf("%d of %d bytes of %s give %v", size, len(data), format, err)
				}
			}
		}
	}
}

func TestBadInput(t *testing.T) {
	t.Setenv("PATH", "")
	flip := func(format string) []byte {
		data := toneFiles(t)[format]
		data[len(data)-1] ^= 1
		return data
	}
	longFLAC := toneFiles(t)["flac"]
	longFLAC[21] |= 0x0f // the top bits of the number of samples
	longMP3 := toneFiles(t)["mp3"]
	longMP3[bytes.Index(longMP3, []byte("Info"))+8] = 0x7f
	longOpus := toneFiles(t)["opus"]
	longOpus[bytes.LastIndex(longOpus, []byte(oggMagic))+oggGranuleAt+5] = 1
	_, err := readBytes(t, bytes.NewReader(longOpus), Options{})
	checkError(t, err, ErrLimit, "24 hours")

	float := formatChunk(tagFloat, 1, 8000, 4, 32)
	for name, test := range map[string]struct {
		data  []byte
		kind  error
		words string
	}{
		"empty":         {nil, ErrUnsupported, "empty"},
		"text":          {[]byte("These are the minutes."), ErrUnsupported, "install ffmpeg"},
		"ADPCM":         {riff(formatChunk(2, 1, 8000, 256, 4), dataChunk([256]byte{})), ErrUnsupported, "install ffmpeg"},
		"shorten":       {sphere("sample_rate -i 8000\nsample_coding -s26 pcm,embedded-shorten-v2.00\n", nil), ErrUnsupported, "install ffmpeg"},
		"µ-law shorten": {sphere("sample_rate -i 8000\nsample_coding -s27 ulaw,embedded-shorten-v2.00\n", nil), ErrUnsupported, "sph2pipe"},
		"no samples":    {riff(mono16, dataChunk([]int16{})), ErrUnsupported, "no samples"},
		"no format":     {riff(dataChunk([]int16{1})), ErrDamaged, "no fmt chunk"},
		"no rate":       {sphere("sample_count -i 1\n", nil), ErrDamaged, "sample_rate"},
		"no channels":   {riff(formatChunk(tagPCM, 0, 8000, 2, 16), dataChunk([]int16{1})), ErrDamaged, "no channels"},
		"inconsistent":  {riff(formatChunk(tagPCM, 1, 8000, 2, 24), dataChunk([]int16{1})), ErrDamaged, "inconsistent"},
		"NaN":           {riff(float, dataChunk([]float32{0, float32(math.NaN())})), ErrDamaged, "NaN"},
		"infinite":      {riff(float, dataChunk([]float32{float32(math.Inf(-1))})), ErrDamaged, "infinite"},
		"flipped FLAC":  {flip("flac"), ErrDamaged, "CRC"},
		"flipped Opus":  {flip("opus"), ErrDamaged, "checksum"},
		"many channels": {riff(formatChunk(tagPCM, MaxChannels+1, 8000, 2, 16), dataChunk([]int16{1})), ErrLimit, "33 channels"},
		"slow":          {riff(formatChunk(tagPCM, 1, MinRate-1, 2, 16), dataChunk([]int16{1})), ErrLimit, "999 Hz"},
		"fast":          {riff(formatChunk(tagPCM, 1, MaxRate+1, 2, 16), dataChunk([]int16{1})), ErrLimit, "768001 Hz"},
		"long WAV":      {riff(mono16, little("data", uint32(25*3600*16000))), ErrLimit, "24 hours"},
		"long SPHERE":   {sphere("sample_rate -i 8000\nsample_coding -s4 ulaw\nsample_count -i 99999999999999999999\n", nil), ErrLimit, "24 hours"},
		"long FLAC":     {longFLAC, ErrLimit, "24 hours"},
		"long MP3":      {longMP3, ErrLimit, "24 hours"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "clip.wav")
			if err := os.WriteFile(path, test.data, 0o600); err != nil {
				t.Fatal(err)
			}
			_, err := readFile(t, path, Options{})
			checkError(t, err, test.kind, path+": ")
			_, err = readBytes(t, asStream(test.data), Options{})
			checkError(t, err, test.kind, test.words)
		})
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestEndlessStreamStopsAtTheLimit(t *testing.T) {
	header := riff(formatChunk(tagPCM, 1, MinRate, 2, 16), little("data", int32(-1)))
	_, err := readBytes(t, io.MultiReader(bytes.NewReader(header), zeros{}), Options{Start: 2 * MaxDuration})
	checkError(t, err, ErrLimit, "24 hours")
}

func TestOtherFailures(t *testing.T) {
	_, err := readFile(t, "absent.wav", Options{})
	checkError(t, err, fs.ErrNotExist, "absent.wav")
	if _, err := readFile(t, "testdata", Options{}); err == nil || strings.Count(err.Error(), "testdata") != 1 {
		t.Errorf("a folder gives %v", err)
	}
	for format, data := range toneFiles(t) {
		if _, err := readBytes(t, failingAfter(data[:len(data)-100]), Options{}); !errors.Is(err, errSource) {
			t.Errorf("%s: a failing source gives %v", format, err)
		}
	}
	for _, options := range []Options{{Rate: 1}, {Start: -1}, {Start: 2, End: 2}, {End: -1}} {
		if _, err := readFile(t, "testdata/tone.flac", options); err == nil {
			t.Errorf("%+v is accepted", options)
		}
	}
	for _, channels := range [][][]float32{nil, {{}}, {{1}, {1, 2}}, {{float32(math.NaN())}}} {
		if _, err := drain(FromSamples(8000, channels, Options{})); err == nil {
			t.Errorf("%v is accepted", channels)
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	r, err := Open(ctx, "testdata/tone.flac", Options{})
	cancel()
	_, err = drain(r, err)
	checkError(t, err, context.Canceled, "")
}

func TestPlainWAVAllocatesNothingPerBlock(t *testing.T) {
	r, err := NewReader(t.Context(), bytes.NewReader(wavOf(t, 16000, tone(440, 16000, 100000))), Options{Rate: 16000})
	if err != nil {
		t.Fatal(err)
	}
	block := [][]float32{make([]float32, 4000)}
	allocations := testing.AllocsPerRun(20, func() {
		if _, err := r.Read(block); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("%g allocations a block", allocations)
	}
}

func BenchmarkPlainWAV(b *testing.B) {
	const seconds = 20
	data, block := wavOf(b, 16000, tone(440, 16000, seconds*16000)), [][]float32{make([]float32, blockFrames)}
	for b.Loop() {
		r, err := NewReader(b.Context(), bytes.NewReader(data), Options{Rate: 16000})
		for err == nil {
			_, err = r.Read(block)
		}
	}
	b.ReportMetric(seconds*float64(b.N)/b.Elapsed().Seconds(), "×realtime")
}

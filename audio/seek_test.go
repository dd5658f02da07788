package audio

import (
	"bytes"
	"encoding/binary"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/timbre/internal/testenv"
)

func TestOpusGranulePositionsMayStartAnywhere(t *testing.T) {
	data := contents(t, encode(t, "a.opus", ""))
	expected, err := readBytes(t, asStream(data), Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, origin := range []int64{960, 48000 * 3600 * 100} {
		var shifted []byte
		src := bytes.NewReader(data)
		for page := (oggPage{}); page.read(src) == nil; shifted = append(shifted, page...) {
			if page.granule() > 0 {
				binary.LittleEndian.PutUint64(page[oggGranuleAt:], uint64(page.granule()+origin))
			}
		}
		for _, src := range sources(resealOgg(shifted)) {
			channels, err := readBytes(t, src, Options{Limit: 6 * time.Second})
			if err != nil {
				t.Fatal(err)
			}
			checkClose(t, channels[0], expected[0], 130)
		}
	}
}

func TestFFmpegSeeksToAPart(t *testing.T) {
	const rate, start = 16000, 25
	source := testenv.Data(t, "formats/one-clip/source.wav")
	for name, test := range map[string]struct {
		options   string
		tolerance int // in samples
	}{
		"aac.m4a":    {"-aac_coder fast -aac_pns 0", 0},
		"late.mov":   {"-c:a alac -output_ts_offset 3", 0},
		"alac.caf":   {"-c:a alac", 0},
		"pcm.aiff":   {"", 0},
		"vorbis.ogg": {"", 0},
		"opus.webm":  {"-compression_level 0", rate / 1000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), name)
			args := []string{"-stream_loop", "4", "-i", source}
			ffmpeg(t, slices.Concat(args, strings.Fields(test.options), []string{path})...)
			whole, err := readFile(t, path, Options{Rate: rate})
			if err != nil {
				t.Fatal(err)
			}
			r, err := Open(t.Context(), path, Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			skipped, err := r.track.decoder.(skipper).skip(int64(start * r.Rate()))
			if err != nil || skipped < int64((start-10)*r.Rate()) {
				t.Errorf("skipped %d frames: %v", skipped, err)
			}
			part, err := readFile(t, path, Options{Rate: rate, Start: start * time.Second})
			if err != nil {
				t.Fatal(err)
			}
			const margin = 200 // where resampling the part sees silence
			samples, from := part[0][margin:][:rate], start*rate+margin
			bestShift, bestError := 0, math.Inf(1)
			for shift := -test.tolerance; shift <= test.tolerance; shift++ {
				var sum float64
				for i, v := range samples {
					sum += math.Abs(float64(v - whole[0][from+shift+i]))
				}
				if sum < bestError {
					bestShift, bestError = shift, sum
				}
			}
			checkClose(t, samples, whole[0][from+bestShift:][:rate], 40)
			_, err = readFile(t, path, Options{Start: time.Hour})
			if err == nil || !strings.Contains(err.Error(), "(30") {
				t.Errorf("a start past the end gave %v", err)
			}
		})
	}
}

package audio

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"example.com/timbre/internal/testenv"
)

// mp3SNR is how far, in dB, the difference from ffmpeg's samples must lie below the signal.
const mp3SNR = 70

func TestMP3MatchesFFmpegAtEveryRateAndBitRate(t *testing.T) {
	source := testenv.Data(t, "formats/one-clip/source.wav")
	for _, rate := range []int{8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000} {
		bitRates := []int{8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}
		if rate >= 32000 {
			bitRates = []int{32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}
		}
		// One process encodes all files of a rate, and one decodes them.
		directory := t.TempDir()
		var paths, inputs, outputs []string
		encodeArgs := []string{"-ss", "1", "-t", "1", "-i", source}
		for _, bitRate := range bitRates {
			for _, pan := range []string{"pan=mono|c0=c0", "pan=stereo|c0=c0|c1=0.3*c0"} {
				path := filepath.Join(directory, fmt.Sprintf("%d-%d-%d.mp3", rate, bitRate, len(paths)%2+1))
				encodeArgs = append(encodeArgs, "-af", pan, "-ar", fmt.Sprint(rate),
					"-b:a", fmt.Sprint(bitRate, "k"), path)
				outputs = append(outputs, "-map", fmt.Sprint(len(paths)), "-f", "f32le", path+".raw")
				paths, inputs = append(paths, path), append(inputs, "-i", path)
			}
		}
		ffmpeg(t, encodeArgs...)
		ffmpeg(t, slices.Concat(inputs, outputs)...)
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Setenv("PATH", "")
				channels, err := readFile(t, path, Options{})
				if err != nil {
					t.Fatal(err)
				}
				snr := float64(mp3SNR)
				if rate == 24000 { // ffmpeg differs from mpg123 too at this rate
					snr = 35
				}
				checkClose(t, interleave(channels), floats(t, contents(t, path+".raw")), snr)
			})
		}
	}
}

func TestMP3AfterPaddingOrAPartialFrame(t *testing.T) {
	t.Setenv("PATH", "")
	data := contents(t, "testdata/tone.mp3")
	data = data[bytes.IndexByte(data, 0xff):]
	expected, err := readBytes(t, asStream(data), Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, src := range sources(slices.Concat([]byte("ID3\x04\x00\x00\x00\x00\x00\x02.."), make([]byte, 5000), data)) {
		channels, err := readBytes(t, src, Options{})
		if err != nil {
			t.Fatal(err)
		}
		checkClose(t, channels[0], expected[0], 130)
	}
	for _, src := range sources(data[parseMP3Header(data).size()+10:]) {
		channels, err := readBytes(t, src, Options{})
		if err != nil || len(channels[0]) < 7000 {
			t.Fatalf("a file that starts inside a frame: %v", err)
		}
		if ratio := rms(channels[0][4000:7000]) / rms(expected[0][4000:7000]); ratio < 0.95 || ratio > 1.05 {
			t.Errorf("the level is %g times the original's", ratio)
		}
	}
}

func TestMP3InsideAContainerGoesToFFmpeg(t *testing.T) {
	for _, name := range []string{"a.mp4", "a.mka", "a.caf", "a.w64"} {
		checkAgainstReference(t, encode(t, name, "-c:a libmp3lame -b:a 32k"))
	}
}

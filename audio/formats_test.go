package audio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/timbre/internal/testenv"
)

func run(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, program), args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return out
}

func ffmpeg(t *testing.T, args ...string) []byte {
	t.Helper()
	return run(t, "ffmpeg", append([]string{"-v", "error", "-nostdin"}, args...)...)
}

func floats(t *testing.T, raw []byte) []float32 {
	t.Helper()
	samples := make([]float32, len(raw)/4)
	if _, err := binary.Decode(raw, binary.LittleEndian, samples); err != nil {
		t.Fatal(err)
	}
	return samples
}

const scipyReader = `
import sys, numpy, scipy.io.wavfile
x = scipy.io.wavfile.read(sys.argv[1])[1]
if x.dtype.kind == "i":
    x = x / 2.0 ** (8 * x.dtype.itemsize - 1)
sys.stdout.buffer.write(x.astype("<f4").tobytes())
`

// reference returns a file's interleaved samples as another program reads them, and how many
// decibels below them a difference must lie.
func reference(t *testing.T, path string) (samples []float32, snr float64) {
	t.Helper()
	const lossless = 130
	has := func(parts ...string) bool {
		for _, part := range parts {
			if strings.Contains(filepath.Base(path), part) {
				return true
			}
		}
		return false
	}
	switch {
	case has("24bit-4byte"): // the values in hound's tests
		return []float32{-96. / (1 << 23), 23052. / (1 << 23), 8388607. / (1 << 23), -8360672. / (1 << 23)}, lossless
	case has("-be", "RIFX", "36bit", "45bit", "53bit"):
		return floats(t, run(t, "/usr/bin/python3", "-c", scipyReader, path)), lossless
	case has("opus"):
		return floats(t, run(t, "opusdec", "--quiet", "--float", "--rate", "48000", path, "-")), 40
	case has(".mp3"):
		snr = mp3SNR
	default:
		snr = lossless
	}
	return floats(t, ffmpeg(t, "-i", path, "-map", "0:a:0", "-f", "f32le", "-")), snr
}

// checkAgainstReference reads the file both by its path and as a stream.
func checkAgainstReference(t *testing.T, path string) {
	t.Helper()
	var options Options
	if strings.Contains(filepath.Base(path), "opus") {
		options.Rate = 48000
	}
	channels, err := readFile(t, path, options)
	if err != nil {
		t.Fatal(err)
	}
	want, snr := reference(t, path)
	checkClose(t, interleave(channels), want, snr)

	streamed, err := readBytes(t, asStream(contents(t, path)), options)
	if err != nil {
		t.Fatalf("as a stream: %v", err)
	}
	// In a pipe, ffmpeg cannot always find the padding at the end.
	got := interleave(streamed)
	if len(got) > len(want) && len(got) < len(want)+2048 {
		got = got[:len(want)]
	}
	checkClose(t, got, want, snr)
}

func TestFilesOfOtherPrograms(t *testing.T) {
	root := testenv.Data(t, "formats")
	for _, pattern := range []string{"one-clip/*", "wav/*/*", "flac/*", "containers/*"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		if len(paths) == 0 {
			t.Fatalf("no files match %s", pattern)
		}
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				for mark, cause := range map[string]string{"early-eof": "truncated", "incomplete": "truncated", "inconsistent": "inconsistent"} {
					if strings.Contains(path, mark) {
						_, err := readFile(t, path, Options{})
						checkError(t, err, ErrDamaged, path+": ")
						_, err = readBytes(t, asStream(contents(t, path)), Options{})
						checkError(t, err, ErrDamaged, cause)
						return
					}
				}
				checkAgainstReference(t, path)
			})
		}
	}
}

// encode saves the real clip with ffmpeg's given output options.
func encode(t *testing.T, name, options string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	args := append([]string{"-i", testenv.Data(t, "formats/one-clip/source.wav")}, strings.Fields(options)...)
	ffmpeg(t, append(args, path)...)
	return path
}

func TestEncoderSettings(t *testing.T) {
	for name, options := range map[string]string{
		"16k-mono.mp3":      "-b:a 32k",
		"22k-stereo.mp3":    "-ar 22050 -af pan=stereo|c0=c0|c1=0.3*c0 -b:a 48k",
		"24k-lowest.mp3":    "-ar 24000 -b:a 8k",
		"32k-no-note.mp3":   "-ar 32000 -write_xing 0 -write_id3v1 1 -metadata title=x",
		"48k-variable.mp3":  "-ar 48000 -af pan=stereo|c0=c0|c1=-0.5*c0 -q:a 4",
		"silk.opus":         "-b:a 10k -application voip -frame_duration 60",
		"hybrid.opus":       "-ar 48000 -b:a 24k -application voip",
		"celt-stereo.opus":  "-ar 48000 -af pan=stereo|c0=c0|c1=0.3*c0 -b:a 96k -frame_duration 5",
		"long-packets.opus": "-b:a 64k -frame_duration 120",
		"24-bit.flac":       "-sample_fmt s32 -af volume=0.7",
		"lossless.m4a":      "-c:a alac",
		"big-endian.aiff":   "",
		"lossless.caf":      "-c:a alac",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := encode(t, name, options)
			checkAgainstReference(t, path)

			whole, err := readFile(t, path, Options{Rate: 48000})
			if err != nil {
				t.Fatal(err)
			}
			part, err := readFile(t, path, Options{Rate: 48000, Start: 4 * time.Second, End: 5 * time.Second})
			if err != nil || len(part[0]) != 48000 {
				t.Fatalf("one second did not come as 48000 frames: %v", err)
			}
			const edge = 500 // where resampling the part sees silence
			checkClose(t, part[0][edge:48000-edge], whole[0][4*48000+edge:5*48000-edge], 40)

			data := contents(t, path)
			_, err = readBytes(t, bytes.NewReader(data[:len(data)*2/3+1]), Options{})
			if !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrUnsupported) {
				t.Errorf("two thirds of the file gave %v", err)
			}
		})
	}
}

func TestOpusAtSixteenKilohertz(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Data(t, "corpus/train"), "*0", "*", "*00.opus"))
	for _, path := range paths[:3] {
		got, err := readFile(t, path, Options{Rate: 16000})
		if err != nil {
			t.Fatal(err)
		}
		want := floats(t, run(t, "opusdec", "--quiet", "--float", "--rate", "16000", path, "-"))
		// opusdec goes by way of 48 kHz, through a filter that shifts the phase.
		checkClose(t, envelope(got[0]), envelope(want), 25)
		if len(got[0]) != len(want) {
			t.Errorf("%s: %d samples, want %d", path, len(got[0]), len(want))
		}
	}
}

func TestTruncatedContainers(t *testing.T) {
	for name, options := range map[string]string{
		"index-last.m4a": "", "index-first.m4a": "-movflags faststart", "a.webm": "", "vorbis.ogg": "", "adpcm.wav": "-c:a adpcm_ms",
		"a.aiff": "", "adts.aac": "", "8k.mp3": "-ar 8000",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := encode(t, name, options)
			if err := os.Truncate(path, int64(len(contents(t, path))/2+1)); err != nil {
				t.Fatal(err)
			}
			_, err := readFile(t, path, Options{})
			checkError(t, err, ErrDamaged, "truncated")
		})
	}
}

func TestFFmpegOpensNothingElse(t *testing.T) {
	target := encode(t, "private.mp3", "")
	for name, text := range map[string]string{
		"list.m3u8":  fmt.Sprintf("#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n%s\n#EXT-X-ENDLIST\n", target),
		"script.wav": "ffconcat version 1.0\nfile private.mp3\n",
		"notes.m4a":  strings.Repeat("These are the minutes of a meeting.\n", 100),
	} {
		path := filepath.Join(filepath.Dir(target), name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := readFile(t, path, Options{})
		checkError(t, err, ErrUnsupported, name)
	}
}

func TestFFmpegRefusals(t *testing.T) {
	dir := t.TempDir()
	silent, long := filepath.Join(dir, "silent.mp4"), filepath.Join(dir, "long.mka")
	ffmpeg(t, "-f", "lavfi", "-i", "color=size=16x16:duration=0.1", "-c:v", "mpeg4", silent)
	_, err := readFile(t, silent, Options{})
	checkError(t, err, ErrUnsupported, "no sound track")

	ffmpeg(t, "-f", "lavfi", "-i", "sine=duration=1", "-af", "asetpts=PTS*100000", "-c:a", "pcm_s16le", long)
	_, err = readFile(t, long, Options{})
	checkError(t, err, ErrLimit, "hours")
}

func TestFFmpegReportsAFailingSource(t *testing.T) {
	data := contents(t, encode(t, "a.aiff", ""))
	_, err := readBytes(t, failingAfter(data[:len(data)/2]), Options{})
	checkError(t, err, errSource, "")
}

func TestFFmpegTakesAnyFileName(t *testing.T) {
	data := contents(t, encode(t, "a.m4a", ""))
	t.Chdir(t.TempDir())
	for _, name := range []string{"-y", "pipe:1", "é %d 'a'.m4a"} {
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := readFile(t, name, Options{}); err != nil {
			t.Error(err)
		}
	}
	file, err := os.Open("-y")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := readFile(t, fmt.Sprint("/dev/fd/", file.Fd()), Options{}); err != nil {
		t.Error(err)
	}
}

func TestCancelStopsFFmpegOnAStalledStream(t *testing.T) {
	data := contents(t, encode(t, "a.aiff", ""))
	stalled, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	_, err := drain(NewReader(ctx, io.MultiReader(bytes.NewReader(data[:len(data)/2]), stalled), Options{}))
	checkError(t, err, context.DeadlineExceeded, "")
}

func TestOpusBelowItsBandwidthDoesNotAlias(t *testing.T) {
	path := filepath.Join(t.TempDir(), "high.opus")
	ffmpeg(t, "-f", "lavfi", "-i", "aevalsrc=0.25*sin(2*PI*1000*t)+0.25*sin(2*PI*11000*t):s=48000:d=1", "-b:a", "128k", path)
	got, err := readFile(t, path, Options{Rate: 16000})
	if err != nil {
		t.Fatal(err)
	}
	want := tone(1000, 16000, 16000)
	for i := range want {
		want[i] /= 2
	}
	checkClose(t, middle(got[0]), middle(want), 25)
}

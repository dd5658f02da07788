package audio

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// An ffmpegError is ffmpeg's own account of a failure.
type ffmpegError string

func (f ffmpegError) Error() string { return fmt.Sprintf("ffmpeg says %.200q", string(f)) }

// ffmpegLog gathers what matters from the standard error of ffmpeg.
type ffmpegLog struct {
	url        string
	opened     chan time.Duration  // delivers the container's stated length, or 0
	position   chan ffmpegPosition // delivers once, no later than the first sample
	closed     chan struct{}       // the fields below are final once this is closed
	complaint  string              // the first error
	truncation string              // a sign that the input ended early
	guessed    bool                // the format was taken from the name, not the content
}

var (
	logDuration  = regexp.MustCompile(`^\[info\]   Duration: (\d+):(\d+):([\d.]+)`)
	logInput     = regexp.MustCompile(`^\[info\] Input #0, (\w+)`)
	logTimestamp = regexp.MustCompile(`ashowinfo.* n:0 pts:(-?\d+) .* rate:(\d+) `)
	logProblem   = regexp.MustCompile(`^(?:\[[^]]* @ [^]]*\] )*\[(warning|error|fatal)\] (.*)`)
	// ffmpeg exits with 0 after most of these.
	logTruncation = regexp.MustCompile(`partial file|ended prematurely|moov atom not found|Input buffer exhausted|filesize and duration do not match`)
)

func (l *ffmpegLog) read(stderr io.Reader) {
	defer close(l.closed)
	var length time.Duration
	announce := sync.OnceFunc(func() { l.opened <- length })
	var container string
	var position ffmpegPosition
	announcePosition := sync.OnceFunc(func() { l.position <- position })
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		line := lines.Text()
		if m := logDuration.FindStringSubmatch(line); m != nil {
			length, _ = time.ParseDuration(m[1] + "h" + m[2] + "m" + m[3] + "s")
			announce()
		} else if strings.HasSuffix(line, "Stream mapping:") {
			announce()
		} else if m := logInput.FindStringSubmatch(line); m != nil {
			container = m[1]
		} else if m := logTimestamp.FindStringSubmatch(line); m != nil {
			sampleIndex, _ := strconv.ParseFloat(m[1], 64)
			rate, _ := strconv.ParseFloat(m[2], 64)
			position = ffmpegPosition{container, sampleIndex / rate}
		} else if strings.HasPrefix(line, "[info] Output #0") {
			announcePosition()
		} else if m := logProblem.FindStringSubmatch(line); m != nil {
			l.note(m[1], strings.TrimPrefix(m[2], l.url+": "))
		}
	}
	announce()
	announcePosition()
	_, _ = io.Copy(io.Discard, stderr) // after a line too long to scan
}

func (l *ffmpegLog) note(level, message string) {
	l.guessed = l.guessed || strings.Contains(message, "misdetection possible")
	if logTruncation.MatchString(message) {
		l.truncation = message
	}
	if level != "warning" && l.complaint == "" {
		l.complaint = message
	}
}

func (l *ffmpegLog) explain(exit error) error {
	switch {
	case l.truncation != "" && !l.guessed:
		return fmt.Errorf("%w (%s)", errTruncated, ffmpegError(l.truncation).Error())
	case exit == nil:
		return nil
	case strings.Contains(l.complaint, "matches no streams"):
		return fmt.Errorf("%w: it has no sound track", ErrUnsupported)
	case strings.Contains(l.complaint, "not on whitelist"):
		return fmt.Errorf("%w: it is a playlist or in no supported format; if it is audio, convert it to WAV or FLAC", ErrUnsupported)
	case l.complaint != "":
		return ffmpegError(l.complaint)
	default:
		return ffmpegError(exit.Error())
	}
}

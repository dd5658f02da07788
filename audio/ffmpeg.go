package audio

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// ffmpegFormats are the containers that ffmpeg may open. None can refer to another file or to an
// address, as playlists and concat scripts do.
const ffmpegFormats = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,eac3,flac,flv,gsm,matroska,mov,mp3," +
	"mpeg,mpegts,nistsphere,ogg,shn,tta,voc,w64,wav,wv"

// ffmpegDecoder reads the float WAV that an ffmpeg process writes.
type ffmpegDecoder struct {
	ctx     context.Context
	in      *input
	log     *ffmpegLog
	rate    int
	samples decoder
	stop    context.CancelFunc
	wait    func() error // for the end of the process, and the reason if it failed
}

// openFFmpeg starts ffmpeg, with inputOptions before its -i.
func openFFmpeg(ctx context.Context, in *input, what foreignFormatError, inputOptions ...string) (*track, error) {
	program, err := exec.LookPath("ffmpeg")
	if err != nil {
		return nil, fmt.Errorf("%w: %w; to read other formats, install ffmpeg (https://ffmpeg.org) and put it on PATH", ErrUnsupported, what)
	}
	running, stop := context.WithCancel(ctx)
	d := &ffmpegDecoder{ctx: ctx, in: in, stop: stop}
	output, log, err := d.start(exec.CommandContext(running, program, inputOptions...), in)
	if err != nil {
		stop()
		return nil, err
	}
	if <-log.opened > MaxDuration {
		return nil, errors.Join(errTooLong, d.Close())
	}
	t, err := openWAV(&input{Reader: bufio.NewReader(output)})
	if errors.Is(err, errTruncated) { // ffmpeg wrote nothing
		err = d.outcome(errNoSamples)
		if failure, ok := errors.AsType[ffmpegError](err); ok {
			err = fmt.Errorf("%w: %w, and %w", ErrUnsupported, what, failure)
		}
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.log, d.rate, d.samples, t.decoder = log, t.rate, t.decoder, d
	return t, nil
}

// connect returns the address at which ffmpeg finds the input, the protocols that it needs for that,
// and what to feed to its standard input, if anything.
func connect(cmd *exec.Cmd, in *input) (url, protocols string, feed io.Reader, err error) {
	if in.hasPortablePath() {
		return "file:" + in.path, "file", nil, nil
	}
	source := bufio.NewReader(in.fromStart())
	// MP4 and CAF usually keep their index after the samples.
	if head, _ := source.Peek(8); bytes.HasSuffix(head, []byte("ftyp")) || bytes.HasPrefix(head, []byte("caff")) {
		return connectSeekable(cmd, &cappedReader{src: source})
	}
	return "pipe:0", "pipe", source, nil
}

// hasPortablePath is false for a name such as /dev/stdin, which would mean something else in another process.
func (in *input) hasPortablePath() bool {
	return in.path != "" && !strings.HasPrefix(in.path, "/dev/") && !strings.HasPrefix(in.path, "/proc/")
}

// maxSpool bounds a stream that must be held whole.
const maxSpool = 512 << 20

type cappedReader struct {
	src  io.Reader
	read int
}

func (c *cappedReader) Read(p []byte) (int, error) {
	n, err := c.src.Read(p)
	if c.read += n; c.read > maxSpool {
		return 0, fmt.Errorf("%w: an MP4 or CAF stream is over %d MB; pass it as a file", ErrLimit, maxSpool>>20)
	}
	return n, err
}

func (d *ffmpegDecoder) start(cmd *exec.Cmd, in *input) (io.Reader, *ffmpegLog, error) {
	url, protocols, feed, err := connect(cmd, in)
	for _, file := range cmd.ExtraFiles {
		defer file.Close() // the process has its own copy
	}
	if err != nil {
		return nil, nil, err
	}
	cmd.Args = append(cmd.Args, "-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info", "-threads", "1",
		"-protocol_whitelist", protocols, "-format_whitelist", ffmpegFormats, "-copyts", "-i", url,
		"-map", "0:a:0", "-af", logFirstTimestamp, "-map_metadata", "-1",
		"-c:a", "pcm_f32le", "-f", "wav", "pipe:1")
	cmd.Env = append(cmd.Environ(), "AV_LOG_FORCE_NOCOLOR=1")
	stdin, errIn := cmd.StdinPipe()
	stdout, errOut := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	if err := errors.Join(errIn, errOut, errErr, cmd.Start()); err != nil {
		return nil, nil, fmt.Errorf("starting ffmpeg: %w", err)
	}

	// Nothing waits for the feeder, since a stalled source must not hold up Close.
	source := &watchedReader{src: feed, failure: make(chan error, 1)}
	go func() {
		if feed != nil {
			_, _ = io.Copy(stdin, source) // ffmpeg may stop reading early
		}
		_ = stdin.Close()
	}()
	log := &ffmpegLog{url: url, opened: make(chan time.Duration, 1), closed: make(chan struct{})}
	log.position = make(chan ffmpegPosition, 1)
	go log.read(stderr)
	d.wait = sync.OnceValue(func() error {
		<-log.closed
		err := cmd.Wait()
		select {
		case failure := <-source.failure:
			return failure
		default:
			return log.explain(err)
		}
	})
	return stdout, log, nil
}

func (d *ffmpegDecoder) decode(dst []float32) (int, error) {
	n, err := d.samples.decode(dst)
	if errors.Is(err, io.EOF) {
		err = d.outcome(io.EOF)
		if failure, ok := errors.AsType[ffmpegError](err); ok {
			err = damaged("%w", failure)
		}
	}
	return n, err
}

// outcome says why the output ended, or returns otherwise if all went well.
func (d *ffmpegDecoder) outcome(otherwise error) error {
	err := d.wait()
	switch {
	case d.ctx.Err() != nil:
		return d.ctx.Err()
	case err != nil:
		return err
	default:
		return otherwise
	}
}

// Close stops the process.
func (d *ffmpegDecoder) Close() error {
	d.stop()
	_ = d.wait()
	return nil
}

// A watchedReader keeps the error that ffmpeg would take for the end of its input.
type watchedReader struct {
	src     io.Reader
	failure chan error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.src.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure <- err
	}
	return n, err
}

package audio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Open starts to read an audio file. Every error, now or from the Reader, names the file.
func Open(ctx context.Context, path string, options Options) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := openStream(ctx, file, path, options)
	if err != nil {
		_ = file.Close()
		return nil, named(path, err)
	}
	r.file = file
	return r, nil
}

// NewReader starts to read encoded audio from src, which need not seek. It does not close src.
func NewReader(ctx context.Context, src io.Reader, options Options) (*Reader, error) {
	return openStream(ctx, src, "", options)
}

// FromSamples reads channels of equal length that are already in memory. It neither copies nor
// changes them.
func FromSamples(rate int, channels [][]float32, options Options) (*Reader, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	t, err := memoryTrack(rate, channels)
	if err != nil {
		return nil, err
	}
	return newReader(context.Background(), t, options)
}

func openStream(ctx context.Context, src io.Reader, path string, options Options) (*Reader, error) {
	if err := errors.Join(ctx.Err(), options.Validate()); err != nil {
		return nil, err
	}
	in, err := newInput(src, path)
	if err == nil && options.Offset > 0 {
		in, err = in.section(options.Offset)
	}
	if err != nil {
		return nil, err
	}
	t, err := openBuiltIn(in, options.Rate)
	if what, ok := errors.AsType[foreignFormatError](err); ok {
		t, err = openFFmpeg(ctx, in, what)
	}
	if err != nil {
		return nil, err
	}
	in.commit()
	return newReader(ctx, t, options)
}

// A foreignFormatError describes input that no built-in decoder takes, and that ffmpeg may.
type foreignFormatError string

func (f foreignFormatError) Error() string { return string(f) }

const errUnrecognised foreignFormatError = "it is not WAV, FLAC, Ogg Opus, MP3 or SPHERE"

// openBuiltIn chooses a decoder by the first bytes. Only Opus can make use of the wanted rate.
func openBuiltIn(in *input, rate int) (*track, error) {
	if _, err := in.Peek(1); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w: the file is empty", ErrUnsupported)
	} else if err != nil {
		return nil, err
	}
	if err := skipID3(in); err != nil {
		return nil, err
	}
	switch {
	case in.startsWith("RIFF", "RIFX", "RF64", "BW64"):
		return openWAV(in)
	case in.startsWith("fLaC"):
		return openFLAC(in)
	case in.startsWith(oggMagic):
		return openOpus(in, rate)
	case in.startsWith("NIST_1A"):
		return openSPHERE(in)
	case in.startsWith("FORM"):
		return nil, checkAIFF(in)
	default:
		return openMP3(in)
	}
}

// checkAIFF finds a truncated file, which ffmpeg would decode without a word, and hands on the rest.
func checkAIFF(in *input) error {
	const placeholder = 0x7f000000 // what sox leaves in a pipe
	if head, _ := in.Peek(11); bytes.HasSuffix(head, []byte("AIF")) && len(head) == 11 {
		if size := int64(binary.BigEndian.Uint32(head[4:])); size < placeholder {
			if err := checkPresent(in, size); err != nil {
				return err
			}
		}
	}
	return errUnrecognised
}

// named puts a file's path before an error that does not already hold it.
func named(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); path == "" || ok && cause.Path == path {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// skipID3 passes the tags that music players put before MP3, and sometimes before other formats.
func skipID3(in *input) error {
	const headerSize, hasFooter = 10, 0x10
	for {
		header, _ := in.Peek(headerSize)
		if len(header) < headerSize || !bytes.HasPrefix(header, []byte("ID3")) || header[3] > 4 {
			return nil
		}
		var size int64
		for _, b := range header[6:] {
			size = size<<7 | int64(b&0x7f)
		}
		if header[5]&hasFooter != 0 {
			size += headerSize
		}
		if err := in.skip(headerSize + size); err != nil {
			return cutShort(err, "an ID3 tag")
		}
	}
}

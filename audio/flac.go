package audio

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	flac "github.com/tphakala/go-flac"
	flacpcm "github.com/tphakala/go-flac/pcm"
)

type flacDecoder struct {
	*pcm
	stream *flacpcm.Decoder
	seeks  bool
	total  int64 // bytes of PCM that the header promises, or 0
	done   int64
}

func openFLAC(in *input) (*track, error) {
	var src io.Reader = in
	if in.file != nil {
		src = in.rest()
	}
	stream, err := flacpcm.NewDecoder(src)
	if endOfInput(err) {
		return nil, cutShort(err, "its FLAC header")
	} else if err != nil {
		return nil, damaged("its FLAC header is invalid: %w", err)
	}
	info := stream.Info()
	d := &flacDecoder{stream: stream, seeks: in.file != nil}
	d.pcm = newPCM(d, signedCoding((info.BitDepth+7)/8, info.BitDepth, binary.LittleEndian), info.Channels)
	frames := int64(info.TotalSamples)
	d.total = frames * int64(d.frameSize)
	return &track{decoder: d, rate: info.SampleRate, channels: info.Channels, frames: cmp.Or(frames, unknown)}, nil
}

// Read passes on the library's PCM, and explains its errors.
func (d *flacDecoder) Read(p []byte) (int, error) {
	n, err := d.stream.Read(p)
	d.done += int64(n)
	mismatch := errors.Is(err, flac.ErrMD5Mismatch)
	switch {
	case err == nil:
		return n, nil
	case d.done == d.total && d.total > 0 && !mismatch: // a tag may follow the last frame
		return n, io.EOF
	case errors.Is(err, flac.ErrTruncatedStream), d.done < d.total && (mismatch || endOfInput(err)):
		return n, fmt.Errorf("%w inside its FLAC frames", errTruncated)
	case endOfInput(err):
		return n, io.EOF
	default:
		return n, damaged("%w", err)
	}
}

func (d *flacDecoder) skip(frames int64) (int64, error) {
	if !d.seeks {
		return 0, nil
	}
	reached, err := d.stream.SeekToSample(frames)
	d.done = reached * int64(d.frameSize)
	switch {
	case err != nil || reached > frames:
		return 0, damaged("its FLAC frames are unreadable at the chosen start")
	case reached < frames && d.done < d.total:
		return 0, fmt.Errorf("%w before the chosen start", errTruncated)
	}
	return reached, nil
}

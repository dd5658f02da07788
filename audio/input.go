package audio

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
)

// maxStreamHeader bounds what is kept of a stream until its decoder is chosen. Cover art fits.
const maxStreamHeader = 64 << 20

// An input is encoded audio. Until commit it can go back to its first byte, even if it cannot seek.
type input struct {
	*bufio.Reader
	file *io.SectionReader // nil for a stream that cannot seek
	path string            // of a regular file that ffmpeg can open for itself, or empty
	tape *tape             // nil for a file
}

type randomAccess interface {
	io.ReaderAt
	io.Seeker
}

func newInput(src io.Reader, path string) (*input, error) {
	random, seeks := src.(randomAccess)
	if file, ok := src.(*os.File); ok {
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		seeks = info.Mode().IsRegular()
	}
	if !seeks {
		recorder := &tape{src: src, recording: true}
		return &input{Reader: bufio.NewReader(recorder), tape: recorder}, nil
	}
	start, err := random.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	end, err := random.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	return fileInput(io.NewSectionReader(random, start, end-start), path), nil
}

func fileInput(file *io.SectionReader, path string) *input {
	return &input{Reader: bufio.NewReader(file), file: file, path: path}
}

// section returns the input from a byte offset on.
func (in *input) section(offset int64) (*input, error) {
	if size := in.remaining(); size == unknown {
		return nil, fmt.Errorf("the offset (%d) needs a regular file", offset)
	} else if offset >= size {
		return nil, fmt.Errorf("the offset (%d) is not before the end of the file (%d bytes)", offset, size)
	}
	return fileInput(io.NewSectionReader(in.file, offset, in.file.Size()-offset), ""), nil
}

func (in *input) startsWith(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		head, _ := in.Peek(len(prefix))
		return string(head) == prefix
	})
}

// remaining is the number of unread bytes, or unknown for a stream.
func (in *input) remaining() int64 {
	if in.file == nil {
		return unknown
	}
	offset, _ := in.file.Seek(0, io.SeekCurrent) // a section cannot fail to tell its offset
	return in.file.Size() - offset + int64(in.Buffered())
}

// rest is a separate view of the unread part of a file.
func (in *input) rest() *io.SectionReader {
	size := in.remaining()
	return io.NewSectionReader(in.file, in.file.Size()-size, size)
}

func (in *input) skip(n int64) error {
	if in.file == nil || n <= int64(in.Buffered()) {
		_, err := io.CopyN(io.Discard, in.Reader, n)
		return err
	}
	if n > in.remaining() {
		return io.ErrUnexpectedEOF
	}
	_, err := in.file.Seek(n-int64(in.Buffered()), io.SeekCurrent)
	in.Reset(in.file)
	return err
}

// fromStart returns the whole input again, in place of in.
func (in *input) fromStart() io.Reader {
	if in.file != nil {
		return io.NewSectionReader(in.file, 0, in.file.Size())
	}
	return io.MultiReader(bytes.NewReader(in.tape.recorded), in.tape.src)
}

// commit gives up the way back to the start.
func (in *input) commit() {
	if in.tape != nil {
		in.tape.recording, in.tape.recorded = false, nil
	}
}

// A tape keeps a copy of what is read through it.
type tape struct {
	src       io.Reader
	recording bool
	recorded  []byte
}

func (t *tape) Read(p []byte) (int, error) {
	if len(t.recorded) > maxStreamHeader {
		return 0, fmt.Errorf("%w: over %d MB come before the first sample; pass it as a file", ErrLimit, maxStreamHeader>>20)
	}
	n, err := t.src.Read(p)
	if t.recording {
		t.recorded = append(t.recorded, p[:n]...)
	}
	return n, err
}

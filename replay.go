package timbre

import (
	"io"
	"math"
	"sync"
)

// replayBuffer keeps what has been read from a stream, so that it can be read again.
type replayBuffer struct {
	mutex  sync.Mutex
	stream io.Reader
	data   []byte
	err    error // what ended the stream
}

// newReader starts at the stream's first byte.
func (b *replayBuffer) newReader() io.Reader {
	// The wrapper hides Seek, since the length is unknown.
	return struct{ io.Reader }{io.NewSectionReader(b, 0, math.MaxInt64)}
}

// ReadAt reads from the stream no further than it must.
func (b *replayBuffer) ReadAt(p []byte, offset int64) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for int64(len(b.data)) < offset+int64(len(p)) && b.err == nil {
		var n int
		n, b.err = b.stream.Read(p[:min(int64(len(p)), offset+int64(len(p)-len(b.data)))])
		b.data = append(b.data, p[:n]...)
	}
	if n := copy(p, b.data[min(offset, int64(len(b.data))):]); n < len(p) {
		return n, b.err
	}
	return len(p), nil
}

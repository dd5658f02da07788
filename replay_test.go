package timbre

import (
	"bytes"
	"io"
	"testing"
	"testing/iotest"
)

func TestAReplayBufferGivesEachReaderTheWholeStream(t *testing.T) {
	content := bytes.Repeat([]byte("0123456"), 1000)
	buffer := &replayBuffer{stream: iotest.HalfReader(bytes.NewReader(content))}
	if _, err := io.CopyN(io.Discard, buffer.newReader(), 100); err != nil || len(buffer.data) != 100 {
		t.Errorf("reading 100 bytes buffers %d, with the error %v", len(buffer.data), err)
	}
	for range 2 {
		if err := iotest.TestReader(buffer.newReader(), content); err != nil {
			t.Error(err)
		}
	}
}

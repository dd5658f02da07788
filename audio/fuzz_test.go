package audio

import (
	"errors"
	"io"
	"math"
	"runtime/metrics"
	"testing"
	"time"
)

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// FuzzNewReader reaches every built-in parser: ID3, WAV, SPHERE, FLAC, Ogg, Opus and MP3.
func FuzzNewReader(f *testing.F) {
	f.Setenv("PATH", "")
	for _, data := range variants() {
		f.Add(data, true, uint16(0))
	}
	for _, format := range []string{"flac", "opus", "mp3"} {
		data := contents(f, "testdata/tone."+format)
		f.Add(data, true, uint16(400))
		f.Add(data, false, uint16(0))
	}
	f.Fuzz(func(t *testing.T, data []byte, seeks bool, startMillis uint16) {
		before := allocatedBytes()
		defer func() {
			if size := allocatedBytes() - before; size > 64<<20+4096*uint64(len(data)) {
				t.Errorf("%d bytes of input allocate %d", len(data), size)
			}
		}()
		src := sources(resealOgg(data))[1]
		if seeks {
			src = sources(resealOgg(data))[0]
		}
		start := time.Duration(startMillis) * time.Millisecond
		r, err := NewReader(t.Context(), src, Options{Rate: 16000, Start: start, End: start + 2*time.Second})
		if err != nil {
			if errors.Is(err, io.EOF) {
				t.Fatalf("an end of input is not explained: %v", err)
			}
			return
		}
		channels, _ := drain(r, nil)
		for _, samples := range channels {
			if len(samples) == 0 || len(samples) > 2*16000 || math.IsNaN(rms(samples)) {
				t.Fatalf("%d samples at a level of %g", len(samples), rms(samples))
			}
		}
	})
}

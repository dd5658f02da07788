package diarize

import (
	"cmp"
	"math"
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/linalg"
)

// Lengths in frames of the speech detector.
const (
	minSegmentFrames, maxSegmentFrames = 40, 160
	// maxRunFrames bounds the speech without a pause that is held in memory.
	maxRunFrames = 1000
	// A cut is at the lowest mean level within cutRadiusFrames of a frame.
	cutRadiusFrames = 6
)

// A Segment is a stretch of speech that is short enough to be taken for one speaker's.
type Segment struct {
	// Start and End are in seconds.
	Start, End float64
	// Track is 0 for the mix of the channels, and otherwise the channel.
	Track int
	// Channel is the channel that alone carries the speech, or 0.
	Channel int
	// Embedding has no vector if the segment is too short.
	Embedding embedding.Embedding
	// Confirmed is the seconds above the detector's higher threshold, and Level the peak in dB.
	Confirmed, Level float64
	// Moments are those of the cepstra, or nil if the embedder needs none.
	Moments []float32
}

func (s Segment) getSeconds() float64 { return s.End - s.Start }

// A Track cuts one stream of samples into segments that do not overlap, and embeds each.
type Track struct {
	spans  *encoder.SpanEncoder
	offset float64
	hop    int
	// minFrames and maxFrames bound the spans that are embedded. The segments of a longer span share its vector.
	minFrames, maxFrames int
	cosineBasis          linalg.Matrix[float32] // empty unless the segments need moments
	levels               []float32              // in dB, of each frame
	pending              []float32              // samples that do not fill a frame
	next                 int                    // the first frame that is in no segment or pause yet
	segments             []Segment
}

// NewTrack returns a track whose first sample is at offset seconds.
func NewTrack(workers *encoder.WorkerPool, offset float64) *Track {
	embedder := workers.Embedder
	spectrum := embedder.Detector.Spectrum
	// I-vectors need more speech than networks do.
	minFrames := max(minSegmentFrames, int(1.5*embedder.MinSpeechSeconds()/spectrum.Seconds(1)))
	t := &Track{
		spans: workers.NewSpanEncoder(), offset: offset, hop: spectrum.Hop(),
		minFrames: minFrames, maxFrames: max(maxSegmentFrames, 5*minFrames/2),
	}
	if embedder.Marking != nil {
		t.cosineBasis = newCosineBasis(spectrum.Bands)
	}
	return t
}

// Write adds samples at the speech detector's rate.
func (t *Track) Write(samples []float32) error {
	for block := range slices.Chunk(samples, 4*t.spans.Rate()) {
		t.appendLevels(block)
		if err := t.spans.Write(block); err != nil {
			return err
		}
		if err := t.cutRuns(false); err != nil {
			return err
		}
	}
	return nil
}

// Include has Finish solve another clip too, which costs little in the batch of the last spans.
func (t *Track) Include(clip *encoder.Statistics, receive func(embedding.Embedding)) {
	t.spans.QueueStatistics(clip, receive)
}

// Finish ends the stream, and returns its segments.
func (t *Track) Finish() ([]Segment, error) {
	if err := t.spans.Flush(); err != nil {
		return nil, err
	}
	err := cmp.Or(t.cutRuns(true), t.spans.SolveQueue())
	return t.segments, err
}

// appendLevels measures the first difference, which removes offsets and hum.
func (t *Track) appendLevels(samples []float32) {
	t.pending = append(t.pending, samples...)
	rest := t.pending
	for ; len(rest) >= t.hop; rest = rest[t.hop:] {
		distance := f32.EuclideanDistance(rest[:t.hop-1], rest[1:t.hop])
		t.levels = append(t.levels, float32(20*math.Log10(float64(distance)+1e-9)))
	}
	t.pending = append(t.pending[:0], rest...)
}

// cutRuns makes segments of each run of speech frames that has ended.
func (t *Track) cutRuns(isLast bool) error {
	for ready := min(t.spans.End(), len(t.levels)); ; {
		for t.next < ready && !t.spans.IsSpeech(t.next) {
			t.next++
		}
		t.spans.Discard(t.next)
		end := t.next
		for end < min(ready, t.next+maxRunFrames) && t.spans.IsSpeech(end) {
			end++
		}
		if end == t.next || end == ready && !isLast {
			return nil
		}
		if end == t.next+maxRunFrames {
			end = t.findCut(t.next+maxRunFrames/2, end-t.minFrames)
		}
		if err := t.addRun(t.next, end); err != nil {
			return err
		}
		t.next = end
	}
}

// addRun embeds the spans of a run of speech, and appends their segments.
func (t *Track) addRun(first, end int) error {
	for _, span := range t.split(first, end, t.minFrames, t.maxFrames) {
		firstIndex, parts := len(t.segments), t.split(span[0], span[1], minSegmentFrames, maxSegmentFrames)
		for _, part := range parts {
			_, confirmedCount := t.spans.CountSpeech(part[0], part[1])
			s := Segment{
				Start: t.offset + t.spans.Seconds(part[0]), End: t.offset + t.spans.Seconds(part[1]),
				Confirmed: t.spans.Seconds(confirmedCount), Level: float64(f32.Max(t.levels[part[0]:part[1]])),
			}
			if t.cosineBasis.Rows > 0 {
				s.Moments = computeMoments(t.spans.GetPower(part[0], part[1]), t.cosineBasis)
			}
			t.segments = append(t.segments, s)
		}
		spanFirst, spanEnd := t.crop(span[0], span[1])
		err := t.spans.Queue(spanFirst, spanEnd, func(e embedding.Embedding) {
			for i, part := range parts {
				s := &t.segments[firstIndex+i]
				s.Embedding = e
				s.Embedding.Speech *= float64(part[1]-part[0]) / float64(span[1]-span[0])
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// split returns the first and the end frame of each piece. It cuts at the quietest moments first, since speakers
// mostly change there.
func (t *Track) split(first, end, minFrames, maxFrames int) [][2]int {
	if end-first <= maxFrames {
		return [][2]int{{first, end}}
	}
	cut := t.findCut(first+minFrames, end-minFrames)
	return append(t.split(first, cut, minFrames, maxFrames), t.split(cut, end, minFrames, maxFrames)...)
}

// crop shortens the span of an encoder that runs for each one to a few lengths, whose plans the engine keeps.
func (t *Track) crop(first, end int) (int, int) {
	const stepFrames = 20
	excess := (end - first) % stepFrames
	if t.spans.IsPooled() || end-first < 2*stepFrames {
		excess = 0
	}
	return first + excess/2, end - (excess+1)/2
}

// findCut returns the quietest frame in [first, end).
func (t *Track) findCut(first, end int) (cut int) {
	lowest := float32(math.Inf(1))
	cut = first
	for frame := first; frame < end; frame++ {
		if level := f32.Sum(t.levels[frame-cutRadiusFrames : frame+cutRadiusFrames]); level < lowest {
			cut, lowest = frame, level
		}
	}
	return cut
}

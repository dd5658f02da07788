// Package live verifies a speaker while the audio arrives. A Listener embeds windows of the latest speech, and a Test
// decides from those.
package live

import (
	"errors"
	"fmt"
	"math"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/audio"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/encoder"
)

const (
	// BlockSeconds is the audio from one update to the next. Its 48 frames fill the tiles of a network's kernels.
	BlockSeconds = 0.48
	// MinRate is the lowest rate of a stream, in Hz.
	MinRate = 8000
	// MaxRate is the highest.
	MaxRate = 192_000

	// A window has the last windowSeconds of speech within maxSpanSeconds, and at least minWindowSeconds.
	windowSeconds, maxSpanSeconds, minWindowSeconds = 2.88, 10.0, 1.0
	// maxOverlap is how often an encoder that cannot pool its frames may embed each second of speech.
	maxOverlap = 3.2
	// After promptSeconds of speech, a pooled network takes two blocks at once. Reading its weights for each block
	// would take as long as its arithmetic.
	promptSeconds = 6
)

// A Block is what a Listener found in BlockSeconds of audio.
type Block struct {
	// Time and Speech are the seconds of audio and of speech so far.
	Time, Speech float64
	// Window is the embedding of the latest speech, or has no vector if none was due.
	Window embedding.Embedding
	// WindowStart and WindowEnd are the window's times.
	WindowStart, WindowEnd float64
	// NewSpeech is the window's seconds of speech that no earlier window had, and that repeat no earlier audio.
	NewSpeech float64
}

// A Listener turns samples into blocks, which do not depend on how the samples are divided. It is for one goroutine.
type Listener struct {
	embedder  *encoder.Embedder
	spans     *encoder.SpanEncoder
	resampler *audio.Resampler
	rate      int

	pending, resampled []float32
	sampleCount        int
	isDeferred         bool // resampled holds the previous block

	// The frames [first, countedEnd) are kept. Those from embeddedEnd on are in no window yet.
	first, embeddedEnd, countedEnd int
	// credit is the frames of speech that the encoder may embed now.
	credit                  float64
	speech, distinctSeconds float64
}

// NewListener takes the workers of a valid embedder, and the rate of the samples in Hz.
func NewListener(workers *encoder.WorkerPool, rate int) (*Listener, error) {
	if rate < MinRate || rate > MaxRate {
		return nil, fmt.Errorf("the rate is %d Hz, but must be from %d to %d", rate, MinRate, MaxRate)
	}
	spans := workers.NewLiveSpanEncoder()
	resampler, err := audio.NewResampler(rate, spans.Rate())
	return &Listener{embedder: workers.Embedder, spans: spans, resampler: resampler, rate: rate}, err
}

// Write adds samples, and calls use with each block that they complete.
func (l *Listener) Write(samples []float32, use func(Block) error) error {
	blockLength := int(math.Round(BlockSeconds * float64(l.rate)))
	for len(l.pending)+len(samples) >= blockLength {
		count := blockLength - len(l.pending)
		l.pending, samples = append(l.pending, samples[:count]...), samples[count:]
		block, err := l.readBlock(false)
		if err == nil {
			err = use(block)
		}
		if err != nil {
			return err
		}
	}
	l.pending = append(l.pending, samples...)
	return nil
}

// Flush ends the stream, and returns the block of the remaining samples.
func (l *Listener) Flush() (Block, error) { return l.readBlock(true) }

func (l *Listener) readBlock(last bool) (Block, error) {
	if energy := f32.SumOfSquares(l.pending); !(energy <= math.MaxFloat32) {
		return Block{}, errors.New("the stream holds samples that are NaN, infinite or far out of range")
	}
	l.resampled = l.resampler.Resample(l.resampled, l.pending, last)
	l.sampleCount, l.pending = l.sampleCount+len(l.pending), l.pending[:0]
	block := Block{Time: float64(l.sampleCount) / float64(l.rate), Speech: l.speech}
	if l.isDeferred = !l.isDeferred && !last && l.spans.IsPooled() && l.speech >= promptSeconds; l.isDeferred {
		return block, nil
	}
	err := l.spans.Write(l.resampled)
	if l.resampled = l.resampled[:0]; err == nil && last {
		err = l.spans.Flush()
	}
	if err == nil {
		err = l.embedWindow(&block, last)
	}
	block.Speech = l.speech
	return block, err
}

// embedWindow sets the block's window if one is due.
func (l *Listener) embedWindow(block *Block, last bool) (err error) {
	spans, end := l.spans, l.spans.End()
	blockCount, _ := spans.CountSpeech(l.countedEnd, end)
	l.countedEnd = end
	l.moveWindow(end)
	windowCount, confirmedCount := spans.CountSpeech(l.first, end)
	newCount, _ := spans.CountSpeech(max(l.embeddedEnd, l.first), end)
	l.credit = min(l.credit+maxOverlap*float64(blockCount), 2*windowSeconds/spans.Seconds(1))
	// At a pause the speech before it does not wait for credit.
	isDue := last || spans.IsPooled() || l.credit >= float64(windowCount) || blockCount == 0 && l.credit > 0
	isTooShort := spans.Seconds(windowCount) < minWindowSeconds && !(last && l.speech == 0)
	if !isDue || newCount == 0 || isTooShort || spans.Seconds(confirmedCount) < l.embedder.Detector.ConfirmSeconds {
		return nil
	}
	if block.Window, err = spans.Embed(l.first, end); err != nil {
		return err
	}
	l.credit -= float64(windowCount)
	l.embeddedEnd, l.speech = end, l.speech+spans.Seconds(newCount)
	distinctSeconds := max(l.speech-spans.Seconds(spans.CountRepeatedFrames()), l.distinctSeconds, spans.Seconds(1))
	block.NewSpeech, l.distinctSeconds = distinctSeconds-l.distinctSeconds, distinctSeconds
	block.Window.Speech = min(block.Window.Speech, distinctSeconds)
	block.WindowStart, block.WindowEnd = spans.Seconds(l.first), spans.Seconds(end)
	return nil
}

// moveWindow discards the frames before the window that stops at end.
func (l *Listener) moveWindow(end int) {
	first := end
	for count := 0; first > l.first && l.spans.Seconds(count) < windowSeconds &&
		l.spans.Seconds(end-first) < maxSpanSeconds; {
		if first--; l.spans.IsSpeech(first) {
			count++
		}
	}
	// With few distinct lengths, the engine reuses its plans.
	const alignment = 16
	l.first = max(l.first, first-first%alignment)
	l.spans.Discard(l.first)
}

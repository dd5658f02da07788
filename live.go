package timbre

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/live"
	"example.com/timbre/internal/model"
)

// LiveUpdateInterval is the audio from one update of a live verifier to the next.
const LiveUpdateInterval = time.Duration(live.BlockSeconds * float64(time.Second))

// MinLiveRate and MaxLiveRate bound the rate of live audio, in Hz.
const (
	MinLiveRate = live.MinRate
	MaxLiveRate = live.MaxRate
)

// LiveUpdate is the state of a live verification.
type LiveUpdate struct {
	// Time is the seconds of audio so far, and Speech the seconds of speech among them that have been scored.
	Time   float64 `json:"time"`
	Speech float64 `json:"speech_seconds"`
	// Decision is None until the evidence suffices. Same is withdrawn, to Different, when the voice changes.
	Decision Decision `json:"decision"`
	// LLR is the log-likelihood ratio of the speech since the voice last changed. In JSON it is named pending_llr
	// while the decision is None, and is left out before any speech has been scored.
	LLR float64 `json:"llr"`
	// Threshold is the LLR from which the decision is Same. It is above the model's at the start and after
	// changes of voice, since a stream is scored many times, and below it while the decision is Same.
	Threshold float64 `json:"threshold"`
	// Reason says why the decision is None, or that this update noticed a change of voice.
	Reason string `json:"reason,omitempty"`
	// Final marks the update that ends the stream.
	Final bool `json:"final,omitempty"`

	isScored bool
}

// MarshalJSON gives no llr where there is no decision.
func (u LiveUpdate) MarshalJSON() ([]byte, error) {
	type fields LiveUpdate
	shown := struct {
		fields
		LLR        *float64 `json:"llr,omitempty"`
		PendingLLR *float64 `json:"pending_llr,omitempty"`
	}{fields: fields(u)}
	if u.Decision != None {
		shown.LLR = &u.LLR
	} else if u.isScored {
		shown.PendingLLR = &u.LLR
	}
	return json.Marshal(shown)
}

// A LiveVerifier decides whether audio is of one speaker while it arrives, by a sequential test whose false accepts
// are bounded over the whole stream. Its memory does not grow with the stream. It is for one goroutine.
type LiveVerifier struct {
	listener *live.Listener
	test     *live.Test
	failure  error // of every later call
}

// NewLiveVerifier returns a verifier for a voice that this model has embedded, and one channel at a rate in Hz.
func (m *Model) NewLiveVerifier(voice embedding.Embedding, rate int) (*LiveVerifier, error) {
	b, err := m.backend()
	switch {
	case err != nil:
		return nil, err
	case m.model.Embedder == nil:
		return nil, model.ErrNoEmbedder
	case !m.IsCalibrated():
		return nil, errors.New("live verification needs likelihood ratios, which the method cosine does not give")
	}
	if err := CheckSpeech(voice); err != nil {
		return nil, fmt.Errorf("the voice to verify against: %w", err)
	}
	v := &LiveVerifier{}
	if v.listener, err = live.NewListener(m.workers, rate); err != nil {
		return nil, err
	}
	if v.test, err = live.NewTest(m.model.Embedder, b, voice, m.threshold); err != nil {
		return nil, err
	}
	return v, nil
}

// Write adds samples of any scale, and returns an update for each [LiveUpdateInterval] that they complete.
// How the samples are divided among calls changes no update.
func (v *LiveVerifier) Write(samples []float32) (updates []LiveUpdate, _ error) {
	if v.failure == nil {
		v.failure = v.listener.Write(samples, func(block live.Block) error {
			update, err := v.addBlock(block)
			if err == nil {
				updates = append(updates, update)
			}
			return err
		})
	}
	return updates, v.failure
}

// Finish ends the stream, and returns its final update. The decision is then None only without enough speech.
func (v *LiveVerifier) Finish() (LiveUpdate, error) {
	if v.failure != nil {
		return LiveUpdate{}, v.failure
	}
	v.failure = errors.New("the live verifier has finished")
	block, err := v.listener.Flush()
	if err != nil {
		return LiveUpdate{}, err
	}
	update, err := v.addBlock(block)
	if update.Final = true; update.Decision == None && update.isScored {
		update.Decision, update.Reason = Different, ""
	}
	return update, err
}

func (v *LiveVerifier) addBlock(block live.Block) (LiveUpdate, error) {
	t := v.test
	if err := t.Add(block); err != nil {
		return LiveUpdate{}, err
	}
	update := LiveUpdate{
		Time: block.Time, Speech: math.Round(100*block.Speech) / 100, Decision: None,
		LLR: t.LLR, Threshold: t.Threshold, isScored: t.IsScored,
	}
	switch {
	case t.State == live.Accepted:
		update.Decision = Same
	case t.State == live.Rejected:
		update.Decision = Different
	case t.IsScored:
		update.Reason = "the evidence is not yet sufficient"
	default:
		update.Reason = "the stream has too little speech"
	}
	if t.HasChanged {
		update.Reason = "the voice changed"
	}
	return update, nil
}

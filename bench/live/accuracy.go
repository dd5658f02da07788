package main

import (
	"context"
	"math"
	"slices"

	"example.com/timbre"
	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/live"
)

// A call is the blocks of a stream. They depend on no voiceprint, so one call serves many trials.
type call struct {
	Caller int
	Blocks []live.Block
	// Speech is the seconds of speech that had arrived at each block, by the detector for files.
	Speech []float64
	// Handover is the time at which another speaker takes over, or 0.
	Handover float64
}

// trialSet is all that the accuracy rows score.
type trialSet struct {
	Calls []call
	// Voices has a voiceprint for each caller, for each of enrolmentChannels.
	Voices [2][]embedding.Embedding
}

var enrolmentChannels = [2]string{"enrolled by telephone", "enrolled in wideband"}

func (b *bench) measureAccuracy(ctx context.Context) error {
	set, err := b.makeTrials(ctx)
	if err != nil {
		return err
	}
	return b.scoreTrials(set)
}

func (b *bench) makeTrials(ctx context.Context) (set trialSet, _ error) {
	for index, c := range b.callers {
		voices, err := b.enrol(ctx, c)
		if err != nil {
			return set, err
		}
		set.Voices[0], set.Voices[1] = append(set.Voices[0], voices[0]), append(set.Voices[1], voices[1])
		for variant := 0; variant == 0 || c.isTarget() && variant <= b.handoverCount; variant++ {
			made, err := b.listenToCall(ctx, index, variant)
			if err != nil {
				return set, err
			}
			set.Calls = append(set.Calls, made)
		}
	}
	return set, nil
}

// enrol returns a voiceprint for each of enrolmentChannels, which has no vector unless the caller is a target.
func (b *bench) enrol(ctx context.Context, c *caller) (voices [2]embedding.Embedding, _ error) {
	if !c.isTarget() {
		return voices, nil
	}
	wideband, err := joinRecordings(ctx, c.enrolment, 0, enrolmentSeconds)
	if err != nil {
		return voices, err
	}
	encoded, err := encodeTelephone(ctx, wideband)
	if err != nil {
		return voices, err
	}
	if voices[0], err = b.embed(ctx, decodeTelephone(encoded), telephoneRate); err == nil {
		voices[1], err = b.embed(ctx, wideband, harness.Rate)
	}
	return voices, err
}

// listenToCall makes a caller's whole call for variant 0, and otherwise one with a handover to a speaker of that sex.
func (b *bench) listenToCall(ctx context.Context, index, variant int) (call, error) {
	c, made, seconds := b.callers[index], call{Caller: index}, callSeconds
	others := slices.DeleteFunc(slices.Concat(b.callers[index+1:], b.callers[:index]), func(other *caller) bool {
		return other.sex != c.sex
	})
	if variant > 0 && len(others) > 0 {
		seconds = beforeHandover
	}
	encoded, err := makeCall(ctx, c.call, 3*variant, seconds)
	if err == nil && seconds == beforeHandover {
		var next []byte
		next, err = makeCall(ctx, others[variant%len(others)].call, 3*variant, afterHandover)
		made.Handover, encoded = float64(len(encoded))*secondsPerSample, append(encoded, next...)
	}
	if err != nil {
		return made, err
	}
	e, samples := b.loaded.Embedder, decodeTelephone(encoded)
	marks, err := e.Detector.NewStream(e.Spectrum).Mark(samples, telephoneRate)
	if err != nil {
		return made, err
	}
	listener, err := live.NewListener(&encoder.WorkerPool{Embedder: e}, telephoneRate)
	if err != nil {
		return made, err
	}
	frameCount, speechCount := 0, 0
	err = listener.Write(samples, func(block live.Block) error {
		for ; frameCount < len(marks) && e.Detector.Spectrum.Seconds(frameCount) < block.Time; frameCount++ {
			if marks[frameCount] {
				speechCount++
			}
		}
		made.Blocks = append(made.Blocks, block)
		made.Speech = append(made.Speech, e.Detector.Spectrum.Seconds(speechCount))
		return ctx.Err()
	})
	return made, err
}

// An outcome has +Inf for what did not happen.
type outcome struct {
	acceptSpeech float64 // seconds of speech before the first acceptance
	// noticeSeconds is from the handover to the end of the last acceptance.
	noticeSeconds                     float64
	isWithdrawn, isAcceptedAtHandover bool
}

func (b *bench) runTrial(c call, voice embedding.Embedding) (outcome, error) {
	o := outcome{acceptSpeech: math.Inf(1), noticeSeconds: math.Inf(1)}
	scorer, err := b.loaded.Backend("")
	if err != nil {
		return o, err
	}
	test, err := live.NewTest(b.loaded.Embedder, scorer, voice, b.loaded.Threshold)
	for i := 0; i < len(c.Blocks) && err == nil; i++ {
		wasAccepted, time := test.State == live.Accepted, c.Blocks[i].Time
		err = test.Add(c.Blocks[i])
		if test.State == live.Accepted {
			o.acceptSpeech, o.noticeSeconds = min(o.acceptSpeech, c.Speech[i]), math.Inf(1)
		} else if wasAccepted {
			o.isWithdrawn, o.noticeSeconds = true, time-c.Handover
		}
		if time <= c.Handover {
			o.isAcceptedAtHandover = test.State == live.Accepted
		}
	}
	return o, err
}

func (b *bench) scoreTrials(set trialSet) error {
	for channel, name := range enrolmentChannels {
		var impostors, accepts, notices []float64
		withdrawnCount, wholeCount := 0, 0
		for _, c := range set.Calls {
			for claimed, voice := range set.Voices[channel] {
				isImpostor := claimed != c.Caller
				isOtherSex := b.callers[claimed].sex != b.callers[c.Caller].sex
				if !voice.HasSpeech() || isOtherSex || isImpostor && c.Handover > 0 {
					continue
				}
				o, err := b.runTrial(c, voice)
				switch {
				case err != nil:
					return err
				case isImpostor:
					impostors = append(impostors, o.acceptSpeech)
					continue
				case o.isAcceptedAtHandover:
					notices = append(notices, o.noticeSeconds)
				case c.Handover == 0:
					if wholeCount++; o.isWithdrawn {
						withdrawnCount++
					}
				}
				accepts = append(accepts, o.acceptSpeech)
			}
		}
		b.printRow("Impostors that ever reach same, "+name, "%.2f%% of %d",
			findPercentWithin(impostors, callSeconds), len(impostors))
		b.printRow("Targets that reach same, "+name,
			"%.0f%% of %d within 3 s of speech, %.0f%% within 8 s; median %.1f s",
			findPercentWithin(accepts, 3), len(accepts), findPercentWithin(accepts, 8), findQuantile(accepts, 0.5))
		b.printRow("Targets that lose same in a whole call, "+name, "%d of %d", withdrawnCount, wholeCount)
		if len(notices) > 0 {
			b.printRow("Handovers noticed, "+name, "%.0f%% of %d within 5 s; median %.1f s",
				findPercentWithin(notices, 5), len(notices), findQuantile(notices, 0.5))
		}
	}
	return nil
}

func (b *bench) embed(ctx context.Context, samples []float32, rate int) (embedding.Embedding, error) {
	return b.public.Embed(ctx, timbre.Samples(samples, rate))
}

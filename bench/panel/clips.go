package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/corpus"
)

const (
	clipSeconds = 12
	clipPeak    = 0.5
)

// A clip is labelled mono audio.
type clip struct {
	id, speaker, session, sex string
	rate                      int
	samples                   []float32
}

// cutClips takes at most clipLimit clips from each speaker of the corpus at path, from each session in turn.
// A speaker with n sessions gets at most 2n−1, since a pair from one session is no trial.
func cutClips(ctx context.Context, path string, clipLimit int) ([]clip, error) {
	rows, err := corpus.Read(path, corpus.Options{})
	if err != nil {
		return nil, err
	}
	corpus.AddLibriSpeechSexes(path, rows)
	sexes := map[string]string{}
	speakers := map[string]map[string][]corpus.Row{}
	for _, row := range rows {
		if speakers[row.Speaker] == nil {
			speakers[row.Speaker] = map[string][]corpus.Row{}
		}
		sexes[row.Speaker] = row.Sex
		speakers[row.Speaker][row.Session] = append(speakers[row.Speaker][row.Session], row)
	}
	var clips []clip
	for _, speaker := range slices.Sorted(maps.Keys(speakers)) {
		unread := speakers[speaker]
		sessions := slices.Sorted(maps.Keys(unread))
		for index := range min(clipLimit, 2*len(sessions)-1) {
			session := sessions[index%len(sessions)]
			c := clip{speaker + "-" + strconv.Itoa(index), speaker, session, sexes[speaker], harness.Rate, nil}
			for ; len(unread[session]) > 0 && len(c.samples) < clipSeconds*c.rate; unread[session] = unread[session][1:] {
				samples, err := harness.Samples(ctx, unread[session][0])
				if err != nil {
					return nil, err
				}
				c.samples = append(c.samples, samples...)
			}
			if len(c.samples) >= clipSeconds*c.rate {
				c.samples = c.samples[:clipSeconds*c.rate]
				normalizePeak(c.samples)
				clips = append(clips, c)
			}
		}
	}
	if len(clips) == 0 {
		return nil, fmt.Errorf("%s has no session with %d s of audio", path, clipSeconds)
	}
	return clips, nil
}

func normalizePeak(samples []float32) {
	if peak := max(slices.Max(samples), -slices.Min(samples)); peak > 0 {
		for i := range samples {
			samples[i] *= clipPeak / peak
		}
	}
}

package train

import (
	"context"
	"fmt"

	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/train/dataset"
)

// Decode reads every row's audio. It names each bad file, and fails unless the job skips those.
func (j *Job) Decode(ctx context.Context, rows []corpus.Row, spectrum frontend.SpectrumConfig) (*Recordings, error) {
	recordings, err := dataset.Decode(ctx, j.Pool, j.Work, rows, spectrum)
	if err != nil {
		return nil, err
	}
	switch bad := recordings.Failures(); {
	case bad == nil:
	case j.SkipBad:
		j.warn("skipped these files:\n%v", bad)
	default:
		recordings.Close()
		return nil, fmt.Errorf("%w\nmend those files, or leave them out with --skip-bad", bad)
	}
	return recordings, nil
}

func (j *Job) newVariety(recordings *Recordings, heldOut map[string]bool) (*dataset.Variety, error) {
	return dataset.NewVariety(j.Config.Variety, j.Sources, j.Seed, recordings, heldOut)
}

// The types of package dataset that a Job's methods take.
type (
	// Recordings is a decoded corpus.
	Recordings = dataset.Recordings
	// Buffer is memory that Recordings.Read reuses.
	Buffer = dataset.Buffer
	// Copy is a recording under a corruption.
	Copy = dataset.Copy
)

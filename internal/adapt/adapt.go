// Package adapt adds a user's site to a back end as further conditions, from the site's noise and rooms or from
// its own recordings. Trials of speakers who were held out of the fit say whether the result is better.
package adapt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/scorer"
	"example.com/timbre/internal/train"
	trainscorer "example.com/timbre/internal/train/scorer"
)

const (
	// LeastSpeakers is the fewest speakers, each with two recordings or more, that labelled speech must have.
	LeastSpeakers = 12
	// LeastRecordings is the fewest recordings of any corpus.
	LeastRecordings = 60
	// LeastVoices is about the fewest people that recordings without labels must come from.
	LeastVoices = 20
	// LeastNoiseSeconds is the least noise to adapt to.
	LeastNoiseSeconds = 15

	maxRecordings, maxPerSpeaker = 3000, 24
	// siteSeconds is the audio that is embedded to adapt to noise.
	siteSeconds = 8000
)

// Job adapts one back end of a model. Its result does not depend on the pool.
type Job struct {
	Model *model.Model
	// Method names the back end. Empty is the default one.
	Method  string
	Seed    uint64
	Pool    parallel.Pool
	SkipBad bool
	Warn    func(message string)
}

// Check finds what is wrong with the model, before the long work.
func (j *Job) Check() error {
	_, err := j.backend()
	return err
}

func (j *Job) backend() (*backend.Backend, error) {
	b, err := j.Model.Backend(j.Method)
	if err == nil && b.Name == backend.MethodCosine {
		return nil, errors.New("the cosine has nothing to adapt: choose another --method, or train a back end on these vectors")
	}
	return b, err
}

// replaceBackend copies the model with an adapted back end in place of b, and records what that was fitted on.
// It returns no model unless the report says that it is better.
func (j *Job) replaceBackend(b, adapted *backend.Backend, r *Report) (*model.Model, *Report, error) {
	if r.Method = b.Name; !r.Better {
		return nil, r, nil
	}
	settings, err := json.Marshal(map[string]any{
		"adapt": map[string]any{"method": b.Name, "from": r.From, "change": r.Change},
	})
	m := *j.Model
	m.Backends = slices.Clone(m.Backends)
	m.Backends[slices.Index(m.Backends, b)] = adapted
	m.Trainings = append(slices.Clone(m.Trainings), model.Training{
		Settings: settings, Seed: j.Seed, Recordings: r.Recordings, Speakers: r.Speakers, NoiseTypes: r.NoiseTypes,
	})
	return &m, r, errors.Join(err, m.Validate())
}

// CheckNoise refuses too little noise.
func CheckNoise(sources *augment.Sources) error {
	if seconds := sources.NoiseSeconds(); seconds > 0 && seconds < LeastNoiseSeconds {
		return fmt.Errorf("adapting needs at least %d s of noise, and a few minutes are better; there are %.1f s",
			LeastNoiseSeconds, seconds)
	}
	return nil
}

// Noise adapts to a site's noises and rooms, by putting clean, labelled speech in them.
// The model is nil if it would be no better.
func (j *Job) Noise(
	ctx context.Context, sources *augment.Sources, reference []corpus.Row,
) (*model.Model, *Report, error) {
	b, err := j.backend()
	err = cmp.Or(err, j.Model.CheckAudio(), corpus.RequireSpeakers(reference),
		checkLabelled(getLabels(reference), "recordings"))
	if err != nil {
		return nil, nil, err
	}
	job := trainscorer.Job{
		Pool: j.Pool, Seed: j.Seed, Seconds: siteSeconds, Sources: sources, SkipBad: j.SkipBad, Warn: j.Warn,
	}
	samples, err := job.EmbedSite(ctx, j.Model.Embedder, reference)
	samples = scorer.Filter(samples, backend.Sample.HasSpeech)
	noisy := scorer.Filter(samples, func(s backend.Sample) bool { return s.Condition != "" })
	if err = cmp.Or(err, checkLabelled(noisy, "copies of the reference with speech at this site")); err != nil {
		return nil, nil, err
	}
	report := &Report{From: fromNoise, Recordings: len(reference), NoiseTypes: sources.Types()}
	return j.adaptLabelled(ctx, b, samples, report)
}

func getLabels(rows []corpus.Row) []backend.Sample {
	labels := make([]backend.Sample, len(rows))
	for i, row := range rows {
		labels[i] = train.SampleOf(row, embedding.Embedding{})
	}
	return labels
}

// checkLabelled refuses samples that give too few target trials. kind names them in the error.
func checkLabelled(samples []backend.Sample, kind string) error {
	counts, speakerCount := map[string]int{}, 0
	for _, s := range samples {
		if counts[s.Speaker]++; counts[s.Speaker] == 2 {
			speakerCount++
		}
	}
	if speakerCount < LeastSpeakers || len(samples) < LeastRecordings {
		return fmt.Errorf("adapting needs at least %d %s, and %d speakers who each have two or more; there are %d and %d",
			LeastRecordings, kind, LeastSpeakers, len(samples), speakerCount)
	}
	return nil
}

// selectRows cuts a large corpus down to what adapting can use, in an order that does not depend on the corpus's.
// It takes whole speakers, and draws on each of their sessions in turn.
func selectRows(rows []corpus.Row) []corpus.Row {
	bySpeaker, turns, taken := map[string][]corpus.Row{}, map[string]int{}, map[[2]string]int{}
	byID := func(a, b corpus.Row) int { return cmp.Compare(a.ID, b.ID) }
	for _, row := range slices.SortedFunc(slices.Values(rows), byID) {
		speaker, session := cmp.Or(row.Speaker, row.ID), [2]string{row.Speaker, row.Session}
		bySpeaker[speaker], turns[row.ID] = append(bySpeaker[speaker], row), taken[session]
		taken[session]++
	}
	speakers := slices.Sorted(maps.Keys(bySpeaker))
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(speakers), reflect.Swapper(speakers))
	var kept []corpus.Row
	for _, speaker := range speakers {
		own := bySpeaker[speaker]
		slices.SortStableFunc(own, func(a, b corpus.Row) int { return turns[a.ID] - turns[b.ID] })
		if kept = append(kept, own[:min(len(own), maxPerSpeaker)]...); len(kept) >= maxRecordings {
			break
		}
	}
	return kept
}

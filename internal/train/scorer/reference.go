package scorer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/corpus"
	core "example.com/timbre/internal/scorer"
)

const (
	// minSecondsPerSpeaker is the share of Job.Seconds that justifies one more speaker.
	minSecondsPerSpeaker = 60
	maxSessions          = 4
	// maxSessionSeconds bounds the audio that is read of a session, and maxSessionRows the files.
	maxSessionSeconds, maxSessionRows = 30, 40
	// minExcerptSeconds is the least audio that can hold enough speech for an embedding.
	minExcerptSeconds = 1.5
)

// A ReadFunc returns the first maxSeconds of a row's audio as one channel at the encoder's rate.
// It is called concurrently, with different values of worker.
type ReadFunc func(ctx context.Context, worker, rowIndex int, maxSeconds float64) ([]float32, error)

// excerpt is the concatenated audio of a session, or half of it if the speaker has no other.
type excerpt struct {
	labels  core.Sample
	samples []float32
}

// speaker has at least one excerpt. No two of them share audio.
type speaker []excerpt

// selectSessions returns row indices by speaker and session, for as many speakers as the budget justifies.
// Held-out speakers come first, and then domains take turns, each with its multi-session speakers first.
func (j Job) selectSessions(rows []corpus.Row, random *rand.Rand) [][][]int {
	sessions := map[[2]string]map[string][]int{}
	indices := make([]int, len(rows))
	for i := range indices {
		indices[i] = i
	}
	slices.SortFunc(indices, func(a, b int) int { return cmp.Compare(rows[a].ID, rows[b].ID) })
	for _, i := range indices {
		key := [2]string{rows[i].Condition, rows[i].Speaker}
		if sessions[key] == nil {
			sessions[key] = map[string][]int{}
		}
		sessions[key][rows[i].Session] = append(sessions[key][rows[i].Session], i)
	}
	keys := slices.SortedFunc(maps.Keys(sessions), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	random.Shuffle(len(keys), func(a, b int) { keys[a], keys[b] = keys[b], keys[a] })
	slices.SortStableFunc(keys, func(a, b [2]string) int { return min(len(sessions[b]), 2) - min(len(sessions[a]), 2) })
	ranks, counts := map[[2]string]int{}, map[string]int{}
	for _, key := range keys {
		if counts[key[0]]++; !j.HeldOut[key[1]] {
			ranks[key] = counts[key[0]]
		}
	}
	slices.SortStableFunc(keys, func(a, b [2]string) int { return ranks[a] - ranks[b] })
	var selected [][][]int
	for _, key := range keys[:min(len(keys), max(minConditionSpeakers, int(j.Seconds/minSecondsPerSpeaker)))] {
		var own [][]int
		for _, name := range slices.Sorted(maps.Keys(sessions[key]))[:min(len(sessions[key]), maxSessions)] {
			own = append(own, sessions[key][name][:min(len(sessions[key][name]), maxSessionRows)])
		}
		selected = append(selected, own)
	}
	return selected
}

// readSpeakers decodes the audio of the selected speakers, and omits those who have too little.
func (j Job) readSpeakers(ctx context.Context, rows []corpus.Row, rate int, random *rand.Rand) ([]speaker, error) {
	selected := j.selectSessions(rows, random)
	speakers, failures := make([]speaker, len(selected)), make([]error, len(rows))
	advance := j.Pool.Stage("reading the reference", len(selected))
	err := j.Pool.Each(ctx, len(selected), func(worker, s int) error {
		defer advance(1)
		for _, indices := range selected[s] {
			var samples []float32
			for _, i := range indices {
				remaining := maxSessionSeconds - float64(len(samples))/float64(rate)
				if remaining < 1 {
					break
				}
				part, err := j.Read(ctx, worker, i, remaining)
				if failures[i] = err; err == nil && len(part) > 0 {
					samples = append(samples, part...)
					appended := samples[len(samples)-len(part):]
					f32.Scale(appended, appended, 0.5/max(f32.MaxAbs(part), 1e-20))
				}
			}
			if row := rows[indices[0]]; float64(len(samples)) >= minExcerptSeconds*float64(rate) {
				speakers[s] = append(speakers[s], excerpt{core.Sample{
					Speaker: row.Speaker, Session: row.Session, Sex: row.Sex, Source: row.ID, Domain: row.Condition,
					HeldOut: j.HeldOut[row.Speaker],
				}, samples})
			}
		}
		if len(speakers[s]) == 1 && float64(len(speakers[s][0].samples)) >= 2*minExcerptSeconds*float64(rate) {
			first, second := speakers[s][0], speakers[s][0]
			middle := len(first.samples) / 2
			first.samples, second.samples = first.samples[:middle], second.samples[middle:]
			second.labels.Source += "\x00second half"
			speakers[s] = speaker{first, second}
		}
		return ctx.Err()
	})
	switch failure := errors.Join(failures...); {
	case err != nil:
		return nil, err
	case failure != nil && !j.SkipBad:
		return nil, fmt.Errorf("%w\nmend those files, or leave them out with --skip-bad", failure)
	case failure != nil && j.Warn != nil:
		j.Warn(fmt.Sprintf("skipped these files:\n%v", failure))
	}
	return slices.DeleteFunc(speakers, func(s speaker) bool { return len(s) == 0 }), nil
}

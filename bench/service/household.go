package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tphakala/simd/f32"

	"example.com/timbre"
	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/speakers"
)

const (
	householdSize       = 5
	householdCount      = 100
	enrolledClipCount   = 2
	commandsPerSpeaker  = 12
	commandSamples      = 2 * harness.Rate
	commandSNRDecibels  = 10
	strangerPrior       = 0.1
	strangerTrialCount  = 7 // with 5 × 12 members' commands, a tenth of a household's trials
	calibrationBinCount = 5
)

// A resident is a speaker with clips from their first session, and noisy commands from their others.
type resident struct {
	name, sex          string
	enrolled, commands []embedding.Embedding
}

// householdTally counts the decisions, and bins every posterior against whether its hypothesis was true.
type householdTally struct {
	named, misnamed, undecided, strangersNamed share
	bins                                       [calibrationBinCount]struct{ count, posteriorSum, trueCount float64 }
}

func (b *bench) household(ctx context.Context) error {
	residents, err := b.embedResidents(ctx)
	if err != nil {
		return err
	}
	var set embedding.Set
	for _, r := range residents {
		for _, clip := range r.enrolled {
			add(&set, r.name, clip)
		}
	}
	store, _, err := b.newStore(ctx, &set)
	if err != nil {
		return err
	}
	defer store.Close()
	var t householdTally
	random := rand.New(rand.NewPCG(3, 4))
	for i := range householdCount {
		sex := residents[random.IntN(len(residents))].sex
		drawn := slices.DeleteFunc(slices.Clone(residents), func(r *resident) bool { return r.sex != sex })
		if len(drawn) <= householdSize {
			return fmt.Errorf("it needs over %d speakers of each sex with several sessions", householdSize)
		}
		random.Shuffle(len(drawn), func(i, j int) { drawn[i], drawn[j] = drawn[j], drawn[i] })
		if err := t.addHousehold(ctx, store, fmt.Sprint(i), drawn, random); err != nil {
			return err
		}
	}
	b.report("Households of five", "Names %v members' commands rightly and %.1f%% wrongly; %.1f%% have too little speech. "+
		"Names %v strangers' commands", t.named, t.misnamed.getPercent(), t.undecided.getPercent(), t.strangersNamed)
	var bins []string
	for _, bin := range t.bins {
		bins = append(bins, fmt.Sprintf("%.3f and %.3f of %.0f", bin.posteriorSum/bin.count, bin.trueCount/bin.count, bin.count))
	}
	b.report("Their posteriors", "Mean and share true, in five bins: %s", strings.Join(bins, "; "))
	return nil
}

// addHousehold makes a group of the first of the drawn residents, with the others as its strangers.
func (t *householdTally) addHousehold(
	ctx context.Context, store *speakers.Store, group string, drawn []*resident, random *rand.Rand,
) error {
	view, err := store.WithGroup(group)
	if err == nil {
		view, err = view.WithStrangerPrior(strangerPrior)
	}
	var names, truths []string
	var commands []embedding.Embedding
	for _, member := range drawn[:householdSize] {
		names, commands = append(names, member.name), append(commands, member.commands...)
		truths = append(truths, slices.Repeat([]string{member.name}, commandsPerSpeaker)...)
	}
	for range strangerTrialCount {
		stranger := drawn[householdSize+random.IntN(len(drawn)-householdSize)]
		commands, truths = append(commands, stranger.commands[random.IntN(commandsPerSpeaker)]), append(truths, "")
	}
	if err = errors.Join(err, store.AddMembers(ctx, group, names...)); err != nil {
		return err
	}
	for i, command := range commands {
		found, err := view.IdentifyEmbedding(ctx, command, householdSize)
		if err != nil {
			return err
		}
		t.addTrial(found, truths[i])
	}
	return nil
}

// addTrial takes an empty truth for a stranger.
func (t *householdTally) addTrial(found speakers.Identification, truth string) {
	if truth == "" {
		t.strangersNamed.count(found.Speaker != "")
	} else {
		t.named.count(found.Speaker == truth)
		t.misnamed.count(found.Speaker != truth && found.Speaker != "")
		t.undecided.count(found.Decision == timbre.None)
	}
	if found.Decision == timbre.None {
		return
	}
	for _, hypothesis := range append(found.Candidates, speakers.Candidate{Posterior: found.StrangerPosterior}) {
		bin := &t.bins[min(int(hypothesis.Posterior*calibrationBinCount), calibrationBinCount-1)]
		bin.count, bin.posteriorSum = bin.count+1, bin.posteriorSum+hypothesis.Posterior
		if hypothesis.Speaker == truth {
			bin.trueCount++
		}
	}
}

func (b *bench) embedResidents(ctx context.Context) ([]*resident, error) {
	noises, err := b.readNoises(ctx)
	if err != nil {
		return nil, err
	}
	rowsBySpeaker := map[string][]corpus.Row{}
	for _, row := range b.recordings {
		rowsBySpeaker[row.Speaker] = append(rowsBySpeaker[row.Speaker], row)
	}
	names := slices.Sorted(maps.Keys(rowsBySpeaker))
	residents := make([]*resident, len(names))
	err = parallel.Pool{}.Each(ctx, len(names), func(_, i int) (err error) {
		residents[i], err = b.embedResident(ctx, rowsBySpeaker[names[i]], noises, rand.New(rand.NewPCG(1, uint64(i))))
		return err
	})
	if residents = slices.DeleteFunc(residents, func(r *resident) bool { return r == nil }); err == nil && len(residents) == 0 {
		err = errors.New("no speaker has several sessions")
	}
	return residents, err
}

// embedResident returns nil for a speaker with one session.
func (b *bench) embedResident(
	ctx context.Context, rows []corpus.Row, noises [][]float32, random *rand.Rand,
) (*resident, error) {
	isFirstSession := func(row corpus.Row) bool { return row.Session == rows[0].Session }
	later := slices.DeleteFunc(slices.Clone(rows), isFirstSession)
	if len(later) == 0 {
		return nil, nil
	}
	first := slices.DeleteFunc(slices.Clone(rows), func(row corpus.Row) bool { return !isFirstSession(row) })
	r := &resident{name: rows[0].Speaker, sex: fmt.Sprint(rows[0].Sex)}
	for _, row := range first[:min(len(first), enrolledClipCount)] {
		clip, err := b.model.Embed(ctx, timbre.File(row.Path).Channel(row.Channel).Part(row.Start, row.End))
		if err != nil {
			return nil, err
		}
		r.enrolled = append(r.enrolled, clip)
	}
	const commandsPerRecording = 4
	for len(r.commands) < commandsPerSpeaker {
		speech, err := harness.Samples(ctx, later[random.IntN(len(later))])
		if err != nil {
			return nil, err
		}
		for range commandsPerRecording {
			command, noise := cutCommand(speech, random), cutCommand(noises[random.IntN(len(noises))], random)
			powerRatio := float64(f32.DotProduct(command, command) / max(f32.DotProduct(noise, noise), 1e-12))
			f32.AddScaled(command, float32(math.Sqrt(powerRatio/math.Pow(10, commandSNRDecibels/10))), noise)
			clip, err := b.model.Embed(ctx, timbre.Samples(command, harness.Rate))
			if err != nil {
				return nil, err
			}
			r.commands = append(r.commands, clip)
		}
	}
	return r, nil
}

// cutCommand copies a command's length from a random offset. A shorter recording is looped.
func cutCommand(samples []float32, random *rand.Rand) []float32 {
	offset, command := random.IntN(max(len(samples)-commandSamples, 0)+1), make([]float32, commandSamples)
	for i := range command {
		command[i] = samples[(offset+i)%len(samples)]
	}
	return command
}

func (b *bench) readNoises(ctx context.Context) (noises [][]float32, err error) {
	if b.noise == "" {
		return nil, errors.New("it needs -noise")
	}
	rows, err := corpus.Read(b.noise, corpus.Options{})
	for _, row := range rows {
		samples, err := harness.Samples(ctx, row)
		if err != nil {
			return nil, err
		}
		noises = append(noises, samples)
	}
	return noises, err
}

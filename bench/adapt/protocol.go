package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/train"
	"example.com/timbre/metric"
)

// protocol is the evaluation speech, with its trials across sessions and within a sex.
type protocol struct {
	recordings *train.Recordings
	trials     *corpus.Trials
	embedded   map[[2]string][]embedding.Embedding // by embedder and condition
}

func newProtocol(ctx context.Context, list string, m *model.Model) (*protocol, error) {
	rows, err := corpus.Read(list, corpus.Options{})
	if err = cmp.Or(err, m.CheckAudio()); err != nil {
		return nil, err
	}
	p := &protocol{embedded: map[[2]string][]embedding.Embedding{}}
	if p.trials, err = corpus.MakeTrials(rows); err == nil {
		p.recordings, err = (&train.Job{}).Decode(ctx, rows, m.Embedder.Spectrum)
	}
	return p, err
}

func embed(ctx context.Context, m *model.Model, recordings *train.Recordings, sources *augment.Sources, c augment.Condition) ([]embedding.Embedding, error) {
	copies := make([]train.Copy, len(recordings.Rows))
	for i, row := range recordings.Rows {
		copies[i] = train.Copy{Recording: i, Corruption: sources.Describe(c, 0, row.ID)}
	}
	return (&train.Job{Sources: sources}).EmbedCopies(ctx, m.Embedder, recordings, copies)
}

// measure prints a case's rows. Every embedding is made by the model before adapting, as a stored voiceprint would be.
func (p *protocol) measure(ctx context.Context, name string, e experiment, out io.Writer) (err error) {
	var clean augment.Condition
	pairs := [][2]augment.Condition{{clean, clean}}
	for _, c := range e.conditions {
		pairs = append(pairs, [2]augment.Condition{clean, c}, [2]augment.Condition{c, c})
	}
	for _, pair := range pairs {
		var sides [2][]embedding.Embedding
		for i, c := range pair {
			key := [2]string{e.before.Embedder.ID, c.String()}
			if p.embedded[key] == nil {
				if p.embedded[key], err = embed(ctx, e.before, p.recordings, e.sources, c); err != nil {
					return err
				}
			}
			sides[i] = p.embedded[key]
		}
		old, oldErr := p.score(e.before.Backends[0], sides)
		adapted, err := p.score(e.after.Backends[0], sides)
		if err = cmp.Or(oldErr, err); err != nil {
			return err
		}
		from, to := old.At(e.before.Threshold), adapted.At(e.before.Threshold)
		fmt.Fprintf(out, "| %s | %v, %v | %.2f → %.2f | %+.1f%% | %.1f → %.1f | %.2f → %.2f | %.3f → %.3f |\n", name, pair[0], pair[1],
			100*old.EER(), 100*adapted.EER(), 100*(adapted.EER()/old.EER()-1), 100*from.Miss, 100*to.Miss,
			100*from.FalseAccept, 100*to.FalseAccept, old.Cllr(), adapted.Cllr())
	}
	return nil
}

func (p *protocol) score(b *backend.Backend, sides [2][]embedding.Embedding) (*metric.Scores, error) {
	enroll, enrollErr := b.Prepare(backend.Singles(sides[0]))
	test, err := b.Prepare(backend.Singles(sides[1]))
	if err = cmp.Or(enrollErr, err); err != nil {
		return nil, err
	}
	matched, err := b.Match(enroll, test)
	if err != nil {
		return nil, err
	}
	index, block := corpus.NewIndex(corpus.IDs(p.recordings.Rows)), make([]float64, enroll.Len()*test.Len())
	rowsOf := func(ids []string) (rows []int) {
		for _, id := range ids {
			row, _ := index.Find(id)
			rows = append(rows, row)
		}
		return rows
	}
	matched.Block(block, 0, enroll.Len())
	enrolled, tested, scores := rowsOf(p.trials.Enroll), rowsOf(p.trials.Test), map[bool][]float64{}
	for i, pair := range p.trials.Pairs {
		target := p.trials.Labels[i] == corpus.Target
		scores[target] = append(scores[target], block[enrolled[pair.Enroll]*test.Len()+tested[pair.Test]])
	}
	return metric.New(scores[true], scores[false])
}

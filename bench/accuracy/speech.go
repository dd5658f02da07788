package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/evaluate"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/fileio/table"
	"example.com/timbre/metric"
)

// listName is the table in each version's folder. It has the corpus's rows, with their ids and in their order.
const listName = "list.tsv"

// speech is a corpus with the noise that may be added to it.
type speech struct {
	*work
	rows   []corpus.Row
	noise  string
	folder string // of the steps that depend on those two
}

func newSpeech(w *work, role, list, noise string) (speech, error) {
	rows, err := corpus.Read(list, corpus.Options{})
	if err != nil {
		return speech{}, err
	}
	if err := corpus.RequireSpeakers(rows); err != nil {
		return speech{}, fmt.Errorf("%s: %w", list, err)
	}
	key, err := harness.HashFile(list, noise)
	return speech{w, rows, noise, filepath.Join(w.Directory, role+"-"+key)}, err
}

// audio returns the table of a version's WAV files.
func (s speech) audio(ctx context.Context, v version) (string, error) {
	dir, err := s.Ensure(s.audioFolder(v), func(draft string) error {
		if v == clean {
			return s.decode(ctx, draft)
		}
		source, err := s.audio(ctx, clean)
		if err != nil {
			return err
		}
		return s.Run(ctx, s.timbre, "augment", source, "-o", draft, "--noise", s.noise, "--condition", v.corruption)
	})
	return filepath.Join(dir, listName), err
}

func (s speech) audioFolder(v version) string { return filepath.Join(s.folder, "audio", v.String()) }

func (s speech) decode(ctx context.Context, dir string) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	cells := make([][]string, len(s.rows))
	err := s.pool.Each(ctx, len(s.rows), func(_, i int) error {
		r, name := s.rows[i], fmt.Sprintf("%08d.wav", i)
		cells[i] = []string{r.ID, r.Speaker, r.Session, r.Sex, name}
		_, err := harness.Decode(ctx, r, filepath.Join(dir, name))
		return err
	})
	if err != nil {
		return err
	}
	return outfile.Write(filepath.Join(dir, listName), func(w io.Writer) error {
		return table.Write(w, []string{"id", "speaker", "session", "sex", "path"}, cells)
	})
}

// protocol is the evaluation speech with its trials, which are the same in every condition.
type protocol struct {
	speech
	trials     *corpus.Trials
	trialsFile string
}

func newProtocol(w *work, list, noise string) (*protocol, error) {
	s, err := newSpeech(w, "eval", list, noise)
	if err != nil {
		return nil, err
	}
	trials, err := corpus.MakeTrials(s.rows)
	if err != nil {
		return nil, err
	}
	if err := evaluate.CheckLabels(trials); err != nil {
		return nil, fmt.Errorf("%s: %w", list, err)
	}
	p := &protocol{s, trials, filepath.Join(w.Scratch, "trials")}
	return p, outfile.Write(p.trialsFile, trials.Write)
}

func (p *protocol) evaluate(scores []float64, threshold float64) (*evaluate.Evaluation, error) {
	return evaluate.Evaluate(p.trials, scores, evaluate.Options{Costs: metric.VoxCeleb(), Threshold: threshold, Corpus: p.rows, By: []string{"sex"}})
}

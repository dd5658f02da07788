package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
)

const gaussians, rank, ldaDimension = "512", "200", "200"

// multiStyle is what Kaldi's PLDA trains on.
var multiStyle = []string{"clean", "babble@15", "babble@3", "car@15", "car@3", "helicopter@15", "helicopter@3"}

// kaldi is an i-vector extractor trained on clean speech, with a multi-style back end.
type kaldi struct {
	side               harness.Side
	extractor, backend string
}

func measureKaldi(ctx context.Context, p *protocol, s settings, rows []row) error {
	train, err := newSpeech(p.work, "train", s.train, s.trainNoise)
	if err != nil {
		return err
	}
	k := &kaldi{side: harness.Kaldi(s.peer, s.jobs)}
	if err := k.train(ctx, train); err != nil {
		return err
	}
	for i := range rows {
		scores, err := k.score(ctx, p, rows[i].condition, filepath.Join(p.folder, "kaldi-"+filepath.Base(train.folder)))
		if err != nil {
			return err
		}
		if rows[i].kaldi, err = p.evaluate(scores, 0); err != nil {
			return err
		}
	}
	return nil
}

// key is a row's name for Kaldi, which needs them sorted, free of spaces and distinct between versions.
func key(v version, row int) string { return fmt.Sprintf("%v-%08d", v, row) }

// writeScript lists a version's WAV files for Kaldi.
func writeScript(ctx context.Context, s speech, v version, path string) error {
	list, err := s.audio(ctx, v)
	if err != nil {
		return err
	}
	rows, err := corpus.Read(list, corpus.Options{})
	if err != nil {
		return err
	}
	return harness.WritePairs(path, len(rows), func(i int) (string, string) { return key(v, i), rows[i].Path })
}

func (k *kaldi) train(ctx context.Context, s speech) (err error) {
	k.extractor, err = s.Ensure(filepath.Join(s.folder, "extractor"), func(draft string) error {
		if err := writeScript(ctx, s, clean, draft+".scp"); err != nil {
			return err
		}
		return s.Run(ctx, k.side, "train", draft, draft+".scp", gaussians, rank)
	})
	if err != nil {
		return err
	}
	k.backend, err = s.Ensure(filepath.Join(s.folder, "backend"), func(draft string) error { return k.trainBackend(ctx, s, draft) })
	return err
}

func (k *kaldi) trainBackend(ctx context.Context, s speech, draft string) error {
	var vectors []byte
	for _, corruption := range multiStyle {
		v := version{corruption: corruption}
		ark, err := k.extract(ctx, s, v, s.folder)
		if err == nil && v != clean {
			err = os.RemoveAll(s.audioFolder(v))
		}
		if err != nil {
			return err
		}
		content, err := os.ReadFile(ark)
		if err != nil {
			return err
		}
		vectors = append(vectors, content...)
	}
	ark, labels, n := draft+".ark", draft+".utt2spk", len(s.rows)
	err := errors.Join(
		os.RemoveAll(s.audioFolder(clean)),
		os.WriteFile(ark, vectors, 0o666),
		harness.WritePairs(labels, len(multiStyle)*n, func(i int) (string, string) {
			return key(version{corruption: multiStyle[i/n]}, i%n), fmt.Sprintf("%x", s.rows[i%n].Speaker)
		}),
	)
	if err != nil {
		return err
	}
	return s.Run(ctx, k.side, "backend", draft, ark, labels, ldaDimension)
}

func (k *kaldi) extract(ctx context.Context, s speech, v version, folder string) (string, error) {
	return s.Ensure(filepath.Join(folder, v.String()+".ark"), func(draft string) error {
		if err := writeScript(ctx, s, v, draft+".scp"); err != nil {
			return err
		}
		return s.Run(ctx, k.side, "extract", k.extractor, draft+".scp", draft)
	})
}

// score gives each of the protocol's trials a score. It is 0 if Kaldi dropped a clip for having no speech.
func (k *kaldi) score(ctx context.Context, p *protocol, c condition, folder string) (_ []float64, err error) {
	var arks [2]string
	var keys, embedded [2][]string
	for i, v := range c.sides() {
		if arks[i], err = k.extract(ctx, p.speech, v, folder); err != nil {
			return nil, err
		}
		set, _, err := corpus.ReadEmbeddings(arks[i])
		if err != nil {
			return nil, err
		}
		embedded[i] = set.IDs
		for row := range p.rows {
			keys[i] = append(keys[i], key(v, row))
		}
	}
	trials, positions := scorable(p.trials.Pairs, keys, embedded)
	if dropped := len(p.trials.Pairs) - len(positions); dropped > 0 {
		log.Printf("%s: %d trials have a clip that Kaldi dropped, and score 0", c.name, dropped)
	}
	file, err := p.Ensure(filepath.Join(folder, c.name+".scores"), func(draft string) error {
		if err := outfile.Write(draft+".trials", trials.Write); err != nil {
			return err
		}
		return p.Run(ctx, k.side, "score", k.backend, arks[0], arks[1], draft+".trials", draft)
	})
	if err != nil {
		return nil, err
	}
	given, _, err := corpus.ReadScores(file, trials)
	scores := make([]float64, len(p.trials.Pairs))
	for i, score := range given {
		scores[positions[i]] = score
	}
	return scores, err
}

// scorable returns the pairs whose keys were embedded on both sides, as unlabelled trials, and their positions among all.
func scorable(pairs []corpus.Pair, keys, embedded [2][]string) (trials *corpus.Trials, positions []int) {
	var has [2][]bool
	for side := range keys {
		for _, name := range keys[side] {
			has[side] = append(has[side], slices.Contains(embedded[side], name))
		}
	}
	trials = &corpus.Trials{Enroll: keys[0], Test: keys[1]}
	for i, pair := range pairs {
		if has[0][pair.Enroll] && has[1][pair.Test] {
			trials.Pairs, trials.Labels, positions = append(trials.Pairs, pair), append(trials.Labels, corpus.Unlabelled), append(positions, i)
		}
	}
	return trials, positions
}

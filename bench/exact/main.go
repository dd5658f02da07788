// Command exact measures what pruning Gaussians does to the equal error rate.
//
//	go run ./bench/exact [-model FILE] ENROL TEST...
//
// Each TEST is a corpus with the recordings of ENROL, in the same order, such as timbre augment writes. To leave out the
// 16-bit products too, run it with GODEBUG=cpu.avx512vnni=off on a processor with AVX-512, or else with -tags purego.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/evaluate"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/train"
	"example.com/timbre/metric"
)

func main() {
	path := flag.String("model", "", "model `file` (default: the built-in one)")
	if flag.Parse(); flag.NArg() < 2 {
		log.Fatal("usage: go run ./bench/exact [-model FILE] ENROL TEST...")
	}
	m, err := model.Builtin()
	if *path != "" {
		m, err = model.Load(*path)
	}
	if err == nil {
		err = m.CheckAudio()
	}
	for _, pruning := range []string{"pruned", "not pruned"} {
		if err == nil {
			err = measure(m, linalg.Kernels()+", "+pruning, flag.Args())
		}
		if err != nil {
			log.Fatal(err)
		}
		for i := range m.Embedder.Parts {
			m.Embedder.Parts[i].Prune = 0
		}
	}
}

func measure(m *model.Model, how string, corpora []string) error {
	b, err := m.Backend("")
	if err != nil {
		return err
	}
	enrolled, rows, err := prepare(m, b, corpora[0])
	trials, trialsErr := corpus.MakeTrials(rows)
	if err := cmp.Or(err, trialsErr); err != nil {
		return err
	}
	for _, name := range corpora[1:] {
		tested := enrolled
		if name != corpora[0] {
			if tested, _, err = prepare(m, b, name); err != nil || tested.Len() != len(rows) {
				return cmp.Or(err, fmt.Errorf("%s does not have the recordings of %s", name, corpora[0]))
			}
		}
		match, err := b.Match(enrolled, tested)
		if err != nil {
			return err
		}
		scores := make([]float64, len(trials.Pairs))
		for i, pair := range trials.Pairs {
			scores[i] = match.Score(int(pair.Enroll), int(pair.Test))
		}
		result, err := evaluate.Evaluate(trials, scores, evaluate.Options{Costs: metric.VoxCeleb()})
		if err != nil {
			return err
		}
		fmt.Printf("%s, %s: EER %.3f%%\n", name, how, 100*result.EER)
	}
	return nil
}

func prepare(m *model.Model, b *backend.Backend, name string) (*backend.Sides, []corpus.Row, error) {
	rows, err := corpus.Read(name, corpus.Options{})
	if err != nil {
		return nil, nil, err
	}
	embeddings, failures, err := train.Extract(context.Background(), parallel.Pool{}, m, rows)
	if err := cmp.Or(err, cmp.Or(failures...)); err != nil {
		return nil, nil, err
	}
	sides, err := b.Prepare(backend.Singles(embeddings))
	return sides, rows, err
}

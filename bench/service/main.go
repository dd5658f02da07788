// Command service measures identification, clustering and the HTTP service on a corpus with speaker labels.
//
//	go run ./bench/service [flags] CORPUS
//
// Results go to standard output as a Markdown table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/timbre"
	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/speakers"
)

type settings struct {
	corpus, embeddings, rows  string
	program, modelPath, noise string
	speakers, repeats         int
	maxClips, archiveSize     int
	load                      time.Duration
}

// A bench is what the rows share.
type bench struct {
	settings
	dir        string
	model      *timbre.Model
	recordings []corpus.Row
	clips      []embedding.Embedding // one for each recording
	out        io.Writer
}

const allRows = "identify,cluster,household,crowd,http,overload,audit-size,cluster-size,search-size"

var rows = map[string]func(*bench, context.Context) error{
	"identify": (*bench).identify, "cluster": (*bench).cluster, "crowd": (*bench).crowd, "http": (*bench).http, "overload": (*bench).overload,
	"household": (*bench).household, "audit-size": (*bench).auditArchive, "cluster-size": (*bench).clusterArchive,
	"search-size": (*bench).searchArchive,
}

func main() {
	log.SetFlags(0)
	var s settings
	flag.StringVar(&s.rows, "rows", allRows, "`names` of the rows to measure")
	flag.StringVar(&s.embeddings, "embeddings", "", "npz `file` that timbre extract wrote of the corpus (default: extract it now)")
	flag.StringVar(&s.program, "program", "", "timbre `program` to run (default: build it now)")
	flag.IntVar(&s.speakers, "speakers", 100_000, "speakers in the crowd")
	flag.IntVar(&s.maxClips, "clips", 3, "most clips of a speaker in the crowd")
	flag.IntVar(&s.archiveSize, "archive", 20_000, "speakers or recordings in the rows that end in -size")
	flag.StringVar(&s.modelPath, "model", "", "model `file` (default: the built-in one)")
	flag.StringVar(&s.noise, "noise", "", "`directory` of noise recordings, for the row household")
	flag.IntVar(&s.repeats, "repeats", 100, "runs of each timing; the median counts")
	flag.DurationVar(&s.load, "load", 5*time.Second, "length of each phase of the overload")
	flag.Parse()
	if s.corpus = flag.Arg(0); flag.NArg() != 1 || min(s.speakers, s.repeats, s.maxClips, s.archiveSize/10) < 1 {
		log.Fatal("usage: go run ./bench/service [flags] CORPUS, with positive counts; -h lists the flags")
	}
	harness.Main("service", func(ctx context.Context) error { return run(ctx, s, os.Stdout) })
}

func run(ctx context.Context, s settings, out io.Writer) (err error) {
	chosen := strings.Split(s.rows, ",")
	if slices.ContainsFunc(chosen, func(name string) bool { return rows[name] == nil }) {
		return errors.New("choose the rows from " + allRows)
	}
	b := &bench{settings: s, out: out}
	if b.dir, err = os.MkdirTemp("", "timbre-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	needsEmbeddings := s.rows != "household" // That row embeds what it needs.
	if b.program == "" && needsEmbeddings {
		if b.program, err = harness.Build(ctx, b.dir); err != nil {
			return err
		}
	}
	if b.modelPath == "" {
		b.model, err = timbre.Default()
	} else if b.modelPath, err = filepath.Abs(b.modelPath); err == nil {
		b.model, err = timbre.Load(b.modelPath)
	}
	if err == nil {
		b.recordings, err = corpus.Read(b.corpus, corpus.Options{})
	}
	if err == nil && needsEmbeddings {
		err = b.readEmbeddings(ctx)
	}
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "| Measure | Result |\n|---|---|")
	for _, name := range chosen {
		if err := rows[name](b, ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (b *bench) report(measure, format string, args ...any) {
	fmt.Fprintf(b.out, "| %s | %s |\n", measure, fmt.Sprintf(format, args...))
}

func (b *bench) addModelFlag(arguments []string) []string {
	if b.modelPath == "" {
		return arguments
	}
	return append(arguments, "--model", b.modelPath)
}

func (b *bench) readEmbeddings(ctx context.Context) error {
	if b.embeddings == "" {
		b.embeddings = filepath.Join(b.dir, "corpus.npz")
		arguments := b.addModelFlag([]string{"extract", b.corpus, "-o", b.embeddings})
		if text, err := exec.CommandContext(ctx, b.program, arguments...).CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, text)
		}
	}
	set, err := embedding.Load(b.embeddings)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(set.IDs, b.recordings, func(id string, row corpus.Row) bool { return id == row.ID }) {
		return fmt.Errorf("%s is not of %s", b.embeddings, b.corpus)
	}
	b.clips = set.Embeddings
	return corpus.RequireSpeakers(b.recordings)
}

// newStore returns a store that holds a set, and its path.
func (b *bench) newStore(ctx context.Context, set *embedding.Set) (*speakers.Store, string, error) {
	dir, err := os.MkdirTemp(b.dir, "store-")
	if err != nil {
		return nil, "", err
	}
	path := filepath.Join(dir, "speakers.db")
	store, err := speakers.Open(ctx, path, speakers.Options{Model: b.model})
	if err != nil {
		return nil, "", err
	}
	if _, err := store.Import(ctx, set); err != nil {
		return nil, "", errors.Join(err, store.Close())
	}
	return store, path, nil
}

func add(set *embedding.Set, speaker string, clip embedding.Embedding) {
	set.IDs, set.Speakers, set.Embeddings = append(set.IDs, fmt.Sprint(len(set.IDs))), append(set.Speakers, speaker), append(set.Embeddings, clip)
}

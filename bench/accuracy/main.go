// Command accuracy measures Timbre's errors beside Kaldi's, in additive noise.
//
//	go run ./bench/accuracy -eval TABLE -eval-noise DIR -work DIR [-peer SCRIPT -train TABLE -train-noise DIR]
//
// Results go to standard output as a Markdown table for each model and method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"example.com/timbre/bench/internal/harness"
)

type settings struct {
	train, trainNoise, eval, evalNoise string
	peer, work, det                    string
	models, methods                    []string // an empty name is the default one
	conditions                         []condition
	jobs                               int
	prepare                            bool
}

func main() {
	log.SetFlags(0)
	harness.Main("accuracy", func(ctx context.Context) error {
		s, err := parse(os.Args[1:])
		if err != nil {
			return err
		}
		return run(ctx, s, os.Stdout)
	})
}

func parse(args []string) (settings, error) {
	var s settings
	flags := flag.NewFlagSet("accuracy", flag.ExitOnError)
	path := func(dst *string, name, usage string) {
		flags.Func(name, usage, func(value string) (err error) {
			*dst, err = filepath.Abs(value)
			return err
		})
	}
	path(&s.eval, "eval", "`table` of the evaluation speech")
	path(&s.evalNoise, "eval-noise", "`folder` of the evaluation noise")
	path(&s.work, "work", "`folder` in which finished steps are kept and reused")
	path(&s.peer, "peer", "`script` that runs Kaldi (default: leave Kaldi out)")
	path(&s.train, "train", "`table` of the speech that Kaldi trains on")
	path(&s.trainNoise, "train-noise", "`folder` of the noise that Kaldi trains on")
	path(&s.det, "det", "SVG `file` for DET curves of both systems, clean and in two noises")
	models := flags.String("models", "", "model `files`, separated by commas (default: the built-in model)")
	methods := flags.String("methods", "", "back ends' `names`, separated by commas (default: each model's first)")
	chosen := flags.String("conditions", "", "conditions' `names`, separated by commas (default: all)")
	flags.IntVar(&s.jobs, "jobs", runtime.NumCPU(), "cores to use")
	flags.BoolVar(&s.prepare, "prepare", false, "make only the audio and Kaldi's results")
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	switch {
	case flags.NArg() > 0:
		return s, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case s.eval == "" || s.evalNoise == "" || s.work == "":
		return s, errors.New("-eval, -eval-noise and -work are needed; -help lists the flags")
	case s.peer != "" && (s.train == "" || s.trainNoise == ""):
		return s, errors.New("-peer needs -train and -train-noise")
	case s.jobs < 1:
		return s, errors.New("-jobs must be 1 or more")
	}
	s.models, s.methods = strings.Split(*models, ","), strings.Split(*methods, ",")
	var err error
	s.conditions, err = choose(*chosen)
	return s, err
}

func run(ctx context.Context, s settings, out io.Writer) (err error) {
	if s.peer != "" {
		if s.peer, err = harness.FindPeer(s.peer); err != nil {
			return err
		}
	}
	w, err := openWork(ctx, s.work, s.jobs)
	if err != nil {
		return err
	}
	defer w.Close()
	p, err := newProtocol(w, s.eval, s.evalNoise)
	if err != nil {
		return err
	}
	var systems []system
	if !s.prepare {
		if systems, err = listSystems(p, s.models, s.methods); err != nil {
			return err
		}
	}
	rows := make([]row, len(s.conditions))
	for i, c := range s.conditions {
		rows[i].condition = c
		for _, v := range c.sides() {
			if _, err := p.audio(ctx, v); err != nil {
				return err
			}
		}
	}
	if s.peer != "" {
		if err := measureKaldi(ctx, p, s, rows); err != nil {
			return err
		}
	}
	if s.prepare {
		fmt.Fprintln(out, markdown(rows))
	}
	for _, each := range systems {
		for i := range rows {
			if rows[i].timbre, err = each.measure(ctx, rows[i].condition); err != nil {
				return err
			}
		}
		fmt.Fprintf(out, "%v: %d trials in each condition. Rates are in percent.\n\n%s\n", each, len(p.trials.Pairs), markdown(rows))
	}
	if s.det == "" {
		return nil
	}
	return writeDET(s.det, rows)
}

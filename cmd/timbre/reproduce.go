package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/reproduce"
	"example.com/timbre/internal/shard"
)

type reproduceFlags struct {
	train, eval, noise, evalNoise, output string
	work                                  workFlags
	experiment                            reproduce.Experiment
}

func (a *app) reproduceCommand() *cobra.Command {
	var f reproduceFlags
	cmd := &cobra.Command{
		Use:   "reproduce PAPER --train CORPUS --eval CORPUS --noise DIR --eval-noise DIR -o DIR",
		Short: "Run a paper's whole experiment",
		Long: `Trains and scores every system of one paper: imap or multicondition.
It writes report.html, with each table and figure beside the paper's numbers,
and results.tsv, with a row for each method and condition.

Both noise folders need a subfolder for each type: machine, car and babble for
imap; babble, car and helicopter for multicondition.

` + corpusHelp,
		Example: `  timbre reproduce imap --train train.tsv --eval eval.tsv --noise noise/train --eval-noise noise/eval -o imap
  timbre reproduce multicondition --train train.tsv --eval eval.tsv --noise noise/train --eval-noise noise/eval \
    --gaussians 2048 --rank 400 --sex m -o multicondition`,
		Args:      arguments("PAPER"),
		ValidArgs: []string{reproduce.IMAP, reproduce.Multicondition},
		RunE: func(cmd *cobra.Command, args []string) error {
			f.experiment.Paper = args[0]
			return a.reproduce(cmd.Context(), f)
		},
	}
	flags, e := cmd.Flags(), &f.experiment
	flags.StringVar(&f.train, "train", "", "`corpus` to train on")
	flags.StringVar(&f.eval, "eval", "", "`corpus` of other speakers, to evaluate on")
	flags.StringVar(&f.noise, "noise", "", "`folder` of noise to train on")
	flags.StringVar(&f.evalNoise, "eval-noise", "", "`folder` of other noise recordings, for the test clips")
	flags.StringVarP(&f.output, "output", "o", "", "`folder` to write to")
	flags.IntVar(&e.Gaussians, "gaussians", 0, "size of the background model (default: fits the corpus)")
	flags.IntVar(&e.Rank, "rank", 0, "length of the i-vectors (default: fits the corpus)")
	flags.StringVar(&e.Sex, "sex", "", "train and evaluate on one `sex`, m or f (default: both)")
	flags.IntVar(&e.Harvested, "harvested", 80, "test `clips` in each condition whose noise imap harvests")
	a.addWorkFlags(cmd, &f.work)
	require(cmd, "train", "eval", "noise", "eval-noise", "output")
	a.corpusFlags(cmd)
	return cmd
}

func (a *app) reproduce(ctx context.Context, f reproduceFlags) error {
	if _, err := os.Lstat(f.output); err != nil {
		defer os.Remove(f.output) // This succeeds only if a failure left the new folder empty.
	}
	if err := os.MkdirAll(f.output, 0o777); err != nil {
		return err
	}
	page, results := filepath.Join(f.output, "report.html"), filepath.Join(f.output, "results.tsv")
	return a.withWork(ctx, f.work, results, func(work *shard.Work) error {
		f.experiment.Work = work
		return a.runExperiment(ctx, f, page, results)
	})
}

func (a *app) runExperiment(ctx context.Context, f reproduceFlags, page, results string) (err error) {
	e := f.experiment
	e.Seed, e.Pool, e.Warn = a.seed, a.pool(), a.warnOf
	if e.Train, err = a.sharedCorpus(e.Work, f.train); err != nil {
		return err
	}
	if e.Eval, err = a.sharedCorpus(e.Work, f.eval); err != nil {
		return err
	}
	if e.Noise, err = augment.Load(ctx, e.Pool, f.noise, ""); err != nil {
		return err
	}
	if e.EvalNoise, err = augment.Load(ctx, e.Pool, f.evalNoise, ""); err != nil {
		return err
	}
	if err := a.checkOutputs([]outputFile{{page, outfile.Report}, {results, outfile.Results}}); err != nil {
		return err
	}
	e.Announce = func(hours, bytes float64) { a.announceDisk(e.Work, hours, bytes) }
	outcome, err := e.Run(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(outfile.Write(results, outcome.WriteResults), outfile.Write(page, outcome.Page.Write)); err != nil {
		return err
	}
	var text strings.Builder
	for _, c := range outcome.Claims {
		fmt.Fprintf(&text, "%s\n    %s; needs %s: %s\n", c.Claim, c.Measured, c.Needs, c.Verdict)
	}
	fmt.Fprintf(&text, "Wrote %s and %s", page, results)
	return a.print(map[string]any{"output": f.output, "report": page, "results": results, "claims": outcome.Claims}, text.String())
}

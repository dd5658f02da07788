package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
)

func (a *app) trialsCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "trials CORPUS -o TRIALS",
		Short: "List the trials of a corpus",
		Long: `Lists every ordered pair of recordings as "enroll test target|nontarget".

Pairs from one session of one speaker are left out, because they share a
microphone and a room. So are impostors of different sexes, where sex is known.

` + corpusHelp,
		Example: `  timbre trials eval.tsv -o trials.txt
  timbre trials LibriSpeech/test-clean | head`,
		Args: arguments("CORPUS"),
		RunE: func(_ *cobra.Command, args []string) error { return a.trials(args[0], output) },
	}
	cmd.Flags().StringVarP(&output, "output", "o", outfile.Stdout, "`file` to write")
	return cmd
}

func (a *app) trials(path, output string) error {
	rows, err := a.readLabels(path)
	if err != nil {
		return err
	}
	if err := a.checkOutput(output, outfile.Trials); err != nil {
		return err
	}
	trials, err := corpus.MakeTrials(rows)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	targets, impostors := trials.Count(corpus.Target), trials.Count(corpus.Nontarget)
	switch {
	case targets+impostors == 0:
		return fmt.Errorf("%s gives no trials: it needs two sessions of one speaker, or two speakers of one sex", path)
	case targets == 0:
		a.warn("%s gives no target trials, because no speaker has two sessions", path)
	case impostors == 0:
		a.warn("%s gives no impostor trials, because it has no two speakers of one sex", path)
	}
	if err := outfile.Write(output, trials.Write); err != nil {
		return err
	}
	return a.print(map[string]any{"output": output, "recordings": len(rows), "targets": targets, "impostors": impostors},
		fmt.Sprintf("%d target and %d impostor trials among %d recordings.", targets, impostors, len(rows)))
}

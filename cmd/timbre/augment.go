package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/copies"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
)

type augmentFlags struct {
	copies.Choice
	output, noise, rir string
	onePlace, skipBad  bool
}

func (a *app) augmentCommand() *cobra.Command {
	var f augmentFlags
	cmd := &cobra.Command{
		Use:   "augment CORPUS -o DIR",
		Short: "Write noisy, reverberant or telephone copies of a corpus",
		Long: `Writes copies as WAV files, and DIR/list.tsv: a corpus table that gives each copy's
condition, noise file, offset and seed. A copy keeps its source's length and rate.

Each combination of noise type, SNR and room is one condition. With a single
condition a copy keeps its id, so the same trials apply.

` + corpusHelp,
		Example: `  timbre augment eval.tsv -o car5 --noise noise/ --noise-type car --snr 5
  timbre augment eval.tsv -o white --snr 20,10,0
  timbre augment eval.tsv -o calls --rt60 0.5 --telephone --seconds 3`,
		Args: arguments("CORPUS"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.output == outfile.Stdout {
				return usageError(cmd, errors.New("-o must name a folder"))
			}
			return a.augment(cmd.Context(), args[0], f)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "`folder` to write")
	flags.StringVar(&f.noise, "noise", "", "`folder` of noise, with one subfolder for each type")
	flags.StringSliceVar(&f.Types, "noise-type", nil,
		"`types` from --noise, or generated: "+strings.Join(augment.GeneratedTypes(), ", ")+" (default: all of --noise, or white)")
	flags.Float64SliceVar(&f.SNRs, "snr", nil, fmt.Sprintf("signal-to-noise ratios in `dB` (default %d, if noise is named)", copies.DefaultSNR))
	flags.Float64SliceVar(&f.RT60s, "rt60", nil, "reverberation times of simulated rooms, in `seconds`")
	flags.StringVar(&f.rir, "rir", "", "`folder` of measured room impulse responses")
	flags.BoolVar(&f.Telephone, "telephone", false, "pass the copies through 300-3400 Hz, 8 kHz and mu-law")
	flags.Float64Var(&f.Seconds, "seconds", 0, "keep only a random stretch of this many `seconds`")
	flags.StringSliceVar(&f.Names, "condition", nil, "conditions by `name`, such as clean,car@5,room@0.3+white@10")
	flags.BoolVar(&f.onePlace, "one-place", false, "use one room and one noise recording for all copies of a condition")
	flags.BoolVar(&f.skipBad, "skip-bad", false, "exit with 0 even if some recordings cannot be read")
	for _, name := range []string{"noise-type", "snr", "rt60", "telephone", "seconds"} {
		cmd.MarkFlagsMutuallyExclusive("condition", name)
	}
	flags.Lookup("snr").DefValue, flags.Lookup("rt60").DefValue = "", "" // or the help says "(default [])"
	require(cmd, "output")
	a.corpusFlags(cmd)
	return cmd
}

func (a *app) augment(ctx context.Context, path string, f augmentFlags) error {
	rows, err := a.readCorpus(path)
	if err != nil {
		return err
	}
	if corpus.WouldList(path, f.output) {
		return fmt.Errorf("copies in %s would become part of the corpus %s: choose an output folder outside it", f.output, path)
	}
	sources, err := augment.Load(ctx, a.pool(), f.noise, f.rir)
	if err != nil {
		return err
	}
	f.Measured = f.rir != ""
	conditions, err := f.Conditions(sources)
	if err != nil {
		return err
	}
	job := copies.Job{Dir: f.output, Sources: sources, Conditions: conditions, Seed: a.seed, OnePlace: f.onePlace, Inputs: a.inputs}
	result, err := job.Run(ctx, a.pool(), rows)
	for _, id := range result.Silent {
		a.warn("%s is silent, and so are its copies", id)
	}
	var bad []string
	for _, failure := range result.Bad {
		a.warn("%v", failure)
		bad = append(bad, failure.Error())
	}
	if err != nil {
		return err
	}
	if len(result.Bad) > 0 && !f.skipBad {
		return fmt.Errorf("%d of %d recordings could not be read; %s lists the copies of the others (--skip-bad accepts that)",
			len(result.Bad), len(rows), result.List)
	}
	summary := struct {
		Output     string              `json:"output"`
		List       string              `json:"list"`
		Written    int                 `json:"written"`
		Conditions []augment.Condition `json:"conditions"`
		Bad        []string            `json:"bad,omitempty"`
	}{f.output, result.List, result.Copies, conditions, bad}
	return a.print(summary, fmt.Sprintf("Wrote %s, which lists %s: %s.", result.List, counted(result.Copies, "copy"), strings.Trim(fmt.Sprint(conditions), "[]")))
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/evaluate"
	"example.com/timbre/internal/fileio/outfile"
)

func (a *app) calibrateCommand() *cobra.Command {
	f := scoreFlags{rewritesModel: true}
	var prior float64
	cmd := &cobra.Command{
		Use:   "calibrate TRIALS --enroll SRC --test SRC -o MODEL",
		Short: "Refit a model's likelihood ratios to your own labelled trials",
		Long: fmt.Sprintf(`Scores the trials, fits a scale and an offset to them, and writes a copy of the
model whose ratios suit such recordings. The order of scores, the threshold, the
embedder and the other back ends stay as they are. So do the ratios, if the fit
does worse on speakers who were held out of it.

TRIALS and SRC are as for 'timbre score'. Every trial needs a label, and there must
be at least %d target and %d impostor trials.`, evaluate.LeastTargets, evaluate.LeastImpostors),
		Example: `  timbre trials calls/ -o trials.txt
  timbre calibrate trials.txt --enroll calls/ --test calls/ -o calls.timbre
  timbre compare a.wav b.wav --model calls.timbre`,
		Args: arguments("TRIALS"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !(prior > 0 && prior < 1) {
				return usageError(cmd, fmt.Errorf("--prior is %v, but must be between 0 and 1", prior))
			}
			return a.calibrate(cmd.Context(), args[0], f, prior)
		},
	}
	f.addSourceFlags(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "model `file` to write")
	require(cmd, "output")
	methodFlag(cmd, &f.method)
	flags.Float64Var(&prior, "prior", backend.DefaultConfig().TargetPrior, "`share` of target trials at which the ratios are to be best")
	a.corpusFlags(cmd)
	return cmd
}

func (a *app) calibrate(ctx context.Context, trialsPath string, f scoreFlags, prior float64) error {
	s, err := a.planScoring(trialsPath, f)
	if err != nil {
		return err
	}
	if s.backend.Name == backend.MethodCosine {
		return errors.New("the cosine is no likelihood ratio, and stays uncalibrated: choose another --method, or train a back end on these vectors")
	}
	if err := evaluate.CheckRefit(s.trials); err != nil {
		return fmt.Errorf("%s: %w", trialsPath, err)
	}
	scores, err := a.runScoring(ctx, s, f.skipBad)
	if err != nil {
		return err
	}
	refit, err := s.clips.Refit(scores, prior, s.model.Threshold)
	if err != nil {
		return fmt.Errorf("%s: %w", trialsPath, err)
	}
	m, outcome := s.model, "unchanged, since the fit does worse on other speakers. Trials of more speakers may help"
	applied := !refit.HeldOut || refit.After.Cllr <= refit.Before.Cllr
	if applied {
		if m, err = refit.Apply(s.model, s.backend, prior); err != nil {
			return err
		}
		outcome = "recalibrated"
	}
	if err := outfile.Write(f.output, func(w io.Writer) error { return errors.Join(m.Write(w), ctx.Err()) }); err != nil {
		return err
	}
	result := struct {
		Output  string `json:"output"`
		Method  string `json:"method"`
		Applied bool   `json:"applied"`
		*evaluate.Refit
	}{f.output, s.backend.Name, applied, refit}
	return a.print(result, fmt.Sprintf("%sWrote %s, with %s %s.", refit.Text(), f.output, s.backend.Name, outcome))
}

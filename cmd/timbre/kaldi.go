package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/model"
)

func (a *app) importCommand() *cobra.Command {
	var output, mean, transform string
	cmd := &cobra.Command{
		Use:   "import PLDA -o MODEL",
		Short: "Make a model from a Kaldi PLDA",
		Long: `Makes a model that scores embeddings as ivector-plda-scoring does.

With --mean, vectors first lose the mean, pass through --transform if there is
one, and have their length normalised, as in Kaldi's recipes.`,
		Example: `  timbre import exp/xvectors_train/plda --mean exp/xvectors_train/mean.vec \
    --transform exp/xvectors_train/transform.mat -o kaldi.timbre`,
		Args: arguments("PLDA"),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := a.checkOutput(output, outfile.Model, args[0], mean, transform); err != nil {
				return err
			}
			m, err := model.ImportKaldi(args[0], mean, transform)
			if err != nil {
				return err
			}
			return a.saveModel(m, output)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "model `file` to write")
	cmd.Flags().StringVar(&mean, "mean", "", "`file` of the global mean, such as mean.vec")
	cmd.Flags().StringVar(&transform, "transform", "", "`file` of the LDA or whitening, such as transform.mat")
	require(cmd, "output")
	return cmd
}

func (a *app) exportCommand() *cobra.Command {
	var output, method string
	var text bool
	cmd := &cobra.Command{
		Use:   "export -o DIR",
		Short: "Write a back end as Kaldi's plda, mean.vec and transform.mat",
		Long: `Writes a back end of one condition, such as baseline or multistyle, for Kaldi.

Subtract the mean, apply the transform and normalise the length. Then
ivector-plda-scoring --normalize-length=false gives its scores before calibration.`,
		Example: "  timbre export --model model.timbre --method baseline -o exp/timbre",
		Args:    arguments(),
		RunE: func(_ *cobra.Command, _ []string) error {
			return a.export(output, method, text)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "`folder` to write")
	methodFlag(cmd, &method)
	cmd.Flags().BoolVar(&text, "text", false, "write text, not binary")
	require(cmd, "output")
	return cmd
}

func (a *app) export(dir, method string, text bool) error {
	m, err := a.loadModel()
	if err != nil {
		return err
	}
	b, err := m.Backend(method)
	if err != nil {
		return err
	}
	k, err := b.ToKaldi()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	paths := []string{filepath.Join(dir, "plda"), filepath.Join(dir, "mean.vec"), filepath.Join(dir, "transform.mat")}
	outputs := []outputFile{{paths[0], outfile.KaldiPLDA}, {paths[1], outfile.KaldiArray}, {paths[2], outfile.KaldiArray}}
	if err := a.checkOutputs(outputs); err != nil {
		return err
	}
	for i, write := range []func(io.Writer, bool) error{k.PLDA.Write, k.Mean.Write, k.Transform.Write} {
		if err := outfile.Write(paths[i], func(w io.Writer) error { return write(w, text) }); err != nil {
			return err
		}
	}
	return a.print(map[string]any{"output": dir, "method": b.Name, "files": paths}, "Wrote "+strings.Join(paths, ", ")+".")
}

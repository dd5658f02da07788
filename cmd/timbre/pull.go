package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/pull"
)

func (a *app) pullCommand() *cobra.Command {
	var options pull.Options
	cmd := &cobra.Command{
		Use:   "pull NETWORK",
		Short: "Download a published network and fit the scorer to it",
		Long: `Makes a model from a speaker network, and prints its error rates and licence.
--model and TIMBRE_MODEL then take its name, offline.

NETWORK is a name from 'timbre models list', hf:OWNER/REPO[@REVISION]/FILE on
Hugging Face, or an ONNX file. HF_ENDPOINT, HF_HOME, HF_TOKEN and HTTPS_PROXY apply.

The scorer is fitted to reference speech: --reference, or else the cached copy of
the last pull's, or else LibriSpeech dev-clean, which is downloaded. If it is
stopped, the same command resumes the downloads.

` + corpusHelp,
		Example: `  timbre pull campplus && timbre compare a.wav b.wav --model campplus
  timbre pull hf:Wespeaker/wespeaker-voxceleb-resnet34-LM/voxceleb_resnet34_LM.onnx --name resnet
  timbre pull network.onnx --reference speech/ -o network.timbre`,
		Args: arguments("NETWORK"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Output != "" {
				if err := a.checkOutput(options.Output, outfile.Model); err != nil {
					return err
				}
			}
			options.Jobs, options.Seed, options.RunCommands = a.jobs, a.seed, a.runCommands
			options.Progress, options.Log = a.progress.update, func(message string) { a.warn("%s", message) }
			m, err := pull.Pull(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			usage := fmt.Sprintf("Use it with --model %s, or set TIMBRE_MODEL=%[1]s.", m.Name)
			if m.Name == "" {
				usage = fmt.Sprintf("Wrote %s.", m.Path)
			}
			return a.print(struct {
				Output string `json:"output"`
				*pull.Model
			}{m.Path, m}, fmt.Sprintf("Network    %s\nLicence    %s\nReference  %s\n\n%s\n%s",
				m.Source, m.Licence, m.Reference, m.Report.Text(), usage))
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&options.Output, "output", "o", "", "model `file` to write, in place of installing it")
	flags.StringVar(&options.Name, "name", "", "`name` to install it under (default: the network's)")
	flags.StringVar(&options.Reference, "reference", "", "`corpus` of clean speech with speaker labels")
	flags.BoolVar(&options.SkipBad, "skip-bad", false, "leave out recordings that cannot be read")
	a.corpusFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("output", "name")
	var names []string
	for _, network := range pull.ListNetworks() {
		names = append(names, network.Name)
	}
	cmd.ValidArgsFunction = cobra.FixedCompletions(names, cobra.ShellCompDirectiveDefault)
	return cmd
}

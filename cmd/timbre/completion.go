package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/evaluate"
	"example.com/timbre/internal/train"
	"example.com/timbre/speakers"
)

// addCompletionCommand adds cobra's, which by itself answers an unknown shell with its help, and the shell would run that.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	cmd, _, err := root.Find([]string{"completion"})
	cobra.CheckErr(err)
	cmd.Use, cmd.Short, cmd.Example = "completion SHELL", "Print a shell's completion script", "  source <(timbre completion bash)"
	cmd.Args, cmd.RunE = nil, needSubcommand
}

// addCompletions teaches the shell the values that are not files, for a command and those below it.
func (a *app) addCompletions(cmd *cobra.Command) {
	methods := a.completeMethods
	if cmd.Name() == "train" {
		methods = choices(backend.Methods())
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"method": methods,
		"preset": choices(train.Presets()),
		"costs":  choices(slices.Sorted(maps.Keys(evaluate.StandardCosts()))),
	} {
		if cmd.Flags().Lookup(flag) != nil {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
		}
	}
	if strings.HasPrefix(cmd.Use, cmd.Name()+" NAME") {
		cmd.ValidArgsFunction = a.completeSpeakers
	}
	for _, below := range cmd.Commands() {
		a.addCompletions(below)
	}
}

func choices(values []string) cobra.CompletionFunc {
	return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
}

func (a *app) completeMethods(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	m, err := a.loadModel()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return m.Methods(), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeSpeakers(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 && strings.Contains(cmd.Use, " FILE") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	const most = 200
	_ = a.useStore(cmd.Context(), thresholdFlags{}, func(store *speakers.Store) error { // Without a store there is nothing to offer.
		list, err := store.List(cmd.Context(), speakers.Page{Prefix: typed, Limit: most})
		for _, speaker := range list {
			names = append(names, speaker.Name)
		}
		return err
	})
	return names, cobra.ShellCompDirectiveNoFileComp
}

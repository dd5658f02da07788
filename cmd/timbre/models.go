package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"example.com/timbre/pull"
)

func (a *app) modelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "models",
		Short: "List or delete pulled models",
		Example: `  timbre models list
  timbre models delete campplus`,
		RunE: needSubcommand,
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "list",
		Short: "List the models that have been pulled, and the networks that can be",
		Args:  arguments(),
		RunE:  func(*cobra.Command, []string) error { return a.listModels() },
	}, a.deleteModelsCommand())
	return cmd
}

func (a *app) listModels() error {
	models, err := pull.ListModels()
	if err != nil {
		return err
	}
	networks, reference := pull.ListNetworks(), pull.FindReference()
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "name\tstatus\tsize\tlicence\tnetwork")
	for _, m := range models {
		status := "pulled"
		if m.Error != "" {
			status = "unreadable"
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t%s\n", m.Name, status, humanize.Bytes(uint64(m.Bytes)),
			cmp.Or(strings.Split(m.Licence, ";")[0], "-"), cmp.Or(m.Error, m.Source))
	}
	for _, n := range networks {
		if !slices.ContainsFunc(models, func(m pull.Model) bool { return m.Name == n.Name }) {
			fmt.Fprintf(columns, "%s\tavailable\t%s\t%s\t%s\n", n.Name, humanize.Bytes(uint64(n.Bytes)), n.Licence, n.Title)
		}
	}
	columns.Flush()
	if reference != nil {
		fmt.Fprintf(&text, "\nCached reference, %s: %s\n", humanize.Bytes(uint64(reference.Bytes)), reference.Title)
	}
	return a.print(map[string]any{"pulled": models, "networks": networks, "reference": reference}, text.String())
}

func (a *app) deleteModelsCommand() *cobra.Command {
	var deleteCache bool
	cmd := &cobra.Command{
		Use:               "delete [MODEL...]",
		Short:             "Delete pulled models, or the cached reference. Stores keep their own models",
		ValidArgsFunction: completePulledModels(cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 && !deleteCache {
				return usageError(cmd, errors.New("missing MODEL or --cache"))
			}
			if err := pull.DeleteModels(names...); err != nil {
				return err
			}
			deleted := slices.Clone(names)
			if deleteCache {
				if err := pull.DeleteCache(cmd.Context()); err != nil {
					return err
				}
				deleted = append(deleted, "the cache")
			}
			return a.print(map[string]any{"deleted": names, "cache": deleteCache},
				"Deleted "+strings.Join(deleted, ", ")+".")
		},
	}
	cmd.Flags().BoolVar(&deleteCache, "cache", false, "delete the cached reference and unfinished downloads")
	return cmd
}

func completePulledModels(directive cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
		models, _ := pull.ListModels() // An unreadable directory offers nothing.
		for _, m := range models {
			names = append(names, m.Name)
		}
		return names, directive
	}
}

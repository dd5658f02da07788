package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/timbre/speakers"
)

func (a *app) speakersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "speakers",
		Short: "Manage the enrolled speakers, their groups and the store's model",
		Long:  "Manages the enrolled speakers.\n\n" + storeHelp,
		Example: `  timbre speakers list
  timbre speakers export -o voices.npz
  timbre speakers import voices.npz --db postgres://db.internal/voices`,
		RunE: needSubcommand,
	}
	cmd.AddCommand(a.listCommand(), a.clipsCommand(), a.renameCommand(), a.deleteCommand(), a.groupsCommand(),
		a.exportSpeakersCommand(), a.importSpeakersCommand(), a.auditCommand(), a.switchCommand())
	return cmd
}

func (a *app) listCommand() *cobra.Command {
	var page speakers.Page
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the speakers as a tab-separated table",
		Example: `  timbre speakers list --prefix caller-`,
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			list := []speakers.Speaker{}
			err := a.useStore(cmd.Context(), thresholdFlags{}, func(store *speakers.Store) (err error) {
				list, err = store.List(cmd.Context(), page)
				return err
			})
			if errors.Is(err, speakers.ErrNoStore) {
				a.warn("%v", err)
			} else if err != nil {
				return err
			}
			var rows [][]string
			for _, s := range list {
				rows = append(rows, []string{s.Name, strconv.Itoa(s.Clips), fmt.Sprintf("%.1f", s.Speech),
					s.Updated.Format(time.RFC3339), s.Embedder, map[bool]string{true: "outdated", false: "current"}[s.Outdated],
					strings.Join(s.Groups, ", ")})
			}
			header := []string{"speaker", "clips", "speech_seconds", "updated", "embedder", "status", "groups"}
			return a.printTable(map[string]any{"speakers": list}, header, rows)
		},
	}
	cmd.Flags().StringVar(&page.Prefix, "prefix", "", "`text` that the names start with")
	cmd.Flags().StringVar(&page.Search, "search", "", "`text` anywhere in the names, in any case")
	cmd.Flags().BoolVar(&page.Outdated, "outdated", false, "list only voiceprints from an earlier embedder")
	a.addGroupFlag(cmd, "to list")
	return cmd
}

func (a *app) deleteCommand() *cobra.Command {
	var clip string
	cmd := &cobra.Command{
		Use:   "delete NAME...",
		Short: "Delete speakers, or one clip of a speaker",
		Long: `Deletes speakers: all of them or, if one is not enrolled, none. Nothing of them
stays in a SQLite file.`,
		Example: `  timbre speakers delete ann "Bob Jones"
  timbre speakers delete ann --clip 5f0c2a9d41e7b3c8`,
		Args: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("clip") {
				args = args[:min(len(args), 1)]
			}
			return arguments("NAME")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.useStore(cmd.Context(), thresholdFlags{}, func(store *speakers.Store) error {
				if cmd.Flags().Changed("clip") { // An empty hash must not delete the whole speaker.
					if err := store.DeleteClip(cmd.Context(), names[0], clip); err != nil {
						return err
					}
					return a.print(map[string]string{"speaker": names[0], "deleted_clip": clip}, "Deleted 1 clip.")
				}
				if err := store.Delete(cmd.Context(), names...); err != nil {
					return err
				}
				names = slices.Compact(slices.Sorted(slices.Values(names)))
				return a.print(map[string]any{"deleted": names}, "Deleted "+strings.Join(names, ", ")+".")
			})
		},
	}
	cmd.Flags().StringVar(&clip, "clip", "", "`hash` of the one clip to delete, from 'timbre speakers clips'")
	return cmd
}

func (a *app) auditCommand() *cobra.Command {
	var threshold thresholdFlags
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "Find one voice under two names, and clips that do not fit their speaker",
		Example: `  timbre speakers audit --json`,
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.useStore(cmd.Context(), threshold, func(store *speakers.Store) error {
				found, err := store.Audit(cmd.Context())
				if err != nil {
					return err
				}
				return a.print(found, audited(found))
			})
		},
	}
	threshold.addTo(cmd)
	a.addGroupFlag(cmd, "to audit")
	return cmd
}

func audited(found speakers.Findings) string {
	var out strings.Builder
	fmt.Fprintf(&out, "Among %s: %s of names with one voice, and %s that may be another voice.\n",
		counted(found.Enrolled, "speaker"), counted(len(found.Duplicates), "pair"), counted(len(found.Misfits), "clip"))
	for _, d := range found.Duplicates {
		fmt.Fprintf(&out, "%8.2f  %q and %q sound like one voice\n", d.LLR, d.Speakers[0], d.Speakers[1])
	}
	for _, m := range found.Misfits {
		fmt.Fprintf(&out, "%8.2f  clip %d of %q does not fit the others (--clip %s)\n", m.LLR, m.Position, m.Speaker, m.Clip)
	}
	return out.String()
}

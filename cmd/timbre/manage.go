package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/timbre/speakers"
)

func (a *app) clipsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clips NAME",
		Short: "List a speaker's clips, each with its score against the others",
		Long: `Lists a speaker's clips, oldest first. A low llr marks a clip that may be another
voice, which 'timbre speakers delete NAME --clip HASH' removes.`,
		Example: `  timbre speakers clips ann`,
		Args:    arguments("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.useStore(cmd.Context(), thresholdFlags{}, func(store *speakers.Store) error {
				clips, err := store.ListClips(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				var rows [][]string
				for _, clip := range clips {
					score := ""
					if clip.LLR != nil {
						score = fmt.Sprintf("%.2f", *clip.LLR)
					}
					rows = append(rows, []string{clip.Hash, strconv.Itoa(clip.Position), clip.Enrolled.Format(time.RFC3339),
						fmt.Sprintf("%.1f", clip.Speech), fmt.Sprintf("%.0f", clip.SNR), score})
				}
				header := []string{"clip", "position", "enrolled", "speech_seconds", "snr_db", "llr"}
				return a.printTable(map[string]any{"speaker": args[0], "clips": clips}, header, rows)
			})
		},
	}
}

func (a *app) renameCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rename NAME NEW",
		Short:   "Give a speaker another name",
		Example: `  timbre speakers rename ann "Ann Lee"`,
		Args:    arguments("NAME", "NEW"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.useStore(cmd.Context(), thresholdFlags{}, func(store *speakers.Store) error {
				if err := store.Rename(cmd.Context(), args[0], args[1]); err != nil {
					return err
				}
				return a.print(map[string]string{"renamed": args[0], "speaker": args[1]},
					fmt.Sprintf("Renamed %s to %s.", args[0], args[1]))
			})
		},
	}
}

func (a *app) groupsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "groups",
		Short: "List the groups, or change who is in one",
		Example: `  timbre speakers groups
  timbre speakers groups add home ann bob
  timbre speakers groups remove home bob`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return needSubcommand(cmd, args)
			}
			return a.useStore(cmd.Context(), thresholdFlags{}, func(store *speakers.Store) error {
				groups, err := store.ListGroups(cmd.Context())
				if err != nil {
					return err
				}
				var rows [][]string
				for _, group := range groups {
					rows = append(rows, []string{group.Name, strconv.Itoa(group.Speakers)})
				}
				return a.printTable(map[string]any{"groups": groups}, []string{"group", "speakers"}, rows)
			})
		},
	}
	cmd.AddCommand(
		a.membershipCommand("add", "Put enrolled speakers in a group", "Added %s to %s.", (*speakers.Store).AddMembers),
		a.membershipCommand("remove", "Take speakers out of a group; they stay enrolled", "Removed %s from %s.",
			(*speakers.Store).RemoveMembers),
	)
	return cmd
}

func (a *app) membershipCommand(
	verb, summary, resultFormat string, change func(*speakers.Store, context.Context, string, ...string) error,
) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " GROUP NAME...",
		Short: summary,
		Args: func(cmd *cobra.Command, args []string) error {
			return arguments("GROUP", "NAME")(cmd, args[:min(len(args), 2)])
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			group, names := args[0], args[1:]
			return a.useStore(cmd.Context(), thresholdFlags{}, func(store *speakers.Store) error {
				if err := change(store, cmd.Context(), group, names...); err != nil {
					return err
				}
				return a.print(map[string]any{"group": group, "speakers": names},
					fmt.Sprintf(resultFormat, strings.Join(names, ", "), group))
			})
		},
	}
}

func (a *app) switchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "switch MODEL",
		Short: "Make the store use another model",
		Long: `Makes MODEL the one that new clips are embedded with, also in a running server.

Voiceprints from its embedder are scored by it from then on. Those from another
embedder go on working under their own model, until the speaker is enrolled again.
'timbre speakers list --outdated' shows who is left.`,
		Example: `  timbre speakers switch site.timbre
  timbre speakers switch builtin`,
		Args: arguments("MODEL"),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := loadPublic(args[0])
			if err != nil {
				return err
			}
			a.model = "" // TIMBRE_MODEL may name the new embedder already, with which the store would not open.
			return a.useStore(cmd.Context(), thresholdFlags{}, func(store *speakers.Store) error {
				if err := store.KeepModel(cmd.Context(), m); err != nil {
					return err
				}
				models, err := store.ListModels(cmd.Context())
				if err != nil {
					return err
				}
				text, outdatedCount := "The store now keeps "+args[0]+".", 0
				for _, usage := range models[1:] {
					outdatedCount += usage.Speakers
				}
				if outdatedCount > 0 {
					text += fmt.Sprintf("\nAn earlier model goes on scoring %s, until they are enrolled again: "+
						"see 'timbre speakers list --outdated'.", counted(outdatedCount, "speaker"))
				}
				return a.print(map[string]any{"model": args[0], "outdated": outdatedCount, "models": models}, text)
			})
		},
	}
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"example.com/timbre"
	"example.com/timbre/internal/fileio/folder"
	"example.com/timbre/speakers"
)

type enrollFlags struct {
	part       partFlags
	force      bool
	duplicates string
}

func (a *app) enrollCommand() *cobra.Command {
	var f enrollFlags
	cmd := &cobra.Command{
		Use:     "enroll NAME FILE...",
		Aliases: []string{"enrol"},
		Short:   "Add recordings to a speaker's voiceprint",
		Long: `Adds recordings to a speaker, who may be new. Their evidence adds up, and a clip
that the speaker has already counts once. Nothing is added if one of them has no
speech, or does not match the speaker's earlier clips. The store keeps no audio.

` + storeHelp,
		Example: `  timbre enroll ann examples/slt-1.flac
  timbre enroll "Bob Jones" monday.wav friday.m4a --db team.db --group sales
  timbre enroll caller-17 call.wav --channel 2 --duplicates refuse`,
		Args: func(cmd *cobra.Command, args []string) error {
			return arguments("NAME", "FILE")(cmd, args[:min(len(args), 2)])
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains([]string{"warn", "refuse", "ignore"}, f.duplicates) {
				return usageError(cmd, fmt.Errorf("--duplicates is %q, but must be warn, refuse or ignore", f.duplicates))
			}
			return a.enroll(cmd.Context(), args[0], args[1:], f)
		},
	}
	cmd.Flags().BoolVar(&f.force, "force", false, "take a clip that does not match the speaker's earlier clips")
	cmd.Flags().StringVar(&f.duplicates, "duplicates", "warn",
		"`action` if a new speaker's voice or name resembles another's: warn, refuse or ignore")
	a.addGroupFlag(cmd, "to add the speaker to")
	f.part.addTo(cmd, "each recording")
	return cmd
}

func (a *app) enroll(ctx context.Context, name string, paths []string, f enrollFlags) error {
	if _, err := speakers.CheckName(name); err != nil {
		return err
	}
	if _, err := os.Stat(name); err == nil && folder.IsAudioName(name) {
		return fmt.Errorf("%s is a recording: the speaker's name comes first, as in 'timbre enroll NAME FILE...'", name)
	}
	clips, err := f.part.openClips(paths...)
	if err != nil {
		return err
	}
	store, err := a.openStore(ctx, speakers.Options{MustExist: true}, thresholdFlags{})
	if errors.Is(err, speakers.ErrNoStore) {
		store, err = a.createStoreFor(ctx, clips, paths)
	}
	if err != nil {
		return err
	}
	defer store.Close()
	var result struct {
		speakers.Enrollment
		speakers.Conflicts
	}
	options := speakers.EnrollOptions{Force: f.force, Jobs: a.pool().Workers()}
	if f.duplicates != "ignore" {
		options.OnConflict = func(found speakers.Conflicts) error {
			if result.Conflicts = found; f.duplicates == "refuse" {
				return errors.New(found.String())
			}
			a.warn("warning: %s. If %q is the same person, 'timbre speakers delete' undoes this", found, name)
			return nil
		}
	}
	switch result.Enrollment, err = store.EnrollWith(ctx, name, options, clips...); {
	case errors.Is(err, speakers.ErrOtherVoice):
		return fmt.Errorf("%w\nNothing was enrolled. Check the name and the recording, or pass --force",
			nameClipErrors(err, paths))
	case err != nil:
		return fmt.Errorf("%w\nNothing was enrolled", nameClipErrors(err, paths))
	}
	text := fmt.Sprintf("Added %s. %s has %s, with %.1f s of speech.",
		counted(result.Added, "clip"), result.Speaker, counted(result.Clips, "clip"), result.Speech)
	return a.print(result, text+describeOtherClips(result.Repeated, result.Replaced))
}

func describeOtherClips(repeatedCount, replacedCount int) (text string) {
	if repeatedCount > 0 {
		text += fmt.Sprintf("\nSkipped %s that they had already.", counted(repeatedCount, "clip"))
	}
	if replacedCount > 0 {
		text += fmt.Sprintf("\nReplaced %s from another embedder.", counted(replacedCount, "clip"))
	}
	return text
}

// createStoreFor makes a store only once the clips are known to hold speech, so that a mistyped command leaves none.
// It makes the clips reusable.
func (a *app) createStoreFor(ctx context.Context, clips []timbre.Clip, paths []string) (*speakers.Store, error) {
	m, err := loadPublic(a.model)
	if err != nil {
		return nil, err
	}
	for i := range clips {
		clips[i] = clips[i].Reusable()
	}
	embeddings, err := a.embedClips(ctx, m, clips, paths)
	if err != nil {
		return nil, err
	}
	for i, e := range embeddings {
		if err := timbre.CheckSpeech(e); err != nil {
			return nil, fmt.Errorf("%w\nNothing was enrolled", nameError(err, paths[i]))
		}
	}
	return a.openStore(ctx, speakers.Options{}, thresholdFlags{})
}

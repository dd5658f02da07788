package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/fileio/table"
	"example.com/timbre/speakers"
)

func (a *app) exportSpeakersCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "export -o OUT",
		Short: "Write every voiceprint, and the store's model, to an npz file",
		Long: `Writes every voiceprint to an npz file that only you can read. The file also holds
the store's models and groups, so that it can be imported by any later release.`,
		Example: `  timbre speakers export -o voices.npz`,
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.checkOutput(output, outfile.Export); err != nil {
				return err
			}
			return a.useStore(cmd.Context(), thresholdFlags{}, func(store *speakers.Store) error {
				var n int
				err := outfile.WritePrivate(output, func(w io.Writer) (err error) {
					n, err = store.Export(cmd.Context(), w)
					return err
				})
				if err != nil {
					return err
				}
				return a.print(map[string]any{"output": output, "speakers": n}, fmt.Sprintf("Wrote %s to %s.", counted(n, "speaker"), output))
			})
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", ".npz `file` to write")
	require(cmd, "output")
	a.addGroupFlag(cmd, "to export")
	return cmd
}

func (a *app) importSpeakersCommand() *cobra.Command {
	var options speakers.ImportOptions
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Enrol every clip in an embeddings file under its speaker",
		Long: `Enrols the clips in a file from 'timbre speakers export' or 'timbre extract': all
of them, or none. Clips that a speaker has already count once, and others must
match that speaker's voice. New names are not checked; 'timbre speakers audit'
does that. An export brings its models and groups with it.`,
		Example: `  timbre speakers import voices.npz
  timbre extract staff/ -o staff.npz && timbre speakers import staff.npz --group staff`,
		Args: arguments("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			done, err := a.importSpeakers(cmd.Context(), args[0], options)
			if errors.Is(err, speakers.ErrOtherVoice) {
				return fmt.Errorf("%w\nCheck the names, or pass --force", err)
			} else if err != nil {
				return err
			}
			for _, id := range done.NoSpeech {
				a.warn("%q has no speech, and is left out", id)
			}
			text := fmt.Sprintf("Added %s to %s.", counted(done.Added, "clip"), counted(done.Speakers, "speaker"))
			return a.print(done, text+describeOtherClips(done.Repeated, done.Replaced))
		},
	}
	cmd.Flags().BoolVar(&options.Force, "force", false,
		"take clips that do not match a speaker's earlier clips, and replace those of another embedder")
	a.addGroupFlag(cmd, "to add the speakers to")
	return cmd
}

func (a *app) importSpeakers(
	ctx context.Context, source string, options speakers.ImportOptions,
) (done speakers.Imported, err error) {
	if source == table.Stdin {
		return done, errors.New("an npz file cannot be read from standard input: save it as a file first")
	}
	backup, set, err := a.readImport(source)
	if err != nil {
		return done, err
	}
	store, err := a.openStore(ctx, speakers.Options{MustExist: true}, thresholdFlags{})
	if errors.Is(err, speakers.ErrNoStore) {
		store, err = a.createStoreForImport(ctx, source, backup, set)
	}
	if err != nil {
		return done, err
	}
	defer store.Close()
	if backup != nil {
		done, err = store.Restore(ctx, backup, options)
	} else {
		done, err = store.ImportWith(ctx, set, options)
	}
	if err != nil {
		return done, fmt.Errorf("nothing was imported from %s: %w", source, err)
	}
	return done, nil
}

// readImport returns either an export or a set of labelled embeddings.
func (a *app) readImport(source string) (backup *speakers.Backup, set *embedding.Set, err error) {
	format, path := corpus.EmbeddingsFormat(source)
	if format != corpus.Npz && format != "" { // An export may have any name.
		set, err = a.readEmbeddings(source)
	} else if backup, err = speakers.ReadBackup(path); backup == nil && err == nil {
		set, err = embedding.Load(path)
	}
	if err == nil && backup == nil && (set.Speakers == nil || slices.Contains(set.Speakers, "")) {
		err = fmt.Errorf("%s does not name each clip's speaker: "+
			"extract it from a folder for each speaker, or from a table with a speaker column", path)
	}
	return backup, set, err
}

// createStoreForImport makes a store with the export's model, or else only if --model can score the set.
func (a *app) createStoreForImport(
	ctx context.Context, source string, backup *speakers.Backup, set *embedding.Set,
) (*speakers.Store, error) {
	if backup != nil {
		return a.openStore(ctx, speakers.Options{Model: backup.Model}, thresholdFlags{})
	}
	m, err := loadPublic(a.model)
	if err != nil {
		return nil, err
	}
	if set.Dimension() > 0 && set.Embedder() != m.Embedder() {
		return nil, fmt.Errorf("%s was not made by the model's embedder: give the model for its vectors as --model", source)
	}
	return a.openStore(ctx, speakers.Options{}, thresholdFlags{})
}

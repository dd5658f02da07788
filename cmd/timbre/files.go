package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/model"
)

// corpusHelp ends the help of each command that takes a corpus.
const corpusHelp = `CORPUS is a folder (speaker/[session/]file), a table with a header (id, speaker,
session, sex, path) or a Kaldi data directory.`

// corpusFlags adds the flags that readCorpus obeys.
func (a *app) corpusFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.runCommands, "run-commands", false, "run the shell commands in a Kaldi wav.scp")
}

// readCorpus lists recordings whose audio will be read.
func (a *app) readCorpus(path string) ([]corpus.Row, error) {
	return a.readRows(path, corpus.Options{RunCommands: a.runCommands})
}

// readLabels lists recordings for their ids and labels alone.
func (a *app) readLabels(path string) ([]corpus.Row, error) {
	return a.readRows(path, corpus.Options{LabelsOnly: true})
}

func (a *app) readRows(path string, options corpus.Options) ([]corpus.Row, error) {
	if format, _ := corpus.EmbeddingsFormat(path); format == corpus.Npz || format == corpus.Ark {
		return nil, fmt.Errorf("%s holds embeddings, where a folder, a table or a Kaldi data directory is needed", path)
	}
	rows, err := corpus.Read(path, options)
	if first, second := corpus.AlikeSpeakers(rows); first != "" {
		a.warn("%s: %q and %q count as two speakers; if they are one, spell them alike", path, first, second)
	}
	a.inputs = append(a.inputs, corpus.Files(path, rows)...)
	return rows, err
}

// checkOutput refuses an output that cannot be written, or would replace another kind of file, the model,
// a file read so far or one of the other inputs.
// If the output is standard output, the command's summary moves to standard error.
func (a *app) checkOutput(path string, kind outfile.Kind, otherInputs ...string) error {
	if outfile.IsStdout(path) {
		a.stdout = os.Stderr
	}
	modelPath, _ := model.Locate(a.model) // Loading it reports a missing model.
	a.inputs = append(append(a.inputs, modelPath), otherInputs...)
	return outfile.Check(path, kind, a.inputs...)
}

// readEmbeddings reads an npz, ark or scp file.
func (a *app) readEmbeddings(name string) (*embedding.Set, error) {
	set, files, err := corpus.ReadEmbeddings(name)
	a.inputs = append(a.inputs, files...)
	return set, err
}

type outputFile struct {
	path string
	kind outfile.Kind
}

// checkOutputs is checkOutput for several files, which must differ.
func (a *app) checkOutputs(outputs []outputFile) error {
	seen := map[string]bool{}
	for _, output := range outputs {
		absolute, err := filepath.Abs(output.path)
		if err := cmp.Or(err, a.checkOutput(output.path, output.kind)); err != nil {
			return err
		}
		if seen[absolute] {
			return fmt.Errorf("two outputs are both named %s", output.path)
		}
		seen[absolute] = true
	}
	return nil
}

package outfile_test

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"example.com/timbre/internal/fileio/outfile"
)

func TestAnOutputReplacesOnlyItsOwnKind(t *testing.T) {
	kinds := map[string]outfile.Kind{"../../../examples/slt-1.flac": "", "../../../README.md": ""}
	for name, kind := range map[string]outfile.Kind{
		"speakers.db": "", "model.timbre": outfile.Model, "export.npz": outfile.Export,
		"query.npz": outfile.EmbeddingsNpz, "one.ark": outfile.EmbeddingsArk,
	} {
		kinds[filepath.Join("../../../testdata/compat/0.1.0", name)] = kind
	}
	for content, kind := range map[string]outfile.Kind{
		"a b target\na c nontarget\n":      outfile.Trials,
		"Ann Lee/1\tBo/1\tnontarget\n":     outfile.Trials,
		"a b 1.250000\na c -0.000001\n":    outfile.Scores,
		"a /data/x.ark:2\n":                outfile.Script,
		"a  [\n  1 2\n  3 4 ]\n":           outfile.FeaturesArk,
		"a b target\nmy notes\non these\n": "",
		"ann f 1.5\n":                      "",
		"id\tspeaker\tpath\n1\ta\ta.wav\n": "",
		"PK\x03\x04 truncated":             "",
	} {
		path := filepath.Join(t.TempDir(), "output")
		must(t, os.WriteFile(path, []byte(content), 0o600))
		kinds[path] = kind
	}
	emptyPath := filepath.Join(t.TempDir(), "empty")
	must(t, os.WriteFile(emptyPath, nil, 0o600))
	for _, kind := range []outfile.Kind{
		outfile.Model, outfile.Export, outfile.EmbeddingsNpz, outfile.FeaturesNpz, outfile.EmbeddingsArk,
		outfile.FeaturesArk, outfile.ArkTable, outfile.Script, outfile.Trials, outfile.Scores, outfile.Report,
		outfile.Results, outfile.KaldiPLDA, outfile.KaldiArray,
	} {
		must(t, outfile.Check(emptyPath, kind))
		for path, existingKind := range kinds {
			if err := outfile.Check(path, kind); (err == nil) != (kind == existingKind) {
				t.Errorf("writing %s over %s, which is %q, gives %v", kind, path, existingKind, err)
			}
		}
	}
}

// What is not in the directory while it is being written cannot stay there after a kill.
func TestAnIncompleteOutputHasNoDirectoryEntry(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has O_TMPFILE")
	}
	directory := t.TempDir()
	must(t, outfile.WritePrivate(filepath.Join(directory, "export.npz"), func(w io.Writer) error {
		_, err := w.Write(make([]byte, 1<<20))
		if entries, _ := os.ReadDir(directory); len(entries) > 0 {
			t.Errorf("the directory holds %v", entries)
		}
		return err
	}))
}

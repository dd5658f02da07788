package kaldi_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/fileio/kaldi"
)

func TestAScriptCannotMultiplyItsArchive(t *testing.T) {
	const small = 32 << 20 / 4 / embedding.MaxDimension // vectors
	for _, test := range []struct{ vectors, lines, read int }{{1, small, small}, {1, 2 * small, small}, {20, 2000, 2000}} {
		dir := t.TempDir()
		var ark, scp bytes.Buffer
		w := kaldi.NewWriter(&ark, false)
		for range test.vectors {
			must(t, w.Vector("a", make([]float32, embedding.MaxDimension)))
		}
		save(t, filepath.Join(dir, "x.ark"), ark.Bytes())
		for line := range test.lines { // An archive counts once, however its path is spelled.
			fmt.Fprintf(&scp, "key%d %s/%sx.ark:2\n", line, dir, strings.Repeat("./", line%50))
		}
		read := 0
		err := kaldi.ReadScript(save(t, filepath.Join(dir, "x.scp"), scp.Bytes()), func(kaldi.Record) error { read++; return nil })
		if refused := err != nil && strings.Contains(err.Error(), "limit"); read != test.read || refused != (read < test.lines) {
			t.Errorf("%+v: read %d, with the error %v", test, read, err)
		}
	}
}

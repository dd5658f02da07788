package kaldi_test

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/timbre/internal/fileio/kaldi"
	"example.com/timbre/internal/testenv"
)

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, program), args...)
	var log bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", program, err, &log)
	}
	return string(out)
}

// matches reports whether the words and numbers in what Kaldi printed are those given, to its seven digits.
func matches(printed string, words []string, numbers []float64) bool {
	var printedWords []string
	var printedNumbers []float64
	for field := range strings.FieldsSeq(printed) {
		if number, err := strconv.ParseFloat(field, 64); err == nil {
			printedNumbers = append(printedNumbers, number)
		} else if field != "[" && field != "]" {
			printedWords = append(printedWords, field)
		}
	}
	return slices.Equal(printedWords, words) && floats.EqualApprox(printedNumbers, numbers, 2e-5)
}

func TestReadsWhatKaldiWrote(t *testing.T) {
	root := testenv.Data(t, "formats/kaldi")
	paths, err := filepath.Glob(filepath.Join(root, "hyperion", "*"))
	must(t, err)
	for _, path := range append(paths, filepath.Join(root, "vbx-xvectors.ark")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			program, read, format := "copy-feats", kaldi.ReadArchive, filepath.Ext(path)[1:]
			if strings.Contains(filepath.Base(path), "vec") {
				program = "copy-vector"
			}
			if format == "scp" {
				read = kaldi.ReadScript
			}
			keys, matrices, err := collect(read, path)
			must(t, err)
			var numbers []float64
			for _, m := range matrices {
				numbers = append(numbers, m.Data...)
			}
			if !matches(run(t, filepath.Dir(path), program, format+":"+path, "ark,t:-"), keys, numbers) {
				t.Errorf("it differs from what %s prints", program)
			}
		})
	}
	plda, err := kaldi.ReadPLDA(filepath.Join(root, "vbx.plda"))
	must(t, err)
	if !matches(run(t, root, "ivector-copy-plda", "--binary=false", "vbx.plda", "-"), []string{"<Plda>", "</Plda>"}, slices.Concat(plda.Mean, plda.Transform, plda.Psi)) {
		t.Error("the PLDA differs from what ivector-copy-plda prints")
	}
}

func TestKaldiReadsWhatIsWritten(t *testing.T) {
	dir := t.TempDir()
	for _, text := range []bool{false, true} {
		ark, scp := sampleArchive(t, text)
		vector, matrix, _ := bytes.Cut(scp, []byte("\n"))
		save(t, filepath.Join(dir, "x.ark"), ark)
		save(t, filepath.Join(dir, "vector.scp"), vector)
		save(t, filepath.Join(dir, "matrix.scp"), matrix)
		printed := run(t, dir, "copy-vector", "scp:vector.scp", "ark,t:-") + run(t, dir, "copy-feats", "scp:matrix.scp", "ark,t:-")
		if !matches(printed, []string{"a%20b", "m"}, slices.Concat(sampleMatrices[0].Data, sampleMatrices[1].Data)) {
			t.Errorf("text %v: Kaldi printed %s", text, printed)
		}
		var model bytes.Buffer
		must(t, samplePLDA.Write(&model, text))
		save(t, filepath.Join(dir, "plda"), model.Bytes())
		run(t, dir, "ivector-copy-plda", "--binary="+strconv.FormatBool(text), "plda", "copy")
		if got, err := kaldi.ReadPLDA(filepath.Join(dir, "copy")); err != nil || !reflect.DeepEqual(got, samplePLDA) {
			t.Errorf("text %v: Kaldi's copy is %v, %v", text, got, err)
		}
	}
}

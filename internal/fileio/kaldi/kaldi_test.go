package kaldi_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"example.com/timbre/internal/fileio/kaldi"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t testing.TB, path string, content []byte) string {
	t.Helper()
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func collect(read func(string, func(kaldi.Record) error) error, path string) (keys []string, matrices []kaldi.Matrix, err error) {
	err = read(path, func(r kaldi.Record) error {
		keys, matrices = append(keys, r.Key), append(matrices, r.Matrix)
		return nil
	})
	return keys, matrices, err
}

var (
	sampleMatrices = []kaldi.Matrix{{Rows: 1, Cols: 3, Data: []float64{1, -2.5, 3}}, {Rows: 3, Cols: 2, Data: []float64{1, 2, 3, 4, 5, 6}}}
	samplePLDA     = &kaldi.PLDA{Mean: []float64{0.5, -1}, Transform: []float64{1, 2, 3, 4}, Psi: []float64{2, 0.25}}
)

func sampleArchive(t testing.TB, text bool) (ark, scp []byte) {
	t.Helper()
	var archive, script bytes.Buffer
	w := kaldi.NewWriter(&archive, text)
	must(t, w.Vector("a b", []float32{1, -2.5, 3}))
	must(t, w.Matrix("m", 2, []float32{1, 2, 3, 4, 5, 6}))
	must(t, w.WriteScript(&script, "x.ark"))
	return archive.Bytes(), script.Bytes()
}

func TestWrittenFilesReadBack(t *testing.T) {
	dir := t.TempDir()
	for _, text := range []bool{false, true} {
		ark, scp := sampleArchive(t, text)
		keys, fromArk, err := collect(kaldi.ReadArchive, save(t, filepath.Join(dir, "x.ark"), ark))
		must(t, err)
		_, fromScp, err := collect(kaldi.ReadScript, save(t, filepath.Join(dir, "x.scp"), scp))
		must(t, err)
		if keys[0] != "a%20b" || !reflect.DeepEqual(fromArk, sampleMatrices) || !reflect.DeepEqual(fromScp, sampleMatrices) {
			t.Errorf("text %v: got %q, %v and %v", text, keys, fromArk, fromScp)
		}
		var model bytes.Buffer
		must(t, samplePLDA.Write(&model, text))
		if got, err := kaldi.ReadPLDA(save(t, filepath.Join(dir, "plda"), model.Bytes())); err != nil || !reflect.DeepEqual(got, samplePLDA) {
			t.Errorf("text %v: got %v, %v", text, got, err)
		}
	}
}

func TestRanges(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "m", []byte("[\r\n 1 2\r\n 3 4\r\n 5 6 ]\r\n"))
	save(t, "v", []byte("[ 1 2 3 ]"))
	for where, want := range map[string][]float64{
		"m[1:4]": {3, 4, 5, 6}, "m:0[0:1,1:1]": {2, 4}, "m[:,0:0]": {1, 3, 5}, "v[1:2]": {2, 3},
		"m[1:6]": nil, "m[2:1]": nil, "m[:,0:2]": nil, "m:99": nil, "cat m |": nil,
	} {
		_, got, err := collect(kaldi.ReadScript, save(t, "x.scp", []byte("key "+where)))
		if (err != nil) != (want == nil) || err == nil && !reflect.DeepEqual(got[0].Data, want) {
			t.Errorf("%s: got %v, %v", where, got, err)
		}
	}
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list")
	for _, text := range []string{
		"a dir/x, y.wav\n", "\ufeff\r\na \t dir/x, y.wav \r\n", `a "dir/x, y.wav"`, `"a","dir/x, y.wav"`, "a;dir/x, y.wav;\n;;",
	} {
		got, err := kaldi.ReadList(save(t, path, []byte(text)))
		if err != nil || len(got) != 1 || got[0].Key != "a" || got[0].Value != "dir/x, y.wav" {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestBadArchivesNameTheCause(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bad.ark")
	for content, want := range map[string]string{
		"a \x00BFV \x04\x02\x00\x00\x00abcd":                 "cut short",
		"a \x00BFM \x04\xff\xff\xff\x7f\x04\x10\x00\x00\x00": "the limit",
		"a \x00BDV \x04\x00\x00\x01\x00":                     "above the limit",
		"a [ 1 2":                                            "cut short",
		"a [ 1 x ]":                                          `"x" is not a number`,
		"a [\n1 2\n3 ]":                                      "row 2 has 1 values",
		"id speaker\n":                                       "expected a vector",
		strings.Repeat("a", 5000):                            "longer than the limit",
	} {
		_, _, err := collect(kaldi.ReadArchive, save(t, path, []byte(content)))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%.30q: got %v, want %q", content, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range []bool{false, true} {
		ark, _ := sampleArchive(f, text)
		f.Add(ark, "6[0:1,0:0]")
		var model bytes.Buffer
		must(f, samplePLDA.Write(&model, text))
		f.Add(model.Bytes(), "9[0:1]")
	}
	for _, kind := range []string{"CM", "CM2", "CM3"} {
		f.Add([]byte("a \x00B"+kind+" \x00\x00\x00\x00\x00\x00\x80\x3f\x02\x00\x00\x00\x01\x00\x00\x000123456789"), "2[:]")
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte, where string) {
		check := func(r kaldi.Record) error {
			if len(r.Data) != r.Rows*r.Cols {
				t.Errorf("%d values in a %d×%d matrix", len(r.Data), r.Rows, r.Cols)
			}
			return nil
		}
		ark := save(t, filepath.Join(dir, "x.ark"), content)
		_ = kaldi.ReadArchive(ark, check)
		_, _ = kaldi.ReadPLDA(ark)
		if !strings.ContainsAny(where, "/\\\r\n") { // The list must point at this archive and no other file.
			_ = kaldi.ReadScript(save(t, filepath.Join(dir, "x.scp"), []byte("key "+ark+":"+where)), check)
		}
	})
}

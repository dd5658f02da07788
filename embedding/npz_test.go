package embedding_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/fileio/npy"
	"example.com/timbre/internal/testenv"
)

func sample() *embedding.Set {
	return &embedding.Set{
		IDs:      []string{"zoë/a b.wav", "silence"},
		Speakers: []string{"zoë", ""},
		Embeddings: []embedding.Embedding{
			{Vector: []float32{1, -2}, Embedder: "abc", Speech: 3, SNR: -4, Bandwidth: 8000, Clipping: 0.5},
			{Embedder: "abc"},
		},
	}
}

func TestSetsReadBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "set.npz")
	if err := sample().Save(path); err != nil {
		t.Fatal(err)
	}
	if got, err := embedding.Load(path); err != nil || !reflect.DeepEqual(got, sample()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadSetsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*embedding.Set){
		"comes twice":       func(s *embedding.Set) { s.IDs[1] = s.IDs[0] },
		"but 1 ids":         func(s *embedding.Set) { s.IDs = s.IDs[:1] },
		"others have 2":     func(s *embedding.Set) { s.Embeddings[1].Vector = []float32{1} },
		"from the embedder": func(s *embedding.Set) { s.Embeddings[1] = embedding.Embedding{Vector: []float32{1, 2}} },
		"not finite":        func(s *embedding.Set) { s.Embeddings[0].Vector[1] = float32(math.NaN()) },
		"above the limit":   func(s *embedding.Set) { s.Embeddings[0].Vector = make([]float32, embedding.MaxDimension+1) },
	} {
		set := sample()
		spoil(set)
		if err := set.Write(io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

const numpyScript = `
import numpy as np
ours = np.load("ours.npz")
assert list(ours["ids"]) == ["zoë/a b.wav", "silence"] and ours["embedder"] == "abc"
assert ours["vectors"].tolist() == [[1, -2], [0, 0]] and ours["snr_db"][0] == -4
v = np.array([[1, -2, 3], [4, 5, 0.5]])
np.savez("0.npz", ids=["7", "8"], vectors=v)
np.savez_compressed("1.npz", ids=[7, 8], embeddings=np.asfortranarray(v, dtype=">f4"))
np.savez_compressed("2.npz", keys=[b"7", b"8"], vectors=v.astype("f2")[:, None, :])
np.savez("3.npz", **{"7": v[0], "8": v[1:]})
np.savez("pickled.npz", ids=np.array(["7", "8"], dtype=object), vectors=v)
np.savez("unnamed.npz", v)
`

func TestAgainstNumpy(t *testing.T) {
	python := exec.CommandContext(t.Context(), testenv.Program(t, "/usr/bin/python3"), "-c", numpyScript)
	t.Chdir(t.TempDir())
	if err := sample().Save("ours.npz"); err != nil {
		t.Fatal(err)
	}
	if out, err := python.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	want := &embedding.Set{IDs: []string{"7", "8"}, Embeddings: []embedding.Embedding{{Vector: []float32{1, -2, 3}}, {Vector: []float32{4, 5, 0.5}}}}
	for i := range 4 {
		if got, err := embedding.Load(fmt.Sprint(i, ".npz")); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("file %d: got %+v, %v", i, got, err)
		}
	}
	for name, want := range map[string]string{"pickled.npz": "astype(str)", "unnamed.npz": "ids=ids"} {
		if _, err := embedding.Load(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// FuzzRead zips the arrays itself, since the archive's checksums would hide every change from the parsers.
func FuzzRead(f *testing.F) {
	var ids, vectors, measures bytes.Buffer
	if npy.WriteStrings(&ids, []int{2}, []string{"a", "b"}) != nil || npy.WriteFloat16(&vectors, []int{2, 1}, []float32{1, 2}) != nil ||
		npy.Write(&measures, []int{2}, []float64{1, 2}) != nil {
		f.Fatal("writing failed")
	}
	f.Add(ids.Bytes(), vectors.Bytes(), measures.Bytes(), true)
	f.Add(measures.Bytes(), measures.Bytes(), bytes.Replace(measures.Bytes(), []byte("False"), []byte("True "), 1), false)
	f.Fuzz(func(t *testing.T, first, second, third []byte, named bool) {
		names := []string{"a", "b", "c"}
		if named {
			names = []string{"ids", "vectors", "snr_db"}
		}
		var file bytes.Buffer
		archive := npy.NewArchive(&file)
		for i, member := range [][]byte{first, second, third} {
			_, _ = archive.Add(names[i]).Write(member)
		}
		if err := archive.Close(); err != nil {
			t.Fatal(err)
		}
		set, err := embedding.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
		if err == nil && set.Write(io.Discard) != nil {
			t.Error("a set was read that cannot be written")
		}
	})
}

func ExampleSet_Write() {
	set := embedding.Set{IDs: []string{"ann-1"}, Embeddings: []embedding.Embedding{{Vector: []float32{0.5, -1}}}}
	var file bytes.Buffer
	if err := set.Write(&file); err != nil {
		panic(err)
	}
	again, err := embedding.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		panic(err)
	}
	fmt.Println(again.IDs, again.Embeddings[0].Vector)
	// Output: [ann-1] [0.5 -1]
}

func TestRowsThatTheFileCannotHoldAreRefusedAtOnce(t *testing.T) {
	const rows = 1 << 20
	var file bytes.Buffer
	out := zip.NewWriter(&file)
	ids, _ := out.Create("ids.npy")
	idsErr := npy.WriteStrings(ids, []int{rows}, make([]string, rows))
	vectors, _ := out.Create("vectors.npy")
	if err := errors.Join(idsErr, npy.Write(vectors, []int{rows, 1}, make([]float32, rows)), out.Close()); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := embedding.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 1<<20 {
		t.Errorf("%d bytes took %d MB, and gave %v", file.Len(), used>>20, err)
	}
}

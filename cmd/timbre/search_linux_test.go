package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"example.com/timbre"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/testenv"
)

func TestSearchNeedsLittleMemoryBeyondItsVectors(t *testing.T) {
	const clipCount, allowanceBytes = 40_000, 150 << 20
	timeProgram, query := testenv.Program(t, "time"), filepath.Join(checkout, "examples", "slt-1.flac")
	clip, set := must(must(timbre.Default()).Embed(t.Context(), timbre.File(query))), new(embedding.Set)
	for i := range clipCount {
		set.IDs, set.Embeddings = append(set.IDs, fmt.Sprint(i)), append(set.Embeddings, clip)
	}
	path := filepath.Join(t.TempDir(), "archive.npz")
	must(0, set.Save(path))
	arguments := []string{"-f", "%M", "timbre", "search", query, path, "--top", "1", "--jobs", "2"}
	fields := strings.Fields(string(must(exec.CommandContext(t.Context(), timeProgram, arguments...).CombinedOutput())))
	peakBytes, vectorBytes := 1024*must(strconv.Atoi(fields[len(fields)-1])), clipCount*4*len(clip.Vector)
	if peakBytes > vectorBytes*3/2+allowanceBytes {
		t.Errorf("the peak resident size is %d MB, for %d MB of vectors", peakBytes>>20, vectorBytes>>20)
	}
}

package main

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var firstScore = regexp.MustCompile(`"llr": ([^,\s]+)`)

func TestTheFilesOfEachReleaseGiveTheirScores(t *testing.T) {
	compat := must(filepath.Abs(filepath.Join(checkout, "testdata", "compat")))
	examples := os.DirFS(must(filepath.Abs(filepath.Join(checkout, "examples"))))
	if _, err := os.Stat(filepath.Join(compat, version)); err != nil {
		t.Errorf("this release has no files: %v", err)
	}
	for _, scores := range must(filepath.Glob(filepath.Join(compat, "*", "scores.txt"))) {
		t.Run(filepath.Base(filepath.Dir(scores)), func(t *testing.T) {
			t.Chdir(t.TempDir()) // Opening an old store migrates it.
			must(0, os.CopyFS(".", os.DirFS(filepath.Dir(scores))))
			must(0, os.CopyFS(".", examples))
			if out := output(t, "speakers import export.npz --db imported.db"); !strings.Contains(out, "Added 3 clips") {
				t.Errorf("importing the export gave %q", out)
			}
			for line := range strings.Lines(readPage(scores)) {
				want, command, _ := strings.Cut(line, " ")
				checkScore(t, command, must(strconv.ParseFloat(want, 64)))
				if strings.Contains(command, "speakers.db") {
					checkScore(t, strings.Replace(command, "speakers.db", "imported.db", 1), must(strconv.ParseFloat(want, 64)))
				}
			}
		})
	}
}

func checkScore(t *testing.T, command string, want float64) {
	t.Helper()
	const tolerance = 0.02 // Processors round differently.
	out := output(t, command+" --json")
	if got := firstScore.FindStringSubmatch(out); got == nil || math.Abs(must(strconv.ParseFloat(got[1], 64))-want) > tolerance*max(1, math.Abs(want)) {
		t.Errorf("%s gives\n%s\nand gave the score %v", command, out, want)
	}
}

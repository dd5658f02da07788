package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/timbre"
	"example.com/timbre/internal/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"timbre": main}) }

// TestScripts runs testdata/*.txtar, in which $EXAMPLES is the folder of example clips.
func TestScripts(t *testing.T) { testscript.Run(t, scripts(t, "testdata")) }

// TestFullScripts runs testdata/full/*.txtar, which use other programs and the real data below $DATA.
func TestFullScripts(t *testing.T) {
	testenv.Full(t)
	testscript.Run(t, scripts(t, filepath.Join("testdata", "full")))
}

// goSettings lets a script build with the caches and proxy of the tests, though it has no home.
var goSettings = sync.OnceValue(func() (settings []string) {
	names := []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOPROXY", "GOSUMDB", "GOFLAGS", "CGO_ENABLED"}
	values, _ := exec.Command("go", append([]string{"env"}, names...)...).Output() // Only one script needs Go.
	for i, value := range slices.Collect(strings.Lines(string(values))) {
		settings = append(settings, names[i]+"="+strings.TrimSpace(value))
	}
	return settings
})

func scripts(t *testing.T, dir string) testscript.Params {
	t.Helper()
	root := must(filepath.Abs(checkout))
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", filepath.Join(root, "examples"))
			env.Setenv("DOCS", filepath.Join(root, "docs"))
			env.Setenv("XDG_DATA_HOME", filepath.Join(env.WorkDir, "data-home"))
			env.Setenv("XDG_CACHE_HOME", filepath.Join(env.WorkDir, "cache-home"))
			env.Setenv("TIMBRE_CLONE", root)
			env.Vars = append(env.Vars, goSettings()...)
			env.Setenv("DATA", os.Getenv("TIMBRE_TEST_DATA"))
			return nil
		},
		Cmds: scriptCommands,
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// output runs a command in this process.
func output(t *testing.T, command string) string {
	var out strings.Builder
	(&app{stdout: &out, progress: newProgress(os.Stderr)}).run(t.Context(), strings.Fields(command))
	return out.String()
}

func TestCompareAgreesWithThePackage(t *testing.T) {
	first, second := filepath.Join("..", "..", "examples", "slt-1.flac"), filepath.Join("..", "..", "examples", "rms-1.flac")
	m, err := timbre.Default()
	if err != nil {
		t.Fatal(err)
	}
	want, err := m.Compare(t.Context(), timbre.File(first), timbre.File(second))
	if err != nil {
		t.Fatal(err)
	}
	out := output(t, "compare --json "+first+" "+second)
	var got timbre.Result
	if err := json.Unmarshal([]byte(out), &got); err != nil || got.Decision != want.Decision || math.Abs(got.LLR-want.LLR) > 0.001 {
		t.Errorf("got %s, %v, want %+v", out, err, want)
	}
}

func TestEvidenceInWords(t *testing.T) {
	for want, result := range map[string]timbre.Result{
		"is strong.\nThese clips are about 150 times likelier from one":        {Decision: timbre.Same, LLR: 5},
		"is very strong.\nThese clips are over 10,000 times likelier from two": {Decision: timbre.Different, LLR: -800},
		"weak evidence of one speaker, but too little to accept":               {Decision: timbre.Different, LLR: 1},
		"moderate evidence of two speakers, but too little to reject":          {Decision: timbre.Same, LLR: -3},
	} {
		if got := result.Explain(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEvidenceShortOfTheThresholdIsNotProven(t *testing.T) {
	for llr, expected := range map[float64]string{2.9: "Not proven. ", -0.1: "Different speakers. "} {
		result := timbre.Result{Decision: timbre.Different, LLR: llr, Threshold: 3}
		if text := verdict(result, [2]string{"a", "b"}, false); !strings.HasPrefix(text, expected) {
			t.Errorf("a score of %v reads %q, expected %q", llr, text, expected)
		}
	}
}

func TestSearchPointsOutNearMisses(t *testing.T) {
	query, other := filepath.Join(checkout, "examples", "slt-1.flac"), filepath.Join(checkout, "examples")
	self := must(must(timbre.Default()).Compare(t.Context(), timbre.File(query), timbre.File(query)))
	out, err := exec.CommandContext(t.Context(), "timbre", "search", query, other, "--threshold", fmt.Sprint(self.LLR-0.1)).CombinedOutput()
	if err != nil || !regexp.MustCompile(`0 of 6 recordings.*\n.*the next 1 would match`).Match(out) {
		t.Errorf("got %v: %s", err, out)
	}
}

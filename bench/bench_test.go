package main

import (
	"strings"
	"testing"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/testenv"
)

func TestLines(t *testing.T) {
	results := map[string][]harness.Result{
		"a":         {{Seconds: 9, Megabytes: 10}, {Seconds: 1, Megabytes: 30}, {Seconds: 2, Megabytes: 20}},
		"b":         {{Seconds: 10, Megabytes: 100}, {Seconds: 12, Megabytes: 100}},
		"library c": {{Output: []byte("0.002\n3\tmore\n")}, {Output: []byte("0.004\n5\tmore\n")}},
	}
	for want, r := range map[string]row{
		"| w | 2 s | 11 s | 5.5 | 30 | 100 |\n":     timed("w", "a", "b"),
		"| w | 2 s | 30 |\n":                        timed("w", "a"),
		"| w | 3 ms | – |\n| w: more | 4 s | – |\n": timed("w", "library c"),
	} {
		if got := (section{columns: [3]string{"Time"}}).lines(r, results); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBadFlags(t *testing.T) {
	for _, flag := range []string{"-only=(", "-repeats=-1", "-hours=0"} {
		if _, err := parse([]string{flag, "corpus", "noise", "peer"}); err == nil {
			t.Errorf("%s is accepted", flag)
		}
	}
}

func TestEveryRowRuns(t *testing.T) {
	s, err := parse([]string{"-tiny", "-repeats=1", testenv.Data(t, "corpus/train.tsv"), testenv.Data(t, "noise/train"), testenv.Data(t, "peer")})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := run(t.Context(), s, &out); err != nil {
		t.Fatal(err)
	}
	for _, section := range s.sections() {
		for _, r := range section.rows {
			if section.columns[0] != "" && cores(r.commands[0]) == 1 && !strings.Contains(out.String(), "| "+r.work) {
				t.Errorf("%s is not timed:\n%s", r.work, &out)
			}
		}
	}
}

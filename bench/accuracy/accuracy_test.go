package main

import (
	"slices"
	"strings"
	"testing"

	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/evaluate"
)

func withEER(eer float64) *evaluate.Evaluation {
	return &evaluate.Evaluation{Measures: &evaluate.Measures{EER: eer}, By: []evaluate.Breakdown{{}}}
}

func TestRatesBySex(t *testing.T) {
	p := &protocol{trials: &corpus.Trials{Enroll: []string{"ann", "bob"}, Test: []string{"ann", "bob"}}}
	p.rows = []corpus.Row{{ID: "ann", Sex: "f"}, {ID: "bob", Sex: "m"}}
	// Each person has two targets and then two impostors. Women have a miss, and men a false accept.
	scores := []float64{3, 1, -1, -1, 3, 3, 2, -1}
	for i := range int32(len(scores)) {
		p.trials.Pairs = append(p.trials.Pairs, corpus.Pair{Enroll: i / 4, Test: i / 4})
		p.trials.Labels = append(p.trials.Labels, []corpus.Label{corpus.Target, corpus.Nontarget}[i/2%2])
	}
	e, err := p.evaluate(scores, 2)
	if err != nil {
		t.Fatal(err)
	}
	want := "| Clean | 50.00 | 12.50 | 0.25 | 25.0 (50.0, 0.0) | 25.00 (0.00, 50.00) | 0.636 | 0.250 |\n"
	if got := markdown([]row{{conditions[0], withEER(0.5), e}}); !strings.HasSuffix(got, want) {
		t.Errorf("got\n%swant it to end with\n%s", got, want)
	}
}

func TestMeans(t *testing.T) {
	var rows []row
	for i, c := range conditions {
		rows = append(rows, row{c, withEER(float64(i) / 100), withEER(0.01)})
	}
	for _, want := range []string{"**Noisy mean** | 4.00 | 1.00 | 0.25 |", "**Unseen mean** | 8.50 | 1.00 | 0.12 |"} {
		if got := markdown(rows); !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
	rows[8].kaldi = nil
	if got := markdown(rows[2:]); strings.Contains(got, "Noisy mean") || !strings.Contains(got, "**Unseen mean** | – | 1.00 | – |") {
		t.Errorf("a mean is given without all its conditions:\n%s", got)
	}
}

func TestDroppedClipsAreNotScored(t *testing.T) {
	pairs := []corpus.Pair{{Enroll: 0, Test: 0}, {Enroll: 0, Test: 1}, {Enroll: 1, Test: 0}, {Enroll: 1, Test: 1}}
	trials, positions := scorable(pairs, [2][]string{{"a", "b"}, {"x", "y"}}, [2][]string{{"b"}, {"y", "x"}})
	if !slices.Equal(positions, []int{2, 3}) || !slices.Equal(trials.Pairs, pairs[2:]) {
		t.Errorf("got %v at %v", trials.Pairs, positions)
	}
}

func TestBadFlags(t *testing.T) {
	for _, flag := range []string{"-conditions=thunder", "-peer=kaldi", "-jobs=0", "extra"} {
		if _, err := parse([]string{"-eval=e", "-eval-noise=n", "-work=w", flag}); err == nil {
			t.Errorf("%s is accepted", flag)
		}
	}
}

package corpus_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/timbre/internal/corpus"
)

func written(t testing.TB, trials *corpus.Trials) string {
	t.Helper()
	var out bytes.Buffer
	must(t, trials.Write(&out))
	return out.String()
}

func TestUnknownSexAndSessionPairWithEverything(t *testing.T) {
	trials, err := corpus.MakeTrials([]corpus.Row{{ID: "a", Speaker: "1", Sex: "f"}, {ID: "b", Speaker: "1", Sex: "f"}, {ID: "c", Speaker: "2", Sex: "m"}, {ID: "d", Speaker: "3"}})
	must(t, err)
	if targets, impostors := trials.Count(corpus.Target), trials.Count(corpus.Nontarget); targets != 2 || impostors != 6 {
		t.Errorf("got %s", written(t, trials))
	}
	_, err = corpus.MakeTrials(slices.Repeat([]corpus.Row{{ID: "a", Speaker: "1"}}, 10_001))
	wantError(t, err, "above the limit")
}

func TestEveryFormOfTrialsReadsAlike(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trials")
	for name, text := range map[string]string{
		"Kaldi":       "1 x target\n1  y\tnontarget \n",
		"VoxCeleb":    "\ufeff1 1 x\r\n\r\n0 1 y",
		"NIST":        "modelid\tsegmentid\tside\ttargettype\tgender\n1\tx\ta\ttarget\tf\n1\ty\tb\tnontarget\tf\n",
		"old NIST":    "1,x,A,target,tel\n1,y,B,nontarget,mic\n",
		"spreadsheet": "My trials;;\n;;\nLabel;Enroll;Test\nTRUE;1;\"x\"\n;;\nFALSE;1;y\n",
		"title":       "sep=,\nMy, two, trials\n\n# two of them\n1, x, Target\n1, y, Non-target\n",
		"joined":      "1\tx\ttgt\n1 y imp\n",
	} {
		trials, err := corpus.ReadTrials(save(t, path, text))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := written(t, trials); got != "1 x target\n1 y nontarget\n" {
			t.Errorf("%s: got %q", name, got)
		}
	}
	for text, want := range map[string]string{
		"\n":                         "holds no trials",
		"a b target\na c maybe\n":    `line 2: the label is "maybe"`,
		"a b target\nlonely\n":       `line 2 is "lonely"`,
		"a b target\na b c target\n": "tabs between them",
	} {
		_, err := corpus.ReadTrials(save(t, path, text))
		wantError(t, err, want)
	}
}

func TestBothSidesOfACallStayApart(t *testing.T) {
	t.Chdir(t.TempDir())
	trials, err := corpus.ReadTrials(save(t, "key", "m,x,a,target\nm,x,b,nontarget\nm,y,b,target\n"))
	must(t, err)
	scores, _, err := corpus.ReadScores(save(t, "out", "modelid segmentid side LLR\nm x b 2\nm y b 3\nm x a 1\n"), trials)
	if err != nil || !slices.Equal(scores, []float64{1, 2, 3}) || !slices.Equal(trials.Test, []string{"x_A", "x_B", "y"}) {
		t.Errorf("got %v, %v for %q", scores, err, trials.Test)
	}
}

func TestScoresJoinByID(t *testing.T) {
	t.Chdir(t.TempDir())
	trials, err := corpus.ReadTrials(save(t, "trials", "a x 1\nb y 1\na y 0\na x 1\n"))
	must(t, err)
	for text, wantExtra := range map[string]int{
		"a x 1\nb y 2.5\na y -3\na x 1\n":            0,
		"a;y;-3\nb;x;9\nb;y;2,5\nc;x;9\na;x;1e0\n":   2,
		"2.5 b y\n1 a x\n-3 a y\n":                   0,
		"a x 1 target\nb y 2.5 target\na y -3 imp\n": 0,
	} {
		scores, extra, err := corpus.ReadScores(save(t, "scores", text), trials)
		if err != nil || extra != wantExtra || !slices.Equal(scores, []float64{1, 2.5, -3, 1}) {
			t.Errorf("%q: got %v, %d, %v", text, scores, extra, err)
		}
	}
	_, _, err = corpus.ReadScores(save(t, "scores", "b y 1\nb y 1\na y nan\n"), trials)
	wantError(t, err, "scores: 2 scores are missing: a x, a x; 1 score is repeated: line 2 (b y); 1 score is not finite: line 3 (a y)")
}

func TestAnyIDsAndScoresReadBack(t *testing.T) {
	t.Chdir(t.TempDir())
	id := rapid.StringMatching(`[aé01"#,;-]([a0 ",;]{0,3}[a1"])?`)
	rapid.Check(t, func(r *rapid.T) {
		var rows []corpus.Row
		for _, id := range rapid.SliceOfNDistinct(id, 2, 4, rapid.ID).Draw(r, "ids") {
			rows = append(rows, corpus.Row{ID: id, Speaker: id[:1]})
		}
		made, err := corpus.MakeTrials(rows)
		must(t, err)
		scores := rapid.SliceOfN(rapid.Float64Range(-1e12, 1e12), len(made.Pairs), len(made.Pairs)).Draw(r, "scores")
		var out bytes.Buffer
		must(t, corpus.WriteScores(&out, made, scores))
		trials, err := corpus.ReadTrials(save(t, "trials", written(t, made)))
		if err != nil || written(t, trials) != written(t, made) {
			r.Fatalf("%q: %v", written(t, made), err)
		}
		got, _, err := corpus.ReadScores(save(t, "scores", out.String()), trials)
		if err != nil || !slices.EqualFunc(got, scores, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
			r.Fatalf("%q: got %v, %v", &out, got, err)
		}
	})
}

func BenchmarkMillionTrials(b *testing.B) {
	var text strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&text, "speaker-%04d-clip speaker-%04d-clip nontarget\n", i/1000, i*7919%1000*(1+i/1000%2))
	}
	path, scores := save(b, filepath.Join(b.TempDir(), "trials"), text.String()), slices.Repeat([]float64{-12.345678}, 1_000_000)
	for b.Loop() {
		trials, err := corpus.ReadTrials(path)
		must(b, err)
		must(b, corpus.WriteScores(io.Discard, trials, scores))
	}
}

package evaluate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/metric"
)

var conditions = []string{"car@-5", "car@5", "car@10", "clean"}

// experiment has eight clips of each speaker, whose vectors are noisier in the earlier conditions.
func experiment(t *testing.T, speakers int) ([]corpus.Row, *corpus.Trials, *Source) {
	t.Helper()
	rng := rand.New(rand.NewPCG(1, 2))
	var rows []corpus.Row
	source := &Source{Name: "vectors", Set: new(embedding.Set)}
	for s := range speakers {
		voice := []float64{rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()}
		for c := range 8 {
			var vector []float32
			for _, v := range voice {
				vector = append(vector, float32(v+rng.NormFloat64()/float64(1+c%4)))
			}
			rows = append(rows, corpus.Row{ID: fmt.Sprint(s, "-", c), Speaker: fmt.Sprint("s", s), Session: fmt.Sprint(c), Condition: conditions[c%4]})
			source.Set.Embeddings = append(source.Set.Embeddings, embedding.Embedding{Vector: vector})
		}
	}
	source.Set.IDs = corpus.IDs(rows)
	trials, err := corpus.MakeTrials(rows)
	if err != nil {
		t.Fatal(err)
	}
	return rows, trials, source
}

func cosineScores(t *testing.T, jobs int, trials *corpus.Trials, source *Source) []float64 {
	t.Helper()
	return scoresOf(t, backend.Cosine(), jobs, trials, source)
}

func scoresOf(t *testing.T, b *backend.Backend, jobs int, trials *corpus.Trials, source *Source) []float64 {
	t.Helper()
	clips, err := FindClips(trials, "trials", source, source)
	if err != nil {
		t.Fatal(err)
	}
	scores, err := clips.Score(t.Context(), parallel.Pool{Jobs: jobs}, b)
	if err != nil {
		t.Fatal(err)
	}
	return scores
}

func TestScoreDenseAndSparseLists(t *testing.T) {
	_, dense, source := experiment(t, 70) // more than one task
	sparse := *dense
	sparse.Pairs = slices.Clone(dense.Pairs)
	rand.New(rand.NewPCG(3, 4)).Shuffle(len(sparse.Pairs), func(i, j int) { sparse.Pairs[i], sparse.Pairs[j] = sparse.Pairs[j], sparse.Pairs[i] })
	sparse.Pairs = sparse.Pairs[:1000]
	dot := func(a, b int32) (sum float64) {
		for k, v := range source.Set.Embeddings[a].Vector {
			sum += float64(v) * float64(source.Set.Embeddings[b].Vector[k])
		}
		return sum
	}
	for _, trials := range []*corpus.Trials{dense, &sparse} {
		scores := cosineScores(t, 1, trials, source)
		for i, p := range trials.Pairs {
			if want := dot(p.Enroll, p.Test) / math.Sqrt(dot(p.Enroll, p.Enroll)*dot(p.Test, p.Test)); math.Abs(scores[i]-want) > 1e-9 {
				t.Fatalf("trial %d of %d scores %v, want %v", i, len(scores), scores[i], want)
			}
		}
		if !slices.Equal(scores, cosineScores(t, 3, trials, source)) {
			t.Error("the number of workers changed the scores")
		}
	}
}

func TestScoresDependOnNeitherOrderNorWorkers(t *testing.T) {
	m, err := model.LoadBackend("", "tied")
	if err != nil {
		t.Fatal(err)
	}
	b, rng, source := m.Backends[0], rand.New(rand.NewPCG(5, 6)), &Source{Set: new(embedding.Set)}
	for i := range listBatch + 50 {
		vector := make([]float32, b.Dimension())
		for k := range vector {
			vector[k] = float32(b.Projection.Mean[k] + rng.NormFloat64())
		}
		source.Set.IDs, source.Set.Embeddings = append(source.Set.IDs, fmt.Sprint(i)), append(source.Set.Embeddings, embedding.Embedding{Vector: vector})
	}
	score := func(lines []string, jobs int) map[string]float64 {
		path := filepath.Join(t.TempDir(), "trials")
		err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600)
		trials, readErr := corpus.ReadTrials(path)
		if err := cmp.Or(err, readErr); err != nil {
			t.Fatal(err)
		}
		scores, byLine := scoresOf(t, b, jobs, trials, source), map[string]float64{}
		for i, line := range lines {
			byLine[line] = scores[i]
		}
		return byLine
	}
	for _, few := range []int{2, 40} { // dense and sparse
		for _, format := range []string{"%[1]d %[2]d", "%[2]d %[1]d"} {
			var lines []string
			for i := range source.Set.IDs {
				lines = append(lines, fmt.Sprintf(format, i%few, i))
			}
			scores := score(lines, 1)
			want, err := model.Score(b, source.Set.Embeddings[(len(lines)-1)%few], source.Set.Embeddings[len(lines)-1])
			if got := scores[lines[len(lines)-1]]; err != nil || !(math.Abs(got-want) < 1e-8) {
				t.Errorf("the last trial scores %v, want %v; %v", got, want, err)
			}
			rng.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
			if !maps.Equal(scores, score(lines, 3)) {
				t.Errorf("with %d ids on one side, the order or the workers changed the scores", few)
			}
		}
	}
}

func TestOnlyNamedRecordingsAreEmbeddedOnce(t *testing.T) {
	enroll := &Source{Rows: []corpus.Row{
		{ID: "a1", Speaker: "ann", Path: "1.wav"}, {ID: "unused", Speaker: "bob", Path: "3.wav"}, {ID: "a2", Speaker: "ann", Path: "2.wav"},
	}}
	test := &Source{Rows: []corpus.Row{{ID: "again", Path: "./2.wav"}, {ID: "right", Path: "2.wav", Channel: 2}}}
	trials := &corpus.Trials{
		Enroll: []string{"ann", "a1"}, Test: []string{"again", "right"},
		Pairs: []corpus.Pair{{Enroll: 0, Test: 0}, {Enroll: 1, Test: 0}, {Enroll: 1, Test: 1}},
	}
	clips, err := FindClips(trials, "trials", enroll, test)
	if err != nil {
		t.Fatal(err)
	}
	if got := corpus.IDs(clips.Pending); !slices.Equal(got, []string{"a1", "a2", "right"}) {
		t.Fatalf("embeds %v", got)
	}
	clips.Fill([]embedding.Embedding{{Vector: []float32{1, 0}}, {Vector: []float32{0, 1}}, {Vector: []float32{-1, 0}}})
	scores, err := clips.Score(t.Context(), parallel.Pool{}, backend.Cosine())
	if got := fmt.Sprintf("%.3f", scores); err != nil || got != "[0.707 0.000 -1.000]" {
		t.Errorf("scores %s, %v", got, err)
	}
	if warnings := clips.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "again is one of the clips that enrol ann") {
		t.Errorf("warnings %q", warnings)
	}
}

func TestCheckEmbedders(t *testing.T) {
	const bare, audio = "", "audio"
	source := func(embedder string) *Source {
		if embedder == audio {
			return &Source{}
		}
		return &Source{Set: &embedding.Set{IDs: []string{"a"}, Embeddings: []embedding.Embedding{{Vector: []float32{1}, Embedder: embedder}}}}
	}
	for _, c := range []struct {
		backend, enroll, test string
		vouched, allowed      bool
	}{
		{"one", "one", audio, false, true},
		{"one", audio, "two", true, false},
		{"one", bare, bare, false, false},
		{"one", bare, "one", true, true},
		{bare, bare, bare, false, true},
		{bare, "one", "one", false, false},
		{backend.AnyEmbedder, bare, bare, false, true},
		{backend.AnyEmbedder, "one", bare, false, false},
		{backend.AnyEmbedder, bare, audio, false, false},
	} {
		b := backend.Cosine()
		b.Embedder = c.backend
		clips := Clips{enroll: side{Source: source(c.enroll)}, test: side{Source: source(c.test)}}
		if err := clips.CheckEmbedders(b, c.vouched); (err == nil) != c.allowed {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestBreakdown(t *testing.T) {
	rows, trials, source := experiment(t, 12)
	scores := cosineScores(t, 1, trials, source)
	options := Options{Costs: metric.SRE08(), Threshold: 0.5, Corpus: rows, By: []string{"condition", "speaker"}, Intervals: true}
	e, err := Evaluate(trials, scores, options)
	if err != nil {
		t.Fatal(err)
	}
	for k, condition := range conditions {
		byLabel := map[corpus.Label][]float64{}
		for i, pair := range trials.Pairs {
			if rows[pair.Test].Condition == condition {
				byLabel[trials.Labels[i]] = append(byLabel[trials.Labels[i]], scores[i])
			}
		}
		want, err := metric.New(byLabel[corpus.Target], byLabel[corpus.Nontarget])
		if err != nil {
			t.Fatal(err)
		}
		got := e.By[0].Groups[k]
		if got.Value != condition || got.Targets != 12*2*7 || got.EER != want.EER() || got.MinDCF != want.MinDCF(options.Costs) ||
			got.Point != want.At(0.5) || got.EERInterval[0] >= got.EER || got.EERInterval[1] <= got.EER {
			t.Errorf("%s: got %s with %+v", condition, got.Value, got.Measures)
		}
	}
	var page strings.Builder
	if err := e.Page("scores", "trials").Write(&page); err != nil {
		t.Fatal(err)
	}
	if plots := strings.Count(page.String(), `class="panel"`); plots != 6 { // twelve speakers are too many to plot
		t.Errorf("the report has %d plots", plots)
	}

	// Here the target trials alone tell who speaks.
	alone, err := Evaluate(trials, scores, Options{Costs: options.Costs, Intervals: true})
	if err != nil || *alone.EERInterval != *e.EERInterval {
		t.Errorf("without the corpus: %v, %v; with it: %v", alone.EERInterval, err, e.EERInterval)
	}
}

func TestSpeakers(t *testing.T) {
	trials := &corpus.Trials{
		Enroll: []string{"ann", "b1"}, Test: []string{"a1", "b2", "c1", "c2", "b1"},
		Pairs:  []corpus.Pair{{Enroll: 0, Test: 0}, {Enroll: 1, Test: 1}, {Enroll: 0, Test: 2}, {Enroll: 0, Test: 3}, {Enroll: 0, Test: 4}},
		Labels: []corpus.Label{corpus.Target, corpus.Target, corpus.Nontarget, corpus.Nontarget, corpus.Nontarget},
	}
	for want, rows := range map[string][]corpus.Row{
		"[0 1] [0 1 4 5 1]": nil,
		"[0 1] [0 1 4 4 1]": {{ID: "c1", Speaker: "cy"}, {ID: "c2", Speaker: "cy"}},
	} {
		if got := fmt.Sprint(speakers(trials, rows)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestExtremeScoresStillGiveJSON(t *testing.T) {
	trials := &corpus.Trials{Enroll: []string{"a"}, Test: []string{"b"}, Pairs: make([]corpus.Pair, 2), Labels: []corpus.Label{corpus.Target, corpus.Nontarget}}
	e, err := Evaluate(trials, []float64{-1.7e308, 1.7e308}, Options{Costs: metric.SRE10(), Intervals: true})
	if err != nil {
		t.Fatal(err)
	}
	if text, err := json.Marshal(e); err != nil || !strings.Contains(string(text), `"eer":0.5,`) {
		t.Errorf("%s, %v", text, err)
	}
}

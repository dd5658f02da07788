package scorer

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
	core "example.com/timbre/internal/scorer"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func listExamples() (rows []corpus.Row) {
	for i := range 6 {
		speaker := []string{"awb", "rms", "slt"}[i/2]
		id := fmt.Sprintf("%s-%d", speaker, 1+i%2)
		rows = append(rows, corpus.Row{ID: id, Speaker: speaker, Session: id, Path: "../../../examples/" + id + ".flac"})
	}
	return rows
}

func TestFitWritesAModelWhoseEvidenceSuitsItsSpeakerCount(t *testing.T) {
	rows := listExamples()
	for i := range rows {
		rows[i].End = 2e9 // 2 s keeps the test quick
	}
	fitted, report, err := Job{Seconds: 1}.Fit(t.Context(), must(model.Builtin()), rows)
	var file bytes.Buffer
	must(0, must(fitted, err).Write(&file))
	m := must(model.Read(bytes.NewReader(file.Bytes()), int64(file.Len())))
	if len(m.Backends) != 1 || m.Backends[0].Name != backend.MethodRobust ||
		report.Speakers != 3 || report.Conditions < 40 {
		t.Fatalf("the methods are %v, and the report is\n%s", m.Methods(), report.Text())
	}
	samples := must(Job{Seconds: 1}.EmbedSite(t.Context(), m.Embedder, listExamples()))
	if score := must(model.Score(m.Backends[0], samples[0].Embedding, samples[1].Embedding)); !(math.Abs(score) < 1.2) {
		t.Errorf("three speakers give a score of %g", score)
	}
}

func TestFitNamesBadReferences(t *testing.T) {
	missing, unlabelled := listExamples(), listExamples()
	missing[0].Path, unlabelled[0].Speaker = "absent.flac", ""
	for expected, rows := range map[string][]corpus.Row{
		"absent.flac": missing, "has no speaker": unlabelled, "at least 3 speakers": listExamples()[:4],
	} {
		_, _, err := Job{}.Fit(t.Context(), must(model.Builtin()), rows)
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("the error is %v, expected %q", err, expected)
		}
	}
}

func TestPlanKeepsToItsBudgetAndGivesEachConditionOneDomain(t *testing.T) {
	const rate = 10
	var speakers []speaker
	for i := range 200 {
		e := excerpt{core.Sample{Speaker: fmt.Sprint(i), Domain: fmt.Sprint(min(i/40, 1))}, make([]float32, 30*rate)}
		speakers = append(speakers, speaker{e, e})
	}
	for _, budget := range []float64{15_000, 60_000} {
		seconds, domains, counts := 0.0, map[string]string{}, map[string]float64{}
		for _, c := range planClips(speakers, listFamilies(), budget, rate, rand.New(rand.NewPCG(1, 1))) {
			seconds += c.corruption.Seconds
			if domain, found := domains[c.labels.Condition]; !found {
				domains[c.labels.Condition] = c.labels.Domain
				counts[c.labels.Domain]++
			} else if c.labels.Condition != "" && domain != c.labels.Domain {
				t.Fatalf("condition %s has two domains", c.labels.Condition)
			}
		}
		if math.Abs(seconds/budget-1) > 0.08 || math.Abs(counts["1"]/counts["0"]-2) > 0.3 {
			t.Errorf("a budget of %g s gives %g s, and the conditions by domain %v", budget, seconds, counts)
		}
	}
}

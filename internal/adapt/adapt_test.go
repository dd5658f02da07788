package adapt

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/calibrate"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/scorer"
	"example.com/timbre/metric"
)

const dimension = 40

// people draws clips of new speakers, each from its own session. A site shifts them, and blurs a few directions.
func people(seed uint64, speakers, clips int, site bool) (samples []backend.Sample) {
	random := rand.New(rand.NewPCG(seed, 0))
	for speaker := range speakers {
		voice := make([]float64, dimension)
		for i := range voice {
			voice[i] = random.NormFloat64()
		}
		for clip := range clips {
			vector := make([]float32, dimension)
			for i := range vector {
				value, blur := voice[i]+0.8*random.NormFloat64(), random.NormFloat64()
				if site && i < 6 {
					value += 3 * blur
				} else if site {
					value += 1.5
				}
				vector[i] = float32(value)
			}
			id := fmt.Sprint(seed, "-", speaker, "-", clip)
			samples = append(samples, backend.Sample{Vector: vector, Speaker: fmt.Sprint(seed, "-", speaker), Session: id, Source: id})
		}
	}
	return samples
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func trained(t *testing.T, method string) *model.Model {
	t.Helper()
	samples := people(1, 90, 3, false)
	for _, s := range samples {
		s.Condition, s.Vector = "hum", slices.Clone(s.Vector)
		s.Vector[0] += 2
		samples = append(samples, s)
	}
	config := backend.DefaultConfig()
	config.Folds = 2
	return &model.Model{Threshold: 3, Backends: []*backend.Backend{must(backend.Fit(t.Context(), parallel.Pool{}, config, method, samples))}}
}

func adaptTo(t *testing.T, job *Job, samples []backend.Sample, labelled bool) (*model.Model, *Report, error) {
	t.Helper()
	set, rows := &embedding.Set{}, make([]corpus.Row, len(samples))
	for i, s := range samples {
		set.IDs, set.Embeddings, rows[i] = append(set.IDs, s.Source), append(set.Embeddings, s.Embedding), corpus.Row{ID: s.Source, Session: s.Session}
		if labelled {
			rows[i].Speaker = s.Speaker
		}
	}
	return job.Domain(t.Context(), rows, set)
}

// scored compares each clip of enroll with the other clips of test, which has the same speakers.
func scored(b *backend.Backend, enroll, test []backend.Sample) *metric.Scores {
	prepare := func(samples []backend.Sample) *backend.Sides {
		sides := make([]backend.Side, len(samples))
		for i, s := range samples {
			sides[i].Clips = []embedding.Embedding{s.Embedding}
		}
		return must(b.Prepare(sides))
	}
	matched, scores := must(b.Match(prepare(enroll), prepare(test))), map[bool][]float64{}
	for i := range enroll {
		for j := range i {
			same := enroll[i].Speaker == test[j].Speaker
			scores[same] = append(scores[same], matched.Score(i, j))
		}
	}
	return must(metric.New(scores[true], scores[false]))
}

func written(m *model.Model) []byte {
	var file bytes.Buffer
	must(0, m.Write(&file))
	return file.Bytes()
}

func TestDomainHelpsStrangersAtTheSiteAndLeavesOthersAlone(t *testing.T) {
	home, site := people(3, 50, 4, false), people(3, 50, 4, true)
	for _, method := range []string{"baseline", "tied-pair", "imap"} {
		old := trained(t, method)
		for _, labelled := range []bool{false, true} {
			t.Run(fmt.Sprint(method, " labelled ", labelled), func(t *testing.T) {
				m, report, err := adaptTo(t, &Job{Model: old}, people(2, 60, 4, true), labelled)
				if m == nil {
					t.Fatal(err, report)
				}
				file := written(m)
				a, b := old.Backends[0], must(model.Read(bytes.NewReader(file), int64(len(file)))).Backends[0]
				if before, after := scored(a, site, site), scored(b, site, site); after.EER() > 0.7*before.EER() || after.At(3).FalseAccept > 0.01 {
					t.Errorf("at the site, the EER goes from %.3f to %.3f, with %.3f false accepts", before.EER(), after.EER(), after.At(3).FalseAccept)
				}
				if before, after := scored(a, home, site).EER(), scored(b, home, site).EER(); after >= before {
					t.Errorf("enrolled elsewhere, the EER goes from %.3f to %.3f", before, after)
				}
				if before, after := scored(a, home, home).Cllr(), scored(b, home, home).Cllr(); after > before+0.04 {
					t.Errorf("elsewhere, Cllr goes from %.3f to %.3f", before, after)
				}
			})
		}
	}
}

func TestUnlabelledRecordingsMakeTheScorerSafeAtASite(t *testing.T) {
	old, home, site := trained(t, backend.MethodRobust), people(3, 50, 4, false), people(3, 50, 4, true)
	m, report, err := adaptTo(t, &Job{Model: old}, people(2, 60, 4, true), false)
	if m == nil {
		t.Fatal(err, report)
	}
	a, b := old.Backends[0], m.Backends[0]
	if before, after := scored(a, site, site), scored(b, site, site); after.Cllr() > before.Cllr() || after.At(3).FalseAccept > 0.01 {
		t.Errorf("at the site, Cllr goes from %.3f to %.3f, with %+v", before.Cllr(), after.Cllr(), after.At(3))
	}
	if before, after := scored(a, home, home).Cllr(), scored(b, home, home).Cllr(); after > before+0.04 {
		t.Errorf("elsewhere, Cllr goes from %.3f to %.3f", before, after)
	}
}

func TestNeitherWorkersNorOrderChangeTheModel(t *testing.T) {
	old, samples := trained(t, "baseline"), people(2, 30, 4, true)
	first, report, err := adaptTo(t, &Job{Model: old, Pool: parallel.Pool{Jobs: 1}}, samples, true)
	if first == nil {
		t.Fatal(err, report)
	}
	slices.Reverse(samples)
	second, _, secondErr := adaptTo(t, &Job{Model: old, Pool: parallel.Pool{Jobs: 3}}, samples, true)
	if !bytes.Equal(written(must(first, err)), written(must(second, secondErr))) {
		t.Error("the models differ")
	}
}

func TestCalibratingAnAdaptedModelMapsItsScores(t *testing.T) {
	site := people(2, 30, 4, true)
	m, _, err := adaptTo(t, &Job{Model: trained(t, "baseline")}, site, true)
	b, l := must(m, err).Backends[0], calibrate.Linear{Scale: 0.5, Offset: 2}
	want, got := l.Apply(must(model.Score(b, site[0].Embedding, site[1].Embedding))), must(model.Score(b.Recalibrated(l), site[0].Embedding, site[1].Embedding))
	if math.Abs(got-want) > 1e-9 {
		t.Errorf("the score is %g, want %g", got, want)
	}
}

func TestBadDomainsAreRefused(t *testing.T) {
	mislabelled, unnamed := people(2, 30, 4, true), people(2, 30, 4, true)
	for i := range mislabelled {
		mislabelled[i].Speaker = fmt.Sprint(i % 15)
	}
	unnamed[5].Speaker = ""
	copied := people(2, 30, 4, true)
	for i := range copied {
		copied[i].Vector = copied[0].Vector
	}
	few := people(2, 3, 40, false)
	for i, s := range few {
		for j, value := range few[i-i%40].Vector {
			s.Vector[j] = 0.7*value + 0.3*s.Vector[j]
		}
	}
	job := &Job{Model: trained(t, "baseline")}
	for _, c := range []struct {
		want     string
		samples  []backend.Sample
		labelled bool
	}{
		{"at least 60 recordings, of about 20 people or more; there are 59", people(2, 59, 1, true), false},
		{"12 speakers who each have two or more; there are 110 and 11", people(2, 11, 10, true), true},
		{"only a few people", few, false},
		{"check the speaker labels", mislabelled, true},
		{"copies of one file", copied, true},
		{"copies of one file", copied, false},
		{"has no speaker", unnamed, true},
	} {
		if _, _, err := adaptTo(t, job, c.samples, c.labelled); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("the error is %v, want %q", err, c.want)
		}
	}
}

func TestAWorseModelIsNotBetter(t *testing.T) {
	old := scorer.Errors{EER: 0.1, Cllr: 0.4}
	for _, c := range []struct {
		clean, site scorer.Errors
		want        bool
	}{
		{old, scorer.Errors{EER: 0.09, Cllr: 0.38}, true},
		{old, scorer.Errors{EER: 0.09, Cllr: 0.3, FalseAccept: 0.02}, false},
		{old, scorer.Errors{EER: 0.1, Cllr: 0.3}, true},
		{old, old, false},
		{old, scorer.Errors{EER: 0.105, Cllr: 0.2}, false},
		{old, scorer.Errors{EER: 0.09, Cllr: 0.6}, false},
		{scorer.Errors{EER: 0.104, Cllr: 0.4}, scorer.Errors{EER: 0.05, Cllr: 0.2}, false},
	} {
		r := Report{Rows: []Row{{Before: old, After: c.clean}, {SiteSides: 2, Before: old, After: c.site}}}
		if r.isBetter() != c.want {
			t.Errorf("better is %t for %+v", !c.want, c)
		}
	}
}

func TestTargetsAmongPairsHardlyMoveTheImpostorsFit(t *testing.T) {
	random, scores := rand.New(rand.NewPCG(1, 2)), make([]float64, 20_000)
	for i := range scores {
		if scores[i] = -5 + 2*random.NormFloat64(); i%20 == 0 {
			scores[i] += 10
		}
	}
	if fit := fitImpostors(scores); math.Abs(fit.Mu+5) > 0.15 || math.Abs(fit.Sigma-2) > 0.15 {
		t.Errorf("the mean is %.2f and the deviation %.2f, expected -5 and 2", fit.Mu, fit.Sigma)
	}
}

func TestSelectRowsKeepsEverySession(t *testing.T) {
	var rows []corpus.Row
	for i := range 20_000 {
		rows = append(rows, corpus.Row{ID: fmt.Sprintf("%05d", i), Speaker: fmt.Sprint(i / 100), Session: fmt.Sprint(i / 50)})
	}
	kept, sessions := selectRows(rows), map[string]int{}
	for _, row := range kept[:maxPerSpeaker] {
		sessions[row.Session]++
	}
	if len(kept) != maxRecordings || len(sessions) != 2 || sessions[kept[0].Session] != maxPerSpeaker/2 {
		t.Errorf("%d rows are kept, and the first have the sessions %v", len(kept), sessions)
	}
}

package adapt

import (
	"bytes"
	"strings"
	"testing"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
	"example.com/timbre/metric"
)

func TestAVersion1SiteBecomesAConditionThatSeparatesItsSpeakers(t *testing.T) {
	const directory = "../../testdata/compat/0.1.0/"
	var file bytes.Buffer
	must(0, must(model.Load(directory+"adapted.timbre")).Write(&file))
	b := must(model.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))).Backends[0]
	if names := b.Conditions(); len(names) != 2 || !strings.HasPrefix(names[1], backend.SitePrefix) {
		t.Fatalf("the conditions are %v", names)
	}
	set, _, err := corpus.ReadEmbeddings(directory + "others.ark")
	scores := map[bool][]float64{}
	for i, a := range must(set, err).Embeddings {
		for j, other := range set.Embeddings[:i] {
			target := set.IDs[i][0] == set.IDs[j][0] // An id starts with its speaker's digit.
			scores[target] = append(scores[target], must(model.Score(b, a, other)))
		}
	}
	if s := must(metric.New(scores[true], scores[false])); s.At(3).FalseAccept > 0 || s.EER() > 0.2 {
		t.Errorf("the targets score %.1f, and the impostors %.1f", scores[true], scores[false])
	}
}

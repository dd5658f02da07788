package model

import (
	"reflect"
	"testing"
)

func TestTheReleasedEmbedderGetsItsRefittedScorer(t *testing.T) {
	const path = "../../testdata/released/builtin.timbre"
	m := must(Load(path))
	b := m.Backends[0]
	if m.Embedder.ID != releasedEmbedder || b.Embedder != releasedEmbedder || b.Scorer == nil ||
		b.Dimension() != m.Embedder.Dimension() {
		t.Fatalf("embedder %s has the default method %q for embedder %s", m.Embedder.ID, b.Name, b.Embedder)
	}
	if !reflect.DeepEqual(must(LoadBackend(path, "")).Backends[0].Scorer, b.Scorer) {
		t.Error("the scorer differs when it is read alone")
	}
}

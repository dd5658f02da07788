package model

import (
	"bytes"
	"strings"
	"testing"

	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/pretrained"
	"example.com/timbre/internal/speech"
)

func TestAReleasedEmbedderGetsTheDetectorAndKeepsItsID(t *testing.T) {
	m := must(Load("../../testdata/compat/0.1.0/model.timbre"))
	var file bytes.Buffer
	must(0, m.Write(&file))
	e := must(Read(bytes.NewReader(file.Bytes()), int64(file.Len()))).Embedder
	if e.ID != m.Embedder.ID || !bytes.Equal(e.Detector.Graph, speech.DefaultDetector().Graph) ||
		*e.Marking != speech.DefaultMarking {
		t.Errorf("the embedder %s has become %s, with the marking %+v", m.Embedder.ID, e.ID, e.Marking)
	}
}

func TestAGraphIsKeptWholeWithoutBeingParsed(t *testing.T) {
	seal := func(graph string) *Model {
		spectrum := speech.DefaultDetector().Spectrum
		network := &pretrained.Network{Spectrum: spectrum, FullScale: 1, Dimension: 8, Graph: []byte(graph)}
		return &Model{Embedder: must(Seal(encoder.NewFromNetwork(network)))}
	}
	one := seal("one graph")
	if e := one.Embedder; string(e.Pretrained()[0].Graph) != "one graph" || e.Dimension() != 8 || e.ID == seal("two graph").Embedder.ID {
		t.Errorf("got %d dimensions and the id %s for %q", e.Dimension(), e.ID, e.Pretrained()[0].Graph)
	}
	if err := one.CheckAudio(); err == nil || !strings.Contains(err.Error(), "not an ONNX file") {
		t.Errorf("got %v", err)
	}
	var file bytes.Buffer
	if err := one.Write(&file); err != nil {
		t.Fatal(err)
	}
	for name, damaged := range map[string][]byte{
		"changed": bytes.Replace(file.Bytes(), []byte("one graph"), []byte("two graph"), 1),
		"missing": bytes.ReplaceAll(file.Bytes(), []byte("graph.onnx"), []byte("other.onnx")),
	} {
		if _, err := Read(bytes.NewReader(damaged), int64(len(damaged))); err == nil || !strings.Contains(err.Error(), "graph.onnx") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

package main

import (
	"bytes"
	"os"
	"slices"

	"example.com/timbre/internal/report"
)

var plotted = []string{"clean", "restaurant@5", "car@0"}

// writeDET plots the last system that was measured, with Kaldi's curves dashed.
func writeDET(path string, rows []row) error {
	plot := report.DET{Title: "Timbre and Kaldi, trained on the same speech"}
	for _, r := range rows {
		if r.timbre == nil || !slices.Contains(plotted, r.name) {
			continue
		}
		plot.Curves = append(plot.Curves, report.Curve{Name: r.title, Scores: r.timbre.Scores()})
		if r.kaldi != nil {
			plot.Curves = append(plot.Curves, report.Curve{Name: r.title + ": Kaldi", VariantOf: r.title, Scores: r.kaldi.Scores()})
		}
	}
	var picture bytes.Buffer
	if err := report.WriteSVG(&picture, plot); err != nil {
		return err
	}
	return os.WriteFile(path, picture.Bytes(), 0o644)
}

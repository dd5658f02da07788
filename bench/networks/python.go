package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/fileio/outfile"
)

var (
	packagePython = flag.String("package", "", "a Python `program` that has timbre-speaker, to time that package instead")
	clipsPerTurn  = flag.Int("clips", 6, "`number` of clips in each turn, with -package")
	clipSeconds   = flag.Int("seconds", 3, "`duration` of a clip, with -package. SPEECH repeats to fill it")
)

// timePythonPackage prints the time of the Python package, from a path and from samples, and that of sherpa-onnx,
// each as a multiple of the Go package's.
func timePythonPackage(ctx context.Context, path string, samples []float32, clipPath string) (err error) {
	m, _, err := loadNetwork(path)
	modelPath := filepath.Join(filepath.Dir(clipPath), "model.timbre")
	if err == nil {
		err = outfile.Write(modelPath, m.Write)
	}
	if err != nil {
		return err
	}
	var timers []*timer
	for _, command := range [][]string{
		{*packagePython, "python/time_embed.py", modelPath, "path"},
		{*packagePython, "python/time_embed.py", modelPath, "samples"},
		{*python, sherpaScript, cmp.Or(*peerNetwork, path)},
	} {
		t, startErr := startTimer(ctx, command...)
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, t.stop()) }()
		timers = append(timers, t)
	}
	goTimes, ratios := []float64{}, make([][]float64, len(timers))
	samples = slices.Repeat(samples, (*clipSeconds+1)*harness.Rate/len(samples)+1)
	// The first turn warms every side, and needs no long clip.
	for _, duration := range append([]int{3}, slices.Repeat([]int{*clipSeconds}, *repeatCount)...) {
		var goTime float64
		for i := range *clipsPerTurn {
			sampleCount := duration*harness.Rate + i%2*harness.Rate/25 // Real clips differ in length.
			seconds, err := timeClip(ctx, m, 1, fmt.Sprint(clipPath, i), samples[:sampleCount])
			if goTime += seconds; err != nil {
				return err
			}
		}
		goTimes = append(goTimes, goTime/float64(*clipsPerTurn))
		for k, t := range timers {
			var total float64
			for i := range *clipsPerTurn {
				seconds, err := t.timeClip(fmt.Sprint(clipPath, i))
				if total += seconds; err != nil {
					return err
				}
			}
			ratios[k] = append(ratios[k], total/goTime)
		}
	}
	fmt.Printf("| %s | %.1f ms | %.2f | %.2f | %.2f |\n", strings.TrimSuffix(filepath.Base(path), ".onnx"),
		1e3*findMedian(goTimes[1:]), findMedian(ratios[0][1:]), findMedian(ratios[1][1:]), findMedian(ratios[2][1:]))
	return nil
}

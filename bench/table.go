package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/timbre/bench/internal/harness"
)

func (s section) header() string {
	text := "\n## " + s.heading + "\n\n"
	switch first, second := s.columns[0], s.columns[1]; {
	case second != "":
		text += fmt.Sprintf("| Work | %s | %s | %s | %[1]s, MB | %[2]s, MB |\n|---|--:|--:|--:|--:|--:|\n", first, second, s.columns[2])
	case first != "":
		text += "| Work | " + first + " | MB |\n|---|--:|--:|\n"
	}
	return text
}

// lines gives a row's median times and highest memory. A section without columns has what its command printed.
func (s section) lines(r row, results map[string][]harness.Result) (text string) {
	runs := results[r.commands[0]]
	switch {
	case s.columns[0] == "":
		return string(runs[len(runs)-1].Output)
	case len(r.commands) == 2:
		others := results[r.commands[1]]
		first, second := median(runs, wholeTime), median(others, wholeTime)
		return fmt.Sprintf("| %s | %s | %s | %.3g | %s | %s |\n", r.work, duration(first), duration(second), second/first, memory(runs), memory(others))
	case !strings.HasPrefix(r.commands[0], "library "):
		return fmt.Sprintf("| %s | %s | %s |\n", r.work, duration(median(runs, wholeTime)), memory(runs))
	}
	// The library times its own calls, and prints a line for each: seconds, and any words to add to the row's.
	call := func(run harness.Result, i int) (float64, string) {
		number, words, _ := strings.Cut(strings.Split(string(run.Output), "\n")[i], "\t")
		seconds, _ := strconv.ParseFloat(number, 64)
		return seconds, words
	}
	for i := range strings.Count(string(runs[0].Output), "\n") {
		_, words := call(runs[0], i)
		seconds := median(runs, func(run harness.Result) float64 { seconds, _ := call(run, i); return seconds })
		text += fmt.Sprintf("| %s | %s | %s |\n", strings.TrimSuffix(r.work+": "+words, ": "), duration(seconds), memory(runs))
	}
	return text
}

func wholeTime(run harness.Result) float64 { return run.Seconds }

func median(runs []harness.Result, of func(harness.Result) float64) float64 {
	var values []float64
	for _, run := range runs {
		values = append(values, of(run))
	}
	slices.Sort(values)
	return (values[(len(runs)-1)/2] + values[len(runs)/2]) / 2
}

func duration(seconds float64) string {
	if seconds < 0.1 {
		return fmt.Sprintf("%.3g ms", 1000*seconds)
	}
	return fmt.Sprintf("%.3g s", seconds)
}

func memory(runs []harness.Result) string {
	var most float64
	for _, run := range runs {
		most = max(most, run.Megabytes)
	}
	if most == 0 {
		return "–"
	}
	return fmt.Sprintf("%.0f", most)
}

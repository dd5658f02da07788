package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/timbre/internal/evaluate"
)

// A row is a condition's results. Either system's may be missing.
type row struct {
	condition
	kaldi, timbre *evaluate.Evaluation
}

// unknown is a figure that was not measured. It carries through means and ratios.
var unknown = math.NaN()

func markdown(rows []row) string {
	var b strings.Builder
	b.WriteString("| Condition | Kaldi's EER | EER | Over Kaldi's | Misses (women, men) | False accepts (women, men) | Cllr | Minimum Cllr |\n")
	b.WriteString("|---|--:|--:|--:|--:|--:|--:|--:|\n")
	for _, r := range rows {
		all, women, men := overall(r.timbre), ofSex(r.timbre, "f"), ofSex(r.timbre, "m")
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s | %s |\n", r.title, compareEERs(overall(r.kaldi).EER, all.EER),
			bySex(1, all.Miss, women.Miss, men.Miss), bySex(2, all.FalseAccept, women.FalseAccept, men.FalseAccept),
			figure(3, all.Cllr), figure(3, all.MinCllr))
	}
	for _, mean := range []string{noisyMean, unseenMean} {
		if kaldi, timbre, complete := meanEERs(rows, mean); complete {
			fmt.Fprintf(&b, "| **%s** | %s | | | | |\n", mean, compareEERs(kaldi, timbre))
		}
	}
	return b.String()
}

// meanEERs is complete only if every condition of the mean has a row.
func meanEERs(rows []row, mean string) (kaldi, timbre float64, complete bool) {
	var count float64
	for _, c := range conditions {
		if c.mean != mean {
			continue
		}
		i := slices.IndexFunc(rows, func(r row) bool { return r.condition == c })
		if i < 0 {
			return 0, 0, false
		}
		kaldi, timbre, count = kaldi+overall(rows[i].kaldi).EER, timbre+overall(rows[i].timbre).EER, count+1
	}
	return kaldi / count, timbre / count, true
}

func unmeasured() *evaluate.Measures {
	m := &evaluate.Measures{EER: unknown, Cllr: unknown, MinCllr: unknown}
	m.Miss, m.FalseAccept = unknown, unknown
	return m
}

func overall(e *evaluate.Evaluation) *evaluate.Measures {
	if e == nil {
		return unmeasured()
	}
	return e.Measures
}

func ofSex(e *evaluate.Evaluation, sex string) *evaluate.Measures {
	if e != nil {
		for _, group := range e.By[0].Groups {
			if group.Value == sex && group.Measures != nil {
				return group.Measures
			}
		}
	}
	return unmeasured()
}

func compareEERs(kaldi, timbre float64) string {
	return fmt.Sprintf("%s | %s | %s", figure(2, 100*kaldi), figure(2, 100*timbre), figure(2, timbre/kaldi))
}

func bySex(decimals int, all, women, men float64) string {
	if math.IsNaN(all) {
		return figure(decimals, all)
	}
	return fmt.Sprintf("%s (%s, %s)", figure(decimals, 100*all), figure(decimals, 100*women), figure(decimals, 100*men))
}

func figure(decimals int, value float64) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return "–"
	}
	return fmt.Sprintf("%.*f", decimals, value)
}

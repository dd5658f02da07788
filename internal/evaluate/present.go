package evaluate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"example.com/timbre/internal/report"
)

// mostCurves is the most groups whose curves can be told apart in one plot.
const mostCurves = 10

func measureNames() []string {
	return []string{"EER (%)", "Min DCF", "Actual DCF", "Cllr", "Min Cllr", "Misses (%)", "False accepts (%)"}
}

// cells are in the order of measureNames.
func (m *Measures) cells() []report.Cell {
	if m == nil {
		return slices.Repeat([]report.Cell{{Text: "–"}}, len(measureNames()))
	}
	return []report.Cell{
		shown(m.EER, m.EERInterval).Percent().Cell(2), shown(m.MinDCF, m.MinDCFInterval).Cell(3), number(m.ActualDCF, 3),
		number(m.Cllr, 3), number(m.MinCllr, 3), number(100*m.Miss, 2), number(100*m.FalseAccept, 3),
	}
}

func shown(value float64, interval *[2]float64) report.Value {
	if interval == nil {
		return report.Value{Mid: value}
	}
	return report.Value{Mid: value, Low: interval[0], High: interval[1]}
}

func number(value float64, decimals int) report.Cell { return report.Value{Mid: value}.Cell(decimals) }

func (b Breakdown) table() report.Table {
	table := report.Table{Header: append([]string{b.Column, "Targets", "Impostors"}, measureNames()...)}
	for _, g := range b.Groups {
		row := []report.Cell{{Text: g.name()}, {Text: strconv.Itoa(g.Targets)}, {Text: strconv.Itoa(g.Impostors)}}
		table.Rows = append(table.Rows, append(row, g.cells()...))
	}
	return table
}

func (g Group) name() string { return cmp.Or(g.Value, "(empty)") }

func (e *Evaluation) counts() string {
	return fmt.Sprintf("%d target and %d impostor trials", e.Targets, e.Impostors)
}

func (e *Evaluation) settings() []string {
	lines := []string{
		fmt.Sprintf("DCF is for a target prior of %g, a miss cost of %g and a false-accept cost of %g.", e.Costs.Prior, e.Costs.Miss, e.Costs.FalseAccept),
		fmt.Sprintf("Misses and false accepts are at a threshold of %.4g.", e.Threshold),
	}
	if e.EERInterval != nil {
		lines = append(lines, fmt.Sprintf("Ranges are 95%% intervals, from %d resamples of the speakers.", resamples))
	}
	return lines
}

// Text is the evaluation for a terminal.
func (e *Evaluation) Text() string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	line := func(cells ...string) { fmt.Fprintln(w, strings.Join(cells, "\t")) }
	text := func(cell report.Cell) string {
		if cell.Note == "" {
			return cell.Text
		}
		return cell.Text + " (" + cell.Note + ")"
	}
	line(e.counts() + "\n")
	for i, cell := range e.cells() {
		line(measureNames()[i], text(cell))
	}
	for _, b := range e.By {
		table := b.table()
		line()
		line(table.Header...)
		for _, row := range table.Rows {
			var cells []string
			for _, cell := range row {
				cells = append(cells, text(cell))
			}
			line(cells...)
		}
	}
	line("\n" + strings.Join(e.settings(), "\n"))
	_ = w.Flush() // A Builder cannot fail.
	return out.String()
}

// Page is the evaluation as a report on the named scores and trials.
func (e *Evaluation) Page(scoresName, trialsName string) report.Page {
	var headlines report.Headlines
	for i, cell := range e.cells() {
		headlines = append(headlines, report.Headline{Name: measureNames()[i], Cell: cell})
	}
	notes := e.settings()
	if e.EERInterval == nil {
		notes = append(notes, "There are too few speakers for confidence intervals.")
	}
	all := report.Curve{Name: "All trials", Scores: e.scores}
	sections := []report.Section{
		{Title: "Summary", Blocks: []report.Block{headlines, report.List(notes)}},
		{Title: "Discrimination", Blocks: []report.Block{report.Figure{
			Caption: "The DET curve shows the errors at every threshold: lower left is better, and the dot is the EER. " +
				"The dashed line in the histogram is the threshold.",
			Panels: []report.Panel{
				report.DET{Title: "Detection error trade-off", Curves: []report.Curve{all}},
				report.Histogram{Title: "Scores", Scores: e.scores, Threshold: e.Threshold},
			},
		}}},
		{Title: "Calibration", Blocks: []report.Block{report.Figure{
			Caption: "Scores that are true log-likelihood ratios follow the diagonal, and cost no more at each prior's " +
				"Bayes threshold than at the best one. A cost above 1 is worse than ignoring the audio.",
			Panels: []report.Panel{
				report.Calibration{Title: "What a score is worth", Curves: []report.Curve{all}},
				report.BayesError{Title: "Cost of decisions", Curve: all},
			},
		}, e.costTable()}},
	}
	for _, b := range e.By {
		sections = append(sections, b.section())
	}
	return report.Page{
		Title:    "Speaker verification results",
		Lead:     fmt.Sprintf("%s, on the %s of %s.", scoresName, e.counts(), trialsName),
		Sections: sections,
	}
}

func (e *Evaluation) costTable() report.Table {
	table := report.Table{
		Caption: "Normalised detection costs under the standard settings.",
		Header:  []string{"Costs", "Prior", "Miss cost", "False-accept cost", "Bayes threshold", "Min DCF", "Actual DCF"},
	}
	plain := func(value float64) report.Cell { return report.Cell{Text: fmt.Sprint(value)} }
	for _, name := range slices.Sorted(maps.Keys(e.Standard)) {
		costs, dcf := StandardCosts()[name], e.Standard[name]
		table.Rows = append(table.Rows, []report.Cell{
			{Text: name}, plain(costs.Prior), plain(costs.Miss), plain(costs.FalseAccept),
			number(costs.Threshold(), 2), number(dcf.MinDCF, 3), number(dcf.ActualDCF, 3),
		})
	}
	return table
}

func (b Breakdown) section() report.Section {
	table := b.table()
	table.Caption = "Trials are grouped by their test recording. A group needs both kinds of trial to be measured."
	section := report.Section{Title: "By " + b.Column, Blocks: []report.Block{table}}
	var curves []report.Curve
	for _, g := range b.Groups {
		if g.Measures != nil && g.scores != nil {
			curves = append(curves, report.Curve{Name: g.name(), Scores: g.scores})
		}
	}
	if curves != nil {
		section.Blocks = append(section.Blocks, report.Figure{Panels: []report.Panel{
			report.DET{Title: "Detection error trade-off", Curves: curves},
			report.Calibration{Title: "What a score is worth", Curves: curves},
		}})
	}
	return section
}

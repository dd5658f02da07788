package main

import (
	"fmt"
	"slices"
	"strings"
)

// A row is the result of one condition or group.
type row struct {
	Name  string `json:"name"`
	Group string `json:"group,omitempty"`
	// TargetCount and ImpostorCount are 0 for a group.
	TargetCount   int   `json:"targets,omitzero"`
	ImpostorCount int   `json:"impostors,omitzero"`
	Rates         rates `json:"rates"`
}

// A report is one system's results.
type report struct {
	System     string  `json:"system"`
	Threshold  float64 `json:"threshold"`
	Conditions []row   `json:"conditions"`
	Groups     []row   `json:"groups"`
}

// summarizeGroups returns the mean of each group, and then that of the panel without its Opus and field conditions.
func summarizeGroups(conditions []row) (groups []row) {
	var order []string
	var panel []rates
	members := map[string][]rates{}
	for _, c := range conditions {
		if !slices.Contains(order, c.Group) {
			order = append(order, c.Group)
		}
		members[c.Group] = append(members[c.Group], c.Rates)
		if c.Group != groupOpus && c.Group != groupField {
			panel = append(panel, c.Rates)
		}
	}
	for _, group := range order {
		groups = append(groups, row{Name: group, Rates: averageRates(members[group])})
	}
	if len(panel) > 0 {
		groups = append(groups, row{Name: fmt.Sprintf("Mean of %d", len(panel)), Rates: averageRates(panel)})
	}
	return groups
}

var columns = []struct {
	title, measure string
	decimals       int
}{
	{"EER", eer, 2}, {"Cosine's EER", cosineEER, 2}, {"False accepts", falseAccepts, 2},
	{"Highest", maxFalseAccepts, 2}, {"Misses", misses, 1}, {"No decision", noDecision, 1},
	{"Women's misses", womenMisses, 1}, {"Men's misses", menMisses, 1}, {"Cllr", cllr, 3}, {"minCllr", minCllr, 3},
}

func formatReport(r report) string {
	var text strings.Builder
	fmt.Fprintf(&text, "## %s\n\nThreshold %.3g. Rates are in percent.\n\n| Condition | Trials |", r.System, r.Threshold)
	for _, column := range columns {
		fmt.Fprintf(&text, " %s |", column.title)
	}
	text.WriteString("\n|---|" + strings.Repeat("--:|", 1+len(columns)) + "\n")
	for _, line := range slices.Concat(r.Conditions, r.Groups) {
		if line.Group == "" {
			fmt.Fprintf(&text, "| **%s** | |", line.Name)
		} else {
			fmt.Fprintf(&text, "| %s | %d + %d |", line.Name, line.TargetCount, line.ImpostorCount)
		}
		for _, column := range columns {
			if value, ok := line.Rates[column.measure]; ok {
				fmt.Fprintf(&text, " %.*f", column.decimals, value)
			}
			text.WriteString(" |")
		}
		text.WriteString("\n")
	}
	return text.String()
}

package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/fileio/table"
)

// guardedMeasures are the columns of a limits file. A limit is the measured value, plus a twentieth of its distance
// from 0 or 100, plus margin for the few trials that another processor or codec release moves across the threshold.
var guardedMeasures = []struct {
	name   string
	margin float64
}{{eer, 0.3}, {cosineEER, 0.3}, {falseAccepts, 0.1}, {misses, 1.5}, {cllr, 0.01}}

func getLimitsHeader() []string {
	header := []string{"condition"}
	for _, measure := range guardedMeasures {
		header = append(header, measure.name)
	}
	return header
}

// readLimits returns a row for each condition in the file at path.
func readLimits(path string) (limits []row, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	header := getLimitsHeader()
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	if !slices.Equal(strings.Fields(lines[0]), header) || len(lines) == 1 {
		return nil, fmt.Errorf("%s: expected the header %q and at least one row", path, header)
	}
	for index, line := range lines[1:] {
		cells := strings.Fields(line)
		if len(cells) != len(header) {
			return nil, fmt.Errorf("%s:%d: %d columns, expected %d", path, index+2, len(cells), len(header))
		}
		limit := row{Name: cells[0], Rates: rates{}}
		for i := 1; i < len(header); i++ {
			if limit.Rates[header[i]], err = strconv.ParseFloat(cells[i], 64); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", path, index+2, err)
			}
		}
		limits = append(limits, limit)
	}
	return limits, nil
}

func writeLimits(path string, conditions []row) error {
	var rows [][]string
	for _, c := range conditions {
		cells := []string{c.Name}
		for _, measure := range guardedMeasures {
			value := c.Rates[measure.name]
			limit := min(100, value+min(value, 100-value)/20+measure.margin)
			cells = append(cells, fmt.Sprint(math.Round(1000*limit)/1000))
		}
		rows = append(rows, cells)
	}
	return outfile.Write(path, func(w io.Writer) error { return table.Write(w, getLimitsHeader(), rows) })
}

// checkLimits returns an error that names each measure above its limit.
func checkLimits(limits, conditions []row) error {
	var failures []error
	for _, limit := range limits {
		index := slices.IndexFunc(conditions, func(c row) bool { return c.Name == limit.Name })
		if index < 0 {
			failures = append(failures, fmt.Errorf("%s was not measured", limit.Name))
			continue
		}
		for _, measure := range guardedMeasures {
			if value, most := conditions[index].Rates[measure.name], limit.Rates[measure.name]; !(value <= most) {
				failures = append(failures,
					fmt.Errorf("%s: %s is %.3f, above the limit of %g", limit.Name, measure.name, value, most))
			}
		}
	}
	return errors.Join(failures...)
}

// Package table reads text and tables as editors and spreadsheets save them, and writes tables that are safe to open in one.
package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// HeaderLines is how far down a file its header may be.
const HeaderLines = 50

// ErrNoHeader means that no line near the top names a known column.
var ErrNoHeader = errors.New("no header row")

// Schema lists the columns that a reader knows, each with the other names that it goes by, best first.
type Schema map[string][]string

// Locate returns the position of each known column that the header has.
func (s Schema) Locate(header []string) map[string]int {
	squeezed := make([]string, len(header))
	for i, name := range header {
		squeezed[i] = squeeze(name)
	}
	found := map[string]int{}
	for column, aliases := range s {
		for _, name := range append([]string{column}, aliases...) {
			if i := slices.Index(squeezed, squeeze(name)); i >= 0 {
				found[column] = i
				break
			}
		}
	}
	return found
}

// Name is the form in which tables hold a column's name: lower case, with underscores between words.
func Name(heading string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(heading), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r)
	}), "_")
}

func squeeze(heading string) string { return strings.ReplaceAll(Name(heading), "_", "") }

// Table is a header and the rows below it that are not empty.
type Table struct {
	// Columns holds the schema's names for the columns that it knows, and the Name of each other one.
	Columns []string
	Rows    []Row
}

// Row has one trimmed cell for each column.
type Row struct {
	Line  int
	Cells []string
}

// Cell returns a row's value in the named column, or "" if there is no such column.
func (t *Table) Cell(row Row, column string) string {
	if i := slices.Index(t.Columns, column); i >= 0 {
		return row.Cells[i]
	}
	return ""
}

// ReadFile is Read on a file or standard input, with the path in its errors.
func ReadFile(path string, schema Schema) (*Table, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t, err := Read(file, schema)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// Read reads a table separated by tabs, commas or semicolons. Its header is the line that names the most known columns.
func Read(r io.Reader, schema Schema) (*Table, error) {
	var text bytes.Buffer
	var header Header
	start := 0
	err := Lines(r, func(number int, line []byte) error {
		text.Write(line)
		text.WriteByte('\n')
		if number <= HeaderLines && header.Consider(schema, number, line, "\t,;") {
			start = text.Len()
		}
		if number > HeaderLines && header.Line == 0 {
			return ErrNoHeader
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(bytes.TrimSpace(text.Bytes())) == 0:
		return nil, errors.New("the file is empty")
	case header.Line == 0:
		return nil, ErrNoHeader
	}
	t := new(Table)
	if t.Columns, err = header.columns(); err != nil {
		return nil, err
	}
	rows, err := records(text.Bytes()[start:], header)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if err := t.add(row); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// Header is the likeliest header among the lines seen so far. Its Line is 0 until there is one.
type Header struct {
	Line      int
	Separator byte
	Known     map[string]int
	headings  []string
}

// Consider adopts the line if, with one of the separators, it names more known columns than any before it.
func (h *Header) Consider(schema Schema, number int, line []byte, separators string) (adopted bool) {
	const longestHeader = 1 << 16
	if len(line) > longestHeader {
		return false
	}
	for _, separator := range []byte(separators) {
		var headings []string
		for _, cell := range Split(nil, line, separator) {
			headings = append(headings, string(cell))
		}
		if known := schema.Locate(headings); len(known) > len(h.Known) {
			*h, adopted = Header{number, separator, known, headings}, true
		}
	}
	return adopted
}

func (h *Header) columns() ([]string, error) {
	const maxColumns = 256
	if len(h.headings) > maxColumns {
		return nil, fmt.Errorf("line %d has %d columns, above the limit of %d", h.Line, len(h.headings), maxColumns)
	}
	columns := make([]string, len(h.headings))
	for i, heading := range h.headings {
		columns[i] = Name(heading)
	}
	for column, i := range h.Known {
		columns[i] = column
	}
	for i, column := range columns {
		if first, known := h.Known[column]; known && first != i {
			return nil, fmt.Errorf("line %d names the column %q twice", h.Line, column)
		}
	}
	return columns, nil
}

func records(body []byte, header Header) ([]Row, error) {
	var rows []Row
	reader := newReader(bytes.NewReader(body), header.Separator)
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			if header.Separator == '\t' {
				return unquotedRecords(body, header), nil
			}
			return nil, fmt.Errorf("line %d has a stray quote: put the whole cell in quotes, and double those inside it", header.Line+bad.StartLine)
		}
		line, _ := reader.FieldPos(0)
		rows = append(rows, Row{header.Line + line, cells})
	}
}

// unquotedRecords reads a row from each line, for the many programs that write tabs and leave quotes as they are.
func unquotedRecords(body []byte, header Header) []Row {
	var rows []Row
	for line := range bytes.Lines(body) {
		row := Row{Line: header.Line + len(rows) + 1}
		for _, cell := range Split(nil, line, '\t') {
			row.Cells = append(row.Cells, string(cell))
		}
		rows = append(rows, row)
	}
	return rows
}

func (t *Table) add(row Row) error {
	used := 0
	for i, cell := range row.Cells {
		if cell = strings.TrimSpace(cell); cell != "" {
			used = i + 1
		}
		if strings.HasPrefix(cell, "'") && looksLikeFormula(cell) {
			cell = cell[1:]
		}
		row.Cells[i] = cell
	}
	switch {
	case used == 0, used == 1 && strings.HasPrefix(row.Cells[0], "# "):
		return nil
	case used > len(t.Columns):
		return fmt.Errorf("line %d has %d cells, but the header has %d: put quotes around a cell that holds the separator", row.Line, used, len(t.Columns))
	}
	row.Cells = append(row.Cells[:used], make([]string, len(t.Columns)-used)...)
	t.Rows = append(t.Rows, row)
	return nil
}

var formulaStart = regexp.MustCompile(`^'*\s*[-+=@]`)

// looksLikeFormula ignores leading apostrophes, so that text which already starts with one survives a round trip.
func looksLikeFormula(cell string) bool {
	if !formulaStart.MatchString(cell) {
		return false
	}
	_, err := strconv.ParseFloat(cell, 64)
	return err != nil || strings.ContainsAny(cell, "iIxX_") // Spreadsheets know neither -Inf nor hexadecimal.
}

// Write writes a tab-separated table. A cell that a spreadsheet would run as a formula gets
// a leading apostrophe, which Read removes.
func Write(w io.Writer, header []string, rows [][]string) error {
	out := csv.NewWriter(w)
	out.Comma = '\t'
	for _, row := range append([][]string{header}, rows...) {
		row = slices.Clone(row)
		for i, cell := range row {
			if looksLikeFormula(cell) {
				row[i] = "'" + cell
			}
		}
		if err := out.Write(row); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// Package report writes results as one self-contained HTML page. Every string is shown as plain text.
package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
)

//go:embed page.html
var pageSource string

// Page is a whole report.
type Page struct {
	Title    string
	Lead     string // a sentence or two under the title
	Sections []Section
}

// Section is a titled part of a page, listed in its contents.
type Section struct {
	Title  string
	Blocks []Block
}

// Block is a Text, List, Headlines, Table or Figure.
type Block interface {
	// view returns the name of the block's template, and its data.
	view() (string, any, error)
}

// Text is a paragraph.
type Text string

// List is a bulleted list.
type List []string

// Headlines is a row of large figures.
type Headlines []Headline

// Headline is a named figure.
type Headline struct {
	Name string
	Cell
}

// Table has one header row. Its first column names the rows, and the others are set as numbers.
type Table struct {
	Caption string
	Header  []string
	Rows    [][]Cell
	Prose   bool // the columns hold sentences, so they wrap and align left
}

// Cell is a table's entry. Its Note, such as an interval or a published value, is set small beneath it.
type Cell struct {
	Text, Note string
	Strong     bool
}

// Value is a number with an optional interval, which is absent when Low is not below High.
// A Mid of NaN is a gap in a table.
type Value struct{ Mid, Low, High float64 }

// Percent turns a fraction into a percentage.
func (v Value) Percent() Value { return Value{100 * v.Mid, 100 * v.Low, 100 * v.High} }

// Cell prints the value with that many decimals, and its interval as the note.
func (v Value) Cell(decimals int) Cell {
	if math.IsNaN(v.Mid) {
		return Cell{Text: "–"}
	}
	cell := Cell{Text: fmt.Sprintf("%.*f", decimals, v.Mid)}
	if v.Low < v.High {
		cell.Note = fmt.Sprintf("%.*f to %.*f", decimals, v.Low, decimals, v.High)
	}
	return cell
}

func (t Text) view() (string, any, error)      { return "text", t, nil }
func (l List) view() (string, any, error)      { return "list", l, nil }
func (h Headlines) view() (string, any, error) { return "headlines", h, nil }
func (t Table) view() (string, any, error)     { return "table", t, nil }

// Write renders the page. It loads nothing and runs no script.
func (p Page) Write(w io.Writer) error {
	page := template.New("page")
	render := func(block Block) (template.HTML, error) {
		name, data, err := block.view()
		if err != nil {
			return "", err
		}
		var out strings.Builder
		err = page.ExecuteTemplate(&out, name, data)
		return template.HTML(out.String()), err // the template has escaped it
	}
	return template.Must(page.Funcs(template.FuncMap{"render": render}).Parse(pageSource)).Execute(w, p)
}

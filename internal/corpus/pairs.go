package corpus

import (
	"bytes"
	"fmt"
	"slices"

	"example.com/timbre/internal/fileio/table"
)

// pairList describes a kind of file whose lines hold two ids and a value.
type pairList struct {
	noun     string
	expected string
	schema   table.Schema
	layouts  []layout // for files without a header, best first
}

// layout says which field holds what. A position of absent means that there is no such field.
type layout struct {
	enroll, test, side, value int
	fewest, most              int // fields on a line
	isValue                   func(field []byte) bool
}

const (
	absent     = -1
	manyFields = 1 << 30
	separators = "\t;, " // Blanks come last, as they also split "a, b".
)

var (
	enrollHeadings = []string{"model_id", "model", "enrol", "enroll_id", "enrol_id", "enrollment", "enrolment", "enrollment_id", "enrolment_id"}
	testHeadings   = []string{"segment_id", "segment", "test_id", "test_segment"}

	trialList = pairList{
		noun: "trials", expected: `"enroll test [target|nontarget]" or "1|0 enroll test"`,
		schema: table.Schema{"enroll": enrollHeadings, "test": testHeadings, "side": {"channel"}, "value": {"target_type", "label", "target", "key"}},
		layouts: []layout{
			{0, 1, absent, 2, 3, 3, func(field []byte) bool { return isLabel(field) && len(field) > 1 }},
			{1, 2, absent, 0, 3, 3, isLabel},
			{0, 1, absent, 2, 2, 3, isLabel},
			{0, 1, 2, 3, 3, manyFields, isLabel},
		},
	}
	scoreList = pairList{
		noun: "scores", expected: `"enroll test score"`,
		schema: table.Schema{"enroll": enrollHeadings, "test": testHeadings, "side": {"channel"}, "value": {"llr", "score"}},
		layouts: []layout{
			{0, 1, absent, 2, 3, 4, isScore},
			{0, 1, 2, 3, 4, 4, isScore},
			{1, 2, absent, 0, 3, 3, isScore},
		},
	}
)

func isLabel(field []byte) bool { _, ok := parseLabel(field); return ok }
func isScore(field []byte) bool { _, ok := parseNumber(field); return ok }

// pairLine is one line's fields, which are valid only during the visit.
type pairLine struct {
	number                    int
	offset                    int64 // the bytes of text up to the line's end
	enroll, test, side, value []byte
}

// appendSided appends the test id as Kaldi's recipes name one side of a call.
func (l *pairLine) appendSided(id []byte) []byte {
	return append(append(append(id, l.test...), '_'), bytes.ToUpper(l.side)...)
}

type numberedLine struct {
	number int
	text   []byte
}

type pairScanner struct {
	pairList
	layout
	separator byte
	visit     func(*pairLine) error
	cells     [][]byte
	line      pairLine
	visited   bool
}

// scanPairs visits the lines of a list. It learns the separator and the layout from the first few.
func scanPairs(path string, list pairList, visit func(*pairLine) error) error {
	s := pairScanner{pairList: list, visit: visit}
	var head []numberedLine
	err := table.FileLines(path, func(number int, text []byte) error {
		s.line.offset += int64(len(text)) + 1
		if s.separator != 0 {
			return s.scan(number, text)
		}
		if !table.IsBlank(text) {
			head = append(head, numberedLine{number, bytes.Clone(text)})
		}
		if len(head) < table.HeaderLines {
			return nil
		}
		return s.start(head)
	})
	if err != nil {
		return err
	}
	if s.separator == 0 && len(head) > 0 {
		if err := s.start(head); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if !s.visited {
		return fmt.Errorf("%s holds no %s", path, list.noun)
	}
	return nil
}

func (s *pairScanner) start(head []numberedLine) error {
	body, found := s.useHeader(head)
	if !found {
		// A title is set off by an empty line, and is not shaped like the lines below it.
		if body = head; len(head) > 1 && head[1].number > head[0].number+1 {
			s.guess(head[1:])
			width := len(s.split(head[1].text))
			if first := s.split(head[0].text); len(first) != width || !s.isValue(field(first, s.value)) {
				body = head[1:]
			}
		}
		s.guess(body)
	}
	for _, line := range body {
		if err := s.scan(line.number, line.text); err != nil {
			return err
		}
	}
	return nil
}

func (s *pairScanner) useHeader(head []numberedLine) (body []numberedLine, found bool) {
	var header table.Header
	for i, line := range head {
		if header.Consider(s.schema, line.number, line.text, separators) {
			body = head[i+1:]
		}
	}
	position := func(column string) int {
		if i, known := header.Known[column]; known {
			return i
		}
		return absent
	}
	s.layout = layout{enroll: position("enroll"), test: position("test"), side: position("side"), value: position("value"), most: manyFields}
	if s.enroll == absent || s.test == absent {
		return nil, false
	}
	// "enrol test 1.5" is no header, but a line about two recordings with those names.
	cells := table.Split(nil, head[len(head)-len(body)-1].text, header.Separator)
	if last := cells[len(cells)-1]; len(cells) == 3 && s.value == absent && (isScore(last) || isLabel(last)) {
		return nil, false
	}
	s.fewest, s.separator = max(s.enroll, s.test)+1, header.Separator
	return body, true
}

// guess picks the separator and layout that fit the most lines, and of those the one that finds the most values.
func (s *pairScanner) guess(head []numberedLine) {
	best := -1
	for _, separator := range []byte(separators) {
		for _, candidate := range s.layouts {
			merit := 0
			for _, line := range head {
				cells := table.Split(nil, line.text, separator)
				value := field(cells, candidate.value)
				if candidate.fits(cells) && candidate.isValue(value) {
					merit += 1 + min(1, len(value))
				}
			}
			if merit > best {
				best, s.separator, s.layout = merit, separator, candidate
			}
		}
	}
}

func (l *layout) fits(cells [][]byte) bool {
	if len(cells) < l.fewest || len(cells) > l.most || len(cells[l.enroll]) == 0 || len(cells[l.test]) == 0 {
		return false
	}
	if l.side == absent || l.isValue == nil { // A header vouches for its columns.
		return true
	}
	return slices.Contains([]string{"a", "b", "A", "B"}, string(cells[l.side]))
}

func field(cells [][]byte, position int) []byte {
	if position == absent || position >= len(cells) {
		return nil
	}
	return cells[position]
}

// split accepts a line of spaces among tabs and the reverse, as joined lists have them.
func (s *pairScanner) split(text []byte) [][]byte {
	s.cells = table.Split(s.cells[:0], text, s.separator)
	if !s.fits(s.cells) && (s.separator == ' ' || s.separator == '\t') {
		s.cells = table.Split(s.cells[:0], text, ' '+'\t'-s.separator)
	}
	return s.cells
}

func (s *pairScanner) scan(number int, text []byte) error {
	if table.IsBlank(text) {
		return nil
	}
	cells := s.split(text)
	if !s.fits(cells) {
		return fmt.Errorf("line %d is %.120q, but should be %s, with tabs between them if ids have spaces", number, text, s.expected)
	}
	line := &s.line
	line.number, line.enroll, line.test = number, cells[s.enroll], cells[s.test]
	line.side, line.value = field(cells, s.side), field(cells, s.value)
	s.visited = true
	if err := s.visit(line); err != nil {
		return fmt.Errorf("line %d: %w", number, err)
	}
	return nil
}

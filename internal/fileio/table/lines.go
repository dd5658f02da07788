package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the longest line of any text file, in bytes.
const MaxLine = 4 << 20

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Open opens a file, or standard input. Its errors start with the path.
func Open(path string) (io.ReadCloser, error) {
	if path == Stdin {
		return io.NopCloser(os.Stdin), nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s: a folder, where a file is needed", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	return file, nil
}

// Decode turns UTF-8 or UTF-16 with a byte-order mark into UTF-8 without one, and leaves other bytes alone.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(bufio.NewReaderSize(r, 1<<16), unicode.BOMOverride(transform.Nop))
}

// FileLines is Lines on a file or standard input, with the path in its errors.
func FileLines(path string, visit func(number int, line []byte) error) error {
	file, err := Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := Lines(file, visit); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Lines visits each line of a text, numbered from 1, whatever its line ends. The line is valid only during the call.
func Lines(r io.Reader, visit func(number int, line []byte) error) error {
	blocks := bufio.NewScanner(Decode(r))
	blocks.Buffer(make([]byte, 1<<16), MaxLine+len("\r\n"))
	searched := 0
	blocks.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := len(data)
		if !atEOF { // A final CR may be half of a CRLF.
			complete := bytes.TrimSuffix(data, []byte("\r"))
			last := bytes.LastIndexAny(complete[searched:], "\r\n")
			if last < 0 {
				searched = len(complete)
				return 0, nil, nil
			}
			end = searched + last + 1
		}
		if searched = 0; end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	number := 0
	for blocks.Scan() {
		block := blocks.Bytes()
		if bytes.IndexByte(block, '\r') >= 0 {
			block = bytes.ReplaceAll(bytes.ReplaceAll(block, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
		}
		suspect := !isText(block)
		for len(block) > 0 {
			line := block
			if end := bytes.IndexByte(block, '\n'); end >= 0 {
				line, block = block[:end], block[end+1:]
			} else {
				block = nil
			}
			if number++; suspect && !isText(line) {
				return fmt.Errorf("line %d is not UTF-8 text: save the file as UTF-8 (in a spreadsheet, as \"CSV UTF-8\")", number)
			}
			if err := visit(number, line); err != nil {
				return err
			}
		}
	}
	if errors.Is(blocks.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than the limit of %d MiB", number+1, MaxLine>>20)
	}
	return blocks.Err()
}

func isText(b []byte) bool { return utf8.Valid(b) && bytes.IndexByte(b, 0) < 0 }

// Split appends a line's cells to cells, trimmed and unquoted, and without the empty ones at its end.
// The separator ' ' stands for any run of spaces and tabs. The cells may share the line's memory.
func Split(cells [][]byte, line []byte, separator byte) [][]byte {
	if separator == ' ' && bytes.IndexByte(line, '\t') >= 0 {
		line = bytes.ReplaceAll(line, []byte("\t"), []byte(" "))
	}
	start := len(cells)
	if bytes.IndexByte(line, '"') >= 0 {
		// Quotes that do not pair up are part of the text.
		if record, err := newReader(bytes.NewReader(bytes.TrimRight(line, " ")), separator).Read(); err == nil {
			for _, cell := range record {
				cells = append(cells, bytes.TrimSpace([]byte(cell)))
			}
		}
	}
	for plain := len(cells) == start; plain && len(line) > 0; {
		cell := line
		if end := bytes.IndexByte(line, separator); end >= 0 {
			cell, line = line[:end], line[end+1:]
		} else {
			line = nil
		}
		if cell = trim(cell); len(cell) > 0 || separator != ' ' {
			cells = append(cells, cell)
		}
	}
	for len(cells) > start && len(cells[len(cells)-1]) == 0 {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// trim is bytes.TrimSpace with a short cut for cells that start and end in printable ASCII.
func trim(cell []byte) []byte {
	if len(cell) > 0 && cell[0]-'!' < 94 && cell[len(cell)-1]-'!' < 94 {
		return cell
	}
	return bytes.TrimSpace(cell)
}

func newReader(r io.Reader, separator byte) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma = rune(separator)
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t' // It would swallow the tabs of empty cells.
	return reader
}

// IsBlank reports whether a line of a list holds nothing: only blanks and separators, a comment, or Excel's "sep=;".
func IsBlank(line []byte) bool {
	if len(line) > len("sep=;") && line[0] > ';' { // This settles most lines at once.
		return false
	}
	line = bytes.TrimLeft(line, " \t,;")
	return len(line) == 0 || line[0] == '#' && (len(line) == 1 || line[1] == ' ') || len(line) == len("sep=;") && bytes.HasPrefix(line, []byte("sep="))
}

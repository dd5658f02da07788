package kaldi

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"example.com/timbre/internal/fileio/table"
)

// Record is a keyed vector or matrix, and the archive that it came from.
type Record struct {
	Key, Archive string
	Matrix
}

// ReadArchive visits the records of an ark file, binary or text.
func ReadArchive(path string, visit func(Record) error) error {
	return decodeFile(path, func(d *decoder) error { return d.archive(path, visit) })
}

// ReadMatrix reads a file that holds one vector or matrix, such as mean.vec or transform.mat.
func ReadMatrix(path string) (m Matrix, err error) {
	err = decodeFile(path, func(d *decoder) error {
		d.start()
		m, err = d.matrix()
		return err
	})
	return m, err
}

func decodeFile(path string, decode func(*decoder) error) error {
	file, err := table.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := decode(newDecoder(table.Decode(file))); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (d *decoder) archive(path string, visit func(Record) error) error {
	for {
		key, err := d.token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		d.start()
		m, err := d.matrix()
		if err == nil {
			err = visit(Record{key, path, m})
		}
		if err != nil {
			return fmt.Errorf("%.80q: %w", key, err)
		}
	}
}

// location is file[:offset][[rows][,columns]].
var location = regexp.MustCompile(`^(.+?)(?::(\d{1,18}))?(?:\[(:|\d{1,9}:\d{1,9})(?:,(:|\d{1,9}:\d{1,9}))?\])?$`)

// Many lines may point to one record. As float32, all that they point to may take smallScript bytes,
// or maxExpansion times the size of their archives.
const (
	smallScript  = 32 << 20
	maxExpansion = 100
)

// ReadScript visits the records that an scp file points to.
func ReadScript(path string, visit func(Record) error) error {
	entries, err := ReadList(path)
	if err != nil {
		return err
	}
	s := script{path: path, decoder: newDecoder(nil), counted: map[string]bool{}}
	defer s.close()
	for _, entry := range entries {
		m, err := s.read(entry.Value)
		if s.taken += 4 * int64(len(m.Data)); err == nil && s.taken > max(smallScript, maxExpansion*s.stored) {
			err = fmt.Errorf("the lines so far repeat their archives more than the limit of %d times: list each vector once", maxExpansion)
		}
		if err == nil {
			err = visit(Record{entry.Key, s.file.Name(), m})
		}
		if err != nil {
			return fmt.Errorf("%s: line %d: %s: %w", path, entry.Line, entry.Value, err)
		}
	}
	return nil
}

// script keeps the last archive open, since neighbouring lines mostly share one.
type script struct {
	path, archive string
	file          *os.File
	decoder       *decoder

	counted       map[string]bool // the archives so far, by absolute path
	stored, taken int64           // the bytes in those, and in the records read from them
}

func (s *script) open(archive string) (err error) {
	s.close()
	s.archive = archive
	if s.file, err = os.Open(Locate(s.path, archive)); err != nil {
		return errors.Unwrap(err)
	}
	info, statErr := s.file.Stat()
	full, err := filepath.Abs(s.file.Name())
	if err = errors.Join(statErr, err); err == nil && !s.counted[full] {
		s.counted[full], s.stored = true, s.stored+info.Size()
	}
	return err
}

func (s *script) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}

func (s *script) read(where string) (m Matrix, err error) {
	parts := location.FindStringSubmatch(where)
	if parts == nil || strings.HasSuffix(where, "|") {
		return m, errors.New("only files are read here, not commands: write the archive with copy-vector first")
	}
	if parts[1] != s.archive {
		if err := s.open(parts[1]); err != nil {
			return m, err
		}
	}
	offset, _ := strconv.ParseInt(parts[2], 10, 64) // Without one, the file is the object.
	if _, err := s.file.Seek(offset, io.SeekStart); err != nil {
		return m, err
	}
	s.decoder.Reset(s.file)
	s.decoder.start()
	if m, err = s.decoder.matrix(); err != nil || parts[3] == "" {
		return m, err
	}
	return m.part(parts[3], parts[4])
}

// part selects inclusive ranges. A single range on a vector selects its elements.
func (m Matrix) part(rows, cols string) (Matrix, error) {
	slack := 0
	if m.Rows == 1 && cols == "" && rows != "0:0" {
		rows, cols, slack = "", rows, rangeSlack
	}
	top, bottom, rowsErr := span(rows, m.Rows, rangeSlack)
	left, right, colsErr := span(cols, m.Cols, slack)
	if err := errors.Join(rowsErr, colsErr); err != nil {
		return m, err
	}
	part := Matrix{Rows: bottom - top, Cols: right - left}
	for row := top; row < bottom && part.Cols > 0; row++ {
		part.Data = append(part.Data, m.Data[row*m.Cols+left:row*m.Cols+right]...)
	}
	return part, nil
}

// rangeSlack is how far Kaldi lets a range of frames overrun, for the rounding in segment times.
const rangeSlack = 3

func span(text string, length, slack int) (from, to int, err error) {
	if text == "" || text == ":" {
		return 0, length, nil
	}
	if _, err := fmt.Sscanf(text, "%d:%d", &from, &to); err != nil || from > to || from >= length || to >= length+slack {
		return 0, 0, fmt.Errorf("the range %s does not fit a length of %d", text, length)
	}
	return from, min(to+1, length), nil
}

// Key is the key under which an id is archived. Kaldi allows no blanks in one, so they are escaped as in a URL.
func Key(id string) string {
	var key strings.Builder
	for _, r := range id {
		if unicode.IsSpace(r) || unicode.IsControl(r) {
			key.WriteString(url.PathEscape(string(r)))
		} else {
			key.WriteRune(r)
		}
	}
	return key.String()
}

// Writer writes an archive, and remembers where each record starts.
type Writer struct {
	out     io.Writer
	text    bool
	written int64
	keys    []string
	offsets []int64
	buffer  []byte
}

// NewWriter starts a binary or a text archive.
func NewWriter(out io.Writer, text bool) *Writer { return &Writer{out: out, text: text} }

// Vector adds a vector.
func (w *Writer) Vector(id string, values []float32) error {
	return w.add(id, false, len(values), values)
}

// Matrix adds a row-major matrix.
func (w *Writer) Matrix(id string, cols int, values []float32) error {
	return w.add(id, true, cols, values)
}

func (w *Writer) add(id string, isMatrix bool, cols int, values []float32) error {
	key := Key(id)
	w.buffer = append(append(w.buffer[:0], key...), ' ')
	w.keys, w.offsets = append(w.keys, key), append(w.offsets, w.written+int64(len(w.buffer)))
	if !w.text {
		w.buffer = append(w.buffer, binaryMark...)
	}
	w.buffer = appendObject(w.buffer, w.text, isMatrix, cols, values)
	n, err := w.out.Write(w.buffer)
	w.written += int64(n)
	return err
}

// WriteScript writes the scp file of the records so far, which are in the file named archive.
func (w *Writer) WriteScript(out io.Writer, archive string) error {
	for i, key := range w.keys {
		blank := " "
		if strings.ContainsAny(key, ",;") { // The tab tells such a line from a spreadsheet's.
			blank = "\t"
		}
		if _, err := fmt.Fprintf(out, "%s%s%s:%d\n", key, blank, archive, w.offsets[i]); err != nil {
			return err
		}
	}
	return nil
}

package kaldi

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"example.com/timbre/embedding"
)

const (
	binaryMark = "\x00B"
	maxValues  = 1 << 27 // in one matrix: three hours of frames with 120 features
	maxToken   = 4096
)

var errTruncated = errors.New("the file is cut short")

// Matrix is a matrix in row-major order. A vector is read as one row.
type Matrix struct {
	Rows, Cols int
	Data       []float64
}

// decoder reads Kaldi's objects, in the mode that the last call of start found.
type decoder struct {
	*bufio.Reader
	binary bool
	word   []byte
}

func newDecoder(r io.Reader) *decoder { return &decoder{Reader: bufio.NewReader(r)} }

// start reads the mark that precedes a binary object.
func (d *decoder) start() {
	mark, _ := d.Peek(len(binaryMark))
	if d.binary = string(mark) == binaryMark; d.binary {
		_, _ = d.Discard(len(binaryMark))
	}
}

func isSpace(b byte) bool { return b == ' ' || '\t' <= b && b <= '\r' }

// token skips blanks, and reads a word and the blank after it. It returns io.EOF if only blanks are left.
func (d *decoder) token() (string, error) {
	d.word = d.word[:0]
	for len(d.word) <= maxToken {
		b, err := d.ReadByte()
		switch {
		case len(d.word) > 0 && (errors.Is(err, io.EOF) || err == nil && isSpace(b)):
			return string(d.word), nil
		case err != nil:
			return "", err
		case !isSpace(b):
			d.word = append(d.word, b)
		}
	}
	return "", fmt.Errorf("a word is longer than the limit of %d bytes", maxToken)
}

// take reads n bytes. Its memory grows with the bytes that arrive, not with the claim.
func (d *decoder) take(n int) ([]byte, error) {
	data := bytes.NewBuffer(make([]byte, 0, min(n, 1<<20)+bytes.MinRead))
	if _, err := io.CopyN(data, d, int64(n)); err != nil {
		return nil, truncated(err)
	}
	return data.Bytes(), nil
}

func truncated(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

func checkShape(rows, cols int) error {
	if rows < 0 || cols < 0 || rows > maxValues || rows*cols > maxValues {
		return fmt.Errorf("a matrix claims %d rows and %d columns, and the limit is %d values", rows, cols, maxValues)
	}
	if cols > embedding.MaxDimension {
		return fmt.Errorf("a row has %d dimensions, above the limit of %d", cols, embedding.MaxDimension)
	}
	return nil
}

func (d *decoder) matrix() (Matrix, error) {
	if !d.binary {
		return d.textMatrix()
	}
	kind, err := d.token()
	if err != nil {
		return Matrix{}, truncated(err)
	}
	switch kind {
	case "FV", "DV", "FM", "DM":
		return d.plainMatrix(kind[0] == 'D', kind[1] == 'M')
	case "CM", "CM2", "CM3":
		return d.compressedMatrix(kind)
	}
	return Matrix{}, fmt.Errorf("expected a vector or a matrix, but found %.20q", kind)
}

func (d *decoder) size() (int, error) {
	var field [5]byte
	if _, err := io.ReadFull(d, field[:]); err != nil {
		return 0, truncated(err)
	}
	if field[0] != 4 {
		return 0, errors.New("a size is not a 32-bit integer")
	}
	return int(int32(binary.LittleEndian.Uint32(field[1:]))), nil
}

func (d *decoder) plainMatrix(isDouble, hasRows bool) (m Matrix, err error) {
	if m.Rows = 1; hasRows {
		if m.Rows, err = d.size(); err != nil {
			return m, err
		}
	}
	if m.Cols, err = d.size(); err != nil {
		return m, err
	}
	if err := checkShape(m.Rows, m.Cols); err != nil {
		return m, err
	}
	if isDouble {
		return d.fill(m, 8, func(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) })
	}
	return d.fill(m, 4, func(b []byte) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(b))) })
}

// fill reads the matrix's values, each of width bytes.
func (d *decoder) fill(m Matrix, width int, value func([]byte) float64) (Matrix, error) {
	data, err := d.take(m.Rows * m.Cols * width)
	if err != nil {
		return m, err
	}
	m.Data = make([]float64, m.Rows*m.Cols)
	for i := range m.Data {
		m.Data[i] = value(data[i*width:])
	}
	return m, nil
}

// compressedMatrix reads integers that span the matrix's range: two bytes each (CM2), one byte each (CM3),
// or one byte each between four percentiles of its column (CM).
func (d *decoder) compressedMatrix(kind string) (Matrix, error) {
	var header struct {
		Min, Range float32
		Rows, Cols int32
	}
	if err := binary.Read(d, binary.LittleEndian, &header); err != nil {
		return Matrix{}, truncated(err)
	}
	m := Matrix{Rows: int(header.Rows), Cols: int(header.Cols)}
	if err := checkShape(m.Rows, m.Cols); err != nil {
		return m, err
	}
	// Each step rounds to float32, as Kaldi's do. That shows where the range is much larger than a value.
	scaled := func(n uint16, top float64) float64 {
		step := float32(float64(header.Range) / top)
		return float64(header.Min + float32(step*float32(n)))
	}
	wide := func(b []byte) float64 { return scaled(binary.LittleEndian.Uint16(b), math.MaxUint16) }
	switch kind {
	case "CM2":
		return d.fill(m, 2, wide)
	case "CM3":
		return d.fill(m, 1, func(b []byte) float64 { return scaled(uint16(b[0]), math.MaxUint8) })
	}
	knots := [...]float64{0, 64, 192, 255} // the bytes that stand for the percentiles 0, 25, 75 and 100
	percentiles, err := d.fill(Matrix{Rows: m.Cols, Cols: len(knots)}, 2, wide)
	if err != nil {
		return m, err
	}
	columns, err := d.take(m.Rows * m.Cols)
	if err != nil {
		return m, err
	}
	m.Data = make([]float64, len(columns))
	for i, b := range columns {
		row, col, k := i%m.Rows, i/m.Rows, 0
		for float64(b) > knots[k+1] {
			k++
		}
		p := percentiles.Data[col*len(knots)+k:]
		m.Data[row*m.Cols+col] = p[0] + (p[1]-p[0])*(float64(b)-knots[k])/(knots[k+1]-knots[k])
	}
	return m, nil
}

// textMatrix reads numbers between brackets, with a line for each row.
func (d *decoder) textMatrix() (m Matrix, err error) {
	opened := false
	for d.word = d.word[:0]; ; {
		b, err := d.ReadByte()
		switch {
		case err != nil:
			return m, truncated(err)
		case !opened:
			if opened = b == '['; !opened && !isSpace(b) {
				return m, fmt.Errorf("expected a vector or a matrix, but found %q", b)
			}
			continue
		case !isSpace(b) && b != ']' && len(d.word) < maxToken:
			d.word = append(d.word, b)
			continue
		case len(d.word) > 0:
			value, err := strconv.ParseFloat(string(d.word), 64)
			if err != nil || len(d.word) == maxToken {
				return m, fmt.Errorf("%.40q is not a number", d.word)
			}
			m.Data, d.word = append(m.Data, value), d.word[:0]
		}
		inRow := len(m.Data) - m.Rows*m.Cols
		if err := checkShape(m.Rows+1, inRow); err != nil {
			return m, err
		}
		if inRow > 0 && (b == '\n' || b == '\r' || b == ']') {
			if m.Rows > 0 && inRow != m.Cols {
				return m, fmt.Errorf("row %d has %d values, but the first has %d", m.Rows+1, inRow, m.Cols)
			}
			m.Rows, m.Cols = m.Rows+1, inRow
		}
		if b == ']' {
			return m, nil
		}
	}
}

// appendObject appends a vector, or a matrix with cols columns.
func appendObject[T float32 | float64](out []byte, text, isMatrix bool, cols int, values []T) []byte {
	bits := 8 * binary.Size(T(0))
	if text {
		out = append(out, " ["...)
		for i, v := range values {
			if isMatrix && i%cols == 0 {
				out = append(out, "\n "...)
			}
			out = strconv.AppendFloat(append(out, ' '), float64(v), 'g', -1, bits)
		}
		return append(out, " ]\n"...)
	}
	precision := byte('F')
	if bits == 64 {
		precision = 'D'
	}
	if len(values) == 0 {
		cols = 0 // Kaldi has no matrix with columns but no rows.
	}
	if isMatrix {
		out = binary.LittleEndian.AppendUint32(append(out, precision, 'M', ' ', 4), uint32(len(values)/max(1, cols)))
	} else {
		out = append(out, precision, 'V', ' ')
	}
	out = binary.LittleEndian.AppendUint32(append(out, 4), uint32(cols))
	out, _ = binary.Append(out, binary.LittleEndian, values) // It fails only for types without a fixed size.
	return out
}

package kaldi

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

const pldaOpen, pldaClose = "<Plda>", "</Plda>"

// ErrNotPLDA means that a file does not start as a Kaldi PLDA does.
var ErrNotPLDA = errors.New("not a Kaldi PLDA")

// PLDA is Kaldi's model: Transform·(x − Mean) has unit covariance within a speaker,
// and the covariance diag(Psi) between speakers.
type PLDA struct {
	Mean      []float64 // n
	Transform []float64 // n × n, row-major
	Psi       []float64 // n
}

// ReadPLDA reads a model, binary or text.
func ReadPLDA(path string) (p *PLDA, err error) {
	err = decodeFile(path, func(d *decoder) error {
		p, err = d.plda()
		return err
	})
	return p, err
}

func (d *decoder) plda() (*PLDA, error) {
	d.start()
	if token, _ := d.token(); token != pldaOpen {
		return nil, ErrNotPLDA
	}
	var parts [3]Matrix
	for i := range parts {
		var err error
		if parts[i], err = d.matrix(); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(parts[i].Data, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
			return nil, errors.New("the PLDA holds a value that is not finite")
		}
	}
	if token, _ := d.token(); token != pldaClose {
		return nil, errTruncated
	}
	p := &PLDA{Mean: parts[0].Data, Transform: parts[1].Data, Psi: parts[2].Data}
	if n := len(p.Mean); n == 0 || parts[1].Rows != n || parts[1].Cols != n || len(p.Psi) != n {
		return nil, fmt.Errorf("the PLDA's mean (%d), transform (%d×%d) and variances (%d) differ in size", n, parts[1].Rows, parts[1].Cols, len(p.Psi))
	}
	if slices.Min(p.Psi) < 0 {
		return nil, errors.New("the PLDA holds a negative variance")
	}
	return p, nil
}

// Write writes the model, binary or text.
func (p *PLDA) Write(w io.Writer, text bool) error {
	out, n := []byte(pldaOpen+" "), len(p.Mean)
	if !text {
		out = append([]byte(binaryMark), out...)
	}
	out = appendObject(out, text, false, n, p.Mean)
	out = appendObject(out, text, true, n, p.Transform)
	out = appendObject(out, text, false, n, p.Psi)
	_, err := w.Write(append(out, pldaClose+" "...))
	return err
}

// Write writes the matrix as a file of its own, binary or text. One row is written as a vector.
func (m Matrix) Write(w io.Writer, text bool) error {
	var out []byte
	if !text {
		out = []byte(binaryMark)
	}
	_, err := w.Write(appendObject(out, text, m.Rows != 1, m.Cols, m.Data))
	return err
}

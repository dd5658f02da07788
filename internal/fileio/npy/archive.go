package npy

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
)

// The members of an archive may together hold smallArchive bytes, or maxExpansion times its size.
const (
	smallArchive = 32 << 20
	maxExpansion = 100
)

// OpenArchive opens a zip file of size bytes. Its members' sizes can be trusted with memory, and none reads past its own.
func OpenArchive(r io.ReaderAt, size int64) (*zip.Reader, error) {
	if size == 0 {
		return nil, errors.New("it is empty, or a pipe, which has to be saved as a file first")
	}
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, err
	}
	room := max(smallArchive, maxExpansion*uint64(size))
	for _, member := range archive.File {
		claim := member.UncompressedSize64
		if claim > room || member.Method == zip.Store && claim > uint64(size) {
			return nil, fmt.Errorf("%s claims %d bytes, which with the other members is too many for a file of %d", member.Name, claim, size)
		}
		room -= claim
	}
	return archive, nil
}

// ReadMember reads an array from an archive that OpenArchive opened, and verifies its checksum.
func ReadMember(member *zip.File, checks ...ShapeCheck) (*Array, error) {
	r, err := member.Open()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", member.Name, err)
	}
	defer r.Close()
	a, err := Read(r, int64(member.UncompressedSize64), checks...)
	if err == nil {
		_, err = io.Copy(io.Discard, r) // The checksum is verified at the end.
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", member.Name, err)
	}
	return a, nil
}

// Archive writes an npz file. It records no time, so the same arrays give the same bytes.
type Archive struct {
	zip *zip.Writer
	err error
}

// NewArchive starts an npz file.
func NewArchive(w io.Writer) *Archive { return &Archive{zip: zip.NewWriter(w)} }

// Add returns where to write the named array. If it fails, Close reports why.
func (a *Archive) Add(name string) io.Writer { return a.AddFile(name + ".npy") }

// AddFile is Add for a member that is not an array.
func (a *Archive) AddFile(name string) io.Writer {
	const epoch = 1<<5 | 1                                                         // 1 January 1980, the earliest date in a zip file
	w, err := a.zip.CreateHeader(&zip.FileHeader{Name: name, ModifiedDate: epoch}) //nolint:staticcheck // Modified would add an extra field to every entry.
	if err != nil {
		a.err = cmp.Or(a.err, err)
		return io.Discard
	}
	return w
}

// Close finishes the file.
func (a *Archive) Close() error { return cmp.Or(a.err, a.zip.Close()) }

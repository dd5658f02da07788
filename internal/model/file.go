package model

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/fileio/npy"
)

const (
	// Version is that of the file format. Older files are migrated as they are read.
	Version = 2
	// sealVersion is the version in the bytes that an embedder's id is hashed from, so that ids outlast a new format.
	sealVersion = 1

	formatName       = "timbre-model"
	manifestName     = "manifest.json"
	maxManifestBytes = 16 << 20
)

// header is read before the rest of the manifest, whose shape it decides.
type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

//go:embed builtin.timbre
var builtin string

// Builtin returns the model that is compiled in.
var Builtin = sync.OnceValues(func() (*Model, error) { return Read(strings.NewReader(builtin), int64(len(builtin))) })

// Load reads a model file.
func Load(path string) (*Model, error) { return load(path, readWhole) }

// LoadBackend reads a model file, or without a path the built-in model, for one method. It leaves out the embedder
// and the other back ends, which are most of it. If the model lacks the method, Model.Backend can still name them.
func LoadBackend(path, method string) (*Model, error) {
	readOne := func(m *Model, archive *zip.Reader) error {
		if m.Embedder = nil; slices.Contains(m.Backends, nil) {
			return nil // Validate reports it.
		}
		b, err := m.Backend(method)
		if err != nil {
			return readWhole(m, archive)
		}
		place := fmt.Sprint("backends/", slices.Index(m.Backends, b))
		m.Backends = []*backend.Backend{b}
		return readArrays(b, place, archive)
	}
	if path == "" {
		return read(strings.NewReader(builtin), int64(len(builtin)), readOne)
	}
	return load(path, readOne)
}

// A partsReader reads what a manifest describes, or drops it from the model.
type partsReader func(*Model, *zip.Reader) error

func readWhole(m *Model, archive *zip.Reader) error {
	if err := readArrays(m, "", archive); err != nil {
		return err
	}
	return readGraphs(m, archive)
}

func load(path string, readParts partsReader) (*Model, error) {
	data, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	info, err := data.Stat()
	if err != nil {
		return nil, err
	}
	m, err := read(data, info.Size(), readParts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Read reads a model of size bytes.
func Read(r io.ReaderAt, size int64) (*Model, error) { return read(r, size, readWhole) }

func read(r io.ReaderAt, size int64, readParts partsReader) (*Model, error) {
	archive, manifest, err := readManifest(r, size)
	var h header
	if err == nil {
		err = json.Unmarshal(manifest, &h)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("not a Timbre model, or a damaged one (%w); copy or train it again", err)
	case h.Format != formatName:
		return nil, errors.New("not a Timbre model")
	case h.Version < 1 || h.Version > Version:
		return nil, fmt.Errorf("the model has format version %d, and this release reads up to %d; upgrade Timbre", h.Version, Version)
	}
	m := &Model{}
	err = json.Unmarshal(manifest, m)
	listed := slices.Clone(m.Backends)
	if err == nil {
		err = readParts(m, archive)
	}
	for i, b := range m.Backends {
		if err == nil && h.Version == 1 && b != nil {
			m.Backends[i], err = migrateV1(b, slices.Index(listed, b), manifest, archive)
		}
	}
	if err == nil {
		migrateEmbedder(m.Embedder)
		err = m.Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("the model is damaged (%w); copy or train it again", err)
	}
	return m, nil
}

func readManifest(r io.ReaderAt, size int64) (*zip.Reader, []byte, error) {
	archive, err := npy.OpenArchive(r, size)
	if err != nil {
		return nil, nil, err
	}
	file, err := archive.Open(manifestName)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	manifest, err := io.ReadAll(io.LimitReader(file, maxManifestBytes))
	// Each element of a list becomes a struct, however short its text. A real model has far more bytes for each.
	if values := int64(bytes.Count(manifest, []byte(","))); values > 1<<13+size/16 {
		return nil, nil, fmt.Errorf("its manifest has %d values, too many for a file of %d bytes", values, size)
	}
	return archive, manifest, err
}

// Write writes the model. The same model gives the same bytes.
func (m *Model) Write(w io.Writer) error { return m.write(w, Version) }

func (m *Model) write(w io.Writer, version int) error {
	manifest, err := json.MarshalIndent(struct {
		header
		*Model
	}{header{formatName, version}, m}, "", "  ")
	if err != nil {
		return err
	}
	archive := npy.NewArchive(w)
	if _, err := archive.AddFile(manifestName).Write(manifest); err != nil {
		return err
	}
	if err := writeArrays(m, archive.Add); err != nil {
		return err
	}
	for name, graph := range m.graphs {
		if _, err := archive.AddFile(name).Write(*graph); err != nil {
			return err
		}
	}
	return archive.Close()
}

// Seal returns the embedder as a model file will hold it: rounded, and with its id.
func Seal(e *encoder.Embedder) (*encoder.Embedder, error) {
	unnamed := *e
	unnamed.ID = ""
	var file bytes.Buffer
	if err := (&Model{Embedder: &unnamed}).write(&file, sealVersion); err != nil {
		return nil, err
	}
	sealed, err := Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		return nil, err
	}
	hash := sha256.Sum256(file.Bytes())
	sealed.Embedder.ID = hex.EncodeToString(hash[:8])
	return sealed.Embedder, nil
}

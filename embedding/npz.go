package embedding

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"example.com/timbre/internal/fileio/npy"
	"example.com/timbre/internal/fileio/outfile"
)

// The names of the arrays, each followed by those that other programs give it.
var (
	idNames       = []string{"ids", "id", "keys", "names", "utts", "utt_ids"}
	vectorNames   = []string{"vectors", "embeddings", "xvectors", "ivectors", "embs"}
	speakerNames  = []string{"speakers", "speaker"}
	embedderNames = []string{"embedder"}
)

// Load reads an npz file, as Read describes it.
func Load(path string) (*Set, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	set, err := Read(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return set, nil
}

// Read reads an npz archive. It holds either the arrays "ids" and "vectors", with the optional ones
// that Write adds, or one vector under each id. A vector of zeros stands for a clip without speech.
func Read(r io.ReaderAt, size int64) (*Set, error) {
	zipped, err := npy.OpenArchive(r, size)
	if err != nil {
		return nil, fmt.Errorf("not an npz file, or one that is cut short or damaged: %w", err)
	}
	a := archive{size: size, members: map[string]*zip.File{}}
	for _, member := range zipped.File {
		if name, isArray := strings.CutSuffix(member.Name, ".npy"); isArray {
			a.members[name] = member
		}
	}
	read := a.readVectors
	if a.find(vectorNames) != nil || a.find(idNames) != nil {
		read = a.readMatrix
	}
	set, err := read()
	if err != nil {
		return nil, err
	}
	if len(set.IDs) == 0 {
		return nil, errors.New("there are no vectors in it")
	}
	return set, set.Validate()
}

type archive struct {
	size    int64
	members map[string]*zip.File
}

func (a archive) find(names []string) *zip.File {
	for _, name := range names {
		if member := a.members[name]; member != nil {
			return member
		}
	}
	return nil
}

func (a archive) layoutError() error {
	names := slices.Sorted(maps.Keys(a.members))
	return fmt.Errorf("expected the arrays ids and vectors, as numpy.savez(file, ids=ids, vectors=vectors) writes them, but found %q", names[:min(len(names), 8)])
}

// column reads an optional array of n values. It returns nil if there is none.
func column[T any](a archive, names []string, n int, values func(*npy.Array) ([]T, error)) ([]T, error) {
	member := a.find(names)
	if member == nil {
		return nil, nil
	}
	array, err := npy.ReadMember(member)
	if err != nil {
		return nil, err
	}
	if array.Len() != n {
		return nil, fmt.Errorf("%s holds %d values, where %d are needed", member.Name, array.Len(), n)
	}
	result, err := values(array)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", member.Name, err)
	}
	return result, nil
}

func (a archive) vectors(member *zip.File) (count int, values []float32, err error) {
	array, err := npy.ReadMember(member, a.checkVectors)
	if err != nil {
		return 0, nil, err
	}
	if values, err = array.Float32s(); err != nil {
		return 0, nil, fmt.Errorf("%s: %w", member.Name, err)
	}
	return len(values) / array.Shape[len(array.Shape)-1], values, nil
}

// checkVectors accepts a vector, or a row for each clip. Axes of length 1 between the two, which networks leave, do not count.
func (a archive) checkVectors(shape []int) error {
	last := len(shape) - 1
	if last < 0 || slices.Contains(shape, 0) {
		return errors.New("there are no vectors in it")
	}
	if last > 1 && slices.Max(shape[1:last]) > 1 {
		return fmt.Errorf("its shape is %v, but it needs one row for each clip", shape)
	}
	if last > 0 && int64(shape[0]) > a.size { // However well they compress, distinct ids take more than a byte each.
		return fmt.Errorf("it claims %d rows, in a file of %d bytes", shape[0], a.size)
	}
	return checkDimension(shape[last])
}

func (a archive) readVectors() (*Set, error) {
	set := &Set{IDs: slices.Sorted(maps.Keys(a.members))}
	for _, id := range set.IDs {
		count, vector, err := a.vectors(a.members[id])
		if err != nil || count != 1 {
			return nil, errors.Join(err, a.layoutError())
		}
		set.Embeddings = append(set.Embeddings, FromVector(vector))
	}
	return set, nil
}

func (a archive) readMatrix() (*Set, error) {
	if a.find(vectorNames) == nil || a.find(idNames) == nil {
		return nil, a.layoutError()
	}
	n, values, err := a.vectors(a.find(vectorNames))
	if err != nil {
		return nil, err
	}
	set := new(Set)
	if set.IDs, err = column(a, idNames, n, (*npy.Array).Strings); err != nil {
		return nil, err
	}
	if set.Speakers, err = column(a, speakerNames, n, (*npy.Array).Strings); err != nil {
		return nil, err
	}
	embedder, err := column(a, embedderNames, 1, (*npy.Array).Strings)
	if err != nil {
		return nil, err
	}
	set.Embeddings = make([]Embedding, 0, n)
	for vector := range slices.Chunk(values, len(values)/n) {
		e := FromVector(vector)
		e.Embedder = strings.Join(embedder, "")
		set.Embeddings = append(set.Embeddings, e)
	}
	for k, measure := range new(Quality).Measures() {
		measured, err := column(a, []string{measure.Name}, n, (*npy.Array).Float64s)
		if err != nil {
			return nil, err
		}
		for i, value := range measured {
			*set.Embeddings[i].Measures()[k].Value = value
		}
	}
	return set, nil
}

// Save writes the set to an npz file that only its owner can read, and that appears whole or not at all.
// It replaces only an empty file, or one that Save wrote.
func (s *Set) Save(path string) error {
	if err := outfile.Check(path, outfile.EmbeddingsNpz); err != nil {
		return err
	}
	return outfile.WritePrivate(path, s.Write)
}

// Write writes an npz archive with the arrays ids, vectors, embedder, speakers (if known),
// speech_seconds, snr_db, bandwidth_hz and clipping.
func (s *Set) Write(w io.Writer) error {
	if err := s.Validate(); err != nil {
		return err
	}
	n, dimension := len(s.IDs), max(1, s.Dimension())
	vectors := make([]float32, n*dimension)
	for i, e := range s.Embeddings {
		copy(vectors[i*dimension:], e.Vector)
	}
	out := npy.NewArchive(w)
	errs := []error{
		npy.WriteStrings(out.Add(idNames[0]), []int{n}, s.IDs),
		npy.Write(out.Add(vectorNames[0]), []int{n, dimension}, vectors),
		npy.WriteStrings(out.Add(embedderNames[0]), nil, []string{s.Embedder()}),
	}
	if s.Speakers != nil {
		errs = append(errs, npy.WriteStrings(out.Add(speakerNames[0]), []int{n}, s.Speakers))
	}
	for k, measure := range new(Quality).Measures() {
		measured := make([]float64, n)
		for i := range measured {
			measured[i] = *s.Embeddings[i].Measures()[k].Value
		}
		errs = append(errs, npy.Write(out.Add(measure.Name), []int{n}, measured))
	}
	return cmp.Or(append(errs, out.Close())...)
}

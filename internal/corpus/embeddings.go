package corpus

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/fileio/kaldi"
	"example.com/timbre/internal/fileio/table"
)

// The formats of embeddings files.
const (
	Npz = "npz"
	Ark = "ark"
	Scp = "scp"
)

// specifier is Kaldi's way to name a format, as in ark,t:vectors.txt.
var specifier = regexp.MustCompile(`^(ark|scp)(?:,[a-z]+)*:(.+)$`)

// EmbeddingsFormat returns the format and the path of an embeddings file. The format is "" for anything else.
func EmbeddingsFormat(name string) (format, path string) {
	if parts := specifier.FindStringSubmatch(name); parts != nil {
		return parts[1], parts[2]
	}
	format = strings.ToLower(strings.TrimPrefix(filepath.Ext(name), "."))
	if format == Npz || format == Ark || format == Scp && filepath.Base(name) != wavScp {
		return format, name
	}
	return "", name
}

// ReadEmbeddings reads an npz, ark or scp file. It also returns the files that it read, so that no output replaces one.
func ReadEmbeddings(name string) (set *embedding.Set, files []string, err error) {
	format, path := EmbeddingsFormat(name)
	read, files := kaldi.ReadArchive, []string{path}
	switch format {
	case Npz:
		set, err = embedding.Load(path)
		return set, files, err
	case Scp:
		read = kaldi.ReadScript
	}
	set = new(embedding.Set)
	notes := map[string]map[string]note{}
	err = read(path, func(record kaldi.Record) (err error) {
		if record.Rows > 1 {
			return fmt.Errorf("a matrix of %d rows, where one vector is needed: these look like features, not embeddings", record.Rows)
		}
		if notes[record.Archive] == nil {
			files = append(files, record.Archive, TableBeside(record.Archive))
			if notes[record.Archive], err = readNotes(TableBeside(record.Archive)); err != nil {
				return err
			}
		}
		vector := make([]float32, len(record.Data))
		for i, v := range record.Data {
			vector[i] = float32(v)
		}
		e := embedding.FromVector(vector)
		n := notes[record.Archive][record.Key]
		if n.checksum == checksum(e.Vector) {
			e.Embedder, e.Quality = n.embedder, n.quality
		}
		set.IDs, set.Speakers = append(set.IDs, cmp.Or(n.id, record.Key)), append(set.Speakers, n.speaker)
		set.Embeddings = append(set.Embeddings, e)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	if len(set.IDs) == 0 {
		return nil, nil, fmt.Errorf("%s holds no vectors", path)
	}
	if err := set.Validate(); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return set, files, nil
}

// TableBeside is the path of the table that holds what an ark has no place for.
func TableBeside(ark string) string { return ark + ".tsv" }

// note is a row of that table. Its checksum tells whether it still describes the vector, as other programs rewrite arks.
type note struct {
	id, speaker, embedder, checksum string
	quality                         embedding.Quality
}

func checksum(vector []float32) string {
	sum := crc32.NewIEEE()
	_ = binary.Write(sum, binary.LittleEndian, vector) // A hash takes every write.
	return fmt.Sprintf("crc-%08x", sum.Sum32())
}

func readNotes(path string) (map[string]note, error) {
	notes := map[string]note{}
	t, err := table.ReadFile(path, table.Schema{"id": nil, "speaker": nil, "embedder": nil, "checksum": nil})
	if errors.Is(err, fs.ErrNotExist) {
		return notes, nil
	}
	if err != nil {
		return nil, err
	}
	for _, row := range t.Rows {
		n := note{id: t.Cell(row, "id"), speaker: t.Cell(row, "speaker"), embedder: t.Cell(row, "embedder"), checksum: t.Cell(row, "checksum")}
		for _, measure := range n.quality.Measures() {
			cell := cmp.Or(t.Cell(row, measure.Name), "0")
			value, ok := parseNumber([]byte(cell))
			if *measure.Value = value; !ok {
				return nil, fmt.Errorf("%s: line %d: %s is %q, which is not a number", path, row.Line, measure.Name, cell)
			}
		}
		if hz := n.quality.Bandwidth; hz > 0 && hz < 20 { // "7,600" reads as 7.6.
			return nil, fmt.Errorf("%s: line %d: a bandwidth of %g Hz is too low to be one: save the table without thousands separators", path, row.Line, hz)
		}
		notes[kaldi.Key(n.id)] = n
	}
	return notes, nil
}

// WriteArk adds the set's vectors to an archive, with zeros for a clip without speech.
func WriteArk(w *kaldi.Writer, set *embedding.Set) error {
	silence := make([]float32, max(1, set.Dimension()))
	for i, e := range set.Embeddings {
		if !e.HasSpeech() {
			e.Vector = silence
		}
		if err := w.Vector(set.IDs[i], e.Vector); err != nil {
			return err
		}
	}
	return nil
}

// WriteTableBeside writes the table that goes with the set's ark.
func WriteTableBeside(w io.Writer, set *embedding.Set) error {
	header := []string{"id", "speaker", "embedder", "checksum"}
	for _, measure := range new(embedding.Quality).Measures() {
		header = append(header, measure.Name)
	}
	rows := make([][]string, len(set.IDs))
	for i, e := range set.Embeddings {
		rows[i] = []string{set.IDs[i], "", e.Embedder, checksum(e.Vector)}
		if set.Speakers != nil {
			rows[i][1] = set.Speakers[i]
		}
		for _, measure := range e.Measures() {
			rows[i] = append(rows[i], strconv.FormatFloat(*measure.Value, 'g', -1, 64))
		}
	}
	return table.Write(w, header, rows)
}

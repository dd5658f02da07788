package corpus

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"example.com/timbre/internal/fileio/table"
)

// maxTrials bounds the memory of a list, which grows with the square of the corpus.
const maxTrials = 100_000_000

// Label is the truth about a trial.
type Label uint8

// The labels.
const (
	Unlabelled Label = iota
	Target
	Nontarget
)

// Pair is a trial's two sides, as positions in the lists of ids.
type Pair struct{ Enroll, Test int32 }

// Trials is a list of trials that holds each id once.
type Trials struct {
	Enroll, Test []string
	Pairs        []Pair
	Labels       []Label // one for each pair
	// EnrollLines and TestLines hold the line on which each id first appears, if the trials are from a file.
	EnrollLines, TestLines []int
}

// Count returns the number of trials with a label.
func (t *Trials) Count(label Label) (n int) {
	for _, l := range t.Labels {
		if l == label {
			n++
		}
	}
	return n
}

// MakeTrials lists every ordered pair of rows, less pairs from one session of one speaker,
// and less impostors of different sexes. Enroll and Test both hold the rows' ids in order.
func MakeTrials(rows []Row) (*Trials, error) {
	if err := RequireSpeakers(rows); err != nil {
		return nil, err
	}
	const unknownSex = 0
	type labels struct{ speaker, session, sex int32 }
	var words idTable
	words.intern(nil) // The empty word is unknownSex.
	coded := make([]labels, len(rows))
	bySex := map[int32]int{}
	for i, row := range rows {
		coded[i] = labels{words.intern([]byte(row.Speaker)), words.intern([]byte(row.Session)), words.intern([]byte(row.Sex))}
		bySex[coded[i].sex]++
	}
	most := bySex[unknownSex] * (2*len(rows) - bySex[unknownSex])
	delete(bySex, unknownSex)
	for _, n := range bySex {
		most += n * n
	}
	if most > maxTrials {
		return nil, fmt.Errorf("%d recordings make about %d trials, above the limit of %d: list fewer recordings", len(rows), most, maxTrials)
	}
	ids := IDs(rows)
	t := &Trials{Enroll: ids, Test: ids, Pairs: make([]Pair, 0, most), Labels: make([]Label, 0, most)}
	for i, a := range coded {
		for j, b := range coded {
			label := Nontarget
			if a.speaker == b.speaker {
				if label = Target; i == j || a.session == b.session && rows[i].Session != "" {
					continue
				}
			} else if a.sex != b.sex && a.sex != unknownSex && b.sex != unknownSex {
				continue
			}
			t.Pairs, t.Labels = append(t.Pairs, Pair{int32(i), int32(j)}), append(t.Labels, label)
		}
	}
	return t, nil
}

// ReadTrials reads trials in Kaldi's, VoxCeleb's or NIST's form.
func ReadTrials(path string) (*Trials, error) {
	t := new(Trials)
	var enroll, test idTable
	var sided []byte
	segments := map[string][]int32{}
	err := scanPairs(path, trialList, func(line *pairLine) error {
		label, ok := parseLabel(line.value)
		if !ok && isScore(line.value) {
			return fmt.Errorf("the label is %.80q, but must be target or nontarget: this looks like a list of scores, where trials are needed", line.value)
		} else if !ok {
			return fmt.Errorf("the label is %.80q, but must be target or nontarget", line.value)
		}
		name, known := line.test, len(test.ids)
		if len(line.side) > 0 {
			sided = line.appendSided(sided[:0])
			name = sided
		}
		pair := Pair{enroll.intern(line.enroll), test.intern(name)}
		if len(line.side) > 0 && len(test.ids) > known {
			segments[string(line.test)] = append(segments[string(line.test)], pair.Test)
		}
		if len(enroll.ids) > len(t.EnrollLines) {
			t.EnrollLines = append(t.EnrollLines, line.number)
		}
		if len(test.ids) > len(t.TestLines) {
			t.TestLines = append(t.TestLines, line.number)
		}
		if len(t.Pairs) == maxTrials {
			return fmt.Errorf("there are more trials than the limit of %d: split the list", maxTrials)
		}
		if len(t.Pairs) == cap(t.Pairs) {
			t.reserve(path, line.offset)
		}
		t.Pairs, t.Labels = append(t.Pairs, pair), append(t.Labels, label)
		return nil
	})
	if err != nil {
		return nil, err
	}
	// A side is part of the id only where the list uses both sides of a call.
	for segment, sides := range segments {
		if _, taken := test.positions[segment]; len(sides) == 1 && !taken {
			test.ids[sides[0]] = segment
		}
	}
	t.Enroll, t.Test = enroll.ids, test.ids
	return t, nil
}

// reserve makes room for the rest of the file, judging by the bytes read so far, so that a long list is not copied as it grows.
func (t *Trials) reserve(path string, read int64) {
	const sample, margin = 4096, 1.05
	more := max(sample, len(t.Pairs)/4)
	if info, err := os.Stat(path); err == nil && len(t.Pairs) >= sample {
		more = max(more, min(maxTrials/4, int(margin*float64(len(t.Pairs))*float64(info.Size()-read)/float64(read))))
	}
	t.Pairs, t.Labels = slices.Grow(t.Pairs, more), slices.Grow(t.Labels, more)
}

func parseLabel(text []byte) (label Label, ok bool) {
	switch string(text) {
	case "":
		return Unlabelled, true
	case "target", "1", "tgt", "true", "same":
		return Target, true
	case "nontarget", "0", "non-target", "imp", "impostor", "imposter", "false", "different":
		return Nontarget, true
	}
	if lower := strings.ToLower(string(text)); lower != string(text) {
		return parseLabel([]byte(lower))
	}
	return Unlabelled, false
}

// Write writes the trials in Kaldi's form.
func (t *Trials) Write(w io.Writer) error {
	words := [...]string{Unlabelled: "", Target: "target", Nontarget: "nontarget"}
	return t.writeLines(w, func(line []byte, i int) []byte {
		if t.Labels[i] == Unlabelled {
			return line[:len(line)-1]
		}
		return append(line, words[t.Labels[i]]...)
	})
}

// writeLines writes each trial's ids and lets finish append the third field.
// Fields are separated by spaces, or by tabs if an id has a space in it.
func (t *Trials) writeLines(w io.Writer, finish func(line []byte, trial int) []byte) error {
	separator := " "
	for _, id := range slices.Concat(t.Enroll, t.Test) {
		if strings.ContainsAny(id, "\t\r\n") {
			return fmt.Errorf("the id %q holds a tab or a line break, which a list of trials cannot", id)
		}
		if strings.ContainsFunc(id, unicode.IsSpace) {
			separator = "\t"
		}
	}
	enroll, test := fieldsOf(t.Enroll, separator), fieldsOf(t.Test, separator)
	const blockSize = 1 << 18
	block := make([]byte, 0, 2*blockSize)
	for i, pair := range t.Pairs {
		block = append(append(block, enroll[pair.Enroll]...), test[pair.Test]...)
		block = append(finish(block, i), '\n')
		if len(block) >= blockSize || i == len(t.Pairs)-1 {
			if _, err := w.Write(block); err != nil {
				return err
			}
			block = block[:0]
		}
	}
	return nil
}

func fieldsOf(ids []string, separator string) []string {
	fields := make([]string, len(ids))
	for i, id := range ids {
		if strings.Contains(id, `"`) || strings.TrimRight(id, ",;") != id || table.IsBlank([]byte(id)) {
			id = `"` + strings.ReplaceAll(id, `"`, `""`) + `"`
		}
		fields[i] = id + separator
	}
	return fields
}

package corpus

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// WriteScores writes a line for each trial, in order, with six decimals.
func WriteScores[T float32 | float64](w io.Writer, t *Trials, scores []T) error {
	return t.writeLines(w, func(line []byte, i int) []byte { return appendScore(line, float64(scores[i])) })
}

// appendScore is strconv's 'f' format with six decimals, which is several times slower.
func appendScore(line []byte, score float64) []byte {
	if !(math.Abs(score) < 1e9) {
		return strconv.AppendFloat(line, score, 'g', -1, 64)
	}
	millionths := uint64(math.Abs(score)*1e6 + 0.5)
	if score < 0 && millionths > 0 {
		line = append(line, '-')
	}
	line = strconv.AppendUint(line, millionths/1e6, 10)
	n := uint32(millionths % 1e6)
	return append(line, '.', digit(n/1e5), digit(n/1e4), digit(n/1e3), digit(n/100), digit(n/10), digit(n))
}

func digit(n uint32) byte { return '0' + byte(n%10) }

// parseNumber accepts a decimal comma too.
func parseNumber(text []byte) (number float64, ok bool) {
	if bytes.IndexByte(text, ',') >= 0 {
		text = bytes.Replace(text, []byte(","), []byte("."), 1)
	}
	number, err := strconv.ParseFloat(string(text), 64)
	return number, err == nil || errors.Is(err, strconv.ErrRange)
}

// ReadScores returns each trial's score, joined by id, and the number of lines that belong to no trial.
// A missing, repeated or non-finite score is an error. A trial that is listed twice may be scored once or twice.
func ReadScores(path string, t *Trials) (scores []float64, extra int, err error) {
	j := newJoin(t)
	repeated, nonFinite := tally{what: "repeated"}, tally{what: "not finite"}
	var sided []byte
	err = scanPairs(path, scoreList, func(line *pairLine) error {
		score, ok := parseNumber(line.value)
		if !ok {
			return fmt.Errorf("the score is %.80q, which is not a number", line.value)
		}
		enroll, hasEnroll := j.enroll.find(line.enroll)
		test, hasTest := j.test.find(line.test)
		if !hasTest && len(line.side) > 0 {
			sided = line.appendSided(sided[:0])
			test, hasTest = j.test.find(sided)
		}
		describe := func() string { return fmt.Sprintf("line %d (%s %s)", line.number, line.enroll, line.test) }
		trial, listed := absent, false
		if hasEnroll && hasTest {
			trial, listed = j.unscored(Pair{enroll, test})
		}
		switch {
		case !listed:
			extra++
		case trial == absent:
			repeated.add(describe)
		case math.IsNaN(score) || math.IsInf(score, 0):
			nonFinite.add(describe)
			j.scores[trial] = 0
		default:
			j.scores[trial] = score
		}
		return nil
	})
	if err != nil {
		return nil, 0, err
	}
	var problems []string
	for _, problem := range []tally{j.finish(), repeated, nonFinite} {
		if problem.count > 0 {
			problems = append(problems, problem.String())
		}
	}
	if problems != nil {
		return nil, 0, fmt.Errorf("%s: %s", path, strings.Join(problems, "; "))
	}
	return j.scores, extra, nil
}

// tally counts the scores with one fault, and keeps the first few as examples.
type tally struct {
	what     string
	count    int
	examples []string
}

func (t *tally) add(describe func() string) {
	const shown = 5
	if t.count++; t.count <= shown {
		t.examples = append(t.examples, describe())
	} else if t.count == shown+1 {
		t.examples = append(t.examples, "...")
	}
}

func (t tally) String() string {
	subject := "scores are"
	if t.count == 1 {
		subject = "score is"
	}
	return fmt.Sprintf("%d %s %s: %s", t.count, subject, t.what, strings.Join(t.examples, ", "))
}

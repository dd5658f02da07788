package evaluate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/timbre/internal/corpus"
)

// Breakdown splits the trials by their test recording's value in a column of the corpus.
type Breakdown struct {
	Column string  `json:"column"`
	Groups []Group `json:"groups"`
}

// Group is the trials that share a value.
type Group struct {
	Value string `json:"value"`
	Summary
}

func (j *job) breakDown(column string) (Breakdown, error) {
	valueOf, err := j.testValues(column)
	if err != nil {
		return Breakdown{}, err
	}
	values := slices.Compact(slices.SortedFunc(slices.Values(valueOf), compareValues))
	groupOf := make([]int32, len(valueOf))
	for i, value := range valueOf {
		group, _ := slices.BinarySearchFunc(values, value, compareValues)
		groupOf[i] = int32(group)
	}
	grouped, starts := corpus.GroupBy(corpus.UpTo(len(j.scores)), len(values), func(trial int32) int32 { return groupOf[j.trials.Pairs[trial].Test] })
	breakdown := Breakdown{Column: column}
	for k, value := range values {
		members := grouped[starts[k]:starts[k+1]]
		summary, err := j.summarise(len(members), func(i int) int { return int(members[i]) })
		if err != nil {
			return Breakdown{}, err
		}
		if len(values) > mostCurves && summary.Measures != nil {
			summary.scores = nil
		}
		breakdown.Groups = append(breakdown.Groups, Group{value, summary})
	}
	return breakdown, nil
}

func (j *job) testValues(column string) ([]string, error) {
	index := corpus.NewIndex(corpus.IDs(j.Corpus))
	values := make([]string, len(j.trials.Test))
	for i, id := range j.trials.Test {
		row, found := index.Find(id)
		if !found {
			return nil, fmt.Errorf("no recording has the id %q, which the trials use as a test", id)
		}
		values[i] = j.Corpus[row].Column(column)
	}
	if !slices.ContainsFunc(values, func(value string) bool { return value != "" }) {
		return nil, fmt.Errorf("the column %q is missing, or empty for every test recording", column)
	}
	return values, nil
}

// compareValues orders by a number at the end where there is one, so that car@5 comes before car@10.
func compareValues(a, b string) int {
	split := func(value string) (string, float64) {
		name := strings.TrimRight(value, "-.0123456789")
		number, _ := strconv.ParseFloat(value[len(name):], 64) // 0 where it is not a number
		return name, number
	}
	nameA, numberA := split(a)
	nameB, numberB := split(b)
	return cmp.Or(cmp.Compare(nameA, nameB), cmp.Compare(numberA, numberB), cmp.Compare(a, b))
}

// speakers numbers the speaker of each enrolment id and each test id. Two ids share a speaker when the
// corpus says so, or a chain of target trials joins them.
func speakers(trials *corpus.Trials, rows []corpus.Row) (enroll, test []int32) {
	ids := slices.Concat(trials.Enroll, trials.Test)
	parent := slices.Collect(corpus.UpTo(len(ids)))
	root := func(i int32) int32 {
		for ; parent[i] != i; i = parent[i] {
			parent[i] = parent[parent[i]]
		}
		return i
	}
	join := func(a, b int32) {
		a, b = root(a), root(b)
		parent[max(a, b)] = min(a, b)
	}
	index, first := corpus.NewIndex(corpus.IDs(rows)), map[string]int32{}
	for i, name := range ids { // An id that is no recording's may be a speaker's.
		if row, found := index.Find(name); found {
			name = cmp.Or(rows[row].Speaker, name)
		}
		if other, seen := first[name]; seen {
			join(other, int32(i))
		} else {
			first[name] = int32(i)
		}
	}
	for i, pair := range trials.Pairs {
		if trials.Labels[i] == corpus.Target {
			join(pair.Enroll, int32(len(trials.Enroll))+pair.Test)
		}
	}
	for i := range parent {
		parent[i] = root(int32(i))
	}
	return parent[:len(trials.Enroll)], parent[len(trials.Enroll):]
}

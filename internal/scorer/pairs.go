package scorer

import (
	"math/rand/v2"

	"example.com/timbre/plda"
)

// Group classifies a trial by the conditions of its sides.
type Group int

// The groups.
const (
	BothClean Group = iota
	OneClean
	SharedChannel
	DifferentChannels
	groupCount
)

// Pair is a trial between two samples, by index.
type Pair struct {
	Enroll, Test int
	Group        Group
	Target       bool
}

// labels are a sample's, as integers that compare quickly. Condition 0 is clean, and source 0 is unknown.
type labels struct{ speaker, session, sex, source, domain, condition int }

func indexLabels(samples []Sample) []labels {
	indices := map[string]int{"": 0, plda.Clean: 0}
	getIndex := func(name string) int {
		if _, found := indices[name]; !found {
			indices[name] = len(indices)
		}
		return indices[name]
	}
	indexed := make([]labels, len(samples))
	for i, s := range samples {
		indexed[i] = labels{
			getIndex(s.Speaker), getIndex(s.Session), getIndex(s.Sex), getIndex(s.Source), getIndex(s.Domain),
			getIndex(s.Condition),
		}
	}
	return indexed
}

// getIndependence is 2 for samples from different sessions, 1 from different recordings, and 0 from one recording.
func (a labels) getIndependence(b labels) int {
	switch {
	case a.session != b.session:
		return 2
	case a.source != b.source || a.source == 0:
		return 1
	}
	return 0
}

func (a labels) getGroup(b labels) Group {
	switch {
	case a.condition == 0 && b.condition == 0:
		return BothClean
	case a.condition == 0 || b.condition == 0:
		return OneClean
	case a.condition == b.condition:
		return SharedChannel
	}
	return DifferentChannels
}

// findIndependence returns, by domain, the highest independence of target trials that enough speakers reach.
func findIndependence(indexed []labels) map[int]int {
	const enoughSpeakers = 8
	first, reached := map[[2]int]labels{}, map[[2]int]int{}
	for _, l := range indexed {
		key := [2]int{l.domain, l.speaker}
		if _, found := first[key]; !found {
			first[key], reached[key] = l, 0
		} else {
			reached[key] = max(reached[key], l.getIndependence(first[key]))
		}
	}
	counts, required := map[[2]int]int{}, map[int]int{}
	for key, independence := range reached {
		for level := range independence + 1 {
			counts[[2]int{key[0], level}]++
		}
	}
	for key, count := range counts {
		if count >= enoughSpeakers || 2*count >= counts[[2]int{key[0], 0}] {
			required[key[0]] = max(required[key[0]], key[1])
		}
	}
	return required
}

// SelectPairs samples at most limit target and limit impostor trials of each group, among the pairs that accept
// allows, or all if it is nil. It takes the hardest kinds that there are: targets from different sessions,
// and impostors of the same sex.
func SelectPairs(samples []Sample, limit int, accept func(enroll, test int) bool) []Pair {
	const target, sameSex, otherSex = 0, 1, 2
	var kept [3][groupCount][]Pair
	var offered [3][groupCount]int
	indexed, random := indexLabels(samples), rand.New(rand.NewPCG(1, 1))
	required := findIndependence(indexed)
	for i, a := range indexed {
		for j, b := range indexed[:i] {
			if a.domain != b.domain || accept != nil && !accept(i, j) {
				continue
			}
			kind, group := sameSex, a.getGroup(b)
			switch {
			case a.speaker == b.speaker && a.getIndependence(b) < required[a.domain]:
				continue
			case a.speaker == b.speaker:
				kind = target
			case a.sex != b.sex:
				kind = otherSex
			}
			pair, reservoir := Pair{i, j, group, kind == target}, &kept[kind][group]
			if offered[kind][group]++; len(*reservoir) < limit {
				*reservoir = append(*reservoir, pair)
			} else if index := random.IntN(offered[kind][group]); index < limit {
				(*reservoir)[index] = pair
			}
		}
	}
	if offered[sameSex] == [groupCount]int{} {
		kept[sameSex] = kept[otherSex]
	}
	var pairs []Pair
	for group := range groupCount {
		pairs = append(append(pairs, kept[target][group]...), kept[sameSex][group]...)
	}
	return pairs
}

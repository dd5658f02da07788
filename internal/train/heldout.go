package train

import (
	"cmp"
	"maps"
	"slices"

	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/train/dataset"
)

// leastHeldOut is the fewest speakers that are worth calibrating on.
const leastHeldOut = 8

// HeldOut chooses at most limit speakers to keep from the embedder, whose vectors flatter those it learned from.
// It prefers speakers with several sessions, who alone give honest target trials, and takes at most two fifths
// of them. The choice depends only on the corpus, so that a later run on the same embedder makes it again.
func HeldOut(rows []corpus.Row, limit int) map[string]bool {
	first, all := map[string]corpus.Row{}, map[string]bool{}
	recurring, repeated := map[string]bool{}, map[string]bool{}
	for _, row := range rows {
		if !all[row.Speaker] {
			first[row.Speaker], all[row.Speaker] = row, true
			continue
		}
		repeated[row.Speaker] = true
		if row.Session != first[row.Speaker].Session {
			recurring[row.Speaker] = true
		}
	}
	for _, candidates := range []map[string]bool{recurring, repeated} {
		count := min(limit, 2*len(candidates)/5, len(all)/5)
		if count < leastHeldOut {
			continue
		}
		chosen := map[string]bool{}
		byHash := func(a, b string) int { return cmp.Compare(dataset.Hash(a), dataset.Hash(b)) }
		for _, speaker := range slices.SortedFunc(maps.Keys(candidates), byHash)[:count] {
			chosen[speaker] = true
		}
		return chosen
	}
	return nil
}

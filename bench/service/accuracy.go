package main

import (
	"context"
	"fmt"

	"example.com/timbre"
	"example.com/timbre/embedding"
	"example.com/timbre/speakers"
)

type share struct{ hits, total int }

func (s *share) count(hit bool) {
	if s.total++; hit {
		s.hits++
	}
}

func (s share) getPercent() float64 { return 100 * float64(s.hits) / float64(s.total) }

func (s share) String() string { return fmt.Sprintf("%.1f%% of %d", s.getPercent(), s.total) }

type tally struct{ turnedAway, named, misnamed share }

// identify enrols every other speaker from their first session, and then the rest in their place.
func (b *bench) identify(ctx context.Context) error {
	for _, size := range []struct {
		words string
		clips int
	}{{"one clip", 1}, {"three clips", 3}, {"a whole session", speakers.MaxClips}} {
		var t tally
		for half := range 2 {
			if err := b.identifyHalf(ctx, half, size.clips, &t); err != nil {
				return err
			}
		}
		b.report("`identify`, enrolled from "+size.words, "Turns away %v strangers' clips. Names %v others, and misnames %d", t.turnedAway, t.named, t.misnamed.hits)
	}
	return nil
}

func (b *bench) identifyHalf(ctx context.Context, half, clips int, t *tally) error {
	var set embedding.Set
	numbers, sessions, counts := map[string]int{}, map[string]string{}, map[string]int{}
	for i, row := range b.recordings {
		if _, seen := numbers[row.Speaker]; !seen {
			numbers[row.Speaker], sessions[row.Speaker] = len(numbers), row.Session
		}
		if numbers[row.Speaker]%2 == half && row.Session == sessions[row.Speaker] && counts[row.Speaker] < clips {
			add(&set, row.Speaker, b.clips[i])
			counts[row.Speaker]++
		}
	}
	store, _, err := b.newStore(ctx, &set)
	if err != nil {
		return err
	}
	defer store.Close()
	for i, row := range b.recordings {
		result, err := store.IdentifyEmbedding(ctx, b.clips[i], 1)
		switch {
		case err != nil:
			return err
		case counts[row.Speaker] == 0:
			t.turnedAway.count(result.Decision != timbre.Same)
		case row.Session != sessions[row.Speaker]:
			t.named.count(result.Speaker == row.Speaker)
			t.misnamed.count(result.Speaker != row.Speaker && result.Speaker != "")
		}
	}
	return nil
}

func (b *bench) cluster(ctx context.Context) error {
	groups, err := b.model.Cluster(ctx, b.clips)
	if err != nil {
		return err
	}
	var joined, alike, both float64
	found, labelled := map[int]bool{}, map[string]bool{}
	for i, row := range b.recordings {
		found[groups[i]], labelled[row.Speaker] = true, true
		for j, other := range b.recordings[:i] {
			together, same := groups[i] == groups[j] && groups[i] != 0, row.Speaker == other.Speaker
			if together {
				joined++
			}
			if same {
				alike++
			}
			if together && same {
				both++
			}
		}
	}
	delete(found, 0)
	b.report("`cluster`", "Pairwise F1 %.3f (precision %.3f, recall %.3f), with %d groups for %d speakers",
		2*both/(joined+alike), both/joined, both/alike, len(found), len(labelled))
	return nil
}

package speakers

import (
	"bytes"
	"encoding/json/v2"
	"math"
	"os"
	"slices"
	"testing"

	"example.com/timbre"
	"example.com/timbre/embedding"
)

func TestAGroupIsScoredAsAStoreOfItsOwn(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		s, set := newStore(t, location), crowd(shardSize+5)
		must(s.Import(t.Context(), set))
		home := must(s.WithGroup("home"))
		identify := func(speaker int) Identification {
			return must(home.IdentifyEmbedding(t.Context(), clipOf(speaker, 1), 9))
		}
		if found := identify(3); found.Decision != timbre.None {
			t.Errorf("an empty group gives %+v", found)
		}
		enrol(t, home, "ann", clipOf(9000, 0))
		check(t, s.AddMembers(t.Context(), "home", set.Speakers[3], "ann"))
		check(t, s.AddMembers(t.Context(), "club", "ann"))
		wantError(t, s.AddMembers(t.Context(), "home", set.Speakers[4], "nobody"), ErrNotEnrolled)
		found := identify(3)
		if found.Speaker != set.Speakers[3] || found.Enrolled != 2 || len(found.Candidates) != 2 ||
			found.Threshold != getIdentifyThreshold(2, s.Model()) || identify(4).Decision != timbre.Different {
			t.Errorf("a member gives %+v, and a non-member %+v", found, identify(4))
		}
		wantError(t, errorOf(home.VerifyEmbedding(t.Context(), set.Speakers[4], clipOf(4, 1))), ErrNotEnrolled)
		if list := must(home.List(t.Context(), Page{})); len(list) != 2 || !slices.Equal(list[0].Groups, []string{"club", "home"}) {
			t.Errorf("the group lists %+v", list)
		}
		if audited := must(home.Audit(t.Context())); audited.Enrolled != 2 || len(exportStore(t, home).groups) != 1 {
			t.Errorf("the audit has %d speakers, or the export has another group", audited.Enrolled)
		}

		check(t, s.RemoveMembers(t.Context(), "home", set.Speakers[3]))
		wantError(t, s.RemoveMembers(t.Context(), "home", set.Speakers[3]), ErrNotEnrolled)
		if found := identify(3); found.Decision != timbre.Different || found.Enrolled != 1 {
			t.Errorf("a former member gives %+v", found)
		}
		check(t, s.Delete(t.Context(), "ann"))
		enrol(t, s, "successor", clipOf(9001, 0)) // It takes the deleted speaker's id.
		if groups := must(s.ListGroups(t.Context())); len(groups) != 0 {
			t.Errorf("the groups are %+v", groups)
		}
		wantError(t, errorOf(s.WithGroup("")), ErrBadName)
	})
}

func TestPosteriorsFollowBayesRule(t *testing.T) {
	const speakerCount, prior = shardSize + 9, 0.1
	s, set := newStore(t, sqliteLocation(t)), crowd(speakerCount)
	set.Embeddings[speakerCount-1] = clipOf(0, 2) // Speaker 0 has a twin in another shard.
	must(s.Import(t.Context(), set))
	view, gallery := must(s.WithStrangerPrior(prior)), must(s.Model().Prepare(set.Embeddings...))
	for _, test := range []embedding.Embedding{clipOf(0, 1), clipOf(1, 1), clipOf(9000, 1)} {
		evidence := prior
		for _, llr := range must(gallery.Scores(must(s.Model().Prepare(test)))) {
			evidence += (1 - prior) / speakerCount * math.Exp(llr)
		}
		found := must(view.IdentifyEmbedding(t.Context(), test, 1))
		expected := (1 - prior) / speakerCount * math.Exp(found.LLR) / evidence
		if math.Abs(found.Candidates[0].Posterior-expected) > 1e-4 || math.Abs(found.StrangerPosterior-prior/evidence) > 1e-4 ||
			(found.Decision == timbre.Same) != (expected >= MinPosterior) {
			t.Errorf("got %+v, expected the posteriors %v and %v", found, expected, prior/evidence)
		}
	}
	check(t, s.AddMembers(t.Context(), "alone", set.Speakers[5]))
	closed := must(must(s.WithGroup("alone")).WithStrangerPrior(0))
	found := must(closed.IdentifyEmbedding(t.Context(), clipOf(6, 1), 1))
	if _, err := json.Marshal(found); err != nil || found.Speaker != set.Speakers[5] || found.Candidates[0].Posterior != 1 {
		t.Errorf("a closed set of one gives %+v and %v", found, err)
	}
	for _, bad := range []float64{-0.1, 1, math.NaN()} {
		if _, err := s.WithStrangerPrior(bad); err == nil {
			t.Errorf("the prior %v gave no error", bad)
		}
	}
}

func TestRenameKeepsTheVoiceprintAndLeavesNoOldName(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		s := must(newStore(t, location).WithGroup("home"))
		enrol(t, s, "maiden-name", clipOf(1, 0))
		enrol(t, s, "100%", clipOf(2, 0))
		check(t, s.Preload(t.Context()))
		wantError(t, s.Rename(t.Context(), "maiden-name", "100%"), ErrNameTaken)
		wantError(t, s.Rename(t.Context(), "nobody", "x"), ErrNotEnrolled)
		wantError(t, s.Rename(t.Context(), "100%", " x"), ErrBadName)
		check(t, s.Rename(t.Context(), "maiden-name", "Zoë Weiß"))
		if found := must(s.IdentifyEmbedding(t.Context(), clipOf(1, 1), 1)); found.Speaker != "Zoë Weiß" {
			t.Errorf("got %+v", found)
		}
		for search, expected := range map[string][]string{"OE WEISS": {"Zoë Weiß"}, "%": {"100%"}, "_": nil, "maiden": nil} {
			if names := namesIn(t, s, Page{Search: search}); !slices.Equal(names, expected) {
				t.Errorf("searching for %q gives %q, expected %q", search, names, expected)
			}
		}
		if file, _ := os.ReadFile(location); bytes.Contains(file, []byte("maiden")) {
			t.Error("the old name is still in the file")
		}
	})
}

func TestTheMigrationMakesNamesSearchable(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		createReleasedStore(t, location)
		db := must(connect(location, false))
		must(db.Exec(`UPDATE timbre_speakers SET name = 'Ann Lée' WHERE name = 'ann'`))
		check(t, db.Close())
		s := openAt(t, location, Options{})
		if len(namesIn(t, s, Page{Search: "n lee"})) != 1 || len(namesIn(t, s, Page{Search: "李"})) != 1 {
			t.Error("a released store's name is not found")
		}
	})
}

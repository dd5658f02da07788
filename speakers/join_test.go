package speakers

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"example.com/timbre/embedding"
)

func TestAStrangerWhoseScoreIsInconclusiveCannotJoin(t *testing.T) {
	s := openAt(t, sqliteLocation(t), Options{})
	must(s.Enroll(t.Context(), "ann", loadExample("slt-1")))
	wantError(t, errorOf(s.Enroll(t.Context(), "ann", loadExample("rms-1"))), ErrOtherVoice)
	wantError(t, errorOf(s.Enroll(t.Context(), "new", loadExample("slt-1"), loadExample("rms-1"))), ErrOtherVoice)
	must(s.EnrollWith(t.Context(), "ann", EnrollOptions{Force: true}, loadExample("rms-1")))
	if found := must(s.Audit(t.Context())); len(found.Misfits) != 2 {
		t.Errorf("the audit of a forced pair finds %+v", found)
	}
}

func TestTheJoinThresholdFollowsTheModel(t *testing.T) {
	score := must(smallModel(3).CompareEmbeddings(clipOf(1, 0), clipOf(1, 1))).LLR
	for threshold, expected := range map[float64]error{6*score - 0.1: nil, 6*score + 0.1: ErrOtherVoice} {
		s := openAt(t, sqliteLocation(t), Options{Model: smallModel(threshold)})
		lenient := must(s.WithThreshold(-1000)) // A view's threshold is for its decisions alone.
		wantError(t, errorOf(lenient.EnrollEmbeddings(t.Context(), "ann", clipsFor(1, 0, 1), false)), expected)
	}
}

func TestImportChecksTheClipsThatJoinAName(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		s := newStore(t, location)
		enrol(t, s, "ann", clipOf(1, 0))
		set := &embedding.Set{
			IDs: []string{"repeat", "own", "stranger", "new"}, Speakers: []string{"ann", "ann", "ann", "bob"},
			Embeddings: slices.Concat(clipsFor(1, 0, 1), clipsFor(2, 0), clipsFor(3, 0)),
		}
		_, err := s.Import(t.Context(), set)
		if !errors.Is(err, ErrOtherVoice) || !strings.HasPrefix(err.Error(), "stranger: ") || len(namesIn(t, s, Page{})) != 1 {
			t.Errorf("got %v, with the speakers %q", err, namesIn(t, s, Page{}))
		}
		if done := must(s.ImportWith(t.Context(), set, ImportOptions{Force: true})); done.Added != 3 {
			t.Errorf("forcing gave %+v", done)
		}

		// The export holds a forced clip. It restores whole, but not into somebody else's voiceprint.
		backup := exportStore(t, s)
		for enrolledClip, expected := range map[[2]int]error{{}: nil, {1, 0}: nil, {7, 0}: ErrOtherVoice} {
			target := newStore(t, sqliteLocation(t))
			if enrolledClip[0] > 0 {
				enrol(t, target, "ann", clipOf(enrolledClip[0], enrolledClip[1]))
			}
			wantError(t, errorOf(target.Restore(t.Context(), backup, ImportOptions{})), expected)
			if clips := must(target.ListClips(t.Context(), "ann")); (len(clips) == 3) != (expected == nil) {
				t.Errorf("with clip %v enrolled, ann has %d clips after the restore", enrolledClip, len(clips))
			}
		}

		clips := must(s.ListClips(t.Context(), "ann"))
		if *clips[2].LLR > 0 || clips[2].Position != 3 || must(s.ListClips(t.Context(), "bob"))[0].LLR != nil {
			t.Errorf("the clips are %+v", clips)
		}
		check(t, s.DeleteClip(t.Context(), "ann", clips[2].Hash))
		if clips := must(s.ListClips(t.Context(), "ann")); len(clips) != 2 || *clips[1].LLR < 3 {
			t.Errorf("after the deletion, the clips are %+v", clips)
		}
	})
}

func TestAConflictIsReportedBeforeTheEnrolment(t *testing.T) {
	s, errDeclined := openAt(t, sqliteLocation(t), Options{}), errors.New("declined")
	must(must(s.WithGroup("home")).Enroll(t.Context(), "Zoë Lee", loadExample("slt-1")))
	for _, c := range []struct{ name, clip, expected string }{
		{"alias", "slt-2", `this voice is enrolled already as "Zoë Lee"`},
		{"zoe  LEE", "rms-1", `the similar name "Zoë Lee"`},
		{"Zoë Lee", "slt-2", ""},
		{"bob", "awb-1", ""},
	} {
		var report string
		_, err := must(s.WithGroup("work")).EnrollWith(t.Context(), c.name, EnrollOptions{OnConflict: func(found Conflicts) error {
			report = found.String()
			return errDeclined
		}}, loadExample(c.clip))
		if !strings.HasPrefix(report, c.expected) || errors.Is(err, errDeclined) != (c.expected != "") {
			t.Errorf("enrolling %s as %q reports %q and gives %v", c.clip, c.name, report, err)
		}
	}
	if names := namesIn(t, s, Page{}); !slices.Equal(names, []string{"Zoë Lee", "bob"}) {
		t.Errorf("the store holds %q", names)
	}
}

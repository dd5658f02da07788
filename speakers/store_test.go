package speakers

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"example.com/timbre"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/model/modeltest"
)

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got the error %v, want %v", got, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestEvidenceAddsUpAndAClipCountsOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		s, test := newStore(t, location), clipOf(1, 9)
		enrol(t, s, "ann", clipOf(1, 0))
		one := must(s.VerifyEmbedding(t.Context(), "ann", test))
		if want := must(s.Model().CompareEmbeddings(clipOf(1, 0), test)); one.Decision != timbre.Same || math.Abs(one.LLR-want.LLR) > 1e-6 {
			t.Errorf("one clip gives %+v, but a comparison gives %+v", one, want)
		}
		rounded := clipOf(1, 0)
		rounded.Vector[0] += 1e-4
		if done := enrol(t, s, "ann", clipOf(1, 0), rounded); done != (Enrollment{"ann", 0, 2, 1, 10, 0}) {
			t.Errorf("repeats gave %+v", done)
		}
		if done := enrol(t, s, "ann", clipsFor(1, 1, 2, 2, 3)...); done != (Enrollment{"ann", 3, 1, 4, 40, 0}) {
			t.Errorf("new clips gave %+v", done)
		}
		if four := must(s.VerifyEmbedding(t.Context(), "ann", test)); four.LLR <= one.LLR || four.Quality[0].Speech != 40 {
			t.Errorf("four clips give %+v, and one gave %v", four, one.LLR)
		}
		for want, clip := range map[timbre.Decision]embedding.Embedding{timbre.Different: clipOf(2, 0), timbre.None: {}} {
			if got := must(s.VerifyEmbedding(t.Context(), "ann", clip)); got.Decision != want {
				t.Errorf("got %+v, want %s", got, want)
			}
		}
		wantError(t, errorOf(s.VerifyEmbedding(t.Context(), "Ann", test)), ErrNotEnrolled)
	})
}

func TestARefusedEnrolmentAddsNothing(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		s, foreign, broken := newStore(t, location), clipOf(1, 2), clipOf(1, 2)
		foreign.Embedder, broken.Vector[3] = "", float32(math.NaN())
		enrol(t, s, "ann", clipOf(1, 0))
		for _, name := range []string{"ann", "new"} {
			try := func(clip embedding.Embedding) error {
				return errorOf(s.EnrollEmbeddings(t.Context(), name, []embedding.Embedding{clipOf(1, 1), clip}, false))
			}
			wantError(t, try(embedding.Embedding{}), ErrNoSpeech)
			wantError(t, try(foreign), ErrOtherEmbedder)
			wantError(t, try(clipOf(2, 0)), ErrOtherVoice)
			if refused, ok := errors.AsType[*ClipError](try(clipOf(2, 0))); !ok || refused.Index != 1 || try(broken) == nil {
				t.Errorf("the wrong clip is blamed (%v), or a NaN is taken", refused)
			}
		}
		if list := must(s.List(t.Context(), Page{})); len(list) != 1 || list[0].Clips != 1 {
			t.Errorf("the store holds %+v", list)
		}
		if done := must(s.EnrollEmbeddings(t.Context(), "ann", clipsFor(2, 0), true)); done.Clips != 2 {
			t.Errorf("forcing gave %+v", done)
		}
	})
}

func TestIdentifyRanksEveryShardAndSeesOtherReplicas(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		const n = shardSize + 20
		writer, reader, set := newStore(t, location), openAt(t, location, Options{}), crowd(n)
		identify := func(clip embedding.Embedding) Identification {
			return must(reader.IdentifyEmbedding(t.Context(), clip, 7))
		}
		if got := identify(clipOf(0, 1)); got.Decision != timbre.None {
			t.Errorf("an empty store gave %+v", got)
		}
		must(writer.Import(t.Context(), set))
		check(t, reader.Preload(t.Context()))
		got, want := identify(clipOf(n-1, 1)), must(reader.Model().Search(t.Context(), clipsFor(n-1, 1), set.Embeddings))
		if got.Speaker != set.Speakers[n-1] || got.Enrolled != n || got.Threshold != getIdentifyThreshold(n, smallModel(3)) || len(got.Candidates) != 7 {
			t.Fatalf("got %+v", got)
		}
		for rank, candidate := range got.Candidates {
			if hit := want.Hits[rank]; candidate.Speaker != set.Speakers[hit.Index] || math.Abs(candidate.LLR-hit.LLR) > 1e-6 {
				t.Errorf("rank %d is %+v, but a full sort gives %+v", rank, candidate, hit)
			}
		}
		check(t, writer.Delete(t.Context(), got.Speaker))
		if after := identify(clipOf(n-1, 1)); after.Decision != timbre.Different || after.Speaker != "" || after.Enrolled != n-1 {
			t.Errorf("after deletion: %+v", after)
		}
		enrol(t, writer, "back", clipsFor(n-1, 2, 3)...)
		if after := identify(clipOf(n-1, 1)); after.Speaker != "back" {
			t.Errorf("after enrolment: %+v", after)
		}
		if silent := identify(embedding.Embedding{}); silent.Decision != timbre.None || silent.Reason == "" {
			t.Errorf("silence gave %+v", silent)
		}
	})
}

func TestTheThresholdBoundsAStrangersChanceAtAnySize(t *testing.T) {
	for n := 1; n < 1e7; n += 1 + n/4 {
		threshold := getIdentifyThreshold(n, smallModel(3))
		chance := max(1, float64(n)/2) * distuv.UnitNormal.Survival(math.Sqrt(2*threshold))
		if chance > 0.022 || chance < 0.005 || threshold >= getIdentifyThreshold(n+1, smallModel(3)) || n == 1 && threshold != 3 {
			t.Errorf("among %d the threshold is %v, and the chance %v", n, threshold, chance)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	names := []string{`"; DROP TABLE timbre_clips; --`, "%", "../a/b\\c", "007", "7", "<b>x</b>", "=1+1", "O'Brien", "Zoé", "zoe", "مريم", "李雷 🎤"}
	onEachDatabase(t, func(t *testing.T, location string) {
		s := newStore(t, location)
		for i, name := range names {
			enrol(t, s, name, clipOf(i, 0))
		}
		if got := namesIn(t, s, Page{}); !slices.Equal(got, names) {
			t.Errorf("listed %q", got)
		}
		for page, want := range map[Page][]string{{Prefix: "%"}: {"%"}, {After: "007", Limit: 2}: names[4:6], {Prefix: "Zoe\u0301"}: {"Zoé"}} {
			if got := namesIn(t, s, page); !slices.Equal(got, want) {
				t.Errorf("%+v lists %q, want %q", page, got, want)
			}
		}
		for _, bad := range []string{"", " ann", "a\nb", "a\x00", "\x1b[2J", "\xff", strings.Repeat("x", maxName+1)} {
			wantError(t, errorOf(s.EnrollEmbeddings(t.Context(), bad, clipsFor(0, 0), false)), ErrBadName)
		}
		wantError(t, s.Delete(t.Context(), "7", "nobody"), ErrNotEnrolled)
		check(t, s.Delete(t.Context(), "%", "%", "Zoe\u0301", names[0]))
		if got := namesIn(t, s, Page{}); len(got) != len(names)-3 {
			t.Errorf("left %q", got)
		}
	})
}

func TestTheStoreKeepsItsModel(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		wantError(t, errorOf(Open(t.Context(), location, Options{MustExist: true})), ErrNoStore)
		s := newStore(t, location)
		enrol(t, s, "ann", clipOf(1, 0))
		verify := func(options Options) timbre.Result {
			return must(openAt(t, location, options).VerifyEmbedding(t.Context(), "ann", clipOf(1, 1)))
		}
		if got, want := verify(Options{}), must(s.VerifyEmbedding(t.Context(), "ann", clipOf(1, 1))); got != want {
			t.Errorf("the kept model gives %+v, want %+v", got, want)
		}
		if verify(Options{Model: smallModel(5)}).Threshold != 5 || verify(Options{}).Threshold != 3 {
			t.Error("a model that is given must apply, and only until Close")
		}
		check(t, s.KeepModel(t.Context(), smallModel(4)))
		if got := verify(Options{}); got.Threshold != 4 || got.Decision != timbre.Same {
			t.Errorf("after a switch: %+v", got)
		}
		other := must(timbre.Default())
		wantError(t, errorOf(Open(t.Context(), location, Options{Model: other})), ErrOtherEmbedder)
	})
}

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		s := newStore(t, location)
		must(s.db.Exec(`UPDATE timbre_version SET version = 99`))
		before, _ := os.ReadFile(location)
		wantError(t, errorOf(Open(t.Context(), location, Options{})), ErrNewerStore)
		wantError(t, errorOf(s.EnrollEmbeddings(t.Context(), "ann", clipsFor(1, 0), false)), ErrNewerStore)
		wantError(t, s.Ping(t.Context()), ErrNewerStore)
		var speakerCount int
		check(t, s.db.QueryRow(`SELECT count(*) FROM timbre_speakers`).Scan(&speakerCount))
		if after, _ := os.ReadFile(location); !bytes.Equal(before, after) || speakerCount > 0 {
			t.Error("the store changed")
		}
	})
}

func TestAnOlderStoreIsMigratedWholeOrNotAtAll(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		enrol(t, newStore(t, location), "ann", clipOf(1, 0))
		released := migrations
		defer func() { migrations = released }()
		const next = `ALTER TABLE timbre_speakers ADD COLUMN note TEXT`
		migrations = slices.Concat(released, []string{next, `NONSENSE`})
		if errorOf(Open(t.Context(), location, Options{})) == nil {
			t.Error("a failed migration gave no error")
		}
		migrations = slices.Concat(released, []string{next})
		s := openAt(t, location, Options{MustExist: true})
		if must(readVersion(t.Context(), s.db)) != len(migrations) || len(namesIn(t, s, Page{})) != 1 {
			t.Error("the version or the speaker is lost")
		}
	})
}

func TestAnExportRestoresTheStore(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		source, path := newStore(t, sqliteLocation(t)), filepath.Join(t.TempDir(), "voices.npz")
		enrol(t, source, "李 'Lei'", clipsFor(1, 0, 1)...)
		enrol(t, source, "bob", clipOf(2, 0))
		var file bytes.Buffer
		must(source.Export(t.Context(), &file))
		check(t, os.WriteFile(path, file.Bytes(), 0o600))

		s, set := openAt(t, location, Options{Model: must(ExportedModel(path))}), must(embedding.Load(path))
		if first, second := must(s.Import(t.Context(), set)), must(s.Import(t.Context(), set)); first.Added != 3 || second.Added != 0 || second.Repeated != 3 {
			t.Errorf("two imports gave %+v and %+v", first, second)
		}
		got, want := must(s.IdentifyEmbedding(t.Context(), clipOf(1, 5), 2)), must(source.IdentifyEmbedding(t.Context(), clipOf(1, 5), 2))
		if !slices.Equal(got.Candidates, want.Candidates) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		set.Speakers = []string{"a", "b", ""}
		wantError(t, errorOf(s.Import(t.Context(), set)), ErrBadName)
	})
}

func TestAuditFindsWhatWasPlanted(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		s := newStore(t, location)
		must(s.Import(t.Context(), crowd(40)))
		enrol(t, s, "alias", clipsFor(7, 1, 2)...)
		must(s.EnrollEmbeddings(t.Context(), "mixed", slices.Concat(clipsFor(100, 0, 1), clipsFor(101, 0), clipsFor(100, 2)), true))
		found := must(s.Audit(t.Context()))
		if len(found.Duplicates) != 1 || found.Duplicates[0].Speakers != [2]string{"speaker-00007", "alias"} ||
			len(found.Misfits) != 1 || found.Misfits[0].Speaker != "mixed" || found.Misfits[0].Position != 3 {
			t.Fatalf("found %+v", found)
		}
		wantError(t, s.DeleteClip(t.Context(), "alias", found.Misfits[0].Clip), ErrNotEnrolled)
		check(t, s.DeleteClip(t.Context(), "mixed", found.Misfits[0].Clip))
		if done, again := enrol(t, s, "mixed", clipOf(100, 3)), must(s.Audit(t.Context())); done.Clips != 4 || len(again.Misfits) != 0 {
			t.Errorf("after mending: %+v and %+v", done, again)
		}
	})
}

// Other toolkits' vectors have no embedder id, so only their length tells two embedders apart.
func TestAModelThatCannotScoreTheVoiceprintsIsRefused(t *testing.T) {
	foreign := func(length int) func(speaker, n int) embedding.Embedding {
		return func(speaker, n int) embedding.Embedding {
			return embedding.Embedding{Vector: clipOf(speaker, n).Vector[:length]}
		}
	}
	path, other := sqliteLocation(t), must(timbre.Read(modeltest.Fit(foreign(8))(3)))
	s := openAt(t, path, Options{Model: must(timbre.Read(modeltest.Fit(foreign(16))(3)))})
	enrol(t, s, "ann", foreign(16)(0, 0))
	if err := s.KeepModel(t.Context(), other); !errors.Is(err, ErrOtherEmbedder) {
		t.Errorf("keeping it gave %v", err)
	}
	if _, err := Open(t.Context(), path, Options{Model: other}); !errors.Is(err, ErrOtherEmbedder) {
		t.Errorf("opening with it gave %v", err)
	}
	check(t, s.KeepModel(t.Context(), s.Model()))
}

func TestACosinesThresholdIsNotRaisedAsARatios(t *testing.T) {
	m, set := must(must(smallModel(3).WithMethod("cosine")).WithThreshold(0.7)), crowd(40)
	s := openAt(t, sqliteLocation(t), Options{Model: m})
	must(s.Import(t.Context(), set))
	if found := must(s.IdentifyEmbedding(t.Context(), clipOf(7, 1), 1)); found.Speaker != set.Speakers[7] {
		t.Errorf("got %+v", found)
	}
}

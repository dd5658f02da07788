package speakers

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/timbre"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/model/modeltest"
)

const releasedStorePath = "../testdata/compat/0.1.0/speakers.db"

func loadExample(name string) timbre.Clip { return timbre.File("../examples/" + name + ".flac") }

// createReleasedStore copies the store that release 0.1.0 wrote to a SQLite path, or its rows to a PostgreSQL schema.
func createReleasedStore(t *testing.T, location string) {
	t.Helper()
	if !strings.Contains(location, "://") {
		check(t, os.MkdirAll(filepath.Dir(location), 0o700))
		check(t, os.WriteFile(location, must(os.ReadFile(releasedStorePath)), 0o600))
		return
	}
	source, target := must(sql.Open("sqlite", "file:"+releasedStorePath+"?mode=ro")), must(sql.Open("pgx", location))
	defer source.Close()
	defer target.Close()
	must(target.Exec(postgresDialect.types.Replace(migrations[0]) + `; UPDATE timbre_version SET version = 1`))
	for table, columns := range map[string]string{
		"timbre_model": "id,embedder,file", "timbre_shards": "id,revision", "timbre_speakers": "id,name",
		"timbre_clips": "speaker,position,hash,enrolled,speech_seconds,snr_db,bandwidth_hz,clipping,vector",
	} {
		values := make([]any, strings.Count(columns, ",")+1)
		var fields []any
		var placeholders []string
		for i := range values {
			fields, placeholders = append(fields, &values[i]), append(placeholders, fmt.Sprint("$", i+1))
		}
		check(t, eachRow(t.Context(), source, "SELECT "+columns+" FROM "+table, nil, fields, func() error {
			insert := fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, columns, strings.Join(placeholders, ","))
			return errorOf(target.Exec(insert, values...))
		}))
	}
}

// getReleasedScores scores a clip of each speaker in the released store, from the export that was made of it.
var getReleasedScores = sync.OnceValue(func() (scores [2]float64) {
	const exportPath = "../testdata/compat/0.1.0/export.npz"
	m, clips := must(ExportedModel(exportPath)), must(embedding.Load(exportPath)).Embeddings
	for i, voiceprint := range [][]embedding.Embedding{clips[:1], clips[1:]} {
		test := must(m.Embed(context.Background(), loadExample([]string{"slt-2", "rms-2"}[i])))
		scores[i] = must(m.CompareEmbeddings(embedding.Mean(voiceprint), test)).LLR
	}
	return scores
})

// expectReleasedSpeakers requires both speakers of the released store to score as they do under its model.
func expectReleasedSpeakers(t *testing.T, s *Store) {
	t.Helper()
	ann, expected := must(s.Verify(t.Context(), "ann", loadExample("slt-2"))), getReleasedScores()
	found := must(s.Identify(t.Context(), loadExample("rms-2"), 1))
	if ann.Decision != timbre.Same || found.Candidates[0].Speaker != "李" || found.Enrolled != 2 ||
		math.Abs(ann.LLR-expected[0]) > 0.01 || math.Abs(found.LLR-expected[1]) > 0.01 {
		t.Errorf("got %+v and %+v, expected the scores %v", ann, found, expected)
	}
}

func TestAReleasedStoreMovesToAnotherEmbedder(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		createReleasedStore(t, location)
		server, builtin := openAt(t, location, Options{}), must(timbre.Default())
		expectReleasedSpeakers(t, server)
		check(t, openAt(t, location, Options{}).KeepModel(t.Context(), builtin))
		expectReleasedSpeakers(t, server)
		if must(server.CurrentModel(t.Context())).Embedder() != builtin.Embedder() {
			t.Error("the open store has not followed the switch")
		}

		must(server.Enroll(t.Context(), "cat", loadExample("awb-1")))
		stream := timbre.Reader(bytes.NewReader(must(os.ReadFile("../examples/awb-2.flac")))) // Both embedders read it.
		if found := must(server.Identify(t.Context(), stream, 3)); found.Speaker != "cat" || len(found.Candidates) != 3 {
			t.Errorf("got %+v", found)
		}
		if outdated := namesIn(t, server, Page{Outdated: true}); !slices.Equal(outdated, []string{"ann", "李"}) {
			t.Errorf("the outdated speakers are %q", outdated)
		}

		wantError(t, errorOf(server.Enroll(t.Context(), "ann", loadExample("rms-2"))), ErrOtherVoice)
		if done := must(server.Enroll(t.Context(), "ann", loadExample("slt-2"))); done.Replaced == 0 || done.Clips != 1 {
			t.Errorf("enrolling again gave %+v", done)
		}
		actual := must(server.Verify(t.Context(), "ann", loadExample("slt-1")))
		expected := must(builtin.Compare(t.Context(), loadExample("slt-2"), loadExample("slt-1")))
		if math.Abs(actual.LLR-expected.LLR) > 1e-3 {
			t.Errorf("the new voiceprint scores %v, expected %v", actual.LLR, expected.LLR)
		}
		must(server.Enroll(t.Context(), "李", loadExample("rms-2")))
		if models := must(server.ListModels(t.Context())); !slices.Equal(models, []ModelUsage{{builtin.Embedder(), true, 3}}) {
			t.Errorf("with nobody left under the old model, the store keeps %+v", models)
		}
	})
}

// makeOtherClip is clipOf under a second embedder.
func makeOtherClip(speaker, n int) embedding.Embedding {
	clip := clipOf(speaker, n)
	clip.Vector, clip.Embedder = clip.Vector[8:], "other"
	return clip
}

var loadOtherModel = sync.OnceValue(func() *timbre.Model { return must(timbre.Read(modeltest.Fit(makeOtherClip)(3))) })

func TestAnOpenStoreScoresWithTheSwitchedModel(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		enrol(t, newStore(t, location), "ann", clipOf(1, 0))
		server := openAt(t, location, Options{})
		check(t, server.Preload(t.Context()))
		refitted := must(timbre.Read(modeltest.Fit(func(speaker, n int) embedding.Embedding { return clipOf(speaker/2, n-speaker) })(4)))
		check(t, openAt(t, location, Options{}).KeepModel(t.Context(), refitted))
		expected := must(refitted.CompareEmbeddings(clipOf(1, 0), clipOf(1, 1)))
		verified := must(server.VerifyEmbedding(t.Context(), "ann", clipOf(1, 1)))
		identified := must(server.IdentifyEmbedding(t.Context(), clipOf(1, 1), 1))
		if verified != expected || math.Abs(identified.LLR-expected.LLR) > 1e-3 || identified.Threshold != 4 {
			t.Errorf("got %+v and %+v, expected %+v", verified, identified, expected)
		}
	})
}

func TestAnEmbeddingCannotStandForAudioAcrossEmbedders(t *testing.T) {
	s := newStore(t, sqliteLocation(t))
	enrol(t, s, "ann", clipOf(1, 0))
	check(t, s.KeepModel(t.Context(), loadOtherModel()))
	clips := []embedding.Embedding{makeOtherClip(1, 1)}
	wantError(t, errorOf(s.VerifyEmbedding(t.Context(), "ann", clips[0])), ErrOtherEmbedder)
	wantError(t, errorOf(s.IdentifyEmbedding(t.Context(), clips[0], 1)), ErrOtherEmbedder)
	wantError(t, errorOf(s.EnrollEmbeddings(t.Context(), "bob", clipsFor(2, 0), true)), ErrOtherEmbedder)
	wantError(t, errorOf(s.EnrollEmbeddings(t.Context(), "ann", clips, false)), ErrOtherVoice)
	set := &embedding.Set{IDs: []string{"1"}, Speakers: []string{"ann"}, Embeddings: clips}
	wantError(t, errorOf(s.Import(t.Context(), set)), ErrOtherVoice)
	if done := must(s.ImportWith(t.Context(), set, ImportOptions{Force: true})); done.Replaced != 1 {
		t.Errorf("forcing gave %+v", done)
	}
}

func exportStore(t *testing.T, s *Store) *Backup {
	t.Helper()
	var file bytes.Buffer
	path := filepath.Join(t.TempDir(), "export.npz")
	must(s.Export(t.Context(), &file))
	check(t, os.WriteFile(path, file.Bytes(), 0o600))
	return must(ReadBackup(path))
}

func TestAnExportRestoresEveryEmbedderAndGroup(t *testing.T) {
	source := newStore(t, sqliteLocation(t))
	enrol(t, must(source.WithGroup("home")), "ann", clipOf(1, 0))
	check(t, source.KeepModel(t.Context(), loadOtherModel()))
	for _, newSpeaker := range []string{"", "bob"} { // At first the current model has no voiceprints.
		if newSpeaker != "" {
			enrol(t, must(source.WithGroup("work")), newSpeaker, makeOtherClip(2, 0))
		}
		backup := exportStore(t, source)
		onEachDatabase(t, func(t *testing.T, location string) {
			s := openAt(t, location, Options{Model: backup.Model})
			must(s.Restore(t.Context(), backup, ImportOptions{}))
			describe := func(s *Store) string {
				return fmt.Sprint(must(s.ListModels(t.Context())), must(s.ListGroups(t.Context())),
					must(s.VerifyEmbedding(t.Context(), "ann", clipOf(1, 1))))
			}
			if actual, expected := describe(s), describe(source); actual != expected {
				t.Errorf("got %s, expected %s", actual, expected)
			}
		})
	}
}

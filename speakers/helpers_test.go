package speakers

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/timbre"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/model/modeltest"
	"example.com/timbre/internal/testenv"
)

const dimension = modeltest.Dimension

var clipOf = modeltest.MakeClip

func clipsFor(speaker int, numbers ...int) (clips []embedding.Embedding) {
	for _, n := range numbers {
		clips = append(clips, clipOf(speaker, n))
	}
	return clips
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// smallModel scores clipOf's vectors.
func smallModel(threshold float64) *timbre.Model {
	return must(timbre.Read(modeltest.WriteModel(threshold)))
}

func openAt(t *testing.T, location string, options Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), location, options)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func newStore(t *testing.T, location string) *Store {
	t.Helper()
	return openAt(t, location, Options{Model: smallModel(3)})
}

func enrol(t *testing.T, s *Store, name string, clips ...embedding.Embedding) Enrollment {
	t.Helper()
	done, err := s.EnrollEmbeddings(t.Context(), name, clips, false)
	check(t, err)
	return done
}

// crowd has one clip of each of n speakers, who are named by their numbers.
func crowd(n int) *embedding.Set {
	set := new(embedding.Set)
	for i := range n {
		name := fmt.Sprintf("speaker-%05d", i)
		set.IDs, set.Speakers, set.Embeddings = append(set.IDs, name), append(set.Speakers, name), append(set.Embeddings, clipOf(i, 0))
	}
	return set
}

func namesIn(t *testing.T, s *Store, page Page) (names []string) {
	t.Helper()
	for _, speaker := range must(s.List(t.Context(), page)) {
		names = append(names, speaker.Name)
	}
	return names
}

func sqliteLocation(t *testing.T) string {
	return filepath.Join(t.TempDir(), "a b#%é", "speakers.db")
}

// postgresLocation is a new schema in the database at TIMBRE_TEST_POSTGRES.
func postgresLocation(t *testing.T) string {
	t.Helper()
	testenv.Full(t)
	address, err := url.Parse(os.Getenv("TIMBRE_TEST_POSTGRES"))
	if err != nil || address.Scheme == "" {
		t.Fatal("TIMBRE_TEST_POSTGRES must be the URL of a PostgreSQL database to test in")
	}
	db, schema := must(sql.Open("pgx", address.String())), "test_"+strings.ToLower(rand.Text())
	must(db.Exec("CREATE SCHEMA " + schema))
	t.Cleanup(func() {
		must(db.Exec("DROP SCHEMA " + schema + " CASCADE"))
		check(t, db.Close())
	})
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return address.String()
}

// onEachDatabase runs a test with a place for a new store.
func onEachDatabase(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, sqliteLocation(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, postgresLocation(t)) })
}

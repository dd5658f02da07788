package speakers

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"example.com/timbre"
)

func TestTheFileIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	touched := filepath.Join(t.TempDir(), "touched.db")
	check(t, os.WriteFile(touched, nil, 0o644))
	for _, path := range []string{sqliteLocation(t), touched} {
		newStore(t, path)
		if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	text, foreign := filepath.Join(t.TempDir(), "notes.txt"), filepath.Join(t.TempDir(), "shop.db")
	check(t, os.WriteFile(text, bytes.Repeat([]byte("notes\n"), 500), 0o600))
	db := must(sql.Open("sqlite", foreign))
	must(db.Exec(`CREATE TABLE orders (id INTEGER)`))
	check(t, db.Close())
	for _, path := range []string{text, foreign} {
		before := must(os.ReadFile(path))
		if _, err := Open(t.Context(), path, Options{}); err == nil || !strings.Contains(err.Error(), path) || !bytes.Equal(before, must(os.ReadFile(path))) {
			t.Errorf("%s gave %v, or was changed", path, err)
		}
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, location := range []string{
		"mysql://me:hunter2@localhost/x", "postgres://me:hunter2@localhost:port/x", "postgres://me:hunter2@/x?host=" + t.TempDir(),
		"host=db user=me password=hunter2", "postgres:/me:hunter2@db/x", "Host=db;Password=hunter2",
	} {
		if _, err := Open(t.Context(), location, Options{Model: smallModel(3)}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got the error %v", err)
		}
	}
}

// Deleting most speakers in a random order makes SQLite move the others' rows between pages. At these sizes, that
// leaves a stale name unless the table is scrubbed.
func TestDeletionLeavesNoBytes(t *testing.T) {
	const n, rounds, batch = 100, 3, 2
	path := sqliteLocation(t)
	s, set := newStore(t, path), crowd(n)
	order := rand.New(rand.NewPCG(1, 2)).Perm(n)
	for i, place := range order {
		set.Speakers[i] = fmt.Sprintf("%x", sha256.Sum256([]byte{byte(place), byte(place >> 8)}))[:16+place%40]
	}
	for round := range rounds {
		for i := range n {
			set.Embeddings[i] = clipOf(i, round)
		}
		must(s.Import(t.Context(), set))
	}
	const piece = 12
	traces := func(speakers []int) (count int) {
		pieces := map[[piece]byte]bool{}
		for _, speaker := range speakers {
			pieces[[piece]byte([]byte(set.Speakers[speaker]))] = true
			for round := range rounds {
				for part := range slices.Chunk(encode(clipOf(speaker, round).Vector), piece) {
					pieces[[piece]byte(part)] = true
				}
			}
		}
		for _, file := range must(os.ReadDir(filepath.Dir(path))) {
			for data := must(os.ReadFile(filepath.Join(filepath.Dir(path), file.Name()))); len(data) >= piece; data = data[1:] {
				if pieces[[piece]byte(data)] {
					count++
				}
			}
		}
		return count
	}
	if found := traces(order[:1]); found < rounds*4*dimension/piece {
		t.Fatalf("the search finds only %d pieces before deletion", found)
	}
	for speakers := range slices.Chunk(order[batch:], batch) {
		var names []string
		for _, speaker := range speakers {
			names = append(names, set.Speakers[speaker])
		}
		check(t, s.Delete(t.Context(), names...))
		if left := traces(speakers); left > 0 {
			t.Errorf("%d pieces are left", left)
		}
	}
	if left := must(s.List(t.Context(), Page{})); len(left) != batch || left[0].Clips != rounds {
		t.Errorf("the store holds %+v", left)
	}
}

// The pages of tables and indexes start with their type, and overflow pages with the high byte of a page number.
func TestVectorsLieOnlyInPagesThatNeverMove(t *testing.T) {
	path, set := sqliteLocation(t), crowd(20)
	s, size, found := newStore(t, path), 0, 0
	must(s.Import(t.Context(), set))
	check(t, s.db.QueryRow(`PRAGMA page_size`).Scan(&size))
	for page := range slices.Chunk(must(os.ReadFile(path)), size) {
		for _, clip := range set.Embeddings {
			if bytes.Contains(page, encode(clip.Vector[:2])) && page[0] == 0 {
				found++
			}
		}
	}
	if found != len(set.Embeddings) {
		t.Errorf("%d of %d vectors start in an overflow page", found, len(set.Embeddings))
	}
}

func TestAnExportsModelCannotFillTheMemory(t *testing.T) {
	var file bytes.Buffer
	out := zip.NewWriter(&file)
	must(must(out.Create(modelMember)).Write(make([]byte, 8<<20)))
	check(t, out.Close())
	path := filepath.Join(t.TempDir(), "export.npz")
	check(t, os.WriteFile(path, file.Bytes(), 0o600))
	if _, err := ExportedModel(path); err == nil || !strings.Contains(err.Error(), "claims") {
		t.Errorf("got %v", err)
	}
}

// Released stores counted revisions, and SQLite counts changes: both repeat after a restore and as many changes.
func TestAnOpenStoreFollowsItsPath(t *testing.T) {
	path := sqliteLocation(t)
	server := newStore(t, path)
	enrol(t, server, "ann", clipOf(1, 0))
	backup := must(os.ReadFile(path))
	expectNames := func(speaker int, expected string) {
		t.Helper()
		if found := must(server.IdentifyEmbedding(t.Context(), clipOf(speaker, 1), 1)); found.Speaker != expected {
			t.Errorf("speaker %d is identified as %q, expected %q", speaker, found.Speaker, expected)
		}
	}
	enrol(t, newStore(t, path), "bob", clipOf(2, 0))
	expectNames(2, "bob")

	check(t, os.WriteFile(path, backup, 0o600))
	enrol(t, newStore(t, path), "cat", clipOf(3, 0))
	expectNames(2, "")
	expectNames(3, "cat")

	otherPath := sqliteLocation(t)
	enrol(t, newStore(t, otherPath), "ann", clipOf(4, 0))
	check(t, os.Rename(otherPath, path))
	if result := must(server.VerifyEmbedding(t.Context(), "ann", clipOf(1, 1))); result.Decision != timbre.Different {
		t.Errorf("the replaced voiceprint still gives %+v", result)
	}
	expectNames(4, "ann")

	check(t, os.Remove(path))
	if err := server.Ping(t.Context()); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("without the file, the error is %v", err)
	}
	if _, err := server.VerifyEmbedding(t.Context(), "ann", clipOf(4, 1)); err == nil {
		t.Error("a deleted store still verifies")
	}
	check(t, os.WriteFile(path, backup, 0o600))
	expectNames(1, "ann")
}

func TestARestoredBackupOfAnEarlierReleaseIsMigrated(t *testing.T) {
	path := sqliteLocation(t)
	newStore(t, path)
	server := openAt(t, path, Options{})
	createReleasedStore(t, path)
	if result := must(server.Verify(t.Context(), "ann", loadExample("slt-2"))); result.Decision != timbre.Same {
		t.Errorf("got %+v", result)
	}
}

func TestACancelledWriteLeavesNoJournal(t *testing.T) {
	path := sqliteLocation(t)
	s := newStore(t, path)
	before := must(os.ReadFile(path))
	for range 10 {
		ctx, cancel := context.WithCancel(t.Context())
		err := s.write(ctx, func(tx *transaction) error {
			check(t, tx.exec(ctx, `PRAGMA cache_spill = 10; UPDATE timbre_model SET file = zeroblob(4000000)`))
			cancel()
			runtime.Gosched() // This is when database/sql would start its own rollback.
			return nil
		})
		wantError(t, err, context.Canceled)
		if entries := must(os.ReadDir(filepath.Dir(path))); len(entries) != 1 || !bytes.Equal(before, must(os.ReadFile(path))) {
			t.Fatalf("the store has changed, or its directory holds %v", entries)
		}
	}
}

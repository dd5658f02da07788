package speakers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"example.com/timbre"
)

// migrations[i] takes a store from version i to the next. A released one never changes.
//
// A model's state has its own table, because SQLite reads through a blob to reach the columns after it.
var migrations = []string{`
CREATE TABLE timbre_version (version INTEGER NOT NULL);
INSERT INTO timbre_version VALUES (0);
CREATE TABLE timbre_model (id INTEGER PRIMARY KEY, embedder TEXT NOT NULL, file {bytes} NOT NULL);
CREATE TABLE timbre_shards (id INTEGER PRIMARY KEY, revision BIGINT NOT NULL);
CREATE TABLE timbre_speakers (id INTEGER PRIMARY KEY, name {name} NOT NULL UNIQUE);
CREATE TABLE timbre_clips (
	speaker INTEGER NOT NULL,
	position INTEGER NOT NULL,
	{padding}
	hash TEXT NOT NULL,
	enrolled BIGINT NOT NULL,
	speech_seconds DOUBLE PRECISION NOT NULL,
	snr_db DOUBLE PRECISION NOT NULL,
	bandwidth_hz DOUBLE PRECISION NOT NULL,
	clipping DOUBLE PRECISION NOT NULL,
	vector {bytes} NOT NULL,
	PRIMARY KEY (speaker, position)
)`, `
CREATE TABLE timbre_model_states (
	id INTEGER PRIMARY KEY,
	revision BIGINT NOT NULL,
	is_current INTEGER NOT NULL
);
INSERT INTO timbre_model_states SELECT id, {random}, 1 FROM timbre_model;
UPDATE timbre_shards SET revision = {random};
ALTER TABLE timbre_speakers ADD COLUMN model INTEGER NOT NULL DEFAULT 1;
ALTER TABLE timbre_speakers ADD COLUMN folded_name {name} NOT NULL DEFAULT '';
UPDATE timbre_speakers SET folded_name = name;
CREATE TABLE timbre_members (group_name {name} NOT NULL, speaker INTEGER NOT NULL, PRIMARY KEY (group_name, speaker));
CREATE INDEX timbre_members_by_speaker ON timbre_members (speaker)`,
}

// foldedNamesVersion is the version that adds folded_name, whose values SQL cannot compute.
const foldedNamesVersion = 2

var errOlderStore = errors.New("the store is from an older release, and needs to be migrated")

// migrate brings the store up to date. Tables, model and version share one transaction, so that neither
// a crash nor a race between processes can leave a store that is half made. That rules out goose, which has no
// lock for SQLite: processes that start together would run a step twice.
func (db *database) migrate(ctx context.Context, options Options) error {
	if err := db.checkNoHiddenStore(ctx); err != nil {
		return err
	}
	switch from, err := db.versionIfAny(ctx, db); {
	case err != nil || from == len(migrations):
		return err
	case from == 0 && options.MustExist:
		return ErrNoStore
	}
	return db.runExclusive(ctx, func(tx *sql.Tx) error {
		from, err := db.versionIfAny(ctx, tx)
		if err != nil || from == len(migrations) {
			return err
		}
		if db.useStoreSchema != "" {
			if _, err := tx.ExecContext(ctx, db.useStoreSchema); err != nil {
				return err
			}
		}
		for version := from + 1; version <= len(migrations); version++ {
			_, err := tx.ExecContext(ctx, db.types.Replace(migrations[version-1]))
			switch {
			case err != nil:
			case version == 1:
				err = insertFirstModel(ctx, tx, options.Model)
			case version == foldedNamesVersion:
				err = foldStoredNames(ctx, tx)
			}
			if err != nil {
				return fmt.Errorf("cannot bring the store to version %d: %w", version, err)
			}
		}
		_, err = tx.ExecContext(ctx, `UPDATE timbre_version SET version = $1`, len(migrations))
		return err
	})
}

// insertFirstModel saves m, or the built-in model if that is nil.
func insertFirstModel(ctx context.Context, tx *sql.Tx, m *timbre.Model) (err error) {
	if m == nil {
		if m, err = timbre.Default(); err != nil {
			return err
		}
	}
	file, err := encodeModel(m)
	if err == nil {
		_, err = tx.ExecContext(ctx, `INSERT INTO timbre_model (id, embedder, file) VALUES (1, $1, $2)`, m.Embedder(), file)
	}
	return err
}

func foldStoredNames(ctx context.Context, tx *sql.Tx) error {
	var name string
	foldedNames := map[string]string{}
	err := eachRow(ctx, tx, `SELECT name FROM timbre_speakers`, nil, []any{&name}, func() error {
		if folded := foldName(name); folded != name {
			foldedNames[name] = folded
		}
		return nil
	})
	for name, folded := range foldedNames {
		if err == nil {
			_, err = tx.ExecContext(ctx, `UPDATE timbre_speakers SET folded_name = $1 WHERE name = $2`, folded, name)
		}
	}
	return err
}

// checkNoHiddenStore refuses to choose between two stores, since the speakers of one would seem not to be enrolled.
func (db *database) checkNoHiddenStore(ctx context.Context) error {
	if db.hiddenStores == "" {
		return nil
	}
	var schema string
	return eachRow(ctx, db, db.hiddenStores, nil, []any{&schema}, func() error {
		return fmt.Errorf("a store in the user's schema hides another in the schema %s; "+
			"choose one by adding search_path=SCHEMA to the URL's query, and export and import to merge them", schema)
	})
}

// versionIfAny is 0 for a database without a store in it.
func (db *database) versionIfAny(ctx context.Context, q querier) (int, error) {
	var ours, others int
	switch err := q.QueryRowContext(ctx, db.tables).Scan(&ours, &others); {
	case err != nil:
		return 0, err
	case ours > 0:
		return readVersion(ctx, q)
	case others > 0:
		return 0, errors.New("it is another program's database; give the store a file of its own")
	}
	return 0, nil
}

func readVersion(ctx context.Context, q querier) (n int, err error) {
	switch err := q.QueryRowContext(ctx, `SELECT version FROM timbre_version`).Scan(&n); {
	case err != nil:
		return 0, err
	case n < 1:
		return 0, fmt.Errorf("the store is damaged: it has version %d", n)
	case n > len(migrations):
		return 0, fmt.Errorf("%w: it has version %d, and this one reads up to %d; upgrade Timbre", ErrNewerStore, n, len(migrations))
	}
	return n, nil
}

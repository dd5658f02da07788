package speakers

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/adrg/xdg"
	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// DefaultPath is where the store lies in the user's data directory.
func DefaultPath() string { return filepath.Join(xdg.DataHome, "timbre", "speakers.db") }

const maxConnections = 8

// A dialect is all that differs between the databases. A statement that one does not need is empty.
type dialect struct {
	// tables counts the store's version table, and the tables that show the database to be another program's.
	tables string
	// hiddenStores lists the schemas of the stores that the one in use hides.
	hiddenStores string
	// useStoreSchema makes a transaction create its tables beside those of the existing store.
	useStoreSchema string
	// lock makes writers take turns, until the transaction ends.
	lock string
	// scrub follows a deletion, and rids the database of the stale copies that the rows left behind.
	scrub                         string
	readIsolation, writeIsolation sql.IsolationLevel
	types                         *strings.Replacer
}

// SQLite zeroes what it deletes and the pages that it frees, but a row that once moved to another page may have left a
// copy in the old one. So a clip's data follows a page's length of padding, which by the file format puts it in overflow
// pages, and those never move. Names are short and indexed, so their table is written afresh.
var sqliteDialect = dialect{
	tables: `SELECT count(*) FILTER (WHERE name = 'timbre_version'), count(*) FROM sqlite_schema`,
	scrub: `CREATE TEMP TABLE kept AS SELECT * FROM timbre_speakers; DELETE FROM timbre_speakers;
		INSERT INTO timbre_speakers SELECT * FROM kept; DROP TABLE kept;
		CREATE TEMP TABLE kept AS SELECT * FROM timbre_members; DELETE FROM timbre_members;
		INSERT INTO timbre_members SELECT * FROM kept; DROP TABLE kept`,
	types: strings.NewReplacer("{name}", "TEXT", "{bytes}", "BLOB", "{random}", "random()",
		"{padding}", "padding BLOB DEFAULT (zeroblob(1024)),"),
}

// The store is the first on the whole search path, as it is for every query. current_schema() is only the first schema
// that exists, and changes with CREATE SCHEMA. A search_path that somebody has set is a deliberate choice among stores.
var postgresDialect = dialect{
	tables: `SELECT count(*), 0 FROM pg_tables WHERE schemaname = ANY (current_schemas(false))
		AND tablename = 'timbre_version'`,
	hiddenStores: `SELECT hidden.relnamespace::regnamespace::text FROM pg_class visible, pg_class hidden
		WHERE visible.oid = to_regclass('timbre_version') AND hidden.oid <> visible.oid
		AND hidden.relname = visible.relname AND hidden.relowner = visible.relowner
		AND hidden.relnamespace IN (SELECT oid FROM pg_namespace WHERE nspname = ANY (current_schemas(false)))
		AND (SELECT source FROM pg_settings WHERE name = 'search_path') = 'default'`,
	useStoreSchema: `SELECT set_config('search_path', relnamespace::regnamespace::text, true)
		FROM pg_class WHERE oid = to_regclass('timbre_version')`,
	lock:           `SELECT pg_advisory_xact_lock(x'74696d627265'::bigint)`, // "timbre"
	readIsolation:  sql.LevelRepeatableRead,
	writeIsolation: sql.LevelReadCommitted, // to see what the lock's last holder wrote
	types: strings.NewReplacer("{name}", `TEXT COLLATE "C"`, "{bytes}", "BYTEA", "{random}", "(random() * 9e18)::bigint",
		"{padding}", ""),
}

// A rollback journal, unlike a write-ahead log, leaves no second file with voiceprints in it. Up to 256 MB of changes
// stay in memory until the commit, so an import neither blocks readers nor needs recovery if it is killed before then.
const sqliteSettings = "mode=rw&_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=page_size(1024)" +
	"&_pragma=synchronous(extra)&_pragma=secure_delete(on)&_pragma=temp_store(memory)&_pragma=cache_spill(262143)"

type database struct {
	*sql.DB
	dialect
	name string // for messages, so never a URL, which may hold a password
	// turn queues this process's writers, which would otherwise hold every connection while they wait.
	turn chan struct{}
}

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// misspeltPostgres matches libpq's key=value form and a URL that lacks a slash. Either would become a file with the password in its name.
var misspeltPostgres = regexp.MustCompile(`(?i)^\s*(postgres(ql)?:|(host(addr)?|port|dbname|user|password|service|sslmode|server)\s*=)`)

func connect(location string, create bool) (db *database, err error) {
	db = &database{turn: make(chan struct{}, 1)}
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case !isURL && misspeltPostgres.MatchString(location):
		return nil, errors.New("the store's location looks like PostgreSQL settings; write them as postgres://user@host/database, or a file's name as ./NAME")
	case !isURL:
		err = db.openSQLite(location, create)
	case scheme == "postgres" || scheme == "postgresql":
		err = db.openPostgres(location)
	default:
		return nil, fmt.Errorf("a store is a SQLite file or a postgres:// URL, not a %s:// one", scheme)
	}
	if err != nil {
		return nil, db.named(err)
	}
	return db, nil
}

func (db *database) openPostgres(address string) (err error) {
	db.name, db.dialect = "the PostgreSQL store", postgresDialect
	if db.DB, err = sql.Open("pgx", address); err == nil {
		db.SetMaxOpenConns(maxConnections)
		db.SetMaxIdleConns(maxConnections)
	}
	return err
}

func (db *database) openSQLite(path string, create bool) error {
	if path == "" {
		path = DefaultPath()
	}
	db.name, db.dialect = path, sqliteDialect
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && create:
		err = createPrivate(path)
	case errors.Is(err, fs.ErrNotExist):
		err = ErrNoStore
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("a store must be a plain file")
	case info.Size() == 0 && create:
		err = os.Chmod(path, 0o600)
	}
	if err != nil {
		return err
	}
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: sqliteSettings}
	if db.DB, err = sql.Open("sqlite", address.String()); err == nil {
		// Each transaction opens the path anew. A pooled connection would keep reading a file that has been replaced,
		// and would trust its page cache after a backup is copied over the file.
		db.SetMaxIdleConns(0)
	}
	return err
}

// createPrivate makes the file before SQLite can, which would let everybody read it.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (db *database) named(err error) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*sqlite.Error](err); ok && sqliteAdvice[uint8(failed.Code())] != "" {
		return fmt.Errorf("%s: %w; %s", db.name, err, sqliteAdvice[uint8(failed.Code())])
	}
	return fmt.Errorf("%s: %w", db.name, err)
}

// sqliteAdvice explains SQLite's terser errors, by their primary codes.
var sqliteAdvice = map[uint8]string{
	sqlite3.SQLITE_BUSY:     "another program has held it for a minute",
	sqlite3.SQLITE_CANTOPEN: "check that the file is there, and its permissions and its folder's: a store is private to the user who made it",
	sqlite3.SQLITE_CORRUPT:  "restore it from a backup, or import an export into a new store",
	sqlite3.SQLITE_IOERR:    "check the disk, its free space and any quota",
	sqlite3.SQLITE_NOTADB:   "it is no store of speakers, and was left as it is",
	sqlite3.SQLITE_READONLY: "check that the file is still there, and that it and its folder may be written",
}

// runShared runs query in a read-only transaction.
func (db *database) runShared(ctx context.Context, query func(*sql.Tx) error) error {
	return db.runTransaction(ctx, &sql.TxOptions{Isolation: db.readIsolation, ReadOnly: true}, query)
}

// runExclusive runs change as the only writer.
func (db *database) runExclusive(ctx context.Context, change func(*sql.Tx) error) error {
	select {
	case db.turn <- struct{}{}:
		defer func() { <-db.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return db.runTransaction(ctx, &sql.TxOptions{Isolation: db.writeIsolation}, func(tx *sql.Tx) error {
		if db.lock != "" {
			if _, err := tx.ExecContext(ctx, db.lock); err != nil {
				return err
			}
		}
		return change(tx)
	})
}

// runTransaction returns only once the transaction has been committed or rolled back.
func (db *database) runTransaction(ctx context.Context, options *sql.TxOptions, body func(*sql.Tx) error) error {
	// When a transaction's own context ends, database/sql rolls back in the background, and a process that then exits
	// leaves a hot journal. So ctx may cancel only the wait to begin, and each statement.
	txContext, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	detach := context.AfterFunc(ctx, cancel)
	tx, err := db.BeginTx(txContext, options)
	if detach(); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	defer tx.Rollback() //nolint:errcheck // It only fails once the transaction is over.
	if err := cmp.Or(body(tx), ctx.Err()); err != nil {
		return err
	}
	return tx.Commit()
}

// eachRow scans each row of a query into fields, and then calls visit.
func eachRow(ctx context.Context, q querier, query string, args, fields []any, visit func() error) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

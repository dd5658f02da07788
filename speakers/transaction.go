package speakers

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
)

// A transaction is one consistent view of a store.
type transaction struct {
	*sql.Tx
	store *Store
	// keptModels has the current model first.
	keptModels []keptModel

	// statements is not nil in a transaction that repeats its statements often enough to prepare them.
	statements map[string]*sql.Stmt

	// What a write has left for finishWrite to do.
	changedShards map[int64]bool
	needsScrub    bool
}

// A refusal is the caller's mistake and not the database's, so it does not take the database's name.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// read runs query on a snapshot of the store.
func (s *Store) read(ctx context.Context, query func(*transaction) error) error {
	return s.transact(ctx, s.db.runShared, query)
}

// write runs change as the only writer, and all or nothing.
func (s *Store) write(ctx context.Context, change func(*transaction) error) error {
	return s.transact(ctx, s.db.runExclusive, func(tx *transaction) error {
		if err := change(tx); err != nil {
			return err
		}
		return tx.finishWrite(ctx)
	})
}

func (s *Store) transact(
	ctx context.Context, run func(context.Context, func(*sql.Tx) error) error, body func(*transaction) error,
) error {
	attempt := func(sqlTx *sql.Tx) error {
		// Since Open, a newer replica may have migrated the database, or an older backup may have replaced it.
		if version, err := readVersion(ctx, sqlTx); err != nil {
			return err
		} else if version < len(migrations) {
			return errOlderStore
		}
		tx := &transaction{Tx: sqlTx, store: s, changedShards: map[int64]bool{}}
		if err := tx.readKeptModels(ctx); err != nil {
			return err
		}
		return body(tx)
	}
	err := run(ctx, attempt)
	if errors.Is(err, errOlderStore) {
		if err = s.db.migrate(ctx, Options{MustExist: true}); err == nil {
			err = run(ctx, attempt)
		}
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.error
	}
	return s.db.named(err)
}

// markChanged makes every process reload the speaker's shard after the commit.
func (tx *transaction) markChanged(speakerID int64) { tx.changedShards[speakerID/shardSize] = true }

// newRevision is random, because a counter would repeat its values after a backup is restored.
func newRevision() int64 { return rand.Int64() }

func (tx *transaction) finishWrite(ctx context.Context) error {
	for id := range tx.changedShards {
		err := tx.exec(ctx, `INSERT INTO timbre_shards VALUES ($1, $2)
			ON CONFLICT (id) DO UPDATE SET revision = excluded.revision`, id, newRevision())
		if err != nil {
			return err
		}
	}
	if len(tx.keptModels) > 1 {
		err := tx.exec(ctx, `DELETE FROM timbre_model_states WHERE is_current = 0
			AND NOT EXISTS (SELECT 1 FROM timbre_speakers WHERE model = timbre_model_states.id);
			DELETE FROM timbre_model WHERE id NOT IN (SELECT id FROM timbre_model_states)`)
		if err != nil {
			return err
		}
	}
	if scrub := tx.store.db.scrub; tx.needsScrub && scrub != "" {
		return tx.exec(ctx, scrub)
	}
	return nil
}

// prepare returns nil unless the transaction caches its statements and query is a single one, with arguments.
func (tx *transaction) prepare(ctx context.Context, query string, args []any) *sql.Stmt {
	if tx.statements != nil && tx.statements[query] == nil && len(args) > 0 {
		tx.statements[query], _ = tx.PrepareContext(ctx, query) // Running it unprepared reports the error.
	}
	return tx.statements[query]
}

func (tx *transaction) exec(ctx context.Context, query string, args ...any) (err error) {
	if statement := tx.prepare(ctx, query, args); statement != nil {
		_, err = statement.ExecContext(ctx, args...)
	} else {
		_, err = tx.ExecContext(ctx, query, args...)
	}
	return err
}

// QueryContext makes the transaction a querier that uses its prepared statements.
func (tx *transaction) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if statement := tx.prepare(ctx, query, args); statement != nil {
		return statement.QueryContext(ctx, args...)
	}
	return tx.Tx.QueryContext(ctx, query, args...)
}

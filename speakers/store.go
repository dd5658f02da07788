// Package speakers enrols, verifies and identifies speakers, whose voiceprints it keeps in SQLite or PostgreSQL.
//
// A voiceprint is the embeddings of a speaker's clips. A store holds no audio. It holds the models that made its
// voiceprints, so that they outlive a change of the built-in one.
package speakers

import (
	"context"
	"errors"
	"fmt"

	"example.com/timbre"
)

// The causes of failure that callers can tell apart with [errors.Is].
var (
	ErrNoStore       = errors.New("there is no store")
	ErrNewerStore    = errors.New("the store is from a newer release")
	ErrOtherEmbedder = errors.New("the voiceprints are from another embedder")
	ErrBadName       = errors.New("not a usable name")
	ErrNameTaken     = errors.New("enrolled already")
	ErrNotEnrolled   = errors.New("not enrolled")
	ErrNoSpeech      = errors.New("nothing to enrol")
	ErrOtherVoice    = errors.New("another voice")
	ErrTooMany       = errors.New("too many clips")
	ErrBadModel      = errors.New("the model cannot score speakers")
)

// Options change how a store is opened. The zero value creates it if need be, with the built-in model.
type Options struct {
	// Model is the one that a new store keeps. With an existing store it must have the embedder of the current model,
	// and replaces the kept model of that embedder until Close.
	Model *timbre.Model
	// MustExist gives ErrNoStore in place of a new store.
	MustExist bool
}

// Store holds voiceprints. It is safe for concurrent use, and any number of processes may share its database.
// Each call sees every change that was committed before it, including a switch of model or a restored backup.
//
// The With methods return views, which share the database: closing one closes all.
type Store struct {
	db     *database
	models *modelCache
	index  *index

	// The settings of a view.
	threshold, strangerPrior *float64
	group                    string
}

// Open opens the store in a SQLite file, or at a postgres:// URL. An empty location means [DefaultPath].
func Open(ctx context.Context, location string, options Options) (*Store, error) {
	db, err := connect(location, !options.MustExist)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, models: newModelCache(options.Model), index: &index{shards: map[int64]*shard{}}}
	if err = db.named(db.migrate(ctx, options)); err == nil {
		err = s.read(ctx, func(tx *transaction) error { return tx.checkOverride(ctx) })
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// WithThreshold returns a view of the store that decides at another score.
func (s *Store) WithThreshold(llr float64) (*Store, error) {
	if _, err := s.Model().WithThreshold(llr); err != nil {
		return nil, err
	}
	view := *s
	view.threshold = &llr
	return &view, nil
}

// WithGroup returns a view of the store in which only the members of a group are enrolled. Those who are enrolled or
// imported through it join the group. Names are unique across groups, and a speaker may be in several.
func (s *Store) WithGroup(group string) (*Store, error) {
	group, err := checkGroupName(group)
	if err != nil {
		return nil, err
	}
	view := *s
	view.group = group
	return &view, nil
}

// WithStrangerPrior returns a view of the store in which Identify names the best candidate if their posterior reaches
// [MinPosterior]. prior is the probability beforehand that a clip is of nobody who is enrolled; 0 is a closed set.
func (s *Store) WithStrangerPrior(prior float64) (*Store, error) {
	if !(prior >= 0 && prior < 1) {
		return nil, fmt.Errorf("the stranger prior is %g, but must be at least 0 and below 1", prior)
	}
	if !s.Model().IsCalibrated() {
		return nil, errors.New("a cosine is no likelihood ratio, so it gives no posterior")
	}
	view := *s
	view.strangerPrior = &prior
	return &view, nil
}

// Ping checks that the database is still there, answers, and is one that this release can use.
func (s *Store) Ping(ctx context.Context) error {
	return s.read(ctx, func(*transaction) error { return nil })
}

// Close releases the database.
func (s *Store) Close() error { return s.db.Close() }

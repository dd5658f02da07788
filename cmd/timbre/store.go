package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"example.com/timbre/speakers"
)

// storeHelp ends the help of each command that uses the store.
const storeHelp = `The store is the SQLite file or postgres:// URL in --db, or else in TIMBRE_DB, or
else a file in your data directory.`

func (a *app) storeLocation() string {
	return cmp.Or(a.db, os.Getenv("TIMBRE_DB"), speakers.DefaultPath())
}

// openStore opens the store with --model, if that is given, and with --group and the flags' threshold.
func (a *app) openStore(ctx context.Context, options speakers.Options, f thresholdFlags) (store *speakers.Store, err error) {
	if isUnexpanded(a.storeLocation()) {
		return nil, errors.New("TIMBRE_DB starts with a ~ that no shell has expanded: write the path in full")
	}
	if a.model != "" {
		if options.Model, err = loadPublic(a.model); err != nil {
			return nil, err
		}
	}
	store, err = speakers.Open(ctx, a.storeLocation(), options)
	if errors.Is(err, speakers.ErrNoStore) {
		return nil, fmt.Errorf("%w; 'timbre enroll' makes one, and --db names another", err)
	}
	if err != nil {
		return nil, err
	}
	view := store
	if f.hasThreshold {
		view, err = view.WithThreshold(f.threshold)
	}
	if err == nil && a.group != "" {
		view, err = view.WithGroup(a.group)
	}
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return view, nil
}

// useStore calls use with a store that exists already.
func (a *app) useStore(ctx context.Context, f thresholdFlags, use func(*speakers.Store) error) error {
	store, err := a.openStore(ctx, speakers.Options{MustExist: true}, f)
	if err != nil {
		return err
	}
	defer store.Close()
	return use(store)
}

// addGroupFlag adds the --group that openStore obeys.
func (a *app) addGroupFlag(cmd *cobra.Command, purpose string) {
	cmd.Flags().StringVar(&a.group, "group", "", "`name` of the group "+purpose)
}

// nameClipErrors puts each clip's path in place of its number.
func nameClipErrors(err error, paths []string) error {
	clipErr, ok := errors.AsType[*speakers.ClipError](err)
	if !ok {
		return err
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		var named []error
		for _, each := range joined.Unwrap() {
			named = append(named, nameClipErrors(each, paths))
		}
		return errors.Join(named...)
	}
	return nameError(clipErr.Err, paths[clipErr.Index])
}

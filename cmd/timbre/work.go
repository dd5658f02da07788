package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/shard"
)

// savingGrace is the time that an interrupted run gets, beyond stopGrace, to save its state.
const savingGrace = 10 * time.Second

// workFlags say where the work of a long command is kept.
type workFlags struct {
	work, cache string
	runnerFlags
}

func (a *app) addWorkFlags(cmd *cobra.Command, f *workFlags) {
	flags := cmd.Flags()
	flags.StringVar(&f.work, "work", "", "`folder` to put the work files in, until the run is finished (default: that of -o)")
	flags.StringVar(&f.cache, "cache", "", "`folder` to keep the work files in for good, so that other runs can use them")
	cmd.MarkFlagsMutuallyExclusive("work", "cache")
	a.addRunnerFlags(cmd, &f.runnerFlags)
}

func (f *workFlags) given() bool { return f.work != "" || f.cache != "" || f.runner != localRunner }

// folder is the same whenever the command is. By default it lies beside the output, because the files
// take gigabytes, and the temporary folder is often in memory and private to one node.
func (f *workFlags) folder(output string) (string, error) {
	absolute, err := filepath.Abs(output)
	switch {
	case f.cache != "" || err != nil:
		return f.cache, err
	case outfile.IsStream(output) && f.runner == slurmRunner:
		return "", errors.New("--runner slurm needs -o to be a file, or else a shared folder as --cache")
	case outfile.IsStream(output):
		return filepath.Join(cmp.Or(f.work, os.TempDir()), fmt.Sprintf("timbre-%.8s.work", shard.KeyOf(os.Getuid(), absolute, os.Args))), nil
	case f.work != "":
		return filepath.Join(f.work, fmt.Sprintf("%s-%.8s.work", filepath.Base(output), shard.KeyOf(absolute))), nil
	}
	return output + ".work", nil
}

// withWork runs a command that can be resumed. If it ends early, it says how.
func (a *app) withWork(ctx context.Context, f workFlags, output string, run func(*shard.Work) error) error {
	if err := outfile.CheckWritable(output); err != nil {
		return err
	}
	folder, err := f.folder(output)
	if err != nil {
		return err
	}
	options := shard.Options{Folder: folder, Cache: f.cache != "", Tasks: f.tasks, Shard: f.shard, Warn: a.warnOf}
	runner, err := a.newRunner(ctx, f.runnerFlags, folder)
	if err != nil {
		return err
	}
	if runner != nil {
		options.Runner = runner
	}
	work, err := shard.Open(options)
	if err != nil {
		return err
	}
	a.extraGrace.Store(int64(savingGrace))
	if work.IsTask() {
		return work.EndTask(run(work))
	}
	defer context.AfterFunc(ctx, func() { a.warn("stopping; the same command will go on from here") })()
	err = run(work)
	if runner != nil {
		if err := runner.Cancel(context.WithoutCancel(ctx)); err != nil {
			a.warn("%v", err)
		}
	}
	_, reported := errors.AsType[exitStatus](err)
	finished := err == nil || reported || errors.Is(err, errAllBad)
	if closeErr := work.Close(finished); closeErr != nil && !errors.Is(err, shard.ErrCannotSave) {
		a.warn("%v", closeErr)
	}
	switch size := work.Size(); {
	case size == 0:
	case finished:
		a.warn("the cache %s holds %s", folder, humanize.Bytes(uint64(size)))
	default:
		a.warn("%s holds the work so far, %s: run the command again to go on, or delete it to give up", folder, humanize.Bytes(uint64(size)))
	}
	return err
}

func (a *app) warnOf(message string) { a.warn("%s", message) }

// sharedCorpus is readCorpus for a run whose tasks need the same list.
func (a *app) sharedCorpus(work *shard.Work, path string) ([]corpus.Row, error) {
	return shard.Given(work, shard.KeyOf("corpus", path), func() ([]corpus.Row, error) { return a.readCorpus(path) })
}

// announceDisk says how much room the work files need, before they are made.
func (a *app) announceDisk(work *shard.Work, hours, bytes float64) {
	a.warn("about %.3g hours of audio will need up to about %s of work files in %s", hours, humanize.Bytes(uint64(bytes)), work.Folder)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/slurm"
)

const (
	localRunner, slurmRunner = "local", "slurm"
	mostTasks                = 10000
)

// passedToSbatch are the flags that are sbatch's own.
var passedToSbatch = [][2]string{
	{"partition", "Slurm `partition` of the tasks"},
	{"account", "Slurm `account` to charge"},
	{"time", "`limit` on each task's time, as sbatch takes it"},
	{"mem", "`size` of each task's memory, as sbatch takes it"},
}

// runnerFlags say where shards are made.
type runnerFlags struct {
	runner               string
	tasks, cpus, retries int
	options              []string
	shard                shard.Shard
}

func (a *app) addRunnerFlags(cmd *cobra.Command, f *runnerFlags) {
	cmd.Flags().StringVar(&f.runner, "runner", localRunner, "`where` the work is done: local, or slurm for job arrays")
	cluster := pflag.NewFlagSet(slurmRunner, pflag.ContinueOnError)
	cluster.IntVar(&f.tasks, "tasks", 32, "most Slurm tasks for each stage")
	cluster.IntVar(&f.cpus, "cpus-per-task", 1, "threads of each Slurm task")
	cluster.IntVar(&f.retries, "retries", 3, "`times` that a failed or pre-empted Slurm task is submitted again")
	cluster.StringArrayVar(&f.options, "sbatch", nil, "another `option` for sbatch, as in --sbatch=--qos=long; may be repeated")
	for _, flag := range passedToSbatch {
		cluster.String(flag[0], "", flag[1])
	}
	cmd.Flags().AddFlagSet(cluster)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := f.complete(cluster); err != nil {
			return usageError(cmd, err)
		}
		if f.runner == slurmRunner {
			f.shard, err = slurm.Shard()
		}
		if f.isTask() {
			a.jobs = 0 // --jobs is for the run itself.
		}
		return err
	}
}

func (f *runnerFlags) isTask() bool { return f.shard != shard.Shard{} }

func (f *runnerFlags) complete(cluster *pflag.FlagSet) (err error) {
	switch {
	case f.runner == localRunner:
		cluster.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				err = fmt.Errorf("--%s needs --runner slurm", flag.Name)
			}
		})
		return err
	case f.runner != slurmRunner:
		return fmt.Errorf("there is no runner %q; choose %s or %s", f.runner, localRunner, slurmRunner)
	case f.tasks < 1 || f.tasks > mostTasks || f.cpus < 1 || f.retries < 0:
		return fmt.Errorf("--tasks must be from 1 to %d, --cpus-per-task at least 1, and --retries at least 0", mostTasks)
	}
	for _, option := range f.options {
		if !strings.HasPrefix(option, "-") { // sbatch would take it for the script
			return errors.New("--sbatch takes an option with its value, as in --sbatch=--qos=long")
		}
	}
	for _, flag := range passedToSbatch {
		if value := cluster.Lookup(flag[0]).Value.String(); value != "" {
			f.options = append(f.options, "--"+flag[0]+"="+value)
		}
	}
	return nil
}

// newRunner returns nil for a run that submits nothing.
func (a *app) newRunner(ctx context.Context, f runnerFlags, folder string) (*slurm.Runner, error) {
	if f.runner != slurmRunner || f.isTask() {
		return nil, nil
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return slurm.New(ctx, slurm.Config{
		Folder: folder, Command: append([]string{program}, os.Args[1:]...),
		CPUs: f.cpus, Options: f.options, Retries: f.retries, Pool: a.pool(), Warn: a.warnOf,
	})
}

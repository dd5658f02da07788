// Package slurm has the shards of a run made by Slurm job arrays, over a shared file system.
//
// A shard is done when its result is in the work folder, whatever Slurm says, so no accounting is needed.
// The queue says only which shards are still in hand. Jobs are found there by name, so a run keeps no list of them.
package slurm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/shard"
)

const (
	// The folder and the queue are looked at less often as a stage goes on.
	leastPause, mostPause     = 100 * time.Millisecond, 5 * time.Second
	leastBetween, mostBetween = time.Second, 30 * time.Second
	// visibilityDelay is how long NFS may hide a file that another node made.
	visibilityDelay = 70 * time.Second
	// outage is how long the controller may stay silent.
	outage   = 10 * time.Minute
	logLines = 20
)

// Config says what to run, and how.
type Config struct {
	// Folder has the work files. Command is the program and the arguments of the run, which each task repeats.
	Folder  string
	Command []string
	// CPUs is the threads of a task. Options are further arguments of sbatch.
	CPUs    int
	Options []string
	// Retries is how often a shard is submitted again.
	Retries int

	Pool parallel.Pool
	Warn func(message string)
}

// Runner is a shard.Runner.
type Runner struct {
	Config
	directory  string   // where the command runs
	prefix     string   // of the names of all jobs for the folder
	clusters   []string // those that the options name, or that sbatch has reported
	arrayLimit int
	heard      bool // squeue has answered, so a failure is an outage and no mistake in the set-up
}

// New checks that the cluster answers.
func New(ctx context.Context, config Config) (r *Runner, err error) {
	r = &Runner{Config: config, clusters: parseClusters(config.Options)}
	if r.directory, err = os.Getwd(); err != nil {
		return nil, err
	}
	if r.Folder, err = filepath.Abs(config.Folder); err != nil {
		return nil, err
	}
	// A run may be restarted by another path to the same folder, which need not exist yet.
	parent, _ := filepath.EvalSymlinks(filepath.Dir(r.Folder))
	r.prefix = fmt.Sprintf("timbre-%.8s-", shard.KeyOf(parent, filepath.Base(r.Folder)))
	var settings strings.Builder
	for _, cluster := range r.queriedClusters() {
		if cluster == allClusters { // scontrol takes one cluster
			cluster = ""
		}
		output, err := call(ctx, "", "scontrol", withCluster(cluster, "show", "config")...)
		if err != nil {
			return r, err
		}
		settings.WriteString(output)
	}
	r.arrayLimit, err = arrayLimit(settings.String())
	return r, err
}

// watch is a stage under way.
type watch struct {
	*Runner
	array    shard.Array
	tries    []try // by shard
	answered time.Time
	// submitFailing is when sbatch began to fail, or zero.
	submitFailing time.Time
}

type try struct {
	count     int
	job       jobID // of the last one
	completed time.Time
}

// Run submits the missing shards that are not in the queue already, and waits. It leaves its jobs to Cancel.
func (r *Runner) Run(ctx context.Context, array shard.Array) error {
	w := watch{Runner: r, array: array, tries: make([]try, array.Shards), answered: time.Now()}
	advance, done := r.Pool.Stage(array.Name, array.Shards), 0
	for started, asked := time.Now(), (time.Time{}); ; {
		// The queue is read first: a task that ends after that is not taken for one that failed.
		var queue []task
		var queueErr error
		asking := time.Since(asked) >= min(max(time.Since(started)/10, leastBetween), mostBetween)
		if asking {
			queue, queueErr = r.queue(ctx)
			asked = time.Now()
		}
		missing, err := array.Missing()
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		if now := array.Shards - len(missing); now > done {
			advance(now - done)
			done = now
		}
		switch {
		case len(missing) == 0:
			return nil
		case queueErr != nil && (!r.heard || time.Since(w.answered) > outage):
			return queueErr
		case queueErr != nil:
			r.Warn(fmt.Sprintf("%v; trying again", queueErr))
		case asking:
			w.answered, r.heard = asked, true
			if err := w.tend(ctx, queue, missing); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(max(time.Since(started)/20, leastPause), mostPause)):
		}
	}
}

// tend submits each missing shard that no task has in hand.
func (w *watch) tend(ctx context.Context, queue []task, missing []int) error {
	inHand, ends := map[int]bool{}, map[int]string{}
	for _, t := range queue {
		switch {
		case t.stage != shortStage(w.array.Stage) || t.shard >= len(w.tries):
		case !t.ended():
			if inHand[t.shard] = true; t.reason != "" {
				return fmt.Errorf("job %s will never start (%s): ask for less, or for another --partition", t.job, t.reason)
			}
		case t.job == w.tries[t.shard].job:
			ends[t.shard] = t.state
		}
	}
	var due []int
	for _, number := range missing {
		last := &w.tries[number]
		if ends[number] == completed && last.completed.IsZero() {
			last.completed = time.Now()
		}
		if inHand[number] || time.Since(last.completed) < visibilityDelay {
			continue
		}
		if last.count > 0 {
			what := fmt.Sprintf("task %d of job %s ended without its result (%s)", number%w.arrayLimit, last.job, cmp.Or(ends[number], "Slurm has forgotten how"))
			if last.count > w.Retries {
				return fmt.Errorf("%s, on try %d of %[2]d. %s", what, last.count, w.logOf(number))
			}
			w.Warn(fmt.Sprintf("%s: %s, and is submitted again", w.array.Name, what))
		}
		due = append(due, number)
	}
	err := w.submit(ctx, due)
	if err == nil || !transientFailure.MatchString(err.Error()) {
		w.submitFailing = time.Time{}
		return err
	}
	// The controller may have accepted the job all the same, so the queue is read again before another attempt.
	if w.submitFailing = cmp.Or(w.submitFailing, time.Now()); time.Since(w.submitFailing) > outage {
		return err
	}
	w.Warn(fmt.Sprintf("%v; trying again", err))
	return nil
}

// submit takes rising shard numbers. Each array holds those of one block, counted from the block's start.
func (w *watch) submit(ctx context.Context, shards []int) error {
	for len(shards) > 0 {
		offset := shards[0] - shards[0]%w.arrayLimit
		var indexes []int
		for ; len(shards) > 0 && shards[0] < offset+w.arrayLimit; shards = shards[1:] {
			indexes = append(indexes, shards[0]-offset)
		}
		job, err := w.sbatch(ctx, w.array.Stage, offset, indexes)
		if err != nil {
			return err
		}
		for _, index := range indexes {
			w.tries[offset+index] = try{count: w.tries[offset+index].count + 1, job: job}
		}
	}
	return nil
}

func (w *watch) logOf(number int) string {
	path := fmt.Sprintf("%s%d.log", w.logPrefix(w.array.Stage), number)
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Sprintf("It left no log: it never started, or its node cannot write to %s", w.Folder)
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return fmt.Sprintf("Its log, %s, ends:\n    %s", path, strings.Join(lines[max(0, len(lines)-logLines):], "\n    "))
}

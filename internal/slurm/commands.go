package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const completed = "COMPLETED"

var (
	// endStates are those that a job leaves only by being requeued. Any other, even an unknown one, means that it may still work.
	endStates = []string{"BOOT_FAIL", "CANCELLED", completed, "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
	// permanentReason matches the reasons for which a job stays pending until someone changes it. Limits per user,
	// account or group are not among them: those clear as other jobs end.
	permanentReason = regexp.MustCompile(`^((QOS|Assoc)Max\w*Per(Job|Node)\w*|QOSMin\w+|(QOS|Account)NotAllowed|` +
		`PartitionTimeLimit|PartitionConfig|BadConstraints|MaxMemPerLimit|InvalidQOS|DependencyNeverSatisfied)$`)
	// transientFailure matches the errors of a controller that is busy or restarting.
	transientFailure = regexp.MustCompile(`Socket timed out|Unable to contact slurm controller|temporarily un|` +
		`Zero Bytes were transmitted|in standby mode|Connection (refused|reset|timed out)|Communication \w+ failure`)
	// meddling matches the variables by which a user's habits would hide jobs from squeue or scancel, or make sbatch block.
	meddling = regexp.MustCompile(`^(SQUEUE_\w+|SCANCEL_\w+|SBATCH_WAIT)=`)

	arrayLimits = regexp.MustCompile(`(?m)(?:^MaxArraySize\s*=\s*|\bmax_array_tasks=)(\d+)`)
	queueLine   = regexp.MustCompile(`(?m)^(\d+)\|(\d+)\|(\w+)\|(.*)\|(timbre-\w+-)(\w+)-(\d+)$`)
	submitted   = regexp.MustCompile(`(?m)^(\d+)(?:;(\S+))?$`)
)

func call(ctx context.Context, input, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Env = strings.NewReader(input), slices.DeleteFunc(os.Environ(), meddling.MatchString)
	output, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("%s failed: %s", program, bytes.TrimSpace(append(output, failed.Stderr...)))
	}
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("--runner slurm needs Slurm's commands, and %s is not on PATH", program)
	}
	return string(output), err
}

// arrayLimit bounds both the indexes and the size of an array, from the output of scontrol show config.
func arrayLimit(settings string) (int, error) {
	var limits []int
	for _, match := range arrayLimits.FindAllStringSubmatch(settings, -1) {
		limit, _ := strconv.Atoi(match[1])
		limits = append(limits, limit)
	}
	if len(limits) == 0 || slices.Min(limits) == 0 {
		return 0, errors.New("the cluster allows no job arrays (MaxArraySize): run the command as one job, without --runner")
	}
	return slices.Min(limits), nil
}

// task is one element of an array that was submitted for the folder.
type task struct {
	job          jobID
	state, stage string
	reason       string // if it is a permanent one
	shard        int
}

func (t task) ended() bool { return slices.Contains(endStates, t.state) }

func shortStage(stage string) string { return fmt.Sprintf("%.12s", stage) }

// queue asks for every state and partition, as by default squeue leaves out suspended jobs and hidden partitions.
func (r *Runner) queue(ctx context.Context) ([]task, error) {
	var tasks []task
	for _, cluster := range r.queriedClusters() {
		output, err := call(ctx, "", "squeue", withCluster(cluster,
			"--me", "--all", "--array", "--states=all", "--noheader", "--format=%F|%K|%T|%r|%j")...)
		if err != nil {
			return tasks, err
		}
		tasks = append(tasks, parseQueue(output, r.prefix, cluster)...)
	}
	return tasks, nil
}

func parseQueue(output, prefix, cluster string) (tasks []task) {
	for line := range strings.Lines(output) {
		if name, ok := strings.CutPrefix(line, "CLUSTER: "); ok && cluster != "" {
			cluster = strings.TrimSpace(name)
		}
		m := queueLine.FindStringSubmatch(line)
		if m == nil || m[5] != prefix {
			continue
		}
		index, _ := strconv.Atoi(m[2])
		offset, _ := strconv.Atoi(m[7])
		t := task{job: jobID{m[1], cluster}, state: m[3], stage: m[6], shard: offset + index}
		if permanentReason.MatchString(m[4]) {
			t.reason = m[4]
		}
		tasks = append(tasks, t)
	}
	return tasks
}

// sbatch returns the job's id. Slurm may not requeue a task itself, which would leave the tries without a bound.
func (r *Runner) sbatch(ctx context.Context, stage string, offset int, indexes []int) (job jobID, err error) {
	script, err := r.script(stage, offset)
	if err != nil {
		return job, err
	}
	args := slices.Concat(r.Options, []string{
		"--parsable", "--no-requeue", "--nodes=1", "--ntasks=1", fmt.Sprint("--cpus-per-task=", r.CPUs), "--output=" + os.DevNull,
		fmt.Sprintf("--job-name=%s%s-%d", r.prefix, shortStage(stage), offset), "--array=" + indexRanges(indexes),
	})
	// A call that was cut short could leave a job that Cancel does not yet see.
	output, err := call(context.WithoutCancel(ctx), script, "sbatch", args...)
	if err != nil {
		return job, err
	}
	match := submitted.FindStringSubmatch(output)
	if match == nil {
		return job, fmt.Errorf("sbatch gave no job id, but %q", output)
	}
	job = jobID{match[1], match[2]}
	if job.cluster == "" && len(r.clusters) == 1 {
		job.cluster = r.clusters[0]
	} else if job.cluster != "" && !slices.Contains(r.clusters, job.cluster) {
		r.clusters = append(r.clusters, job.cluster)
	}
	return job, nil
}

// indexRanges spells rising numbers as in 0-3,7.
func indexRanges(indexes []int) string {
	var ranges []string
	for first := 0; first < len(indexes); {
		last := first
		for last+1 < len(indexes) && indexes[last+1] == indexes[last]+1 {
			last++
		}
		text := strconv.Itoa(indexes[first])
		if last > first {
			text += "-" + strconv.Itoa(indexes[last])
		}
		ranges, first = append(ranges, text), last+1
	}
	return strings.Join(ranges, ",")
}

// Cancel ends every job for the folder, those of earlier runs too.
func (r *Runner) Cancel(ctx context.Context) error {
	queue, err := r.queue(ctx)
	jobs := map[string][]string{} // by cluster
	for _, t := range queue {
		if !t.ended() && !slices.Contains(jobs[t.job.cluster], t.job.number) {
			jobs[t.job.cluster] = append(jobs[t.job.cluster], t.job.number)
		}
	}
	for cluster, numbers := range jobs {
		_, cancelErr := call(ctx, "", "scancel", append(withCluster(cluster, "--quiet"), numbers...)...)
		err = errors.Join(err, cancelErr)
	}
	if err != nil {
		return fmt.Errorf("%w; cancel the jobs named %s* yourself", err, r.prefix)
	}
	return nil
}

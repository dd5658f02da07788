package slurm

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/testenv"
)

// acceptJob is the part of a mock sbatch that records the job's name.
const acceptJob = `for a; do case $a in --job-name=*) echo "${a#*=}" >>jobs;; esac; done; `

// listJobs is a mock squeue that lists the recorded jobs as pending for a reason.
func listJobs(reason string) string {
	return `while read -r name; do echo "7|0|PENDING|` + reason + `|$name"; done <jobs`
}

// runWithMocks runs a stage of one shard, which completes at poll 60, and then cancels its jobs.
// It returns the number of jobs that were accepted, and the arguments of scancel.
func runWithMocks(t *testing.T, sbatch, squeue string, options ...string) (jobCount int, cancelled string, err error) {
	t.Helper()
	testenv.Program(t, "/bin/sh")
	directory := t.TempDir()
	t.Chdir(directory)
	t.Setenv("PATH", directory)
	for name, script := range map[string]string{
		"sbatch": sbatch, "squeue": ": >>jobs; " + squeue, "scontrol": "echo MaxArraySize = 9",
		"scancel": `echo "$@" >cancelled`,
	} {
		if err := os.WriteFile(filepath.Join(directory, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		r, newErr := New(t.Context(), Config{Folder: directory, Options: options, Retries: 3, Warn: func(string) {}})
		if newErr != nil {
			t.Fatal(newErr)
		}
		pollCount := 0
		err = r.Run(t.Context(), shard.Array{Stage: "f00", Shards: 1, Missing: func() ([]int, error) {
			if pollCount++; pollCount < 60 {
				return []int{0}, nil
			}
			return nil, nil
		}})
		err = cmp.Or(err, r.Cancel(t.Context()))
	})
	jobs, _ := os.ReadFile("jobs")
	arguments, _ := os.ReadFile("cancelled")
	return strings.Count(string(jobs), "\n"), strings.TrimSpace(string(arguments)), err
}

func TestOnlyPermanentPendingReasonsEndTheRun(t *testing.T) {
	for reason, permanent := range map[string]bool{
		"QOSMaxWallDurationPerJobLimit": true, "AssocMaxCpuPerJobLimit": true, "QOSMaxMemoryPerNode": true,
		"QOSMinGRES": true, "QOSMaxJobsPerUserLimit": false, "AssocGrpCpuLimit": false, "Priority": false,
	} {
		_, _, err := runWithMocks(t, acceptJob+"echo 7", listJobs(reason))
		if (err != nil) != permanent || permanent && !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v", reason, err)
		}
	}
}

func TestSbatchTimeoutIsRetriedWithoutDuplicates(t *testing.T) {
	const timeout = "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1"
	for name, sbatch := range map[string]string{
		"request lost":  "[ -e failed ] || { : >failed; " + timeout + "; }; " + acceptJob + "echo 7",
		"response lost": acceptJob + timeout,
	} {
		if jobCount, _, err := runWithMocks(t, sbatch, listJobs("Priority")); err != nil || jobCount != 1 {
			t.Errorf("%s: %d jobs, %v", name, jobCount, err)
		}
	}
	if _, _, err := runWithMocks(t, "echo invalid partition >&2; exit 1", listJobs("")); err == nil {
		t.Error("a rejected submission was retried")
	}
}

func TestJobsOnAnotherClusterAreTrackedAndCancelled(t *testing.T) {
	squeue := `[ "$1" != --clusters=far ] || ` + listJobs("Priority")
	for _, options := range [][]string{{"--clusters=far"}, {"-Mnear,far"}, nil} {
		jobCount, cancelled, err := runWithMocks(t, acceptJob+"echo '7;far'", squeue, options...)
		if err != nil || jobCount != 1 || cancelled != "--clusters=far --quiet 7" {
			t.Errorf("%q: %d jobs, scancel %s, %v", options, jobCount, cancelled, err)
		}
	}
}

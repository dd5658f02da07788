package slurm

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/testenv"
)

func TestArrayLimit(t *testing.T) {
	for settings, want := range map[string]int{
		"MaxArraySize            = 1001\nMaxJobCount = 7\n":                               1001,
		"MaxArraySize = 100001\nSchedulerParameters = bf_continue,max_array_tasks=1000\n": 1000,
		"MaxArraySize = 0\n": 0,
	} {
		if got, err := arrayLimit(settings); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gave %d, %v", settings, got, err)
		}
	}
}

func TestIndexRanges(t *testing.T) {
	if got := indexRanges([]int{0, 1, 2, 4, 6, 7}); got != "0-2,4,6-7" {
		t.Error(got)
	}
}

func TestTheQueueHasOnlyTheFoldersTasks(t *testing.T) {
	tasks := parseQueue(`CLUSTER: other
7|1|SUSPENDED|None|timbre-aa-f00-3
7|2|OUT_OF_MEMORY|OutOfMemory|timbre-aa-f00-3
8|0|PENDING|PartitionTimeLimit|timbre-aa-f00-0
9|0|RUNNING|None|timbre-bb-f00-0
10|N/A|RUNNING|None|my | job
`, "timbre-aa-", "all")
	want := []task{
		{jobID{"7", "other"}, "SUSPENDED", "f00", "", 4}, {jobID{"7", "other"}, "OUT_OF_MEMORY", "f00", "", 5},
		{jobID{"8", "other"}, "PENDING", "f00", "PartitionTimeLimit", 0},
	}
	if !slices.Equal(tasks, want) || tasks[0].ended() || !tasks[1].ended() {
		t.Errorf("got %v", tasks)
	}
}

func TestTheScriptPassesAnyWord(t *testing.T) {
	bash := testenv.Program(t, "bash")
	words := []string{`it's "a" b`, "$HOME `id` *", "two\r\nlines", `%j\`, "", "café\xff", "#SBATCH --hold"}
	folder := filepath.Join(t.TempDir(), strings.Join(words[:4], " "))
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	command := append([]string{bash, "-c", `printf '<%s>' "$PWD" "$TIMBRE_SHARD" "$@"`, "-"}, words...)
	r := Runner{Folder: folder, Command: command, CPUs: 1, directory: folder}
	script, err := r.script("stage", 10)
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("SLURM_ARRAY_TASK_ID", "2")
	err = exec.Command(bash, "-c", script).Run()
	log, _ := os.ReadFile(filepath.Join(folder, "stage-12.log"))
	if want := fmt.Sprintf("<%s><stage 12><%s>", folder, strings.Join(words, "><")); err != nil || !strings.HasSuffix(string(log), want) {
		t.Errorf("the log is %q; %v", log, err)
	}
}

func TestAnOutageAsAStageBeginsIsWaitedOut(t *testing.T) {
	testenv.Program(t, "sh")
	programs := t.TempDir()
	t.Setenv("PATH", programs)
	var warnings []string
	r := Runner{Warn: func(message string) { warnings = append(warnings, message) }}
	// Each stage has one shard, which is in the queue already, and is done at the second look.
	run := func(squeue string) error {
		if err := os.WriteFile(filepath.Join(programs, "squeue"), []byte("#!/bin/sh\n"+squeue), 0o700); err != nil {
			return err
		}
		missing := [][]int{{0}, nil}
		return r.Run(t.Context(), shard.Array{Stage: "f00", Shards: 1, Missing: func() (shards []int, _ error) {
			shards, missing = missing[0], missing[1:]
			return shards, nil
		}})
	}
	const silent, answering = "echo timed out; exit 1", "echo '7|0|RUNNING|None|timbre-aa-f00-0'"
	r.prefix = "timbre-aa-"
	if err := run(silent); err == nil {
		t.Error("a queue that has never answered was waited for")
	}
	if err := errors.Join(run(answering), run(silent)); err != nil || len(warnings) != 1 {
		t.Errorf("got %v, and the warnings %q", err, warnings)
	}
}

//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/timbre/internal/testenv"
)

// desk is a folder with an awkward name, from which commands run on a private Slurm.
type desk struct {
	*testing.T
	folder, conf string
}

func newDesk(t *testing.T) desk {
	testenv.Program(t, "sbatch")
	home, err := os.MkdirTemp("", "slurm") //nolint:usetesting // munge needs a folder that anyone may enter
	d := desk{T: t, conf: filepath.Join(home, "slurm.conf")}
	d.check(err)
	t.Cleanup(func() {
		d.check(exec.Command("../../.ci/slurm", "stop", home).Run())
		d.check(os.RemoveAll(home))
	})
	d.run("../../.ci/slurm", "start", home)
	d.folder = filepath.Join(t.TempDir(), `it's "a" %j $x`)
	d.check(os.CopyFS(filepath.Join(d.folder, "audio"), os.DirFS("../../examples")))
	return d
}

func (d desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d desk) write(name, text string) {
	path := filepath.Join(d.folder, name)
	d.check(os.MkdirAll(filepath.Dir(path), 0o700))
	d.check(os.WriteFile(path, []byte(text), 0o600))
}

func (d desk) read(name string) []byte {
	data, _ := os.ReadFile(filepath.Join(d.folder, name))
	return data
}

// start returns a function that waits for the command's end, and gives all that it printed.
func (d desk) start(args ...string) (*os.Process, func() (string, error)) {
	var output bytes.Buffer
	cmd := exec.CommandContext(d.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = d.folder, &output, &output, append(os.Environ(), "SLURM_CONF="+d.conf)
	if args[0] == "timbre" {
		cmd.Env = append(cmd.Env, "SQUEUE_PARTITION=urgent") // A habit like this must not hide its jobs.
	}
	d.check(cmd.Start())
	return cmd.Process, func() (string, error) {
		err := cmd.Wait()
		return output.String(), err
	}
}

func (d desk) run(args ...string) string {
	d.Helper()
	_, wait := d.start(args...)
	output, err := wait()
	if err != nil {
		d.Fatalf("%q: %v\n%s", args, err, output)
	}
	return output
}

func (d desk) await(what string, happened func() bool) {
	d.Helper()
	for started := time.Now(); !happened(); time.Sleep(100 * time.Millisecond) {
		if time.Since(started) > 2*time.Minute {
			d.Fatalf("%s never came", what)
		}
	}
}

func (d desk) queued() []string {
	return strings.Fields(d.run("squeue", "--noheader", "--array", "--states=pending,running", "--format=%i"))
}

// list writes a Kaldi data directory of 402 clips, which is two batches for the extractor.
// The first recording comes from a command, which runs the given one first.
func (d desk) list(first string) {
	var scp, segments, speakers strings.Builder
	for i, name := range []string{"awb-1", "awb-2", "rms-1", "rms-2", "slt-1", "slt-2"} {
		fmt.Fprintf(&scp, "%s audio/%[1]s.flac\n", name)
		for k := range 67 {
			recording := name
			if i+k == 0 {
				recording = "piped"
			}
			fmt.Fprintf(&segments, "%s-%02d %s %.2f %.2f\n", name, k, recording, float64(k)/20, float64(k)/20+2)
			fmt.Fprintf(&speakers, "%s-%02d %.3[1]s\n", name, k)
		}
	}
	d.write("data/wav.scp", fmt.Sprintf("piped %s; cat audio/awb-1.flac |\n%s", first, &scp))
	d.write("data/segments", segments.String())
	d.write("data/utt2spk", speakers.String())
}

func TestSlurm(t *testing.T) {
	d := newDesk(t)
	d.write("tiny.toml", "[ivector]\ngaussians = 8\nrank = 4\nsample_iterations = 2\nstride_iterations = 1\niterations = 1\n")
	train := func(output string, more ...string) []string {
		return append([]string{"timbre", "train", "data", "--run-commands", "--preset", "kaldi", "--config", "tiny.toml", "-o", output}, more...)
	}

	t.Run("a cancelled and a pre-empted task change no byte", func(t *testing.T) {
		d := desk{t, d.folder, d.conf}
		d.list(`if [ "$SLURM_JOB_ID" ] && [ ! -e go ]; then echo "$SLURM_ARRAY_JOB_ID"_"$SLURM_ARRAY_TASK_ID" >>held; exec sleep 100; fi`)
		d.run(train("local")...)
		_, wait := d.start(train("the model", "--runner", "slurm", "--tasks", "4", "--time", "10", "--mem", "500M", "--partition", "main")...)
		held := func() []string { return strings.Fields(string(d.read("held"))) }
		d.await("the first try", func() bool { return len(held()) == 1 })
		d.run("scancel", held()[0])
		d.await("the second try", func() bool { return len(held()) == 2 })
		d.write("go", "")
		d.run("sbatch", "--partition=urgent", "--cpus-per-task=4", "--output=/dev/null", "--wrap=true")
		output, err := wait()
		if err != nil || !strings.Contains(output, "(CANCELLED)") || !strings.Contains(output, "(PREEMPTED)") || !bytes.Equal(d.read("the model"), d.read("local")) {
			t.Errorf("the model differs, or %v:\n%s", err, output)
		}
		if _, err := os.Stat(filepath.Join(d.folder, "the model.work")); err == nil {
			t.Error("the work folder is left")
		}
	})

	t.Run("a failing task is tried twice and shows its log", func(t *testing.T) {
		d := desk{t, d.folder, d.conf}
		d.list(`if [ "$SLURM_JOB_ID" ]; then echo try >>tries; kill -TERM $PPID; exec sleep 100; fi`)
		_, wait := d.start(train("failed", "--runner", "slurm", "--tasks", "1", "--retries", "1")...)
		output, err := wait()
		if err == nil || !strings.Contains(output, "on try 2 of 2") || !strings.Contains(output, "    timbre: interrupted") || string(d.read("tries")) != "try\ntry\n" {
			t.Errorf("%v, after the tries %q:\n%s", err, d.read("tries"), output)
		}
	})

	t.Run("a restarted run takes over its jobs, and an interrupt cancels them", func(t *testing.T) {
		d := desk{t, d.folder, d.conf}
		extract := []string{"timbre", "extract", "audio", "-o", "x.npz", "--runner", "slurm", "--tasks", "4", "--sbatch=--hold"}
		process, wait := d.start(extract...)
		d.await("the jobs", func() bool { return len(d.queued()) == 4 })
		d.check(process.Kill())
		_, _ = wait()
		d.run("scancel", d.queued()[0])
		process, wait = d.start(extract...)
		d.await("the one missing job", func() bool { return len(d.queued()) >= 4 })
		jobs := d.queued()
		d.check(process.Signal(syscall.SIGINT))
		if output, _ := wait(); len(jobs) != 4 || len(d.queued()) > 0 || !strings.Contains(output, "the same command will go on") {
			t.Errorf("the queue had %v, and has %v:\n%s", jobs, d.queued(), output)
		}
	})

	t.Run("a time that the partition forbids is refused", func(t *testing.T) {
		_, wait := desk{t, d.folder, d.conf}.start("timbre", "extract", "audio", "-o", "y.npz", "--runner", "slurm", "--time", "2-0")
		if output, err := wait(); err == nil || !strings.Contains(output, "will never start") {
			t.Errorf("%v:\n%s", err, output)
		}
	})
}

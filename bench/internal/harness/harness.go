// Package harness runs Timbre and Kaldi as whole commands, for the benchmarks.
package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Build compiles timbre into dir, and returns the program's path.
func Build(ctx context.Context, dir string) (string, error) {
	return BuildProgram(ctx, dir, "cmd/timbre")
}

// BuildProgram is Build for the program in any folder of the module.
func BuildProgram(ctx context.Context, dir, folder string) (string, error) {
	program := filepath.Join(dir, filepath.Base(folder))
	// Without the commit in it, the program changes only when its code does.
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", program, "example.com/timbre/"+folder)
	if text, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", folder, err, text)
	}
	return program, nil
}

// FindPeer takes the script that runs Kaldi, or the folder that holds it as "kaldi".
func FindPeer(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "kaldi")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if _, err := exec.LookPath("ivector-extract"); err != nil {
		return "", fmt.Errorf("put Kaldi's programs on PATH: %w", err)
	}
	return exec.LookPath(path)
}

// A Side is one of the two systems, with the words that start each of its commands.
type Side struct {
	Name    string
	command []string
}

// Timbre runs the program that Build made, with so many threads.
func Timbre(program string, jobs int) Side {
	return Side{"Timbre", []string{"env", "GOMAXPROCS=" + strconv.Itoa(jobs), program, "--jobs", strconv.Itoa(jobs)}}
}

// Kaldi runs the script that FindPeer found, with so many processes.
func Kaldi(peer string, jobs int) Side {
	// Without those two variables, Kaldi's BLAS picks its best kernels.
	return Side{"Kaldi", []string{"env", "-u", "OPENBLAS_CORETYPE", "-u", "OPENBLAS_L2_SIZE", "JOBS=" + strconv.Itoa(jobs), peer}}
}

// Program runs any other program, with so many threads.
func Program(path string, jobs int) Side {
	return Side{filepath.Base(path), []string{"env", "GOMAXPROCS=" + strconv.Itoa(jobs), path}}
}

// With adds settings, each NAME=value, to the environment.
func (s Side) With(settings ...string) Side {
	return Side{s.Name, slices.Insert(slices.Clone(s.command), slices.IndexFunc(s.command, isSetting), settings...)}
}

func isSetting(word string) bool { return strings.Contains(word, "=") }

// Result is what a command printed and took.
type Result struct {
	Output              []byte
	Seconds, CPUSeconds float64
	Megabytes           float64 // the peak of its largest process, or 0 if unknown
}

// Run runs one command in dir, with an empty home and cache. It is held to so many cores, unless they are 0.
// A command that runs and fails has a result as well as an error.
func (s Side) Run(ctx context.Context, dir string, cores int, args ...string) (Result, error) {
	home, err := os.MkdirTemp(dir, "home-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(home)
	peak := filepath.Join(home, "peak")
	words := withPeakMemory(slices.Concat(s.command, args), peak)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CACHE_HOME="+home, "TMPDIR="+home)
	var output, messages bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &messages

	start := time.Now()
	if err = runOnCores(cmd, cores); err != nil {
		err = errors.Join(ctx.Err(), fmt.Errorf("%s %s: %w\n%s", s.Name, strings.Join(args, " "), err, &messages))
	}
	if cmd.ProcessState == nil {
		return Result{}, err
	}
	seconds, cpu := time.Since(start).Seconds(), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	text, _ := os.ReadFile(peak) // Without it, memory is unknown.
	kilobytes, _ := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	return Result{output.Bytes(), seconds, cpu.Seconds(), kilobytes * 1024 / 1e6}, err
}

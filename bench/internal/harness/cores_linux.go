package harness

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// withPeakMemory makes a command write the peak kilobytes of its largest process to a file. GNU time does that,
// since the peak of a direct child would start from this program's own.
func withPeakMemory(words []string, path string) []string {
	return append([]string{"time", "--quiet", "--format=%M", "--output=" + path}, words...)
}

// runOnCores holds a command and all its children to so many cores, since a pipeline would otherwise
// spread over more; 0 leaves them free.
func runOnCores(cmd *exec.Cmd, cores int) error {
	// A child inherits the cores of the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed, chosen unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	if allowed.Count() < cores {
		return fmt.Errorf("only %d cores are available", allowed.Count())
	}
	if cores == 0 {
		chosen = allowed
	}
	for cpu := 0; chosen.Count() < cores; cpu++ {
		if allowed.IsSet(cpu) {
			chosen.Set(cpu)
		}
	}
	if err := unix.SchedSetaffinity(0, &chosen); err != nil {
		return err
	}
	defer func() { _ = unix.SchedSetaffinity(0, &allowed) }()

	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd.Run()
}

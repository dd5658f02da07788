//go:build !linux

package harness

import "os/exec"

// This system can neither measure a command's memory nor hold it to its cores.

func withPeakMemory(words []string, _ string) []string { return words }

func runOnCores(cmd *exec.Cmd, _ int) error { return cmd.Run() }

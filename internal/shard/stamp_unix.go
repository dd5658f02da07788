//go:build unix

package shard

import "golang.org/x/sys/unix"

// Stamp changes whenever a file does. The time of its last change counts too, which no copying tool can set back.
func Stamp(path string) Key {
	var info unix.Stat_t
	_ = unix.Stat(path, &info) // Whoever reads the file reports why it is missing.
	return KeyOf(path, info.Size, info.Ino, info.Mtim.Nano(), info.Ctim.Nano())
}

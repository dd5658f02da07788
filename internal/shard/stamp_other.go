//go:build !unix

package shard

import "os"

// Stamp changes whenever a file's size or time does.
func Stamp(path string) Key {
	info, err := os.Stat(path)
	if err != nil {
		return KeyOf(path) // Whoever reads the file reports why it is missing.
	}
	return KeyOf(path, info.Size(), info.ModTime().UnixNano())
}

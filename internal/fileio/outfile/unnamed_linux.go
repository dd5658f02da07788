package outfile

import (
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const descriptorDirectory = "/proc/self/fd"

// openUnnamed creates a file without a directory entry. It fails on file systems without O_TMPFILE, such as NFS.
func openUnnamed(directory string, mode fs.FileMode) (*os.File, error) {
	if _, err := os.Stat(descriptorDirectory); err != nil { // linkUnnamed needs it.
		return nil, err
	}
	return os.OpenFile(directory, os.O_WRONLY|unix.O_TMPFILE, mode)
}

func linkUnnamed(file *os.File, path string) error {
	source := fmt.Sprint(descriptorDirectory, "/", file.Fd())
	return unix.Linkat(unix.AT_FDCWD, source, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}

package audio

import (
	"fmt"
	"io"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"
)

// connectSeekable is connect for a stream in which ffmpeg must seek. It stays in memory.
func connectSeekable(cmd *exec.Cmd, src io.Reader) (url, protocols string, feed io.Reader, err error) {
	fd, err := unix.MemfdCreate("audio", unix.MFD_CLOEXEC)
	if err != nil {
		return "", "", nil, fmt.Errorf("holding the stream in memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), "audio")
	cmd.ExtraFiles = []*os.File{file}
	_, err = io.Copy(file, src)
	return "file:/proc/self/fd/3", "file", nil, err
}

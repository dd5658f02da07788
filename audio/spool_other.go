//go:build !linux

package audio

import (
	"io"
	"os/exec"
)

// connectSeekable is connect for a stream in which ffmpeg must seek. Without files in memory, that
// takes ffmpeg's cache: a temporary file that it removes itself.
func connectSeekable(cmd *exec.Cmd, src io.Reader) (url, protocols string, feed io.Reader, err error) {
	cmd.Args = append(cmd.Args, "-read_ahead_limit", "-1")
	return "cache:pipe:0", "cache,pipe", src, nil
}

package outfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A draft is the temporary file that becomes the target once it is complete.
type draft struct {
	*os.File
	target string
	// temporaryPath is beside the target. An unnamed draft is linked there only just before the rename,
	// so a killed process leaves no partial copy.
	temporaryPath string
	isUnnamed     bool
}

// createDraft follows symbolic links in path. Unlike os.CreateTemp, it leaves permissions to mode and the umask.
func createDraft(path string, mode fs.FileMode) (*draft, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		target = path
	}
	if old, err := os.Stat(target); err == nil {
		if mode &= old.Mode().Perm(); old.Mode()&0o222 == 0 {
			return nil, errors.New("the file is read-only")
		}
	}
	directory := filepath.Dir(target)
	d := &draft{target: target, temporaryPath: filepath.Join(directory, ".timbre-"+rand.Text()+".tmp")}
	if d.File, err = openUnnamed(directory, mode); err == nil {
		d.isUnnamed = true
		return d, nil
	}
	d.File, err = os.OpenFile(d.temporaryPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the folder %s does not exist", directory)
	}
	return d, err
}

// publish renames the draft to its target. A file that it replaces keeps those of its permissions that are in maxMode.
func (d *draft) publish(maxMode fs.FileMode) error {
	if old, err := os.Stat(d.target); err == nil {
		// The sync keeps a power cut from losing both the old content and the new.
		if err := errors.Join(d.Chmod(old.Mode().Perm()&maxMode), d.Sync()); err != nil {
			return err
		}
	}
	if d.isUnnamed {
		if err := linkUnnamed(d.File, d.temporaryPath); err != nil {
			return err
		}
	}
	if err := d.Close(); err != nil {
		return err
	}
	return os.Rename(d.temporaryPath, d.target)
}

// discard removes the draft, unless it has been published.
func (d *draft) discard() {
	d.Close()
	os.Remove(d.temporaryPath)
}

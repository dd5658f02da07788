// Package download fetches files of a known size and hash over HTTP, with retries and resumption.
//
// gomlx/go-huggingface does not serve here: it neither resumes, retries nor verifies a download.
package download

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
)

// ErrWrongContent says that a server's file does not have the expected size or hash.
var ErrWrongContent = errors.New("the download is not the expected file")

// A File is a remote file with known content.
type File struct {
	// Name is for messages.
	Name, URL string
	Size      int64
	// Hash is a SHA-256 in hexadecimal, or the Git blob id by which the hub names a small file.
	Hash string
}

// Verify returns ErrWrongContent unless the file at path has f's hash.
func (f File) Verify(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	digest := sha256.New()
	if len(f.Hash) == 2*sha1.Size {
		digest = sha1.New()
		fmt.Fprintf(digest, "blob %d\x00", f.Size)
	}
	if _, err := io.Copy(digest, file); err != nil {
		return err
	}
	if actual := fmt.Sprintf("%x", digest.Sum(nil)); actual != f.Hash {
		return fmt.Errorf("%w: its hash is %s, expected %s", ErrWrongContent, actual, f.Hash)
	}
	return nil
}

// Download saves f in directory, unless it is there, and returns its path. Bytes collect in a file with the suffix
// .partial, from which a later call resumes, and which is renamed once its hash is verified.
// The caller must exclude concurrent calls for one directory.
func (c *Client) Download(ctx context.Context, f File, directory string) (string, error) {
	path := filepath.Join(directory, f.Hash)
	if f.Verify(path) == nil {
		return path, nil
	}
	partialPath := path + ".partial"
	err := os.MkdirAll(directory, 0o777)
	if err == nil {
		err = c.retry(ctx, f.Name, func() (bool, error) { return c.resumeDownload(ctx, f, partialPath) })
	}
	if err == nil {
		return path, os.Rename(partialPath, path)
	}
	isFull := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
	if info, statErr := os.Stat(partialPath); isFull || errors.Is(err, ErrWrongContent) || statErr == nil && info.Size() == 0 {
		os.Remove(partialPath)
	}
	if isFull {
		return "", fmt.Errorf("downloading %s: the disk is full: free %s for %s, or set XDG_CACHE_HOME to another disk",
			f.Name, humanize.Bytes(uint64(f.Size)), directory)
	}
	return "", fmt.Errorf("downloading %s: %w", f.Name, err)
}

// resumeDownload makes one attempt to complete and verify the file at path, and reports whether the file grew.
func (c *Client) resumeDownload(ctx context.Context, f File, path string) (hasProgressed bool, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return false, err
	}
	defer file.Close()
	offset, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return false, err
	}
	if offset < f.Size {
		previousSize := offset
		if offset, err = c.appendRange(ctx, f, file, offset); err != nil {
			size, _ := file.Seek(0, io.SeekCurrent)
			return offset == previousSize && size > previousSize, err
		}
	}
	if err = f.Verify(path); errors.Is(err, ErrWrongContent) && offset > 0 {
		// The bytes of an earlier attempt may be the damaged ones.
		return false, transientError{error: errors.Join(err, file.Truncate(0))}
	}
	return false, errors.Join(err, file.Close())
}

// appendRange writes f from offset to file. It returns the offset used, which is 0 if the server ignores ranges.
func (c *Client) appendRange(ctx context.Context, f File, file *os.File, offset int64) (int64, error) {
	response, err := c.send(ctx, http.MethodGet, f.URL, offset)
	if err != nil {
		return offset, err
	}
	defer response.Body.Close()
	if contentRange := response.Header.Get("Content-Range"); response.StatusCode == http.StatusPartialContent {
		if !strings.HasPrefix(contentRange, fmt.Sprintf("bytes %d-", offset)) {
			err = fmt.Errorf("the server sent the range %q, expected one from byte %d", contentRange, offset)
			return offset, transientError{error: errors.Join(err, file.Truncate(0))}
		}
	} else if offset > 0 {
		if offset, err = file.Seek(0, io.SeekStart); err != nil {
			return offset, err
		}
		if err := file.Truncate(0); err != nil {
			return offset, err
		}
	}
	if size := offset + response.ContentLength; response.ContentLength >= 0 && size != f.Size {
		return offset, fmt.Errorf("%w: it has %d bytes, expected %d", ErrWrongContent, size, f.Size)
	}
	writer := &progressWriter{file, offset, func(size int64) {
		if c.Progress != nil {
			c.Progress("downloading "+f.Name, int(size), int(f.Size))
		}
	}}
	_, err = io.CopyN(writer, response.Body, f.Size-offset)
	if _, isLocal := errors.AsType[*fs.PathError](err); err != nil && !isLocal {
		err = transientError{error: fmt.Errorf("the transfer stopped at byte %d of %d: %w", writer.size, f.Size, err)}
	}
	return offset, err
}

type progressWriter struct {
	file   io.Writer
	size   int64
	report func(size int64)
}

func (w *progressWriter) Write(data []byte) (int, error) {
	count, err := w.file.Write(data)
	w.size += int64(count)
	w.report(w.size)
	return count, err
}

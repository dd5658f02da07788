package pull

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"example.com/timbre/internal/download"
)

// maxChapterBytes of FLAC hold more than maxSessionSeconds, even without compression.
const maxChapterBytes = 2 * referenceRate * maxSessionSeconds

// downloadLibriSpeech replaces the cached reference with a compact copy of LibriSpeech's dev-clean.
func (j *job) downloadLibriSpeech(ctx context.Context) error {
	endpoint, err := download.ReadEndpoint("TIMBRE_OPENSLR_URL", "https://www.openslr.org/resources")
	if err != nil {
		return err
	}
	file := libriSpeech
	file.URL = endpoint.JoinPath(file.URL).String()
	archivePath, err := j.client.Download(ctx, file, getCachePath(downloadsName))
	if err != nil {
		return fmt.Errorf("%w\nSet TIMBRE_OPENSLR_URL to a mirror, or give a corpus of your own as --reference", err)
	}
	directory := getCachePath(scratchName, "archive")
	if err := extractArchive(ctx, archivePath, directory); err != nil {
		return fmt.Errorf("extracting %s: %w", file.Name, err)
	}
	draft, err := j.compactReference(ctx, filepath.Join(directory, "LibriSpeech", "dev-clean"), libriSpeechCredit)
	if err != nil {
		return err
	}
	if err := installReference(draft); err != nil {
		return err
	}
	return errors.Join(os.Remove(archivePath), os.RemoveAll(directory))
}

// extractArchive extracts SPEAKERS.TXT and the first maxChapterBytes of each chapter's audio. Links are skipped.
func extractArchive(ctx context.Context, archivePath, directory string) error {
	file, err := os.Open(archivePath)
	if err != nil {
		return err
	}
	defer file.Close()
	stream, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	defer root.Close()
	archive, chapterBytes := tar.NewReader(stream), map[string]int64{}
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !filepath.IsLocal(header.Name) {
			return fmt.Errorf("the member %q lies outside the archive's directory", header.Name)
		}
		chapter := path.Dir(header.Name)
		isNeeded := path.Base(header.Name) == "SPEAKERS.TXT" ||
			path.Ext(header.Name) == ".flac" && chapterBytes[chapter] < maxChapterBytes
		if !isNeeded || header.Typeflag != tar.TypeReg {
			continue
		}
		chapterBytes[chapter] += header.Size
		content, err := io.ReadAll(archive)
		if err != nil {
			return err
		}
		if err := root.MkdirAll(chapter, 0o700); err != nil {
			return err
		}
		if err := root.WriteFile(header.Name, content, 0o600); err != nil {
			return err
		}
	}
	return ctx.Err()
}

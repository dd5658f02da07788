package pull

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/timbre/internal/download"
	"example.com/timbre/internal/nn/onnx"
)

const unknownLicence = "not stated; check the terms of the network's publisher"

// A source is a network, on disk or on the hub.
type source struct {
	text        string // as Result.Source gives it
	defaultName string
	licence     string
	file        download.File
	// localPath is empty if file must be downloaded.
	localPath string
	hub       *download.Hub
}

// resolveSource finds the size and hash of the network that text names. It downloads no network.
func resolveSource(ctx context.Context, text string, client download.Client) (s *source, err error) {
	index := slices.IndexFunc(networks, func(n Network) bool { return n.Name == text })
	if index < 0 && !strings.HasPrefix(text, "hf:") {
		return resolveLocalFile(text)
	}
	s = &source{text: text}
	if s.hub, err = download.NewHub(client); err != nil {
		return nil, err
	}
	var path download.HubPath
	if index >= 0 {
		network := networks[index]
		path, s.defaultName, s.licence = network.path, network.Name, network.Licence
		s.file = s.hub.Locate(path, network.Bytes, network.SHA256)
	} else {
		if path, err = parseHubPath(text); err != nil {
			return nil, err
		}
		if s.file, err = s.hub.Describe(ctx, path); err != nil {
			return nil, addHubAdvice(fmt.Errorf("%s: %w", text, err))
		}
		if err := checkNetworkSize(text, s.file.Size); err != nil {
			return nil, err
		}
		s.defaultName, s.licence = deriveName(path.Path), cmp.Or(s.hub.ReadLicence(ctx, path), unknownLicence)
	}
	s.localPath = s.hub.FindCached(path, s.file)
	return s, nil
}

func resolveLocalFile(path string) (*source, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		var names []string
		for _, network := range networks {
			names = append(names, network.Name)
		}
		return nil, fmt.Errorf("%s: %w: expected an ONNX file, hf:OWNER/REPO/FILE or one of %s",
			path, fs.ErrNotExist, strings.Join(names, ", "))
	} else if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file: expected an ONNX file", path)
	}
	if err := checkNetworkSize(path, info.Size()); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		return nil, err
	}
	s := &source{text: filepath.Base(path), defaultName: deriveName(path), licence: unknownLicence, localPath: path}
	s.file.Hash = fmt.Sprintf("%x", digest.Sum(nil))
	if index := slices.IndexFunc(networks, func(n Network) bool { return n.SHA256 == s.file.Hash }); index >= 0 {
		s.licence = networks[index].Licence
	}
	return s, nil
}

func checkNetworkSize(name string, size int64) error {
	if size > onnx.MaxBytes {
		return fmt.Errorf("%s has %d bytes, and the limit for a network is %d", name, size, onnx.MaxBytes)
	}
	return nil
}

func parseHubPath(text string) (download.HubPath, error) {
	match := regexp.MustCompile(`^hf:(?://)?(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w.-]*))?/(.+)$`).FindStringSubmatch(text)
	if match == nil || !fs.ValidPath(match[3]) {
		return download.HubPath{}, fmt.Errorf("%q is not of the form hf:OWNER/REPO[@REVISION]/FILE", text)
	}
	return download.HubPath{Repository: match[1], Revision: cmp.Or(match[2], "main"), Path: match[3]}, nil
}

// deriveName turns the base name of path, without its extension, into a model's name.
func deriveName(path string) string {
	stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return strings.Trim(regexp.MustCompile(`[^\pL\pM\pN_-]+`).ReplaceAllString(stem, "-"), "-_")
}

// addHubAdvice appends what to do about a refusal or wrong content.
func addHubAdvice(err error) error {
	status, isRefused := errors.AsType[download.StatusError](err)
	switch {
	case errors.Is(err, download.ErrWrongContent):
		return fmt.Errorf("%w. It was deleted. Check HF_ENDPOINT and any proxy, and try again", err)
	case isRefused && status.Code == http.StatusNotFound:
		return fmt.Errorf("%w. Check the repository, the file's name and HF_ENDPOINT", err)
	case isRefused && status.Code < http.StatusTooManyRequests:
		return fmt.Errorf("%w. Check the name, and HF_TOKEN for a private or gated repository; "+
			"or download the file elsewhere and pull its path", err)
	}
	return err
}

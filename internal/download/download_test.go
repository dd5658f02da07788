package download

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var content = bytes.Repeat([]byte("0123456789"), 1000)

func serveContent(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func servePrefix(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = w.Write(content[:4000])
}

func serveStatus(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func serveBytes(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }
}

// startServer answers with each of handlers in turn, and then with the last. getRanges returns the Range headers so far.
func startServer(t *testing.T, handlers ...http.HandlerFunc) (file File, getRanges func() []string) {
	var mutex sync.Mutex
	var ranges []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		ranges = append(ranges, r.Header.Get("Range"))
		handler := handlers[min(len(ranges), len(handlers))-1]
		mutex.Unlock()
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return File{"file", server.URL, int64(len(content)), fmt.Sprintf("%x", sha256.Sum256(content))}, func() []string {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Clone(ranges)
	}
}

func listNames(t *testing.T, directory string) (names []string) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestDownloadRecovers(t *testing.T) {
	type handlers = []http.HandlerFunc
	serveHundredBytes := func(w http.ResponseWriter, r *http.Request) {
		var offset int
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &offset)
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-9999/10000", offset))
		w.Header().Set("Content-Length", fmt.Sprint(len(content)-offset))
		w.WriteHeader(http.StatusPartialContent)
		_, _ = w.Write(content[offset:][:100])
	}
	for name, test := range map[string]struct {
		partial        []byte
		handlers       handlers
		expectedRanges []string
		requestCount   int
	}{
		"dropped connection": {nil, handlers{servePrefix, serveContent}, []string{"", "bytes=4000-"}, 2},
		"earlier run":        {content[:7000], handlers{serveContent}, []string{"bytes=7000-"}, 1},
		"complete partial":   {content, handlers{serveContent}, nil, 0},
		"damaged partial":    {[]byte("xxxx"), handlers{serveContent}, []string{"bytes=4-", ""}, 2},
		"no range support":   {content[:7000], handlers{serveBytes(content)}, []string{"bytes=7000-"}, 1},
		"busy server":        {nil, handlers{serveStatus(503), serveStatus(429), serveContent}, []string{"", "", ""}, 3},
		"many short bodies":  {nil, handlers{serveHundredBytes}, []string{"", "bytes=100-", "bytes=200-"}, 100},
	} {
		t.Run(name, func(t *testing.T) {
			file, getRanges := startServer(t, test.handlers...)
			directory := t.TempDir()
			if err := os.WriteFile(filepath.Join(directory, file.Hash+".partial"), test.partial, 0o600); err != nil {
				t.Fatal(err)
			}
			client := Client{RetryDelay: time.Microsecond}
			for range 2 { // The second call needs no request.
				path, err := client.Download(t.Context(), file, directory)
				if saved, _ := os.ReadFile(path); err != nil || !bytes.Equal(saved, content) {
					t.Fatalf("got %d bytes, %v", len(saved), err)
				}
			}
			ranges := getRanges()
			if len(ranges) != test.requestCount || !slices.Equal(ranges[:min(3, len(ranges))], test.expectedRanges) {
				t.Errorf("requested %q, expected %d requests starting with %q", ranges, test.requestCount, test.expectedRanges)
			}
			if names := listNames(t, directory); !slices.Equal(names, []string{file.Hash}) {
				t.Errorf("the directory holds %q", names)
			}
		})
	}
}

func TestFailedDownloadLeavesNoFile(t *testing.T) {
	serveLoginPage := serveBytes([]byte("<html>Sign in</html>"))
	for expected, test := range map[string]struct {
		handler      http.HandlerFunc
		requestCount int
	}{
		"its hash is":                  {serveBytes(bytes.Repeat([]byte("x"), len(content))), 1},
		"has 20 bytes, expected 10000": {serveLoginPage, 1},
		"403 Forbidden":                {serveStatus(403), 1},
		"after 5 attempts":             {serveStatus(500), maxAttempts},
	} {
		file, getRanges := startServer(t, test.handler)
		directory := t.TempDir()
		_, err := (&Client{RetryDelay: time.Microsecond}).Download(t.Context(), file, directory)
		if err == nil || !strings.Contains(err.Error(), expected) || len(getRanges()) != test.requestCount {
			t.Errorf("got %v after %d requests, expected %q after %d", err, len(getRanges()), expected, test.requestCount)
		}
		if names := listNames(t, directory); names != nil {
			t.Errorf("%s: the directory holds %q", expected, names)
		}
	}
}

func TestRetriesEndWithoutProgress(t *testing.T) {
	file, getRanges := startServer(t, servePrefix) // It ignores ranges, and always stops at the same byte.
	_, err := (&Client{RetryDelay: time.Microsecond}).Download(t.Context(), file, t.TempDir())
	if err == nil || len(getRanges()) != maxAttempts {
		t.Errorf("got %v after %d requests, expected an error after %d", err, len(getRanges()), maxAttempts)
	}
}

func TestStalledDownloadTimesOutAndKeepsItsBytes(t *testing.T) {
	file, _ := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		servePrefix(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	directory := t.TempDir()
	client := Client{IdleTimeout: 200 * time.Millisecond, RetryDelay: time.Microsecond, Log: func(message string) {
		if strings.Contains(message, "stopped at byte 4000 of 10000: no data for 200ms") {
			cancel()
		}
	}}
	_, err := client.Download(ctx, file, directory)
	if names := listNames(t, directory); !errors.Is(err, context.Canceled) || !slices.Equal(names, []string{file.Hash + ".partial"}) {
		t.Errorf("got %v and %q, expected cancellation and a partial file", err, names)
	}
}

func TestFullDiskIsExplained(t *testing.T) {
	file, _ := startServer(t, serveContent)
	directory := t.TempDir()
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	if err := os.Symlink("/dev/full", filepath.Join(directory, file.Hash+".partial")); err != nil {
		t.Fatal(err)
	}
	_, err := new(Client).Download(t.Context(), file, directory)
	if names := listNames(t, directory); err == nil || !strings.Contains(err.Error(), "disk is full: free 10 kB") || names != nil {
		t.Errorf("got %v and %q", err, names)
	}
}

package download

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// The headers that describe a large file in the hub's redirect to its storage.
const (
	linkedHash = "X-Linked-Etag"
	linkedSize = "X-Linked-Size"
)

var (
	hashPattern    = regexp.MustCompile(`^(?:[0-9a-f]{40}|[0-9a-f]{64})$`)
	licencePattern = regexp.MustCompile(`(?m)\A---\r?\n(?:.*\n)*?license: *["']?([\w.+-]+)`)
)

// A Hub is a client of Hugging Face, or of its mirror in HF_ENDPOINT.
type Hub struct {
	Client
	endpoint       *url.URL
	cacheDirectory string
}

// A HubPath names a file in a model repository.
type HubPath struct{ Repository, Revision, Path string }

// ReadEndpoint returns the URL in an environment variable, or else fallback.
func ReadEndpoint(variable, fallback string) (*url.URL, error) {
	endpoint, err := url.Parse(cmp.Or(os.Getenv(variable), fallback))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" {
		return nil, fmt.Errorf("%s must be an http or https URL, such as %s", variable, fallback)
	}
	return endpoint, nil
}

// NewHub reads the environment variables that Hugging Face's own client does.
func NewHub(client Client) (*Hub, error) {
	endpoint, err := ReadEndpoint("HF_ENDPOINT", "https://huggingface.co")
	if err != nil {
		return nil, err
	}
	userHome, _ := os.UserHomeDir() // Without one there is no saved token or cache.
	home := cmp.Or(os.Getenv("HF_HOME"),
		filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(userHome, ".cache")), "huggingface"))
	token := os.Getenv("HF_TOKEN")
	if token == "" {
		saved, _ := os.ReadFile(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home, "token")))
		token = string(saved)
	}
	client.transport = tokenTransport{endpoint, strings.TrimSpace(token)}
	return &Hub{client, endpoint, cmp.Or(os.Getenv("HF_HUB_CACHE"), filepath.Join(home, "hub"))}, nil
}

// tokenTransport sends token to the scheme, host and port of endpoint alone.
// A header on the request would also follow redirects to subdomains and other ports.
type tokenTransport struct {
	endpoint *url.URL
	token    string
}

func (t tokenTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.token != "" && request.URL.Scheme == t.endpoint.Scheme && request.URL.Host == t.endpoint.Host {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// Locate returns the file at p, whose size and hash the caller knows.
func (h *Hub) Locate(p HubPath, size int64, hash string) File {
	segments := append(strings.Split(p.Repository, "/"), "resolve", p.Revision)
	segments = append(segments, strings.Split(p.Path, "/")...)
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return File{path.Base(p.Path), h.endpoint.JoinPath(segments...).String(), size, hash}
}

// Describe asks the hub for the size and hash of the file at p.
func (h *Hub) Describe(ctx context.Context, p HubPath) (File, error) {
	file := h.Locate(p, 0, "")
	var header http.Header
	err := h.retry(ctx, file.Name, func() (bool, error) {
		response, err := h.send(ctx, http.MethodHead, file.URL, 0)
		if err != nil {
			return false, err
		}
		header = response.Header
		return false, response.Body.Close()
	})
	if err != nil {
		return file, err
	}
	file.Hash = strings.Trim(cmp.Or(header.Get(linkedHash), header.Get("Etag")), `W/"`)
	file.Size, err = strconv.ParseInt(cmp.Or(header.Get(linkedSize), header.Get("Content-Length")), 10, 64)
	if err != nil || file.Size <= 0 || !hashPattern.MatchString(file.Hash) {
		return file, fmt.Errorf("%s gives no size and hash for %s, so a download could not be verified: "+
			"check HF_ENDPOINT, or download the file and pull its path", h.endpoint.Host, file.Name)
	}
	return file, nil
}

// FindCached returns the path of a verified copy of file in the cache of Hugging Face's own client, or "".
func (h *Hub) FindCached(p HubPath, file File) string {
	cached := filepath.Join(h.cacheDirectory, "models--"+strings.ReplaceAll(p.Repository, "/", "--"), "blobs", file.Hash)
	if file.Verify(cached) != nil {
		return ""
	}
	return cached
}

// ReadLicence returns the licence in the model card of p's repository, or "" if it cannot be read.
func (h *Hub) ReadLicence(ctx context.Context, p HubPath) string {
	const maxCardBytes = 1 << 16
	p.Path = "README.md"
	response, err := h.send(ctx, http.MethodGet, h.Locate(p, 0, "").URL, 0)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	card, _ := io.ReadAll(io.LimitReader(response.Body, maxCardBytes))
	if match := licencePattern.FindSubmatch(card); match != nil {
		return string(match[1])
	}
	return ""
}

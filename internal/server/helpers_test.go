package server

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"io"
	"log/slog"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/timbre/audio"
	"example.com/timbre/speakers"
)

const testToken = "a-token-for-the-tests"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func examplePath(name string) string {
	return must(filepath.Abs(filepath.Join("..", "..", "examples", name+".flac")))
}

func example(name string) []byte { return must(os.ReadFile(examplePath(name))) }

// wav has an example, or else silence, on each channel.
func wav(seconds int, names ...string) []byte {
	const rate = 16000
	var channels [][]float32
	for _, name := range names {
		samples := make([]float32, rate*seconds)
		if name != "silence" {
			r := must(audio.NewReader(context.Background(), bytes.NewReader(example(name)), audio.Options{Rate: rate}))
			copy(samples, must(r.ReadAll())[0])
		}
		channels = append(channels, samples)
	}
	var file bytes.Buffer
	must(0, audio.WriteWAV(&file, rate, channels))
	return file.Bytes()
}

// running is a server with a new store.
type running struct {
	*Server
	t         *testing.T
	url       string
	client    *http.Client
	log       bytes.Buffer // to be read after stop
	stop      func() error
	address   string
	storePath string
}

// newRunning makes a server with a new store. It does not listen yet.
func newRunning(t *testing.T, change func(*Config)) *running {
	t.Helper()
	r := &running{t: t, storePath: filepath.Join(t.TempDir(), "speakers.db")}
	config := DefaultConfig()
	config.Token, config.Log = testToken, slog.New(slog.NewJSONHandler(&r.log, nil))
	if change != nil {
		change(&config)
	}
	store := must(speakers.Open(t.Context(), r.storePath, speakers.Options{}))
	t.Cleanup(func() { check(t, store.Close()) })
	r.Server = must(New(store, config))
	return r
}

// startInMemory serves the handler on httptest's in-memory network, which synctest can wait for.
func startInMemory(t *testing.T, change func(*Config)) *running {
	t.Helper()
	r := newRunning(t, change)
	server := httptest.NewTestServer(t, r.handler)
	r.client = server.Client()
	r.url = server.URL
	return r
}

// start runs Serve on loopback.
func start(t *testing.T, change func(*Config)) *running {
	t.Helper()
	r, listener := newRunning(t, change), must(net.Listen("tcp", "127.0.0.1:0"))
	r.client, r.address = &http.Client{Transport: &http.Transport{}}, listener.Addr().String()
	r.url = "http://" + r.address
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- r.Serve(ctx, listener) }()
	r.stop = sync.OnceValue(func() error {
		r.client.CloseIdleConnections()
		cancel()
		return <-done
	})
	t.Cleanup(func() { check(t, r.stop()) })
	return r
}

// request carries the token, and one file as its body or several as a form.
func (r *running) request(operation string, files ...[]byte) *http.Request {
	var body bytes.Buffer
	contentType := "application/x-www-form-urlencoded" // what curl says of any body
	if len(files) == 1 {
		body.Write(files[0])
	} else if len(files) > 1 {
		form := multipart.NewWriter(&body)
		for _, file := range files {
			must(must(form.CreateFormFile("audio", "clip")).Write(file))
		}
		contentType = must(form.FormDataContentType(), form.Close())
	}
	method, path, _ := strings.Cut(operation, " ")
	request := must(http.NewRequest(method, r.url+path, &body))
	request.Header = http.Header{"Authorization": {"Bearer " + testToken}, "Content-Type": {contentType}}
	return request
}

type reply struct {
	status int
	header http.Header
	text   string
	fields map[string]any
}

func (r *running) send(request *http.Request) reply {
	response, err := r.client.Do(request)
	if err != nil {
		return reply{text: err.Error()}
	}
	defer response.Body.Close()
	got := reply{status: response.StatusCode, header: response.Header, text: string(must(io.ReadAll(response.Body)))}
	_ = json.Unmarshal([]byte(got.text), &got.fields) // Not every answer is JSON.
	return got
}

// expect requires a status, and problem details with any failure.
func (r *running) expect(status int, request *http.Request) reply {
	r.t.Helper()
	got := r.send(request)
	if got.status != status || status >= 400 && (got.header.Get("Content-Type") != "application/problem+json" || got.fields["detail"] == nil) {
		r.t.Errorf("%s %s gave %d %.300s, want %d", request.Method, request.URL, got.status, got.text, status)
	}
	return got
}

func (r *running) call(status int, operation string, files ...[]byte) map[string]any {
	r.t.Helper()
	return r.expect(status, r.request(operation, files...)).fields
}

// occupy takes the only worker until the returned function is called.
func (r *running) occupy() (release func()) {
	r.queue.running <- struct{}{}
	return func() { <-r.queue.running }
}

package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"example.com/timbre/bench/internal/harness"
)

// A server is a running timbre serve.
type server struct {
	URL    string
	token  string
	cmd    *exec.Cmd
	client http.Client
}

func (b *bench) serve(ctx context.Context, store string, args ...string) (*server, error) {
	s := &server{token: rand.Text(), client: http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}}
	s.cmd = exec.CommandContext(ctx, b.program, append([]string{"serve", "--db", store, "--listen", "127.0.0.1:0", "--json"}, args...)...)
	log, err := os.Create(store + ".log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s.cmd.Env, s.cmd.Stderr = append(os.Environ(), "TIMBRE_TOKEN="+s.token), log
	out, err := s.cmd.StdoutPipe()
	if err = errors.Join(err, s.cmd.Start()); err != nil {
		return nil, err
	}
	if err := json.NewDecoder(out).Decode(s); err != nil || s.URL == "" {
		s.stop()
		text, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("the server did not start: %s", text)
	}
	return s, nil
}

func (s *server) stop() {
	_ = s.cmd.Process.Kill() // Its store is thrown away.
	_ = s.cmd.Wait()
}

var errBusy = errors.New("the server is busy")

func (s *server) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusTooManyRequests && response.Header.Get("Retry-After") != "":
		return nil, errBusy
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s: %s", response.Status, text)
	}
	return text, err
}

func (s *server) poster(ctx context.Context, path string, clip []byte) func() error {
	return func() error {
		_, err := s.call(ctx, http.MethodPost, path, clip)
		return err
	}
}

var residentMemory = regexp.MustCompile(`(?m)^process_resident_memory_bytes (\S+)$`)

func (s *server) megabytes(ctx context.Context) (float64, error) {
	metrics, err := s.call(ctx, http.MethodGet, "/metrics", nil)
	match := residentMemory.FindSubmatch(metrics)
	if match == nil {
		return 0, errors.Join(errors.New("the server does not report its memory"), err)
	}
	size, err := strconv.ParseFloat(string(match[1]), 64)
	return size / (1 << 20), err
}

// tenSeconds is the start of the first recording as a WAV file.
func (b *bench) tenSeconds(ctx context.Context) ([]byte, error) {
	row, path := b.recordings[0], filepath.Join(b.dir, "clip.wav")
	row.End = row.Start + 10*time.Second
	if _, err := harness.Decode(ctx, row, path); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"example.com/timbre/internal/testenv"
)

// startServer runs the command with a home of its own. Stopping it gives its log.
func startServer(t *testing.T, home string) (url string, stop func() (string, error)) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither modes nor signals")
	}
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "timbre", "serve", "--listen", "127.0.0.1:0", "--json")
	cmd.Env, cmd.Stderr = append(os.Environ(), "XDG_DATA_HOME="+filepath.Join(home, ".local", "share"), "TIMBRE_TOKEN=", "TIMBRE_DB="), &log
	out := must(cmd.StdoutPipe())
	var started struct{ URL string }
	must(0, cmd.Start())
	if err := json.NewDecoder(out).Decode(&started); err != nil || started.URL == "" {
		t.Fatalf("the server did not start (%v): %s", cmd.Wait(), &log)
	}
	return started.URL, func() (string, error) {
		err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait())
		return log.String(), err
	}
}

func TestServeKeepsItsTokenAndStopsOnASignal(t *testing.T) {
	home, token := t.TempDir(), ""
	data := filepath.Join(home, ".local", "share", "timbre")
	for range 2 {
		url, stop := startServer(t, home)
		token = cmp.Or(token, strings.TrimSpace(string(must(os.ReadFile(filepath.Join(data, "token"))))))
		request := must(http.NewRequest(http.MethodGet, url+"/v1/speakers", nil))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		must(0, err)
		must(0, response.Body.Close())
		if log, err := stop(); err != nil || response.StatusCode != http.StatusOK || strings.Contains(log, token) {
			t.Errorf("got %s and %v, with the log\n%s", response.Status, err, log)
		}
	}
	for _, name := range []string{"token", "speakers.db"} {
		if info, err := os.Stat(filepath.Join(data, name)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is missing or not private: %v", name, err)
		}
	}
}

func TestTheRequestsInTheDocs(t *testing.T) {
	testenv.Program(t, "curl")
	home := t.TempDir()
	url, stop := startServer(t, home)
	requests := codeBlock.FindStringSubmatch(readPage(filepath.Join(checkout, "docs", "http.md")))[2]
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", strings.ReplaceAll(requests, "http://127.0.0.1:8080", url))
	cmd.Dir, cmd.Env = checkout, append(os.Environ(), "HOME="+home)
	out, err := cmd.CombinedOutput()
	must(stop())
	if err != nil || !regexp.MustCompile(`(?s)"added":1.*"decision":"same".*"decision":"different"`).Match(out) {
		t.Errorf("got %v: %s", err, out)
	}
}

package download

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"example.com/timbre/internal/testenv"
)

func TestHubSendsItsTokenToItsOwnHostAlone(t *testing.T) {
	hash := fmt.Sprintf("%x", sha256.Sum256(content))
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if header := r.Header.Get("Authorization"); header != "" {
			t.Errorf("the storage server received %q", header)
		}
		serveContent(w, r)
	}))
	defer storage.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.EscapedPath(); {
		case r.Header.Get("Authorization") != "Bearer saved":
			w.WriteHeader(http.StatusUnauthorized)
		case path == "/mirror/old/name/resolve/main/onnx/a%20%23%3F%25.onnx":
			http.Redirect(w, r, "/mirror/new/name/resolve/main/network.onnx", http.StatusTemporaryRedirect)
		case path == "/mirror/new/name/resolve/main/network.onnx":
			w.Header().Set(linkedHash, `"`+hash+`"`)
			w.Header().Set(linkedSize, fmt.Sprint(len(content)))
			http.Redirect(w, r, storage.URL, http.StatusFound)
		case path == "/mirror/old/name/resolve/main/README.md":
			fmt.Fprint(w, "---\ntags:\n- audio\nlicense: cc-by-4.0\n---\n")
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	home := t.TempDir()
	for name, value := range map[string]string{
		"HF_ENDPOINT": server.URL + "/mirror/", "HF_HOME": home, "HF_TOKEN": "", "HF_TOKEN_PATH": "", "HF_HUB_CACHE": "",
	} {
		t.Setenv(name, value)
	}
	if err := os.WriteFile(filepath.Join(home, "token"), []byte("saved\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	hub, err := NewHub(Client{})
	if err != nil {
		t.Fatal(err)
	}
	path := HubPath{"old/name", "main", "onnx/a #?%.onnx"}
	file, err := hub.Describe(t.Context(), path)
	if err != nil || file.Hash != hash || file.Size != int64(len(content)) {
		t.Fatalf("got %+v, %v", file, err)
	}
	if licence, cached := hub.ReadLicence(t.Context(), path), hub.FindCached(path, file); licence != "cc-by-4.0" || cached != "" {
		t.Errorf("got the licence %q and the cached file %q", licence, cached)
	}
	saved, err := hub.Download(t.Context(), file, filepath.Join(home, "hub", "models--old--name", "blobs"))
	if cached := hub.FindCached(path, file); err != nil || cached != saved {
		t.Errorf("found %q, expected %q: %v", cached, saved, err)
	}
}

// The model is no speaker network, but a small ONNX file that is public. Its configuration is hashed as a Git blob.
func TestRealHub(t *testing.T) {
	testenv.Full(t)
	hub, err := NewHub(Client{})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"config.json", "onnx/model_quantized.onnx"} {
		file, err := hub.Describe(t.Context(), HubPath{"Xenova/all-MiniLM-L6-v2", "main", name})
		if err != nil {
			t.Fatal(err)
		}
		directory := t.TempDir()
		path, err := hub.Download(t.Context(), file, directory)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.Truncate(path, file.Size-100); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(path, path+".partial"); err != nil {
			t.Fatal(err)
		}
		if _, err := hub.Download(t.Context(), file, directory); err != nil {
			t.Errorf("resuming %s: %v", name, err)
		}
	}
}

package pull

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/adrg/xdg"

	"example.com/timbre"
	"example.com/timbre/audio"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/download"
	"example.com/timbre/internal/model"
)

const tinyPath = "../testdata/compat/tiny.onnx"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func hashBytes(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func replaceVariable[T any](t *testing.T, variable *T, value T) {
	original := *variable
	*variable = value
	t.Cleanup(func() { *variable = original })
}

// A publisher serves a network and an archive at the paths of the hub and of OpenSLR.
type publisher struct {
	root  string // holds the data and the cache directory
	files map[string][]byte
	// requestCount and fitCount are totals, and fittedRows is the last fit's reference.
	requestCount, fitCount atomic.Int32
	fittedRows             []corpus.Row
	fitError               error
}

const (
	networkURL = "/owner/repo/resolve/0123/tiny.onnx"
	archiveURL = "/resources/12/dev-clean.tar.gz"
)

// startPublisher pins the network "tiny" and the reference to a local server, and replaces the fit by a recorder.
func startPublisher(t *testing.T, extraMembers ...*tar.Header) *publisher {
	network, archive := must(os.ReadFile(tinyPath)), makeArchive(extraMembers)
	p := &publisher{root: t.TempDir(), files: map[string][]byte{
		networkURL: network, archiveURL: archive, "/owner/repo/resolve/main/onnx/v1.5.onnx": network,
		"/owner/repo/resolve/main/README.md": []byte("---\nlicense: mit\n---\n"),
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requestCount.Add(1)
		if hasToken := r.Header.Get("Authorization") != ""; hasToken == (r.URL.Path == archiveURL) {
			t.Errorf("%s: the token's presence is %v", r.URL.Path, hasToken)
		}
		content, exists := p.files[r.URL.Path]
		if !exists {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Etag", `"`+hashBytes(content)+`"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}))
	t.Cleanup(server.Close)
	t.Cleanup(xdg.Reload)
	for name, value := range map[string]string{
		"XDG_DATA_HOME": filepath.Join(p.root, "data"), "XDG_CACHE_HOME": filepath.Join(p.root, "cache"),
		"HF_ENDPOINT": server.URL, "HF_TOKEN": "test", "HF_HOME": p.root, "TIMBRE_OPENSLR_URL": server.URL + "/resources",
	} {
		t.Setenv(name, value)
	}
	xdg.Reload()
	replaceVariable(t, &networks, []Network{{
		Name: "tiny", Licence: "CC0", Bytes: int64(len(network)), SHA256: hashBytes(network),
		path: download.HubPath{Repository: "owner/repo", Revision: "0123", Path: "tiny.onnx"},
	}})
	replaceVariable(t, &libriSpeech,
		download.File{Name: libriSpeech.Name, URL: libriSpeech.URL, Size: int64(len(archive)), Hash: hashBytes(archive)})
	replaceVariable(t, &fitScorer,
		func(_ context.Context, _ *job, m *model.Model, rows []corpus.Row) (*model.Model, *Report, error) {
			p.fitCount.Add(1)
			p.fittedRows, m.Trainings = rows, append(slices.Clone(m.Trainings), model.Training{})
			return m, &Report{Speakers: len(rows)}, p.fitError
		})
	return p
}

// makeArchive lays out two example clips as LibriSpeech does.
func makeArchive(extraMembers []*tar.Header) []byte {
	var content bytes.Buffer
	stream := gzip.NewWriter(&content)
	archive := tar.NewWriter(stream)
	var err error
	for name, data := range map[string][]byte{
		"SPEAKERS.TXT":                    []byte(";ID |SEX| SUBSET\n84  | F | dev-clean | 8.02 | A\n174 | M | dev-clean | 8.04 | B\n"),
		"dev-clean/84/1/84-1-0000.flac":   must(os.ReadFile("../examples/slt-1.flac")),
		"dev-clean/174/2/174-2-0000.flac": must(os.ReadFile("../examples/rms-1.flac")),
	} {
		err = errors.Join(err, archive.WriteHeader(&tar.Header{Name: "LibriSpeech/" + name, Size: int64(len(data))}))
		must(archive.Write(data))
	}
	for _, header := range extraMembers {
		err = errors.Join(err, archive.WriteHeader(header))
	}
	must(0, errors.Join(err, archive.Close(), stream.Close()))
	return content.Bytes()
}

// listFiles returns the files below the root, other than the lock and the cached reference.
func (p *publisher) listFiles() (paths []string) {
	must(0, fs.WalkDir(os.DirFS(p.root), ".", func(path string, entry fs.DirEntry, err error) error {
		if !entry.IsDir() && entry.Name() != lockName && !strings.HasPrefix(path, "cache/timbre/reference/") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func expectError(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("got %v, expected an error with %q", err, expected)
	}
}

func TestPullInstallsAModelThatLoadsByName(t *testing.T) {
	p := startPublisher(t)
	var announcement string
	m, err := Pull(t.Context(), "tiny", Options{Log: func(message string) {
		if p.requestCount.Load() == 0 {
			announcement = message
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(announcement, "7.9 kB for the network") || !strings.Contains(announcement, "kB for the reference") {
		t.Errorf("before any request the log said %q, expected both sizes", announcement)
	}
	var labels []string
	for _, row := range p.fittedRows {
		labels = append(labels, row.Speaker+" "+row.Session+" "+row.Sex)
	}
	if slices.Sort(labels); !slices.Equal(labels, []string{"174 2 m", "84 1 f"}) {
		t.Errorf("the reference has the labels %q", labels)
	}
	if files := p.listFiles(); !slices.Equal(files, []string{"data/timbre/models/tiny.timbre"}) {
		t.Errorf("the pull left %q", files)
	}
	if _, err := must(timbre.Load("tiny")).Embed(t.Context(), timbre.File("../examples/awb-1.flac")); err != nil {
		t.Error(err)
	}
	listed := must(ListModels())
	if len(listed) != 1 || listed[0].Licence != "CC0" || listed[0].Bytes != m.Bytes || listed[0].Report.Speakers != 2 {
		t.Errorf("listed %+v, expected %+v", listed, m)
	}

	// Neither the same network again nor a second one needs the server.
	p.requestCount.Store(0)
	must(Pull(t.Context(), "tiny", Options{}))
	must(Pull(t.Context(), tinyPath, Options{Name: "second"}))
	if p.requestCount.Load() != 0 || p.fitCount.Load() != 2 {
		t.Errorf("%d requests and %d fits, expected 0 and 2", p.requestCount.Load(), p.fitCount.Load())
	}

	expectError(t, DeleteModels("tiny", "missing"), `no model called "missing"`)
	expectError(t, DeleteModels("../models/tiny"), "cannot name a pulled model")
	must(0, errors.Join(DeleteModels("tiny", "second"), DeleteCache(t.Context())))
	if _, err := timbre.Load("tiny"); !errors.Is(err, fs.ErrNotExist) || p.listFiles() != nil || FindReference() != nil {
		t.Errorf("after deleting: %v, the files %q and the reference %v", err, p.listFiles(), FindReference())
	}
}

func TestPullTakesAHubPath(t *testing.T) {
	p := startPublisher(t)
	if m, err := Pull(t.Context(), "hf:owner/repo/onnx/v1.5.onnx", Options{}); err != nil || m.Name != "v1-5" || m.Licence != "mit" {
		t.Errorf("got %+v, %v", m, err)
	}
	output := filepath.Join(p.root, "output.timbre")
	must(Pull(t.Context(), "hf:owner/repo@0123/tiny.onnx", Options{Output: output}))
	if files := p.listFiles(); !slices.Equal(files, []string{"data/timbre/models/v1-5.timbre", "output.timbre"}) {
		t.Errorf("the pulls left %q", files)
	}
}

func TestFailedPullLeavesNothing(t *testing.T) {
	p := startPublisher(t)
	p.files[networkURL] = bytes.Repeat([]byte{1}, len(p.files[networkURL]))
	p.files[archiveURL] = bytes.Repeat([]byte{1}, len(p.files[archiveURL]))
	for source, expected := range map[string]string{
		"tiny":                         "It was deleted. Check HF_ENDPOINT",
		tinyPath:                       "Set TIMBRE_OPENSLR_URL to a mirror",
		"hf:owner/repo@0123/tiny.onnx": "hf:owner/repo@0123/tiny.onnx: ",
		"hf:owner/repo/missing.onnx":   "404 Not Found. Check the repository",
		"hf:owner/repo/../../a.onnx":   "is not of the form",
		"hf:owner/repo":                "is not of the form",
		"tinny":                        "or one of tiny",
		".":                            "is not a regular file",
	} {
		_, err := Pull(t.Context(), source, Options{})
		expectError(t, err, expected)
		if files := p.listFiles(); files != nil || FindReference() != nil {
			t.Errorf("%s left %q and the reference %v", source, files, FindReference())
		}
	}
}

func TestArchiveMembersStayInTheirDirectory(t *testing.T) {
	p := startPublisher(t, &tar.Header{Name: "../../../../escaped.flac"})
	_, err := Pull(t.Context(), tinyPath, Options{})
	expectError(t, err, "lies outside")
	if files := p.listFiles(); len(files) != 1 || filepath.Base(files[0]) != libriSpeech.Hash {
		t.Errorf("the pull left %q, expected only the archive", files)
	}

	outside := t.TempDir()
	startPublisher(t, &tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside}, &tar.Header{Name: "link/a.flac"})
	must(Pull(t.Context(), tinyPath, Options{}))
	if entries := must(os.ReadDir(outside)); len(entries) != 0 {
		t.Errorf("a member was written through a link: %v", entries)
	}
}

func TestConcurrentPullsDownloadAndFitOnce(t *testing.T) {
	p := startPublisher(t)
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() {
			if _, err := Pull(t.Context(), "tiny", Options{}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if p.requestCount.Load() != 2 || p.fitCount.Load() != 1 {
		t.Errorf("%d requests and %d fits, expected 2 and 1", p.requestCount.Load(), p.fitCount.Load())
	}
}

func TestAnotherNetworkNeverReplacesAModel(t *testing.T) {
	p := startPublisher(t)
	path := must(Pull(t.Context(), "tiny", Options{})).Path
	installed, other := must(os.ReadFile(path)), filepath.Join(p.root, "tiny.onnx")
	must(0, os.WriteFile(other, []byte("another network"), 0o600))
	_, err := Pull(t.Context(), other, Options{})
	expectError(t, err, "timbre models delete tiny")
	if !bytes.Equal(installed, must(os.ReadFile(path))) {
		t.Error("the model changed")
	}
}

func TestReferenceIsCompactLosslessAndCachedAfterAFit(t *testing.T) {
	p := startPublisher(t)
	channels := [][]float32{make([]float32, 50*referenceRate), make([]float32, 50*referenceRate)}
	for i := range channels[1] {
		channels[1][i] = float32(i%2000-1000) / (1 << 15)
	}
	var wav bytes.Buffer
	must(0, audio.WriteWAV(&wav, referenceRate, channels))
	directory := t.TempDir()
	options := Options{Reference: filepath.Join(directory, "calls.csv")}
	must(0, os.WriteFile(filepath.Join(directory, "call.wav"), wav.Bytes(), 0o600))
	must(0, os.WriteFile(options.Reference, []byte("id,speaker,session,channel,start,condition,path\n"+
		"a,Zoë Li,1,2,1,calls,call.wav\nb,Zoë Li,1,2,0,calls,call.wav\nc,Bob,1,1,0,calls,missing.wav\n"), 0o600))

	_, err := Pull(t.Context(), tinyPath, options)
	expectError(t, err, "--skip-bad")
	options.SkipBad, p.fitError = true, errors.New("too few speakers")
	_, err = Pull(t.Context(), tinyPath, options)
	expectError(t, err, "calls.csv: too few speakers")
	if FindReference() != nil || p.listFiles() != nil {
		t.Errorf("failed pulls left %q and the reference %v", p.listFiles(), FindReference())
	}

	p.fitError = nil
	must(Pull(t.Context(), tinyPath, options))
	rows := must(corpus.Read(FindReference().Path, corpus.Options{}))
	if len(rows) != 1 || rows[0].Speaker != "Zoë Li" || rows[0].Condition != "calls" || p.requestCount.Load() != 0 {
		t.Fatalf("cached %+v after %d requests", rows, p.requestCount.Load())
	}
	copied := must(readChannels(t.Context(), rows[0], 100))
	if len(copied) != 1 || !slices.Equal(copied[0], channels[1][referenceRate:][:maxSessionSeconds*referenceRate]) {
		t.Errorf("the copy has %d channels of %d samples, expected the second channel's from 1 s", len(copied), len(copied[0]))
	}
	must(0, os.Remove(rows[0].Path))
	if FindReference() != nil {
		t.Error("a reference with a missing file is offered")
	}
}

func TestSmallConditionSurvivesTheSpeakerLimit(t *testing.T) {
	var rows []corpus.Row
	for index := range 10 * maxSpeakers {
		rows = append(rows, corpus.Row{Speaker: fmt.Sprint(index), Condition: fmt.Sprint(index < 20)})
	}
	speakers := selectSpeakers(rows)
	small := slices.DeleteFunc(slices.Clone(speakers), func(own []corpus.Row) bool { return own[0].Condition != "true" })
	if len(speakers) != maxSpeakers || len(small) != 20 {
		t.Errorf("%d speakers, %d of the small condition; expected %d and 20", len(speakers), len(small), maxSpeakers)
	}
}

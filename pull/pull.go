// Package pull makes a model from a published speaker network: it downloads the network and reference speech,
// verifies both, and fits the scorer. Afterwards [example.com/timbre.Load] takes the model's name, offline.
//
// It is a package of its own so that a program which only compares voices links no HTTP client.
package pull

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"

	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/download"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
)

// Options adjust a pull. The zero value installs the model under the network's name, silently, using every core.
type Options struct {
	// Name replaces the name under which the model is installed.
	Name string
	// Output is a file to write, in place of installing the model.
	Output string
	// Reference is a corpus of clean speech with speaker labels. The default is the cached copy of the last pull's,
	// or else LibriSpeech dev-clean, which is downloaded.
	Reference string
	// RunCommands allows the shell commands of a Kaldi wav.scp in Reference.
	RunCommands bool
	// SkipBad leaves out the recordings of Reference that cannot be read.
	SkipBad bool
	// Jobs is the number of threads, or 0 for every core. The model does not depend on it.
	Jobs int
	Seed uint64
	// Progress is told that done of a stage's total steps are finished. It is called from many goroutines.
	Progress func(stage string, done, total int)
	// Log receives the sizes of downloads before they start, retries and warnings.
	Log func(message string)
}

type job struct {
	Options
	pool   parallel.Pool
	client download.Client
}

// Pull makes a model from source: the name of a [Network], hf:OWNER/REPO[@REVISION]/FILE or the path of an ONNX file.
// A model that is already installed from the same network is returned as it is, unless options.Reference is given.
// One from another network is never replaced. Concurrent pulls, in any process, run one after the other.
func Pull(ctx context.Context, source string, options Options) (*Model, error) {
	if options.Log == nil {
		options.Log = func(string) {}
	}
	j := &job{
		options, parallel.Pool{Jobs: options.Jobs, Progress: options.Progress},
		download.Client{Progress: options.Progress, Log: options.Log},
	}
	result, err := j.pull(ctx, source)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		err = fmt.Errorf("%w\nFree some space, or set XDG_CACHE_HOME and XDG_DATA_HOME to another disk", err)
	}
	return result, err
}

func (j *job) pull(ctx context.Context, sourceText string) (*Model, error) {
	if j.Name != "" && j.Output != "" {
		return nil, errors.New("a model is installed under a name or written to an output, not both")
	}
	s, err := resolveSource(ctx, sourceText, j.client)
	if err != nil {
		return nil, err
	}
	result := &Model{Path: j.Output, Origin: Origin{Source: s.text, Hash: s.file.Hash, Licence: s.licence}}
	if j.Output == "" {
		result.Name = cmp.Or(j.Name, s.defaultName)
		if result.Path, err = model.GetPulledPath(result.Name); err != nil {
			return nil, fmt.Errorf("%w; choose one with --name", err)
		}
		if err := os.MkdirAll(filepath.Dir(result.Path), 0o700); err != nil {
			return nil, fmt.Errorf("%w: set XDG_DATA_HOME to a writable directory, or write the model with -o", err)
		}
	}
	unlock, err := lockCache(ctx, j.Log)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if installed, err := j.findInstalled(result); installed != nil || err != nil {
		return installed, err
	}
	if err := outfile.Check(result.Path, outfile.Model); err != nil {
		return nil, err
	}
	if err := j.makeModel(ctx, s, result); err != nil {
		return nil, err
	}
	return result, nil
}

// findInstalled returns the installed model that makes pulling requested unnecessary, if there is one.
func (j *job) findInstalled(requested *Model) (*Model, error) {
	if _, err := os.Stat(requested.Path); j.Output != "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	switch installed := describeModel(requested.Name, requested.Path); {
	case installed.Error != "" || installed.Hash != requested.Hash || installed.Report == nil:
		return nil, fmt.Errorf("a model called %s exists, and is not from this network (%s): "+
			"choose another --name, or run 'timbre models delete %[1]s'",
			installed.Name, cmp.Or(installed.Error, installed.Source, "unknown source"))
	case j.Reference == "":
		j.Log(installed.Name + " is already pulled")
		return &installed, nil
	}
	return nil, nil
}

// makeModel writes the model to result.Path, and completes result. Cheap steps come first, so that mistakes cost little.
func (j *job) makeModel(ctx context.Context, s *source, result *Model) (err error) {
	reference, draft := FindReference(), ""
	j.logDownloads(s, reference == nil && j.Reference == "")
	if j.Reference != "" {
		absolute, _ := filepath.Abs(j.Reference) // Only its base name is kept.
		reference = &Reference{Title: filepath.Base(absolute)}
		if draft, err = j.compactReference(ctx, j.Reference, reference.Title); err != nil {
			return err
		}
		reference.Path = filepath.Join(draft, referenceTableName)
	}
	networkPath := s.localPath
	if networkPath == "" {
		if networkPath, err = s.hub.Download(ctx, s.file, getCachePath(downloadsName)); err != nil {
			return addHubAdvice(err)
		}
	}
	removeDownload := func() {
		if s.localPath == "" {
			os.Remove(networkPath)
		}
	}
	m, err := model.FromNetwork(networkPath)
	if err != nil {
		removeDownload()
		return errors.New(strings.ReplaceAll(err.Error(), networkPath, cmp.Or(s.localPath, s.text)))
	}
	if reference == nil {
		if err := j.downloadLibriSpeech(ctx); err != nil {
			return err
		}
		reference = &Reference{Title: libriSpeechCredit, Path: getCachePath(referenceName, referenceTableName)}
	} else if draft == "" {
		j.Log("using the cached reference: " + reference.Title)
	}
	if err := j.writeFitted(ctx, m, reference, result); err != nil {
		return err
	}
	if removeDownload(); draft != "" { // A corpus replaces the cached one only once a fit has accepted it.
		return installReference(draft)
	}
	return nil
}

func (j *job) logDownloads(s *source, needsReference bool) {
	var sizes []string
	if s.localPath == "" {
		sizes = append(sizes, fmt.Sprintf("%s for the network %s", humanize.Bytes(uint64(s.file.Size)), s.file.Name))
	}
	if needsReference {
		sizes = append(sizes, humanize.Bytes(uint64(libriSpeech.Size))+" for the reference speech, LibriSpeech dev-clean")
	}
	if sizes != nil {
		j.Log("downloading " + strings.Join(sizes, ", and "))
	}
}

// writeFitted fits m's scorer to the reference, and writes the model with its origin to result.Path.
func (j *job) writeFitted(ctx context.Context, m *model.Model, reference *Reference, result *Model) error {
	rows, err := corpus.Read(reference.Path, corpus.Options{})
	if err != nil {
		return err
	}
	if m, result.Report, err = fitScorer(ctx, j, m, rows); err != nil {
		return fmt.Errorf("fitting the scorer to %s: %w", reference.Title, err)
	}
	if rows := result.Report.Rows; len(rows) > 0 && rows[0].Miss > 0.5 {
		j.Log(fmt.Sprintf("the model misses %.0f%% of the right speakers even in clean speech: "+
			"check the network, or give a reference with more than %d speakers", 100*rows[0].Miss, result.Report.Speakers))
	}
	result.Reference = reference.Title
	training := &m.Trainings[len(m.Trainings)-1]
	training.Credits = fmt.Sprintf("Network: %s (licence: %s)\nScorer fitted to: %s",
		result.Source, result.Licence, result.Reference)
	if training.Settings, err = json.Marshal(result.Origin); err != nil {
		return err
	}
	if err := outfile.Write(result.Path, func(w io.Writer) error { return cmp.Or(m.Write(w), ctx.Err()) }); err != nil {
		return err
	}
	if info, err := os.Stat(result.Path); err == nil {
		result.Bytes = info.Size()
	}
	return nil
}

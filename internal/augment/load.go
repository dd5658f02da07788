package augment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tphakala/simd/f32"
	"golang.org/x/text/unicode/norm"

	"example.com/timbre/audio"
	"example.com/timbre/internal/fileio/folder"
	"example.com/timbre/internal/parallel"
)

// Noise stays in memory, so the files of a large type share a budget, and each is read from its beginning.
const (
	budgetPerType = time.Hour
	leastPerFile  = 10 * time.Second
	maxResponse   = 10 * time.Second
)

// Load reads and checks a folder of noise, with one subfolder for each type, and a folder of
// measured impulse responses. Either name may be empty. Files that are not audio are ignored.
func Load(ctx context.Context, pool parallel.Pool, noiseDir, responseDir string) (*Sources, error) {
	s := &Sources{noises: map[string]noiseType{}}
	if err := s.loadNoise(ctx, pool, noiseDir); err != nil {
		return nil, fmt.Errorf("noise: %w", err)
	}
	if responseDir == "" {
		return s, nil
	}
	names, err := listAudio(responseDir)
	if err == nil {
		s.responses, err = s.read(ctx, pool, responseDir, names, maxResponse, (*recording).checkResponse)
	}
	if err != nil {
		return nil, fmt.Errorf("impulse responses: %w", err)
	}
	return s, nil
}

func (s *Sources) loadNoise(ctx context.Context, pool parallel.Pool, dir string) error {
	types, err := listNoise(dir)
	failures := []error{err}
	for _, kind := range slices.Sorted(maps.Keys(types)) {
		if err := checkTypeName(kind); err != nil {
			return fmt.Errorf("%s: %w; rename the folder", dir, err)
		}
		most := max(budgetPerType/time.Duration(len(types[kind])), leastPerFile)
		recordings, err := s.read(ctx, pool, dir, types[kind], most, (*recording).checkNoise)
		s.noises[norm.NFC.String(kind)], failures = noiseType{recordings: recordings}, append(failures, err)
	}
	return errors.Join(failures...)
}

// Files lists the paths that Load read, so that no output replaces one.
func (s *Sources) Files() []string { return s.orEmpty().files }

func listAudio(dir string) ([]string, error) {
	names, err := folder.Recordings(dir)
	if err == nil && len(names) == 0 {
		return nil, fmt.Errorf("%s holds no audio files", dir)
	}
	slices.Sort(names)
	return names, err
}

// listNoise returns the sorted files of each type. A folder with no audio in subfolders is itself one type.
func listNoise(dir string) (map[string][]string, error) {
	if dir == "" {
		return nil, nil
	}
	names, err := listAudio(dir)
	if err != nil {
		return nil, err
	}
	types, loose := map[string][]string{}, ""
	for _, name := range names {
		if kind, _, inside := strings.Cut(name, "/"); inside {
			types[kind] = append(types[kind], name)
		} else {
			loose = name
		}
	}
	if len(types) == 0 {
		full, err := filepath.Abs(dir)
		return map[string][]string{filepath.Base(full): names}, err
	}
	if loose != "" {
		return nil, fmt.Errorf("%s lies beside the subfolders that name the types: move it into one", filepath.Join(dir, loose))
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if types[entry.Name()] != nil || folder.IsHidden(entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			return nil, fmt.Errorf("%s holds no audio files: add some, or remove it", path)
		}
	}
	return types, err
}

// read decodes the loudest channel of each file, up to a length, and reports every file that fails.
func (s *Sources) read(ctx context.Context, pool parallel.Pool, dir string, names []string, most time.Duration,
	check func(*recording) error,
) ([]*recording, error) {
	recordings, failures, paths := make([]*recording, len(names)), make([]error, len(names)), make([]string, len(names))
	err := pool.Each(ctx, len(names), func(_, i int) error {
		paths[i], recordings[i] = filepath.Join(dir, filepath.FromSlash(names[i])), &recording{name: names[i]}
		failures[i] = recordings[i].load(ctx, paths[i], most, check)
		return nil
	})
	s.files = append(s.files, paths...)
	return recordings, cmp.Or(err, errors.Join(failures...))
}

func (r *recording) load(ctx context.Context, path string, most time.Duration, check func(*recording) error) error {
	if err := r.decode(ctx, path, most); err != nil {
		return err
	}
	if len(r.samples) >= sampleAt(most, r.rate)-1 {
		path += fmt.Sprintf(" (the first %.0f s, which is what is used)", most.Seconds())
	}
	if err := check(r); err != nil {
		return fmt.Errorf("%s: %w; remove or replace it", path, err)
	}
	return nil
}

func (r *recording) decode(ctx context.Context, path string, most time.Duration) error {
	reader, err := audio.Open(ctx, path, audio.Options{End: most})
	if err != nil {
		return err
	}
	defer reader.Close()
	channels, err := reader.ReadAll()
	if err != nil {
		return err
	}
	r.rate = reader.Rate()
	r.samples = slices.MaxFunc(channels, func(a, b []float32) int { return cmp.Compare(f32.SumOfSquares(a), f32.SumOfSquares(b)) })
	return nil
}

func (r *recording) checkResponse() error {
	const dither = 2.0 / 32768
	if f32.MaxAbs(r.samples) <= dither {
		return errors.New("it is empty or silent")
	}
	return nil
}

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/corpus"
)

// A fieldSet is a published corpus of isolated words, which are joined into one clip for each take.
type fieldSet struct {
	name, title string
	pattern     string // matches the paths to use, with the groups speaker, word and take
	wordCount   int    // in each clip
	sexesPath   string // a JSON object of speakers with a "gender", if the corpus has one
	directory   string
}

func listFieldSets() []*fieldSet {
	return []*fieldSet{
		{name: "audiomnist", title: "AudioMNIST", wordCount: 8, sexesPath: "data/audioMNIST_meta.txt",
			pattern: `^data/(?P<speaker>\d+)/(?P<word>\d)_\d+_(?P<take>0|20|40)\.wav$`},
		{name: "arabic", title: "the Arabic Speech Commands Dataset", wordCount: 6,
			pattern: `^dataset/(?P<word>[^/]+)/(?P<speaker>\d+)_NO_(?P<take>01|05|10)\.wav$`},
		{name: "mandarin", title: "DSPSpeech-20", wordCount: 4,
			pattern: `^speech_data/\d+/(?P<speaker>\d+)-(?P<word>0\d|1[01])-(?P<take>01|10|20)\.wav$`},
	}
}

// listWords returns the paths of each speaker's takes, in the order of their words.
func (f *fieldSet) listWords() (map[string]map[string][]string, error) {
	pattern, speakers := regexp.MustCompile(f.pattern), map[string]map[string][]string{}
	err := fs.WalkDir(os.DirFS(f.directory), ".", func(path string, _ fs.DirEntry, err error) error {
		if match := pattern.FindStringSubmatch(path); match != nil {
			speaker, take := match[pattern.SubexpIndex("speaker")], match[pattern.SubexpIndex("take")]
			if speakers[speaker] == nil {
				speakers[speaker] = map[string][]string{}
			}
			speakers[speaker][take] = append(speakers[speaker][take], filepath.Join(f.directory, path))
		}
		return err
	})
	if err != nil || len(speakers) == 0 {
		return nil, fmt.Errorf("-%s: %s is not a checkout of %s", f.name, f.directory, f.title)
	}
	return speakers, nil
}

// joinWords makes the clips at their recorded level. Each take starts at the word after the previous take's last.
func (f *fieldSet) joinWords(ctx context.Context) ([]clip, error) {
	speakers, err := f.listWords()
	if err != nil {
		return nil, err
	}
	var metadata map[string]struct {
		Gender string `json:"gender"`
	}
	if f.sexesPath != "" {
		text, err := os.ReadFile(filepath.Join(f.directory, f.sexesPath))
		if err == nil {
			err = json.Unmarshal(text, &metadata)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.sexesPath, err)
		}
	}
	var clips []clip
	for _, speaker := range slices.Sorted(maps.Keys(speakers)) {
		for index, take := range slices.Sorted(maps.Keys(speakers[speaker])) {
			c := clip{speaker + "-" + take, speaker, take, metadata[speaker].Gender, harness.Rate, nil}
			paths := speakers[speaker][take]
			for word := range f.wordCount {
				samples, err := harness.Samples(ctx, corpus.Row{Path: paths[(index*f.wordCount+word)%len(paths)]})
				if err != nil {
					return nil, err
				}
				c.samples = append(c.samples, samples...)
			}
			clips = append(clips, c)
		}
	}
	return clips, nil
}

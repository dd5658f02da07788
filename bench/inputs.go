package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// formats are what the decoders are timed on, with ffmpeg's options for each.
var formats = []struct{ name, suffix, options string }{
	{"WAV", "16k.wav", "-ar 16000"},
	{"8 kHz µ-law WAV, resampled", "mulaw.wav", "-ar 8000 -c:a pcm_mulaw"},
	{"44.1 kHz 24-bit stereo WAV, resampled", "44k.wav", "-ar 44100 -ac 2 -c:a pcm_s24le"},
	{"FLAC", "flac", "-ar 16000"},
	{"Opus", "opus", "-c:a libopus -b:a 24k"},
	{"44.1 kHz MP3, resampled", "mp3", "-ar 44100"},
	{"AAC, through ffmpeg", "m4a", "-ar 16000"},
}

// A recipe makes the inputs whose names fit a pattern: by a command, in which $0 is the input and $1 and on are
// the pattern's groups, or else by a function.
type recipe struct {
	pattern, command string
	function         func(ctx context.Context, path string, groups []string) error
}

func (b *bench) recipes() []recipe {
	all, few, size := b.clips(b.hours), b.clips(max(b.hours/20, 0.3)), b.size(512, 200)
	gaussians, rank, _ := strings.Cut(size, "x")
	if b.tiny {
		few = all
	}
	recipes := []recipe{
		{pattern: `noise(?:-(\w+))?`, function: b.linkNoise},
		{pattern: `mixture\.toml`, function: b.writeMixture},
		{pattern: `([\d.]+)h(?:-of-(\d+)s)?\.tsv`, function: b.writeClips},
		{pattern: `(\d+)s\.wav`, function: b.writeRecording},
		{pattern: `(\d+s)\.tsv`, function: b.listRecording},
		{pattern: `(.+)\.(scp|utt2spk)`, function: b.writeKaldiList},
		{pattern: `(.+)\.(\d+)\.(ordered|shuffled)\.(pairs|trials)`, function: b.writeTrials},
		{pattern: size + `\.timbre`, command: "timbre train @" + all + ".tsv -o $0 --preset kaldi --gaussians " + gaussians + " --rank " + rank},
		// The time that extraction takes does not depend on how well a model was trained.
		{pattern: `(\d+)x(\d+)\.timbre`, command: "timbre train @" + few + ".tsv -o $0 --preset kaldi --gaussians $1 --rank $2"},
		{pattern: `(\d+)x(\d+)\.kaldi`, command: "ITERS=0 kaldi train $0 @" + few + ".scp $1 $2"},
		{pattern: `mixture\.timbre`, command: "timbre train @" + all + ".tsv -o $0 --from @" + size + ".timbre --preset kaldi --noise @noise --config @mixture.toml"},
		{pattern: `plda\.kaldi`, command: "kaldi backend $0 @" + all + ".ark @" + all + ".utt2spk " + rank},
		{pattern: `(.+)\.builtin\.npz`, command: "timbre extract @$1.tsv -o $0"},
		{pattern: `(.+)\.npz`, command: "timbre extract @$1.tsv -o $0 --model @" + size + ".timbre"},
		{pattern: `(.+)\.ark`, command: "kaldi extract @" + size + ".kaldi @$1.scp $0"},
		{pattern: `(.+)\.db`, command: "timbre speakers import @$1.builtin.npz --db $0"},
		{pattern: `((.+)\.\d+\.\w+)\.scores`, command: "timbre score @$1.pairs --enroll @$2.npz --test @$2.npz -o $0 --model @" + size + ".timbre"},
	}
	for _, f := range formats {
		recipes = append(recipes, recipe{pattern: `(\d+s)\.` + f.suffix, command: "ffmpeg -y -i @$1.wav " + f.options + " $0"})
	}
	return recipes
}

// input returns the path of an input, which it makes unless this run or an earlier one has.
func (b *bench) input(ctx context.Context, name string) (string, error) {
	path := filepath.Join(b.work, name)
	if _, err := os.Stat(path + ".made"); err == nil {
		return path, nil
	}
	for _, r := range b.recipes() {
		pattern := regexp.MustCompile("^" + r.pattern + "$")
		if !pattern.MatchString(name) {
			continue
		}
		log.Print("making ", name)
		err := os.RemoveAll(path)
		if err == nil && r.function != nil {
			err = r.function(ctx, path, pattern.FindStringSubmatch(name)[1:])
		} else if err == nil {
			_, err = b.execute(ctx, b.work, pattern.ReplaceAllString(name, r.command))
		}
		if err != nil {
			return "", fmt.Errorf("making %s: %w", name, err)
		}
		return path, os.WriteFile(path+".made", nil, 0o600)
	}
	return "", fmt.Errorf("nothing makes the input %s", name)
}

// linkNoise links all the noise, or one type.
func (b *bench) linkNoise(_ context.Context, path string, groups []string) error {
	noise, err := filepath.Abs(filepath.Join(b.noise, groups[0]))
	if err != nil {
		return err
	}
	return os.Symlink(noise, path)
}

// writeMixture sets 16 conditions: clean, and five types of noise at three levels.
func (b *bench) writeMixture(_ context.Context, path string, _ []string) error {
	const types = 5
	entries, err := os.ReadDir(b.noise)
	var conditions []string
	for _, entry := range entries {
		if entry.IsDir() && len(conditions) < types {
			conditions = append(conditions, fmt.Sprintf(`"%[1]s@20", "%[1]s@10", "%[1]s@0"`, entry.Name()))
		}
	}
	if err != nil || len(conditions) < types {
		return fmt.Errorf("%s must have a folder for each of %d types of noise", b.noise, types)
	}
	return os.WriteFile(path, fmt.Appendf(nil, `conditions = [%s]
noise_methods = ["pooled", "tied", "independent", "imap", "imap-exact", "multistyle"]
[backend]
folds = 0
`, strings.Join(conditions, ", ")), 0o600)
}

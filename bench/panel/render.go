package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"

	"example.com/timbre/audio"
	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/fileio/table"
)

// listName is the corpus table in each directory of rendered audio.
const listName = "list.tsv"

// A renderer makes the panel's WAV files. It shares no code with Timbre's own augmentation.
type renderer struct {
	cache                   *harness.Cache
	speech, noise, roomPath string
	clipLimit               int
}

// renderCondition returns the directories of the enrolment and the test side.
func (r *renderer) renderCondition(ctx context.Context, c condition) (directories [2]string, err error) {
	if c.field != nil {
		directories[0], err = r.ensureClips(c.name, fmt.Sprint(*c.field), func(string) ([]clip, error) {
			return c.field.joinWords(ctx)
		})
		return [2]string{directories[0], directories[0]}, err
	}
	for side, v := range []variant{c.enroll, c.test} {
		if directories[side], err = r.renderVariant(ctx, v); err != nil {
			break
		}
	}
	return directories, err
}

func (r *renderer) renderVariant(ctx context.Context, v variant) (string, error) {
	source, err := r.ensureClips(clean.name, fmt.Sprint(r.speech, r.clipLimit), func(string) ([]clip, error) {
		return cutClips(ctx, r.speech, r.clipLimit)
	})
	if err != nil || v == clean {
		return source, err
	}
	inputs := fmt.Sprint(filepath.Base(source), v)
	if v.noise != "" {
		inputs += r.noise
	} else if v == measuredRoom {
		inputs += r.roomPath
	}
	return r.ensureClips(v.name, inputs, func(scratch string) ([]clip, error) {
		clips, err := readClips(ctx, source)
		if err != nil {
			return nil, err
		}
		if v.seconds > 0 {
			for i, c := range clips { // Recordings open with about half a second of silence.
				clips[i].samples = c.samples[c.rate/2:][:v.seconds*c.rate]
			}
		}
		if v.noise != "" {
			err = addNoise(ctx, clips, filepath.Join(r.noise, v.noise), v.snr)
		}
		if v.script != "" {
			err = r.applyScript(ctx, clips, v, scratch)
		}
		return clips, err
	})
}

// ensureClips returns the directory of the clips that create makes, which is named by a hash of inputs.
func (r *renderer) ensureClips(name, inputs string, create func(scratch string) ([]clip, error)) (string, error) {
	directory := filepath.Join(r.cache.Directory, "audio", name+"-"+harness.HashText(inputs))
	return r.cache.Ensure(directory, func(draft string) error {
		clips, err := create(filepath.Dir(draft))
		if err != nil {
			return fmt.Errorf("rendering %s: %w", name, err)
		}
		return writeClips(draft, clips)
	})
}

// addNoise mixes a looped recording into each clip, from a seeded offset, at snr dB of mean power.
func addNoise(ctx context.Context, clips []clip, noisePath string, snr float64) error {
	noise, err := harness.Samples(ctx, corpus.Row{Path: noisePath})
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range clips {
		offset := random.IntN(len(noise))
		var speechEnergy, noiseEnergy float64
		for i, sample := range c.samples {
			value := noise[(offset+i)%len(noise)]
			speechEnergy += float64(sample * sample)
			noiseEnergy += float64(value * value)
		}
		gain := float32(math.Sqrt(speechEnergy/noiseEnergy) * math.Pow(10, -snr/20))
		for i := range c.samples {
			c.samples[i] += gain * noise[(offset+i)%len(noise)]
		}
		normalizePeak(c.samples)
	}
	return nil
}

// applyScript runs v.script once on all clips joined, because starting ffmpeg costs more than coding a clip.
// A second of silence after each clip absorbs codec delay and reverberation. The clips keep the output's rate.
func (r *renderer) applyScript(ctx context.Context, clips []clip, v variant, scratch string) error {
	var joined []float32
	for _, c := range clips {
		joined = append(append(joined, c.samples...), make([]float32, c.rate)...)
	}
	if err := writeWAV(filepath.Join(scratch, "in.wav"), harness.Rate, joined); err != nil {
		return err
	}
	command := exec.CommandContext(ctx, "sh", "-c", v.script)
	command.Dir, command.Env = scratch, append(os.Environ(), "ROOM="+r.roomPath)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", v.script, err, output)
	}
	rate, samples, err := readWAV(ctx, filepath.Join(scratch, "out.wav"))
	if err != nil {
		return err
	}
	stride := (clipSeconds + 1) * rate
	if excess := float64(len(samples)-len(clips)*stride) / float64(rate); math.Abs(excess) > 0.5 {
		return fmt.Errorf("%s changed the duration by %.2f s", v.script, excess)
	}
	for i := range clips {
		clips[i].rate, clips[i].samples = rate, samples[i*stride:][:clipSeconds*rate]
		if v.normalize {
			normalizePeak(clips[i].samples)
		}
	}
	return nil
}

func readClips(ctx context.Context, directory string) ([]clip, error) {
	rows, err := corpus.Read(filepath.Join(directory, listName), corpus.Options{})
	if err != nil {
		return nil, err
	}
	clips := make([]clip, len(rows))
	for i, row := range rows {
		rate, samples, err := readWAV(ctx, row.Path)
		if err != nil {
			return nil, err
		}
		clips[i] = clip{row.ID, row.Speaker, row.Session, row.Sex, rate, samples}
	}
	return clips, nil
}

func writeClips(directory string, clips []clip) error {
	if err := os.Mkdir(directory, 0o777); err != nil {
		return err
	}
	var rows [][]string
	for _, c := range clips {
		rows = append(rows, []string{c.id, c.speaker, c.session, c.sex, c.id + ".wav"})
		if err := writeWAV(filepath.Join(directory, c.id+".wav"), c.rate, c.samples); err != nil {
			return err
		}
	}
	return outfile.Write(filepath.Join(directory, listName), func(w io.Writer) error {
		return table.Write(w, []string{"id", "speaker", "session", "sex", "path"}, rows)
	})
}

// readWAV returns the first channel at the file's own rate.
func readWAV(ctx context.Context, path string) (rate int, samples []float32, err error) {
	reader, err := audio.Open(ctx, path, audio.Options{})
	if err != nil {
		return 0, nil, err
	}
	defer reader.Close()
	channels, err := reader.ReadAll()
	if err != nil {
		return 0, nil, err
	}
	return reader.Rate(), channels[0], nil
}

func writeWAV(path string, rate int, samples []float32) error {
	return outfile.Write(path, func(w io.Writer) error { return audio.WriteWAV(w, rate, [][]float32{samples}) })
}

package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"

	"example.com/timbre/audio"
	"example.com/timbre/internal/fileio/outfile"
)

const rate = 16000

// takeSuffix ends the names of clips that were cut from one recording.
var takeSuffix = regexp.MustCompile(`(-[A-Z])?\.\w+$`)

// splitNoise deals a type's recordings into two folders in turn. Clips of one recording stay together.
func splitNoise(dir, noise, kind string) (parts [2]string, err error) {
	files, err := filepath.Glob(filepath.Join(noise, kind, "*"))
	parts = [2]string{filepath.Join(dir, "0", kind), filepath.Join(dir, "1", kind)}
	recordings, last := 0, ""
	for _, file := range files {
		if name := takeSuffix.ReplaceAllString(file, ""); name != last {
			recordings, last = recordings+1, name
		}
		err = errors.Join(err, link(parts[(recordings-1)%2], file))
	}
	if recordings < 2 {
		return parts, fmt.Errorf("%s needs two recordings of %s or more", noise, kind)
	}
	return parts, err
}

// link makes a folder of links.
func link(dir string, targets ...string) error {
	failures := []error{os.MkdirAll(dir, 0o777)}
	for _, target := range targets {
		absolute, err := filepath.Abs(target)
		failures = append(failures, err, os.Symlink(absolute, filepath.Join(dir, filepath.Base(target))))
	}
	return errors.Join(failures...)
}

// writeCrickets makes two minutes of two choruses, each of trilled chirps between 2 and 3.4 kHz.
func writeCrickets(dir string) (parts [2]string, err error) {
	const insects, seconds = 12, 120
	for part := range parts {
		random, samples := rand.New(rand.NewPCG(1, uint64(part))), make([]float32, seconds*rate)
		for range insects {
			pitch, trill, chirp := 2000+1400*random.Float64(), 25+30*random.Float64(), 1.5+3*random.Float64()
			for i := range samples {
				turn := 2 * math.Pi * float64(i) / rate
				samples[i] += float32(max(0, math.Sin(chirp*turn)) * max(0, math.Sin(trill*turn)) * math.Sin(pitch*turn) / insects)
			}
		}
		parts[part] = filepath.Join(dir, fmt.Sprint(part), "crickets")
		err = errors.Join(err, writeWAV(parts[part], samples))
	}
	return parts, err
}

// writeHorn makes the response of a horn loudspeaker: three narrow resonances.
func writeHorn(dir string) error {
	const width = 60 // Hz
	samples := make([]float32, rate/10)
	for _, pitch := range []float64{650, 1250, 1900} {
		for i := range samples {
			t := float64(i) / rate
			samples[i] += float32(0.2 * math.Exp(-math.Pi*width*t) * math.Sin(2*math.Pi*pitch*t))
		}
	}
	return writeWAV(dir, samples)
}

func writeWAV(dir string, samples []float32) error {
	return errors.Join(os.MkdirAll(dir, 0o777), outfile.Write(filepath.Join(dir, "sound.wav"), func(w io.Writer) error {
		return audio.WriteWAV(w, rate, [][]float32{samples})
	}))
}

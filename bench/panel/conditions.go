package main

import (
	"fmt"
	"slices"
	"strings"
)

// A variant is the evaluation speech after one degradation. The zero value of each field leaves the speech unchanged.
type variant struct {
	name      string
	seconds   int    // the length to crop each clip to
	noise     string // a path below the noise directory
	snr       float64
	script    string // shell commands that read in.wav and write out.wav
	normalize bool   // restore each clip's peak after script
}

const (
	ffmpeg    = "ffmpeg -nostdin -v error -threads 1 -i "
	crowdPath = "restaurant/restaurant_stephan.flac"
)

func encodeWithSox(name, options, extension, effects string) variant {
	return variant{name: name, script: fmt.Sprintf(
		"sox -R in.wav %s coded.%s %s && sox -R coded.%[2]s -e signed -b 16 out.wav", options, extension, effects)}
}

func encodeWithFFmpeg(name, options, extension string) variant {
	return variant{name: name, script: fmt.Sprintf(
		"%sin.wav %s coded.%s && %[1]scoded.%[3]s -ar 16000 out.wav", ffmpeg, options, extension)}
}

var (
	clean = variant{name: "clean"}
	opus  = encodeWithFFmpeg("opus", "-c:a libopus -b:a 16k", "opus")

	noises = []variant{
		{name: "crowd10", noise: crowdPath, snr: 10},
		{name: "crowd0", noise: crowdPath, snr: 0},
		{name: "road5", noise: "car/nyc_street.flac", snr: 5},
		{name: "fan5", noise: "machine/compressor_motor_02.flac", snr: 5},
	}
	measuredRoom = variant{name: "room", normalize: true, script: ffmpeg + `in.wav -i "$ROOM" -filter_complex ` +
		`"[1]pan=mono|c0=c0,aresample=16000[room];[0][room]afir" -c:a pcm_f32le out.wav`}
	syntheticRoom = variant{name: "room", normalize: true, script: "sox -R in.wav out.wav gain -6 reverb 60 50 70"}

	crops = []variant{{name: "2s", seconds: 2}, {name: "2s-crowd10", seconds: 2, noise: crowdPath, snr: 10}}

	channels = []variant{
		{name: "8khz", script: "sox -R in.wav -r 8000 out.wav"},
		encodeWithSox("telephone", "-e u-law", "wav", "gain -3 sinc 300-3400 rate 8000"),
		encodeWithSox("amr", "-r 8000 -C 0", "amr-nb", ""),
		{name: "highpass", script: "sox -R in.wav out.wav gain -3 sinc 300"},
		{name: "clipped", script: "sox -R in.wav out.wav gain 35"},
		encodeWithFFmpeg("mp3", "-b:a 24k", "mp3"),
		encodeWithFFmpeg("speex", "-c:a libspeex -b:a 10k", "ogg"),
		encodeWithSox("gsm", "-r 8000", "gsm", ""),
		encodeWithSox("adpcm", "-r 8000 -e ima-adpcm", "wav", ""),
		encodeWithFFmpeg("aac", "-c:a aac -aac_coder fast -b:a 16k", "m4a"),
		{name: "afftdn", script: ffmpeg + "in.wav -af afftdn=nr=20:nf=-30 out.wav"},
		{name: "lowpass", script: "sox -R in.wav out.wav gain -3 sinc -4300"},
	}
)

// The groups of conditions. All but the last two make up the panel's mean.
const (
	groupClean         = "Clean"
	groupNoise         = "Noise"
	groupShort         = "Short"
	groupSharedChannel = "Shared channel"
	groupCrossChannel  = "Cross channel"
	groupSharedNoise   = "Shared noise"
	groupOpus          = "Opus"
	groupField         = "Field"
)

// A condition is the variants of the two sides of a trial, or else a field set.
type condition struct {
	name, group  string
	enroll, test variant
	field        *fieldSet
}

// listConditions returns the panel in the order of the report, with a condition for each of fieldSets.
func listConditions(room variant, fieldSets []*fieldSet) (conditions []condition) {
	add := func(group string, shared bool, variants ...variant) {
		for _, v := range variants {
			c := condition{name: v.name, group: group, enroll: clean, test: v}
			if shared {
				c.name, c.enroll = "both-"+v.name, v
			}
			conditions = append(conditions, c)
		}
	}
	environments := append(slices.Clone(noises), room)
	add(groupClean, false, clean)
	add(groupNoise, false, environments...)
	add(groupShort, false, crops...)
	add(groupSharedChannel, true, channels...)
	add(groupCrossChannel, false, channels...)
	add(groupSharedNoise, true, environments...)
	add(groupOpus, false, opus)
	for _, set := range fieldSets {
		conditions = append(conditions, condition{name: set.name, group: groupField, field: set})
	}
	return conditions
}

// selectConditions keeps the conditions with the given names, or all of them if names is empty.
func selectConditions(conditions []condition, names []string) ([]condition, error) {
	if len(names) == 0 {
		return conditions, nil
	}
	var known []string
	for _, c := range conditions {
		known = append(known, c.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown condition %q: expected one of %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(conditions, func(c condition) bool { return !slices.Contains(names, c.name) }), nil
}

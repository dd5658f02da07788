// Command panel measures error rates on real speech in noise, in rooms and through the channels of sox and ffmpeg.
//
//	go run ./bench/panel -speech CORPUS -noise DIR -cache DIR [MODEL[@PROGRAM]...]
//
// It prints a Markdown table for each model. README.md describes the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"example.com/timbre/bench/internal/harness"
)

type settings struct {
	speech, noise, room, cache, limits string
	fieldSets                          []*fieldSet
	conditions, systems                []string
	clipLimit, jobs                    int
	reuse, update, renderOnly, asJSON  bool
}

func main() {
	log.SetFlags(0)
	harness.Main("panel", func(ctx context.Context) error {
		s, err := parseFlags(os.Args[1:])
		if err != nil {
			return err
		}
		return runPanel(ctx, s, os.Stdout)
	})
}

func parseFlags(args []string) (settings, error) {
	s := settings{fieldSets: listFieldSets()}
	flags := flag.NewFlagSet("panel", flag.ExitOnError)
	addPath := func(path *string, name, usage string) {
		flags.Func(name, usage, func(value string) (err error) {
			*path, err = filepath.Abs(value)
			return err
		})
	}
	addPath(&s.speech, "speech", "`corpus` of evaluation speakers, such as LibriSpeech/test-clean")
	addPath(&s.noise, "noise", "`directory` of the evaluation noise")
	addPath(&s.room, "room", "audio `file` of a room's impulse response (default: sox's reverb)")
	addPath(&s.cache, "cache", "`directory` for audio and embeddings, which later runs reuse")
	addPath(&s.limits, "limits", "`file` of limits: measure its conditions, and fail if a rate is above its limit")
	for _, set := range s.fieldSets {
		addPath(&set.directory, set.name, "`directory` with a checkout of "+set.title)
	}
	flags.Func("conditions", "`names` of conditions, separated by commas (default: all)", func(value string) error {
		s.conditions = strings.Split(value, ",")
		return nil
	})
	flags.IntVar(&s.clipLimit, "clips", 4, "maximum `count` of clips for each speaker")
	flags.IntVar(&s.jobs, "jobs", runtime.NumCPU(), "`count` of threads")
	flags.BoolVar(&s.reuse, "reuse", false, "reuse embeddings that another build made with the same embedder")
	flags.BoolVar(&s.update, "update", false, "rewrite the -limits file from this run")
	flags.BoolVar(&s.renderOnly, "render", false, "only render the audio")
	flags.BoolVar(&s.asJSON, "json", false, "print a line of JSON for each model")
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	if s.systems = flags.Args(); len(s.systems) == 0 {
		s.systems = []string{"builtin"}
	}
	s.fieldSets = slices.DeleteFunc(s.fieldSets, func(set *fieldSet) bool { return set.directory == "" })
	switch {
	case s.speech == "" || s.noise == "" || s.cache == "":
		return s, errors.New("-speech, -noise and -cache are required; -help lists the flags")
	case s.jobs < 1 || s.clipLimit < 2:
		return s, fmt.Errorf("-jobs must be at least 1 and -clips at least 2, not %d and %d", s.jobs, s.clipLimit)
	case s.update && s.limits == "":
		return s, errors.New("-update requires -limits")
	case s.limits != "" && len(s.systems) > 1:
		return s, fmt.Errorf("-limits takes one model, not %d", len(s.systems))
	}
	return s, nil
}

func runPanel(ctx context.Context, s settings, output io.Writer) (err error) {
	var limits []row
	if s.limits != "" && (!s.update || s.conditions == nil) {
		if limits, err = readLimits(s.limits); err != nil {
			return err
		}
		for _, limit := range limits {
			s.conditions = append(s.conditions, limit.Name) // Duplicates do no harm.
		}
	}
	room := syntheticRoom
	if s.room != "" {
		room = measuredRoom
	}
	conditions, err := selectConditions(listConditions(room, s.fieldSets), s.conditions)
	if err != nil {
		return err
	}
	cache, err := harness.OpenCache(s.cache)
	if err != nil {
		return err
	}
	defer cache.Close()
	r := &renderer{cache, s.speech, s.noise, s.room, s.clipLimit}
	directories := make([][2]string, len(conditions))
	for i, c := range conditions {
		if directories[i], err = r.renderCondition(ctx, c); err != nil {
			return err
		}
	}
	if s.renderOnly {
		return nil
	}
	buildProgram := sync.OnceValues(func() (string, error) { return harness.Build(ctx, cache.Scratch) })
	var result report
	for _, name := range s.systems {
		system, err := openSystem(ctx, name, s, cache, buildProgram)
		if err != nil {
			return err
		}
		if result, err = measureSystem(ctx, system, conditions, directories); err != nil {
			return err
		}
		if s.asJSON {
			err = json.NewEncoder(output).Encode(result)
		} else {
			_, err = fmt.Fprintln(output, formatReport(result))
		}
		if err != nil {
			return err
		}
	}
	if s.update {
		return writeLimits(s.limits, result.Conditions)
	}
	return checkLimits(limits, result.Conditions)
}

func measureSystem(ctx context.Context, s *system, conditions []condition, directories [][2]string) (report, error) {
	result := report{System: s.name, Threshold: s.threshold}
	for i, c := range conditions {
		trials, err := s.scoreTrials(ctx, directories[i])
		if err != nil {
			return result, fmt.Errorf("%s: %w", c.name, err)
		}
		line := row{Name: c.name, Group: c.group}
		if line.Rates, err = computeRates(trials, s.threshold); err != nil {
			return result, fmt.Errorf("%s: %w", c.name, err)
		}
		for _, t := range trials {
			if t.isTarget {
				line.TargetCount++
			}
		}
		line.ImpostorCount = len(trials) - line.TargetCount
		result.Conditions = append(result.Conditions, line)
	}
	result.Groups = summarizeGroups(result.Conditions)
	return result, nil
}

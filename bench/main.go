// Command bench times Timbre's commands and packages, beside Kaldi where that does the same job.
//
//	go run ./bench [flags] CORPUS NOISE PEER
//
// README.md has the method. Results go to standard output as Markdown tables.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"

	"example.com/timbre/bench/internal/harness"
)

type settings struct {
	corpus, noise, peer, work string
	only                      *regexp.Regexp
	repeats, wideRepeats      int
	hours, trainHours         float64
	tiny                      bool
}

func main() {
	log.SetFlags(log.Ltime)
	harness.Main("bench", func(ctx context.Context) error {
		s, err := parse(os.Args[1:])
		if err != nil {
			return err
		}
		return run(ctx, s, os.Stdout)
	})
}

func parse(args []string) (s settings, err error) {
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.Usage = func() {
		fmt.Fprintln(flags.Output(), "usage: go run ./bench [flags] CORPUS NOISE PEER")
		flags.PrintDefaults()
	}
	only := flags.String("only", "", "`pattern` that chooses rows by \"heading: work\", such as ^Beside.*Scoring")
	flags.StringVar(&s.work, "work", "", "`folder` that keeps the inputs for another run (default: a temporary one)")
	flags.IntVar(&s.repeats, "repeats", 3, "runs of each command; the median counts. 0 only makes the inputs")
	flags.IntVar(&s.wideRepeats, "wide-repeats", 0, "runs of each command after the first two tables (default: -repeats)")
	flags.Float64Var(&s.hours, "hours", 6, "hours of audio to extract")
	flags.Float64Var(&s.trainHours, "train-hours", 6, "hours of audio to train on beside Kaldi")
	flags.BoolVar(&s.tiny, "tiny", false, "shrink every input and model, to check that the benchmark runs")
	if err := flags.Parse(args); err != nil {
		return s, err
	}
	if flags.NArg() != 3 {
		flags.Usage()
		return s, errors.New("give a corpus, a folder of noise and the peer's location, after any flags")
	}
	s.corpus, s.noise, s.peer = flags.Arg(0), flags.Arg(1), flags.Arg(2)
	if min(s.repeats, s.wideRepeats) < 0 || !(min(s.hours, s.trainHours) > 0) {
		return s, errors.New("repeats and hours must be positive")
	}
	s.wideRepeats = cmp.Or(s.wideRepeats, s.repeats)
	s.only, err = regexp.Compile(*only)
	return s, err
}

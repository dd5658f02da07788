// Command adapt measures what adapting gains on speakers, noise and channels that it never saw.
//
//	go run ./bench/adapt -train TABLE -noise DIR -eval TABLE -work DIR
//
// Results go to standard output as a Markdown table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
)

const allCases = "default/helicopter,default/rain,multistyle/helicopter,multistyle/rain,clean/helicopter,clean/rain,crickets,horn-rir,horn-unlabelled,horn-labelled"

type settings struct{ train, noise, eval, work, model, cases string }

func main() {
	log.SetFlags(0)
	var s settings
	flag.StringVar(&s.train, "train", "", "`table` of the training speech, which is also the reference")
	flag.StringVar(&s.noise, "noise", "", "`folder` of the training noise")
	flag.StringVar(&s.eval, "eval", "", "`table` of the evaluation speech")
	flag.StringVar(&s.work, "work", "", "`folder` in which trained models are kept and reused")
	flag.StringVar(&s.model, "model", "", "model `file` for the cases that train none (default: the built-in one)")
	flag.StringVar(&s.cases, "cases", allCases, "`names` of the cases; default/TYPE and multistyle/TYPE train a model without that noise, and clean/TYPE one without any")
	flag.Parse()
	harness.Main("adapt", func(ctx context.Context) error { return run(ctx, s, os.Stdout) })
}

// bench holds what the cases share.
type bench struct {
	settings
	trainRows []corpus.Row
	scratch   string
	given     *model.Model
	protocol  *protocol
}

func run(ctx context.Context, s settings, out io.Writer) (err error) {
	if s.train == "" || s.noise == "" || s.eval == "" || s.work == "" {
		return errors.New("-train, -noise, -eval and -work are needed; -help lists the flags")
	}
	b := &bench{settings: s}
	if s.model == "" {
		b.given, err = model.Builtin()
	} else {
		b.given, err = model.Load(s.model)
	}
	if err = errors.Join(err, os.MkdirAll(s.work, 0o777)); err != nil {
		return err
	}
	if b.trainRows, err = corpus.Read(s.train, corpus.Options{}); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp(s.work, "scratch-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if b.protocol, err = newProtocol(ctx, s.eval, b.given); err != nil {
		return err
	}
	defer b.protocol.recordings.Close()
	fmt.Fprint(out, "| Case | Enrolment, test | EER | Change | Misses | False accepts | Cllr |\n|---|---|--:|--:|--:|--:|--:|\n")
	for name := range strings.SplitSeq(s.cases, ",") {
		e, err := b.experiment(ctx, name)
		if err == nil {
			err = b.protocol.measure(ctx, name, e, out)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

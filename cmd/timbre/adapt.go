package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/adapt"
	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/model"
	"example.com/timbre/pull"
)

type adaptFlags struct {
	output, method, channel string
	noise, rir, reference   string
	domain, labels          string
	unlabelled, skipBad     bool
}

func (a *app) adaptCommand() *cobra.Command {
	var f adaptFlags
	cmd := &cobra.Command{
		Use:   "adapt -o MODEL",
		Short: "Fit a model to your site's noise, rooms or microphones",
		Long: fmt.Sprintf(`Writes a copy of the model that knows your site. The embedder stays as it is, so
stored voiceprints stay valid. Error rates before and after are printed where there
are labels, and a model that they show to be no better is not written.

--noise (at least %d s) and --rir need a --reference of clean speech with labels, such
as the training corpus. --domain takes recordings from the site, or their embeddings,
with or without labels. Either corpus needs %d recordings or more.

%s`, adapt.LeastNoiseSeconds, adapt.LeastRecordings, corpusHelp),
		Example: `  timbre adapt --noise factory/ --reference train.tsv -o factory.timbre
  timbre adapt --domain calls/ -o calls.timbre
  timbre speakers switch calls.timbre`,
		Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(); err != nil {
				return usageError(cmd, err)
			}
			return a.adapt(cmd.Context(), f)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "model `file` to write")
	flags.StringVar(&f.noise, "noise", "", "`folder` of the site's noise")
	flags.StringVar(&f.rir, "rir", "", "`folder` of the site's impulse responses")
	flags.StringVar(&f.reference, "reference", "",
		"`corpus` of clean speech with speaker labels, for --noise and --rir (default: the one that pull cached)")
	flags.StringVar(&f.domain, "domain", "", "`corpus` of recordings from the site, or a file of their embeddings")
	flags.StringVar(&f.labels, "labels", "", "`table` or Kaldi data directory with the speakers of those embeddings")
	flags.BoolVar(&f.unlabelled, "unlabelled", false, "ignore the speakers of --domain, as for folders that are not people")
	flags.BoolVar(&f.skipBad, "skip-bad", false, "leave out recordings that cannot be read, and labels without a vector")
	methodFlag(cmd, &f.method)
	channelFlag(cmd, &f.channel)
	a.corpusFlags(cmd)
	require(cmd, "output")
	return cmd
}

func (f *adaptFlags) check() error {
	simulated := f.noise != "" || f.rir != ""
	format, _ := corpus.EmbeddingsFormat(f.domain)
	switch {
	case !simulated && f.domain == "":
		return errors.New("missing --noise, --rir or --domain")
	case simulated && f.reference == "" && pull.FindReference() == nil:
		return errors.New("missing --reference: clean speech with speaker labels, to put in the site's noise and " +
			"rooms. 'timbre pull' caches one")
	case !simulated && f.reference != "":
		return errors.New("--reference has no use without --noise or --rir")
	case f.unlabelled && (f.domain == "" || f.labels != ""):
		return errors.New("--unlabelled needs --domain, and no --labels")
	case f.labels != "" && format == "":
		return errors.New("--labels is for a --domain that is an .npz, .ark or .scp of embeddings")
	}
	return nil
}

// adaptStep adapts the job's model, or returns none if that would be no better.
type adaptStep func() (*model.Model, *adapt.Report, error)

func (a *app) adapt(ctx context.Context, f adaptFlags) error {
	original, err := a.loadModel()
	if err != nil {
		return err
	}
	job := &adapt.Job{Model: original, Method: f.method, Seed: a.seed, Pool: a.pool(), SkipBad: f.skipBad, Warn: func(message string) { a.warn("%s", message) }}
	steps, err := a.planAdapting(ctx, job, f)
	if err != nil {
		return err
	}
	var result struct {
		Output string          `json:"output,omitempty"`
		Steps  []*adapt.Report `json:"steps"`
	}
	var text string
	for _, step := range steps {
		adapted, report, err := step()
		if err != nil {
			return err
		}
		if result.Steps, text = append(result.Steps, report), text+report.Text(); adapted != nil {
			job.Model = adapted
		} else {
			text += "That is no better, and is left out.\n"
		}
	}
	if job.Model == original {
		defer a.warn("%s is not written: keep the model that you have, or give it more data", f.output)
		return errors.Join(a.print(result, text), exitFailure)
	}
	if err := outfile.Write(f.output, func(w io.Writer) error { return errors.Join(job.Model.Write(w), ctx.Err()) }); err != nil {
		return err
	}
	result.Output = f.output
	return a.print(result, fmt.Sprintf("%sWrote %s, with %s adapted.", text, f.output, result.Steps[0].Method))
}

// planAdapting reads and checks the lists, before any long work. The site's own recordings come last, since they hold its noise too.
func (a *app) planAdapting(ctx context.Context, job *adapt.Job, f adaptFlags) (steps []adaptStep, err error) {
	selected, err := parsePart(f.channel, "", "")
	if err = errors.Join(err, job.Check()); err != nil {
		return nil, err
	}
	add := func(source string, step adaptStep) {
		steps = append(steps, func() (*model.Model, *adapt.Report, error) {
			m, report, err := step()
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", source, err)
			}
			return m, report, nil
		})
	}
	var sources *augment.Sources
	if f.noise != "" || f.rir != "" {
		rows, err := a.readAdaptingReference(f.reference, selected)
		if err != nil {
			return nil, err
		}
		if sources, err = augment.Load(ctx, job.Pool, f.noise, f.rir); err != nil {
			return nil, err
		}
		if err := adapt.CheckNoise(sources); err != nil {
			return nil, fmt.Errorf("%s: %w", f.noise, err)
		}
		add(cmp.Or(f.reference, "the cached reference"),
			func() (*model.Model, *adapt.Report, error) { return job.Noise(ctx, sources, rows) })
	}
	if f.domain != "" {
		rows, set, err := a.readDomain(f)
		if err != nil {
			return nil, err
		}
		selected.apply(rows)
		add(f.domain, func() (*model.Model, *adapt.Report, error) { return job.Domain(ctx, rows, set) })
	}
	return steps, a.checkOutput(f.output, outfile.Model, sources.Files()...)
}

// readAdaptingReference lists the corpus at path or, if path is empty, the reference that pull cached.
func (a *app) readAdaptingReference(path string, selected part) ([]corpus.Row, error) {
	if path == "" {
		if cached := pull.FindReference(); cached != nil {
			a.warn("using the cached reference: %s", cached.Title)
			return a.readCorpus(cached.Path)
		}
	}
	rows, err := a.readCorpus(path)
	selected.apply(rows)
	return rows, err
}

// readDomain lists the site's recordings. The set is nil unless they are embeddings.
func (a *app) readDomain(f adaptFlags) (rows []corpus.Row, set *embedding.Set, err error) {
	if format, _ := corpus.EmbeddingsFormat(f.domain); format == "" {
		rows, err = a.readCorpus(f.domain)
	} else if set, err = a.readEmbeddings(f.domain); err == nil && f.labels != "" {
		rows, err = a.readLabels(f.labels)
	} else if err == nil {
		rows = make([]corpus.Row, len(set.IDs))
		for i, id := range set.IDs {
			if rows[i].ID, rows[i].Session = id, id; set.Speakers != nil {
				rows[i].Speaker = set.Speakers[i]
			}
		}
	}
	for i := 0; f.unlabelled && i < len(rows); i++ {
		rows[i].Speaker = ""
	}
	return rows, set, err
}

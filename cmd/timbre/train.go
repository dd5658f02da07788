package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/fileio/table"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/train"
)

type trainFlags struct {
	output, preset, config, from string
	noise, rir, labels, credits  string
	channel                      string
	work                         workFlags
	gaussians, rank              int
	methods                      []string
	embedder                     string
	skipBad, join                bool
	given                        func(flag string) bool
}

func (a *app) trainCommand() *cobra.Command {
	var f trainFlags
	cmd := &cobra.Command{
		Use:   "train CORPUS -o MODEL",
		Short: "Train a model on recordings or embeddings",
		Long: `Trains an embedder and calibrated back ends, and writes them as one file. The same
corpus, settings and seed give the same bytes, whatever --jobs is. If it is stopped,
the same command goes on from where it was. A corpus of under 40 speakers keeps the
built-in embedder and default method, unless --preset, --config, --gaussians or --rank
asks for new ones.

` + corpusHelp + ` It may also be an .npz, .ark or .scp
of any toolkit's embeddings, which trains back ends alone.`,
		Example: `  timbre train train.tsv --noise noise/ -o model.timbre
  timbre train voices/ --preset kaldi --gaussians 256 --rank 100 -o small.timbre
  timbre train calls.csv --from builtin -o calls.timbre
  timbre train train.tsv --embedder resnet34.onnx -o resnet34.timbre
  timbre train xvectors.npz --labels speakers.csv -o xvectors.timbre`,
		Args: arguments("CORPUS"),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.given = cmd.Flags().Changed
			if err := f.check(args[0]); err != nil {
				return usageError(cmd, err)
			}
			return a.train(cmd.Context(), args[0], f)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "model `file` to write")
	flags.StringVar(&f.preset, "preset", train.DefaultPreset, "`name` of the recipe: "+strings.Join(train.Presets(), ", "))
	flags.StringVar(&f.config, "config", "", "TOML `file` of settings that replace the preset's")
	flags.IntVar(&f.gaussians, "gaussians", 0, "size of the background model (default: the preset's)")
	flags.IntVar(&f.rank, "rank", 0, "length of the i-vector (default: the preset's)")
	flags.StringSliceVar(&f.methods, "method", nil, "`names` of the back ends to train, the default first (default: the preset's)")
	flags.StringVar(&f.from, "from", "", "`model` whose embedder to keep, or "+builtinName+": only back ends are trained")
	flags.StringVar(&f.embedder, "embedder", "", "ONNX `file` of a speaker network to use as the encoder")
	flags.BoolVar(&f.join, "join", false, "keep the vectors of --from or of the built-in model too, and join the network's to them")
	flags.StringVar(&f.noise, "noise", "", "`folder` of noise, with one subfolder for each type")
	flags.StringVar(&f.rir, "rir", "", "`folder` of measured room impulse responses")
	flags.StringVar(&f.labels, "labels", "", "`table` or Kaldi data directory with the speakers and conditions of embeddings")
	flags.StringVar(&f.credits, "credits", "", "text `file` about the training data, which the model carries")
	channelFlag(cmd, &f.channel)
	flags.BoolVar(&f.skipBad, "skip-bad", false, "leave out recordings that cannot be read, and labels without a vector")
	a.addWorkFlags(cmd, &f.work)
	a.corpusFlags(cmd)
	require(cmd, "output")
	return cmd
}

// check refuses flags that would have no effect.
func (f *trainFlags) check(source string) error {
	refuse := func(why string, flags ...string) error {
		if i := slices.IndexFunc(flags, f.given); i >= 0 {
			return fmt.Errorf("--%s has no use here: %s", flags[i], why)
		}
		return nil
	}
	err := refuse("to keep a model's embedder, use --from", "model")
	if f.embedder == "" {
		err = cmp.Or(err, refuse("it is for the network that --embedder names", "join"))
	} else {
		err = cmp.Or(err, refuse("--embedder trains no i-vectors; to join it with your own, train those first and give them as --from", "gaussians", "rank"))
		f.from = cmp.Or(f.from, builtinName)
	}
	if f.from != "" {
		err = cmp.Or(err, refuse("--from keeps the embedder as it is", "gaussians", "rank"))
	}
	if format, _ := corpus.EmbeddingsFormat(source); format != "" {
		return cmp.Or(err, refuse("it needs audio, and "+source+" holds embeddings", "gaussians", "rank", "noise", "rir", "channel", "embedder"))
	}
	return cmp.Or(err, refuse("it is for an .npz, .ark or .scp of embeddings", "labels"))
}

func (f *trainFlags) settings() (train.Config, error) {
	config, err := train.Preset(f.preset)
	if err == nil && f.config != "" {
		err = config.Override(f.config)
	}
	if err == nil && f.credits != "" {
		var lines []string
		err = table.FileLines(f.credits, func(_ int, line []byte) error {
			lines = append(lines, string(line))
			return nil
		})
		config.Credits = strings.TrimSpace(strings.Join(lines, "\n"))
	}
	if f.given("gaussians") {
		config.IVector.Gaussians = f.gaussians
	}
	if f.given("rank") {
		config.IVector.Rank = f.rank
	}
	if len(f.methods) > 0 {
		config.Methods, config.NoiseMethods = f.methods, f.methods
	}
	if err != nil {
		return config, err
	}
	return config, config.Validate()
}

func (a *app) train(ctx context.Context, source string, f trainFlags) error {
	job := &train.Job{Seed: a.seed, Pool: a.pool(), SkipBad: f.skipBad, Warn: a.warnOf}
	var err error
	if job.Config, err = f.settings(); err != nil {
		return err
	}
	if f.from != "" {
		job.From, err = model.Open(f.from)
	}
	if err == nil && f.embedder != "" {
		job.From, err = job.From.WithNetwork(f.embedder, f.join)
	}
	if err != nil {
		return err
	}
	a.inputs = append(a.inputs, f.config, f.credits, f.from, f.embedder)
	run := a.trainOnAudio
	if format, _ := corpus.EmbeddingsFormat(source); format != "" {
		run = a.trainOnEmbeddings
	}
	return a.withWork(ctx, f.work, f.output, func(work *shard.Work) error {
		job.Work = work
		m, err := run(ctx, job, source, f)
		if err != nil {
			return err
		}
		return a.saveModel(m, f.output)
	})
}

func (a *app) saveModel(m *model.Model, path string) error {
	if err := outfile.Write(path, m.Write); err != nil {
		return err
	}
	summary := struct {
		Output string `json:"output"`
		modelInfo
	}{path, describeModel(m)}
	return a.print(summary, fmt.Sprintf("Wrote %s, with the methods %s.", path, strings.Join(m.Methods(), ", ")))
}

func (a *app) trainOnAudio(ctx context.Context, job *train.Job, source string, f trainFlags) (*model.Model, error) {
	selected, err := parsePart(f.channel, "", "")
	if err != nil {
		return nil, err
	}
	rows, err := a.sharedCorpus(job.Work, source)
	if err != nil {
		return nil, err
	}
	if err := corpus.RequireSpeakers(rows); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	selected.apply(rows)
	var borrowed []*backend.Backend
	if !slices.ContainsFunc([]string{"preset", "config", "gaussians", "rank"}, f.given) {
		if borrowed, err = job.Borrow(rows); err != nil {
			return nil, err
		}
	}
	if f.noise != "" || f.rir != "" {
		if job.Sources, err = augment.Load(ctx, job.Pool, f.noise, f.rir); err != nil {
			return nil, err
		}
	}
	if err := a.checkOutput(f.output, outfile.Model, job.Sources.Files()...); err != nil {
		return nil, err
	}
	if !job.Work.IsTask() {
		hours := train.Hours(ctx, rows)
		a.announceDisk(job.Work, hours, job.Disk(hours, len(rows)))
	}
	m, err := job.Train(ctx, rows)
	if err != nil {
		return nil, err
	}
	m.Backends = slices.Concat(borrowed, m.Backends)
	return m, nil
}

func (a *app) trainOnEmbeddings(ctx context.Context, job *train.Job, source string, f trainFlags) (*model.Model, error) {
	set, err := a.readEmbeddings(source)
	if err != nil {
		return nil, err
	}
	if job.From != nil && (job.From.Embedder == nil || job.From.Embedder.ID != set.Embedder()) {
		return nil, fmt.Errorf("%s was not made by the embedder of %s: leave --from out, or extract it again with that model", source, f.from)
	}
	samples, err := a.label(set, source, f)
	if err != nil {
		return nil, err
	}
	if err := a.checkOutput(f.output, outfile.Model); err != nil {
		return nil, err
	}
	return job.Backends(ctx, samples)
}

// label pairs the embeddings with the rows of --labels, or else with the speakers that their file names.
func (a *app) label(set *embedding.Set, source string, f trainFlags) ([]backend.Sample, error) {
	var rows []corpus.Row
	var err error
	switch {
	case f.labels != "":
		rows, err = a.readLabels(f.labels)
	case set.Speakers == nil || slices.Contains(set.Speakers, ""):
		err = fmt.Errorf("%s does not name each vector's speaker: give a table with id and speaker columns as --labels", source)
	default:
		for i, id := range set.IDs {
			rows = append(rows, corpus.Row{ID: id, Speaker: set.Speakers[i], Session: id})
		}
	}
	if err != nil {
		return nil, err
	}
	if err := corpus.RequireSpeakers(rows); err != nil {
		return nil, fmt.Errorf("%s: %w", f.labels, err)
	}
	var samples []backend.Sample
	var missing []string
	index := corpus.NewIndex(set.IDs)
	for _, row := range rows {
		if i, found := index.Find(row.ID); found {
			samples = append(samples, train.SampleOf(row, set.Embeddings[i]))
		} else {
			missing = append(missing, row.ID)
		}
	}
	if missing != nil {
		const shown = 10
		problem := fmt.Sprintf("%s has no vector for %d of the ids in %s, such as %q", source, len(missing), f.labels, missing[:min(shown, len(missing))])
		if !f.skipBad || samples == nil {
			return nil, fmt.Errorf("%s: mend the list, or leave those out with --skip-bad", problem)
		}
		a.warn("%s", problem)
	}
	if unused := len(set.IDs) - len(samples); unused > 0 {
		a.warn("%d vectors of %s are not in %s, and are left out", unused, source, f.labels)
	}
	return samples, nil
}

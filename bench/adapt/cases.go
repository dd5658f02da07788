package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/adapt"
	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/outfile"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/internal/train"
)

// experiment is a model before and after adapting, and the site to test it in.
type experiment struct {
	before, after *model.Model
	sources       *augment.Sources
	conditions    []augment.Condition
}

func (b *bench) experiment(ctx context.Context, name string) (e experiment, err error) {
	e.before = b.given
	dir, err := os.MkdirTemp(b.scratch, "case-")
	if err != nil {
		return e, err
	}
	var noises [2]string // to adapt on, and to test in
	var rooms string
	switch recipe, kind, trains := strings.Cut(name, "/"); {
	case trains:
		if noises, err = splitNoise(dir, b.noise, kind); err == nil {
			e.before, err = b.trainWithout(ctx, dir, recipe, kind)
		}
	case name == "crickets":
		noises, err = writeCrickets(dir)
	case slices.Contains(strings.Split(allCases, ","), name):
		rooms, err = dir, writeHorn(dir)
	default:
		err = errors.New("there is no such case; choose from " + allCases)
	}
	if err != nil {
		return e, err
	}
	site, siteErr := augment.Load(ctx, parallel.Pool{}, noises[0], rooms)
	e.sources, err = augment.Load(ctx, parallel.Pool{}, noises[1], rooms)
	if err = cmp.Or(siteErr, err); err != nil {
		return e, err
	}
	e.conditions = []augment.Condition{{Measured: true}}
	if rooms == "" {
		kind := e.sources.Types()[0]
		e.conditions = []augment.Condition{{Noise: kind, SNR: 10}, {Noise: kind, SNR: 0}}
	}
	job, start := &adapt.Job{Model: e.before, Warn: func(message string) { log.Print(message) }}, time.Now()
	var report *adapt.Report
	if strings.HasSuffix(name, "labelled") {
		e.after, report, err = b.adaptToDomain(ctx, job, site, name == "horn-labelled")
	} else {
		e.after, report, err = job.Noise(ctx, site, b.trainRows)
	}
	if err == nil {
		log.Printf("%s: adapted in %.0f s; written: %t\n%s", name, time.Since(start).Seconds(), report.Better, report.Text())
	}
	e.after = cmp.Or(e.after, e.before)
	return e, err
}

// adaptToDomain takes the speakers that training holds out for the site's, since a real site's are strangers too.
func (b *bench) adaptToDomain(ctx context.Context, job *adapt.Job, site *augment.Sources, labelled bool) (*model.Model, *adapt.Report, error) {
	config, err := train.Preset(train.DefaultPreset)
	if err != nil {
		return nil, nil, err
	}
	strangers := train.HeldOut(b.trainRows, config.HeldOut)
	rows := slices.DeleteFunc(slices.Clone(b.trainRows), func(row corpus.Row) bool { return !strangers[row.Speaker] })
	recordings, err := (&train.Job{}).Decode(ctx, rows, job.Model.Embedder.Spectrum)
	if err != nil {
		return nil, nil, err
	}
	defer recordings.Close()
	embeddings, err := embed(ctx, job.Model, recordings, site, augment.Condition{Measured: true})
	if err != nil {
		return nil, nil, err
	}
	for i := 0; !labelled && i < len(rows); i++ {
		rows[i] = corpus.Row{ID: rows[i].ID}
	}
	return job.Domain(ctx, rows, &embedding.Set{IDs: corpus.IDs(rows), Embeddings: embeddings})
}

// trainWithout trains on a config beside this file: default and multistyle on every noise type but one, and clean on none.
func (b *bench) trainWithout(ctx context.Context, dir, recipe, kind string) (*model.Model, error) {
	preset, others, path := "kaldi", filepath.Join(dir, "others"), filepath.Join(b.work, recipe+"-without-"+kind+".timbre")
	switch recipe {
	case train.DefaultPreset:
		preset = recipe
	case "clean":
		others, path = "", filepath.Join(b.work, "clean.timbre")
	case "multistyle":
	default:
		return nil, errors.New("there is no such recipe; choose from default, multistyle and clean")
	}
	m, err := model.Load(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return m, err
	}
	job := &train.Job{}
	if job.Config, err = train.Preset(preset); err == nil {
		err = job.Config.Override(filepath.Join("bench", "adapt", preset+".toml"))
	}
	if err == nil && others != "" {
		types, globErr := filepath.Glob(filepath.Join(b.noise, "*"))
		linkErr := link(others, slices.DeleteFunc(types, func(other string) bool { return filepath.Base(other) == kind })...)
		job.Sources, err = augment.Load(ctx, job.Pool, others, "")
		err = cmp.Or(globErr, linkErr, err)
	}
	if err != nil {
		return nil, err
	}
	log.Print("training ", path)
	if m, err = job.Train(ctx, b.trainRows); err != nil {
		return nil, err
	}
	return m, outfile.Write(path, m.Write)
}

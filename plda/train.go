package plda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/timbre/internal/linalg"
)

// Training says what the conditions of a group share. With one condition, each gives G-PLDA.
type Training int

// The ways of training on several conditions.
const (
	// Pooled conditions share the speaker factor, the loadings and the residual covariance.
	Pooled Training = iota
	// Tied conditions share only the speaker factor.
	Tied
	// Independent conditions share nothing, so they suit enrolment by copies.
	Independent
	// MultiStyle ignores the labels, and trains one condition, named [Clean], on everything.
	MultiStyle
)

// Structure says which conditions are pooled or tied together.
type Structure int

// Pair and Block also train a group of clean speech alone, which is the clean subsystem.
const (
	// All makes one group.
	All Structure = iota
	// Pair groups each condition with the clean one.
	Pair
	// Block groups the conditions of one type, such as car@0 and car@10, with the clean one.
	Block
)

// Config sets how a model is trained. The zero value gives the two-covariance model.
type Config struct {
	Training  Training
	Structure Structure
	// SharedMeans gives each group one mean, where otherwise each condition has its own.
	SharedMeans bool
	// Rank is the size of the speaker factor. Zero means the dimension of the vectors.
	Rank int
	// Iterations counts the rounds of EM. They start from the two-covariance model of each group.
	Iterations int
	// BetweenShrinkage and WithinShrinkage, from 0 to 1, move ΦΦᵀ and Σ toward multiples of the
	// identity after training. With fewer speakers than dimensions, both should be above zero.
	BetweenShrinkage, WithinShrinkage float64
}

// DefaultConfig trains pooled G-PLDA of full rank, with the shrinkage that suits a few hundred speakers.
func DefaultConfig() Config {
	return Config{Iterations: 5, BetweenShrinkage: 0.5, WithinShrinkage: 0.5}
}

// Validate reports a setting that is out of range.
func (c Config) Validate() error {
	switch {
	case c.Training < Pooled || c.Training > MultiStyle || c.Structure < All || c.Structure > Block:
		return errors.New("the PLDA training or structure is unknown")
	case c.Rank < 0 || c.Iterations < 0:
		return errors.New("the PLDA rank and iterations must not be negative")
	case !(min(c.BetweenShrinkage, c.WithinShrinkage) >= 0 && max(c.BetweenShrinkage, c.WithinShrinkage) <= 1):
		return errors.New("the PLDA shrinkage must be from 0 to 1")
	}
	return nil
}

// Train fits a model to samples.
func Train(ctx context.Context, samples []Sample, config Config) (*Model, error) {
	stats, err := Accumulate(samples)
	if err != nil {
		return nil, err
	}
	return stats.Train(ctx, config)
}

// Train fits a model to the statistics, which it leaves as they are.
func (s *Stats) Train(ctx context.Context, config Config) (*Model, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if config.Training == MultiStyle {
		s = &Stats{s.dim, map[string]*conditionStats{Clean: mergeAll(s.pick(s.names()))}}
	}
	names := s.names()
	for _, name := range names {
		if len(s.conditions[name].speakers) < 2 {
			return nil, fmt.Errorf("condition %q has one speaker, and PLDA needs at least two", name)
		}
	}
	groups, err := groupNames(names, config)
	if err != nil {
		return nil, err
	}
	model := &Model{}
	for _, members := range groups {
		g, err := s.trainGroup(ctx, members, config)
		if err != nil {
			return nil, fmt.Errorf("training PLDA on %s: %w", strings.Join(members, ", "), err)
		}
		g.Conditions[0].Guest = members[0] == Clean && len(model.Groups) > 0
		model.Groups = append(model.Groups, g)
	}
	return model, nil
}

func (s *Stats) pick(names []string) []*conditionStats {
	parts := make([]*conditionStats, len(names))
	for i, name := range names {
		parts[i] = s.conditions[name]
	}
	return parts
}

func groupNames(names []string, config Config) ([][]string, error) {
	switch {
	case config.Training == Independent:
		return slices.Collect(slices.Chunk(names, 1)), nil
	case config.Structure == All:
		return [][]string{names}, nil
	case names[0] != Clean:
		return nil, fmt.Errorf("the Pair and Block structures need a condition named %q", Clean)
	}
	groups, byKey := [][]string{{Clean}}, map[string]int{}
	for _, name := range names[1:] {
		key := name
		if config.Structure == Block {
			key, _, _ = strings.Cut(name, "@")
		}
		if byKey[key] == 0 {
			byKey[key], groups = len(groups), append(groups, []string{Clean})
		}
		groups[byKey[key]] = append(groups[byKey[key]], name)
	}
	return groups, nil
}

func (s *Stats) trainGroup(ctx context.Context, members []string, config Config) (Group, error) {
	g, data := s.centre(members, config)
	spaces, err := startSpaces(data, min(cmp.Or(config.Rank, s.dim), s.dim))
	if err != nil {
		return Group{}, err
	}
	for range config.Iterations {
		if err := ctx.Err(); err != nil {
			return Group{}, err
		}
		if spaces, err = iterate(spaces, data); err != nil {
			return Group{}, err
		}
	}
	if err := shrink(spaces, config.BetweenShrinkage, config.WithinShrinkage); err != nil {
		return Group{}, err
	}
	for _, p := range spaces {
		g.Spaces = append(g.Spaces, Space{Loadings: linalg.Dense(p.loadings), Residual: linalg.Dense(p.residual)})
	}
	return g, nil
}

// centre fixes a group's conditions and their means, and gathers the statistics of each space.
func (s *Stats) centre(members []string, config Config) (Group, []*spaceStats) {
	parts := s.pick(members)
	all := mergeAll(parts)
	speakers := slices.Sorted(maps.Keys(all.speakers))
	var g Group
	var data []*spaceStats
	for k, part := range parts {
		if k == 0 || config.Training == Tied {
			data = append(data, newSpaceStats(len(speakers), s.dim))
		}
		source := part
		if config.SharedMeans {
			source = all
		}
		mean, _ := source.mean()
		data[len(data)-1].addCentred(part, mean, speakers)
		g.Conditions = append(g.Conditions, Condition{Name: members[k], Mean: mean, Space: len(data) - 1})
	}
	return g, data
}

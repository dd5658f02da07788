package speakers

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/timbre"
	"example.com/timbre/embedding"
)

// maxReportedRefusals is how many refused clips an import names before it gives up.
const maxReportedRefusals = 10

// Imported is what an import did.
type Imported struct {
	Speakers int `json:"speakers"`
	Added    int `json:"added"`
	Repeated int `json:"repeated"`
	// Replaced counts the clips from another embedder that the new ones have replaced.
	Replaced int `json:"replaced,omitzero"`
	// NoSpeech has the ids of the clips that were left out for want of speech.
	NoSpeech []string `json:"no_speech,omitempty"`
}

// ImportOptions change an import.
type ImportOptions struct {
	// Force adds clips to a speaker whose earlier clips they do not match, and replaces clips of another embedder.
	Force bool
}

// An importPart is a set with, if it is from an export, its model.
type importPart struct {
	set   *embedding.Set
	model *timbre.Model
}

// Import enrols every clip of a set under its speaker, all or nothing. Clips for a name that is enrolled already must
// match its voiceprint, as in Enroll. Those of a new name are taken as they are, so follow it with Audit.
func (s *Store) Import(ctx context.Context, set *embedding.Set) (Imported, error) {
	return s.ImportWith(ctx, set, ImportOptions{})
}

// ImportWith is Import with options.
func (s *Store) ImportWith(ctx context.Context, set *embedding.Set, options ImportOptions) (Imported, error) {
	return s.Restore(ctx, &Backup{parts: []importPart{{set: set}}}, options)
}

// Restore is Import for an export, with its groups. The store keeps each model whose embedder it lacks, and its current
// model stays. A voiceprint is restored whole: for a name that is enrolled already, it must share a clip with the stored
// voiceprint, or match it as a whole.
func (s *Store) Restore(ctx context.Context, backup *Backup, options ImportOptions) (Imported, error) {
	job := importJob{ImportOptions: options}
	err := s.write(ctx, func(tx *transaction) error {
		tx.statements = map[string]*sql.Stmt{}
		for _, part := range backup.parts {
			if err := job.importPart(ctx, tx, part); err != nil {
				return err
			}
		}
		if len(job.refusals) > 0 {
			return refusal{errors.Join(job.refusals...)}
		}
		return tx.restoreGroups(ctx, backup.groups)
	})
	if err != nil {
		return Imported{}, err
	}
	return job.total, nil
}

type importJob struct {
	ImportOptions
	total    Imported
	refusals []error
}

func (j *importJob) importPart(ctx context.Context, tx *transaction, part importPart) error {
	rowsByName, noSpeech, err := groupRowsBySpeaker(part.set)
	if err != nil {
		return refusal{err}
	}
	j.total.Speakers, j.total.NoSpeech = j.total.Speakers+len(rowsByName), append(j.total.NoSpeech, noSpeech...)
	modelID, err := tx.ensureModel(ctx, part.model)
	if err != nil {
		return err
	}
	m, err := tx.loadModel(ctx, modelID)
	if err != nil {
		return err
	}
	for i, name := range slices.Sorted(maps.Keys(rowsByName)) {
		var clips []embedding.Embedding
		var ids []string
		for _, row := range rowsByName[name] {
			clips, ids = append(clips, part.set.Embeddings[row]), append(ids, part.set.IDs[row])
		}
		if i == 0 { // In a valid set, what holds for one vector holds for all.
			if err := checkScorable(tx.store.applyThreshold(m), clips); err != nil {
				return refusal{err}
			}
		}
		v, err := tx.readOrCreate(ctx, name, modelID)
		if err != nil {
			return err
		}
		switch {
		case v.id == 0 || j.Force:
		case v.modelID != modelID:
			j.refusals = append(j.refusals, fmt.Errorf("%s: %w", ids[0], describeUncheckable(name)))
		case part.model == nil:
			err = j.checkClips(tx.store.newJoinCheck(name, m), v, clips, ids)
		case !slices.ContainsFunc(clips, v.has):
			err = j.checkClips(tx.store.newJoinCheck(name, m), v,
				[]embedding.Embedding{embedding.Mean(clips)}, []string{"the exported voiceprint"})
		}
		if err != nil || len(j.refusals) >= maxReportedRefusals {
			return err
		}
		done, err := tx.addClips(ctx, v, modelID, clips)
		if err != nil {
			return err
		}
		j.total.Added += done.Added
		j.total.Repeated += done.Repeated
		j.total.Replaced += done.Replaced
	}
	return nil
}

// checkClips records a refusal, under its id, for each clip that does not match the voiceprint.
func (j *importJob) checkClips(check joinCheck, v *voiceprint, clips []embedding.Embedding, ids []string) error {
	refused, err := check.findRefused(v.clips, clips)
	for _, failure := range refused[:min(len(refused), maxReportedRefusals)] {
		j.refusals = append(j.refusals, fmt.Errorf("%s: %w", ids[failure.Index], failure.Err))
	}
	return err
}

// ensureModel returns the id of the kept model with m's embedder, and keeps m if there is none. nil is the current model.
func (tx *transaction) ensureModel(ctx context.Context, m *timbre.Model) (id int64, err error) {
	if m == nil {
		return tx.getCurrentID(), nil
	}
	if id, isKept := tx.findModel(m.Embedder()); isKept {
		return id, nil
	}
	file, err := encodeModel(m)
	if err != nil {
		return 0, refusal{err}
	}
	return tx.insertModel(ctx, m.Embedder(), file)
}

func (tx *transaction) restoreGroups(ctx context.Context, groups map[string][]string) error {
	for group, names := range groups {
		group, err := checkGroupName(group)
		if err != nil {
			return refusal{err}
		}
		for _, name := range names {
			v, err := tx.readEnrolled(ctx, name)
			if err == nil {
				err = tx.addMember(ctx, group, v.id)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// groupRowsBySpeaker returns the rows of each speaker's clips with speech, and the ids of the other clips.
func groupRowsBySpeaker(set *embedding.Set) (rowsByName map[string][]int, noSpeech []string, err error) {
	if err := set.Validate(); err != nil {
		return nil, nil, err
	}
	if set.Speakers == nil {
		return nil, nil, errors.New("the embeddings do not name their speakers")
	}
	rowsByName = map[string][]int{}
	for i, clip := range set.Embeddings {
		name, err := CheckName(set.Speakers[i])
		switch {
		case err != nil:
			return nil, nil, fmt.Errorf("the speaker of %q: %w", set.IDs[i], err)
		case clip.HasSpeech():
			rowsByName[name] = append(rowsByName[name], i)
		default:
			noSpeech = append(noSpeech, set.IDs[i])
		}
	}
	if len(rowsByName) == 0 {
		return nil, nil, fmt.Errorf("%w: no clip has speech", ErrNoSpeech)
	}
	return rowsByName, noSpeech, nil
}

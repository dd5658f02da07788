package speakers

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"example.com/timbre"
	"example.com/timbre/embedding"
)

// An export is an npz file of one embedder's clips, with their model. The clips and the model of each further embedder
// are an export of their own, nested as a member.
const (
	modelMember        = "model.timbre"
	groupsMember       = "groups.json"
	currentModelMember = "current.timbre" // present if the current model has no voiceprints
	nestedMemberFormat = "outdated-%d.npz"
	// maxExpansion is far more than the members gain if an export is zipped again. A higher limit would multiply
	// with that on their own members.
	maxExpansion = 10
	// maxNestedExports bounds the models that reading an export loads.
	maxNestedExports = 64
)

// Export writes every voiceprint, with the models and the groups, and returns the number of speakers.
// [ReadBackup] reads all of the file, and [embedding.Read] the clips of its first embedder.
func (s *Store) Export(ctx context.Context, w io.Writer) (speakerCount int, err error) {
	var batches []voiceprintBatch
	var current *timbre.Model
	var groupsByID map[int64][]string
	err = s.read(ctx, func(tx *transaction) (err error) {
		if batches, err = tx.readBatches(ctx, s.newFilter()); err != nil {
			return err
		}
		if len(batches) == 0 {
			return fmt.Errorf("nobody is enrolled%s, so there is nothing to export", s.describeGroup())
		}
		if groupsByID, err = tx.readGroups(ctx, s.newFilter()); err == nil {
			current, err = tx.loadModel(ctx, tx.getCurrentID())
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	groups := map[string][]string{}
	for _, batch := range batches {
		speakerCount += len(batch.voiceprints)
		for _, v := range batch.voiceprints {
			for _, group := range groupsByID[v.id] {
				if s.group == "" || group == s.group {
					groups[group] = append(groups[group], v.name)
				}
			}
		}
	}
	var members []member
	if len(groups) > 0 {
		members = append(members, member{groupsMember, func(w io.Writer) error {
			return json.MarshalWrite(w, groups, json.Deterministic(true))
		}})
	}
	if current.Embedder() != batches[0].model.Embedder() {
		members = append(members, member{currentModelMember, current.Write})
	}
	for i, batch := range batches[1:] {
		members = append(members, member{fmt.Sprintf(nestedMemberFormat, i+1), func(w io.Writer) error {
			return writeBatch(w, batch, nil)
		}})
	}
	return speakerCount, writeBatch(w, batches[0], members)
}

type member struct {
	name  string
	write func(io.Writer) error
}

// writeBatch writes an npz file of a batch's clips, with its model and the other members.
func writeBatch(w io.Writer, batch voiceprintBatch, members []member) error {
	var set embedding.Set
	for _, v := range batch.voiceprints {
		for i, clip := range v.clips {
			set.IDs = append(set.IDs, fmt.Sprintf("%d-%s", v.id, v.hashes[i]))
			set.Speakers, set.Embeddings = append(set.Speakers, v.name), append(set.Embeddings, clip)
		}
	}
	var npz bytes.Buffer
	if err := set.Write(&npz); err != nil {
		return err
	}
	arrays, err := zip.NewReader(bytes.NewReader(npz.Bytes()), int64(npz.Len()))
	if err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	for _, array := range arrays.File {
		if err := archive.Copy(array); err != nil {
			return err
		}
	}
	for _, m := range slices.Insert(members, 0, member{modelMember, batch.model.Write}) {
		content, err := archive.CreateHeader(&zip.FileHeader{Name: m.name})
		if err == nil {
			err = m.write(content)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// Backup is the content of a file that Export wrote, for [Store.Restore].
type Backup struct {
	// Model was the current one of the store. Give it in the Options of a new store.
	Model  *timbre.Model
	parts  []importPart
	groups map[string][]string
}

// ReadBackup reads a file that Export wrote. It returns nil for any other npz file.
func ReadBackup(path string) (backup *Backup, err error) {
	err = withExport(path, func(r *exportReader) error {
		part, err := r.readPart()
		if err != nil || part.model == nil {
			return err
		}
		backup = &Backup{Model: part.model, parts: []importPart{part}}
		return backup.readExtras(r)
	})
	if err != nil {
		return nil, err
	}
	return backup, nil
}

func (b *Backup) readExtras(r *exportReader) error {
	if current, err := r.readModel(currentModelMember); err != nil {
		return err
	} else if current != nil {
		b.Model = current
	}
	for i := 1; i <= maxNestedExports; i++ {
		file, err := r.readMember(fmt.Sprintf(nestedMemberFormat, i))
		if err != nil {
			return err
		} else if file == nil {
			break
		}
		nested, err := newExportReader(bytes.NewReader(file), int64(len(file)))
		if err != nil {
			return err
		}
		nested.remainingBytes = min(nested.remainingBytes, r.remainingBytes)
		part, err := nested.readPart()
		if err != nil {
			return err
		} else if part.model == nil {
			return fmt.Errorf(nestedMemberFormat+" has no model", i)
		}
		b.parts = append(b.parts, part)
	}
	file, err := r.readMember(groupsMember)
	if file == nil {
		return err
	}
	return json.Unmarshal(file, &b.groups)
}

// ExportedModel reads the model of the clips that [embedding.Read] finds in a file that Export wrote.
// It is nil for any other npz file.
func ExportedModel(path string) (m *timbre.Model, err error) {
	err = withExport(path, func(r *exportReader) error {
		m, err = r.readModel(modelMember)
		return err
	})
	return m, err
}

type exportReader struct {
	file           io.ReaderAt
	size           int64
	archive        *zip.Reader
	remainingBytes uint64 // what the members that are not arrays may still expand to
}

func newExportReader(file io.ReaderAt, size int64) (*exportReader, error) {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, fmt.Errorf("not an npz file, or one that is cut short or damaged: %w", err)
	}
	return &exportReader{file, size, archive, maxExpansion * uint64(size)}, nil
}

func withExport(path string, use func(*exportReader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	r, err := newExportReader(file, info.Size())
	if err == nil {
		err = use(r)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// readMember returns nil if there is no such member.
func (r *exportReader) readMember(name string) ([]byte, error) {
	info, err := fs.Stat(r.archive, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case uint64(info.Size()) > r.remainingBytes:
		return nil, fmt.Errorf("%s claims %d bytes, in a file of %d", name, uint64(info.Size()), r.size)
	}
	r.remainingBytes -= uint64(info.Size())
	return fs.ReadFile(r.archive, name)
}

// readModel returns nil if there is no such member.
func (r *exportReader) readModel(name string) (*timbre.Model, error) {
	file, err := r.readMember(name)
	if file == nil || err != nil {
		return nil, err
	}
	return timbre.Read(bytes.NewReader(file), int64(len(file)))
}

// readPart returns the zero value for an npz file without a model.
func (r *exportReader) readPart() (part importPart, err error) {
	if part.model, err = r.readModel(modelMember); part.model != nil {
		part.set, err = embedding.Read(r.file, r.size)
	}
	return part, err
}

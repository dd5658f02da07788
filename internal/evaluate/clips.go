package evaluate

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
)

// Source is where one side of a trial list finds its clips: a Set of embeddings, or else Rows to embed.
type Source struct {
	Name string
	Set  *embedding.Set
	Rows []corpus.Row
}

// Label names the speakers of a Set's embeddings. Those that no row lists have none.
func (s *Source) Label(rows []corpus.Row) error {
	if err := corpus.RequireSpeakers(rows); err != nil {
		return err
	}
	index := corpus.NewIndex(s.Set.IDs)
	s.Set.Speakers = make([]string, len(s.Set.IDs))
	for _, row := range rows {
		i, found := index.Find(row.ID)
		if !found {
			return fmt.Errorf("the id %q has no vector in %s", row.ID, s.Name)
		}
		s.Set.Speakers[i] = row.Speaker
	}
	return nil
}

// Clips are those that a trial list names. Each is held once, however many ids and sides use it.
type Clips struct {
	// Pending are the recordings to embed and pass to Fill.
	Pending []corpus.Row

	trials       *corpus.Trials
	enroll, test side
	clips        []clip
	numbers      map[any]int // positions in clips, by recording or by stored embedding, until all are found
}

type side struct {
	*Source
	clipsOf [][]int // for each id, positions in Clips.clips
}

type clip struct {
	embedding.Embedding
	id      string
	source  *Source
	pending bool
}

// recording is what makes two rows the same audio.
type recording struct {
	path, command string
	offset        int64
	channel       int
	start, end    time.Duration
}

// FindClips looks up every id of trials that were read from the named file. An id is a clip's or,
// failing that, a speaker's, which stands for all their clips. The two sources may be the same.
func FindClips(trials *corpus.Trials, trialsName string, enroll, test *Source) (*Clips, error) {
	const mostNamed = 10
	c := &Clips{trials: trials, enroll: side{Source: enroll}, test: side{Source: test}, numbers: map[any]int{}}
	var unknown []string
	find := func(s *side, role string, ids []string, lines []int) {
		lookUp := s.lookUp()
		for i, id := range ids {
			var clips []int
			for _, position := range lookUp(id) {
				clips = append(clips, c.add(s.Source, position))
			}
			if s.clipsOf = append(s.clipsOf, clips); clips == nil {
				unknown = append(unknown, fmt.Sprintf("%s: line %d: unknown %s id %q: it is no clip or speaker of %s", trialsName, lines[i], role, id, s.Name))
			}
		}
	}
	find(&c.enroll, "enrolment", trials.Enroll, trials.EnrollLines)
	find(&c.test, "test", trials.Test, trials.TestLines)
	c.numbers = nil
	if len(unknown) > mostNamed {
		unknown = append(unknown[:mostNamed], fmt.Sprintf("and %d more unknown ids", len(unknown)-mostNamed))
	}
	if unknown != nil {
		return nil, errors.New(strings.Join(unknown, "\n"))
	}
	return c, nil
}

// lookUp returns the function that gives the positions of an id's clips.
func (s *Source) lookUp() func(id string) []int {
	ids, speakers := corpus.IDs(s.Rows), []string(nil)
	for _, row := range s.Rows {
		speakers = append(speakers, row.Speaker)
	}
	if s.Set != nil {
		ids, speakers = s.Set.IDs, s.Set.Speakers
	}
	index, bySpeaker := corpus.NewIndex(ids), map[string][]int{}
	for i, speaker := range speakers {
		if speaker != "" {
			bySpeaker[speaker] = append(bySpeaker[speaker], i)
		}
	}
	return func(id string) []int {
		// A speaker's name outranks a clip's shortened name, but not its exact id.
		if i, found := index.Find(id); found && (ids[i] == id || bySpeaker[id] == nil) {
			return []int{i}
		}
		return bySpeaker[id]
	}
}

func (c *Clips) add(s *Source, position int) int {
	var key any
	found := clip{source: s, pending: s.Set == nil}
	if found.pending {
		row := s.Rows[position]
		path, err := filepath.Abs(row.Path)
		if err != nil {
			path = row.Path
		}
		key, found.id = recording{path, row.Command, row.Offset, row.Channel, row.Start, row.End}, row.ID
	} else {
		key, found.id, found.Embedding = &s.Set.Embeddings[position], s.Set.IDs[position], s.Set.Embeddings[position]
	}
	number, known := c.numbers[key]
	if !known {
		number, c.numbers[key], c.clips = len(c.clips), len(c.clips), append(c.clips, found)
		if found.pending {
			c.Pending = append(c.Pending, s.Rows[position])
		}
	}
	return number
}

// CheckEmbedders fails, before any audio is embedded, if stored vectors do not suit the back end. Vectors that
// do not record their embedder are another toolkit's, unless the user has vouched for them.
func (c *Clips) CheckEmbedders(b *backend.Backend, vouched bool) error {
	for _, sides := range [][2]side{{c.enroll, c.test}, {c.test, c.enroll}} {
		own, other := sides[0], sides[1]
		if own.Set == nil || own.Set.Dimension() == 0 {
			continue
		}
		voiced := slices.IndexFunc(own.Set.Embeddings, embedding.Embedding.HasSpeech)
		if _, err := b.Prepare(backend.Singles(own.Set.Embeddings[voiced : voiced+1])); err != nil {
			return fmt.Errorf("%s: %w", own.Name, err)
		}
		var problem string
		switch {
		case !vouched && own.Set.Embedder() != "" && b.Name == backend.MethodKaldi:
			return fmt.Errorf("%s is from embedder %s, and a Kaldi PLDA does not record its own. If it was trained on such vectors, pass --same-embedder", own.Name, own.Set.Embedder())
		case vouched || own.Set.Embedder() != "":
			continue
		case b.Embedder != "" && b.Embedder != backend.AnyEmbedder:
			problem = fmt.Sprintf("back end %q is for embedder %s: train one on such vectors, or use --method cosine", b.Name, b.Embedder)
		case other.Set == nil || other.Set.Embedder() != "":
			problem = fmt.Sprintf("those of %s are from one of Timbre's", other.Name)
		default:
			continue
		}
		return fmt.Errorf("%s does not record the embedder of its vectors, and %s. If the embedder is the same, pass --same-embedder", own.Name, problem)
	}
	return nil
}

// Fill takes the embedding of each pending recording.
func (c *Clips) Fill(embeddings []embedding.Embedding) {
	for i := range c.clips {
		if c.clips[i].pending {
			c.clips[i].Embedding, embeddings = embeddings[0], embeddings[1:]
		}
	}
}

// Warnings names the stored clips that hold no speech, and notes trials that are rigged to pass.
func (c *Clips) Warnings() (warnings []string) {
	for _, clip := range c.clips {
		if !clip.pending && !clip.HasSpeech() {
			warnings = append(warnings, fmt.Sprintf("%s: %s has no speech, so it gives no evidence", clip.source.Name, clip.id))
		}
	}
	enrolledAs := map[int]int32{} // only for the clips of enrolments that have several
	for id, clips := range c.enroll.clipsOf {
		for _, clip := range clips {
			if len(clips) > 1 {
				enrolledAs[clip] = int32(id)
			}
		}
	}
	for i := 0; i < len(c.trials.Pairs) && len(enrolledAs) > 0; i++ {
		pair := c.trials.Pairs[i]
		if id, enrolled := enrolledAs[c.test.clipsOf[pair.Test][0]]; enrolled && id == pair.Enroll {
			return append(warnings, fmt.Sprintf("the test clip %s is one of the clips that enrol %s, which flatters the score: give --enroll only the enrolment clips",
				c.trials.Test[pair.Test], c.trials.Enroll[id]))
		}
	}
	return warnings
}

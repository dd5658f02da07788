// Package timbre tells whether two recordings hold the same speaker, and keeps doing so in noise.
//
// A score is a log-likelihood ratio: the natural log of how much likelier the two clips are
// from one speaker than from two.
package timbre

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/parallel"
)

// ErrSeveralVoices says that the channels of a recording hold separate speech. Choose one with [Clip.Channel].
var ErrSeveralVoices = frontend.ErrSeveralVoices

// Model embeds and compares clips. It is immutable and safe for concurrent use.
type Model struct {
	model     *model.Model
	method    string
	threshold float64
	workers   *encoder.WorkerPool
}

// Default returns the built-in model.
func Default() (*Model, error) { return wrap(model.Builtin()) }

// Load reads a model. Its name is the path of a file, a name that [example.com/timbre/pull] installed, or "builtin".
func Load(name string) (*Model, error) { return wrap(model.Open(name)) }

// LoadKaldi reads a Kaldi PLDA, for scoring embeddings as ivector-plda-scoring does. With the path of a mean.vec,
// vectors first lose that mean, pass through any transform.mat, and have their length normalised.
func LoadKaldi(pldaPath, meanPath, transformPath string) (*Model, error) {
	return wrap(model.ImportKaldi(pldaPath, meanPath, transformPath))
}

// Read is Load for a model file of size bytes.
func Read(r io.ReaderAt, size int64) (*Model, error) { return wrap(model.Read(r, size)) }

// Write writes the model's file. A method or threshold that was chosen after loading is not part of it.
func (m *Model) Write(w io.Writer) error { return m.model.Write(w) }

func wrap(m *model.Model, err error) (*Model, error) {
	if err == nil && m.Embedder != nil {
		err = m.Embedder.Start()
	}
	if err != nil {
		return nil, err
	}
	return &Model{model: m, threshold: m.Threshold, workers: &encoder.WorkerPool{Embedder: m.Embedder}}, nil
}

// Embedder identifies what makes the embeddings that the model scores. It is empty if another toolkit does.
func (m *Model) Embedder() string {
	if m.model.Embedder != nil {
		return m.model.Embedder.ID
	}
	if b, err := m.model.Backend(""); err == nil && b.Embedder != backend.AnyEmbedder {
		return b.Embedder
	}
	return ""
}

// Dimension is the length of the vectors that the model makes. It is 0 if the model has no embedder.
func (m *Model) Dimension() int {
	if m.model.Embedder == nil {
		return 0
	}
	return m.model.Embedder.Dimension()
}

// Methods names the model's ways of scoring, the default first.
func (m *Model) Methods() []string { return m.model.Methods() }

// Method names the way in which the model scores. It is empty if the model has none.
func (m *Model) Method() string {
	if b, err := m.model.Backend(m.method); err == nil {
		return b.Name
	}
	return ""
}

// WithMethod returns a model that scores by another of its methods.
// Every model also has "cosine", which is no likelihood ratio, and so needs [Model.WithThreshold] too.
func (m *Model) WithMethod(name string) (*Model, error) {
	if _, err := m.model.Backend(name); err != nil {
		return nil, err
	}
	other := *m
	other.method = name
	return &other, nil
}

// IsCalibrated reports whether the model's scores are log-likelihood ratios, as those of every method but "cosine" are.
func (m *Model) IsCalibrated() bool { return m.Method() != backend.MethodCosine }

// Threshold is the score from which two clips count as the same speaker.
func (m *Model) Threshold() float64 { return m.threshold }

// WithThreshold returns a model that decides at another score.
// [example.com/timbre/metric.Costs] gives the one for a prior and the costs of errors.
func (m *Model) WithThreshold(llr float64) (*Model, error) {
	if math.IsNaN(llr) || math.IsInf(llr, 0) {
		return nil, errors.New("the threshold must be a finite number")
	}
	other := *m
	other.threshold = llr
	return &other, nil
}

// backend refuses a threshold that the method's scores cannot cross, since every decision would then be the same.
func (m *Model) backend() (*backend.Backend, error) {
	b, err := m.model.Backend(m.method)
	if err == nil && b.Name == backend.MethodCosine && math.Abs(m.threshold) > 1 {
		return nil, fmt.Errorf("a cosine is no likelihood ratio, so it needs a threshold from -1 to 1, not %g", m.threshold)
	}
	return b, err
}

// Embed sums up the voice in a clip. A clip without speech is no error: its embedding has no vector.
func (m *Model) Embed(ctx context.Context, clip Clip) (embedding.Embedding, error) {
	statistics, err := m.readStatistics(ctx, clip, func([]float32) error { return nil })
	if err != nil {
		return embedding.Embedding{}, err
	}
	return m.solve(clip, statistics)
}

// readStatistics passes observe each block of the samples that it reads.
func (m *Model) readStatistics(
	ctx context.Context, clip Clip, observe func([]float32) error,
) (*encoder.Statistics, error) {
	if m.model.Embedder == nil {
		return nil, model.ErrNoEmbedder
	}
	r, err := clip.open(ctx, m.model.Embedder.Spectrum.Rate)
	if err != nil {
		return nil, clip.named(err)
	}
	defer r.Close()
	worker := m.workers.Get()
	defer m.workers.Put(worker)
	statistics, err := worker.ReadObserved(ctx, r, clip.channel, observe)
	if err != nil {
		return nil, clip.named(err)
	}
	return statistics, nil
}

func (m *Model) solve(clip Clip, statistics *encoder.Statistics) (embedding.Embedding, error) {
	worker := m.workers.Get()
	defer m.workers.Put(worker)
	embeddings, err := worker.Finish([]*encoder.Statistics{statistics})
	if err != nil {
		return embedding.Embedding{}, clip.named(err)
	}
	return embeddings[0], nil
}

// EmbedAll embeds clips on every core. A clip that cannot be read has its error in failures, and does not stop
// the others. The last result is the context's error.
func (m *Model) EmbedAll(ctx context.Context, clips ...Clip) (_ []embedding.Embedding, failures []error, _ error) {
	return embedClips(ctx, parallel.Pool{}, clips, m.Embed)
}

func embedClips(
	ctx context.Context, pool parallel.Pool, clips []Clip, embed func(context.Context, Clip) (embedding.Embedding, error),
) ([]embedding.Embedding, []error, error) {
	embeddings, failures := make([]embedding.Embedding, len(clips)), make([]error, len(clips))
	err := pool.Each(ctx, len(clips), func(_, i int) error {
		embeddings[i], failures[i] = embed(ctx, clips[i])
		return nil
	})
	return embeddings, failures, cmp.Or(err, ctx.Err())
}

// Compare decides whether two clips hold the same speaker. Their order does not matter.
// There is no decision on a clip that holds several speakers.
func (m *Model) Compare(ctx context.Context, a, b Clip) (Result, error) {
	a.name, b.name = cmp.Or(a.name, "the first clip"), cmp.Or(b.name, "the second clip")
	var pool parallel.Pool
	if a.isExternal && b.isExternal { // They may share state, as consecutive parts of one stream do.
		pool.Jobs = 1
	}
	embeddings, failures, err := embedClips(ctx, pool, []Clip{a, b}, m.EmbedSpeaker)
	if err = cmp.Or(errors.Join(failures...), err); err != nil {
		return Result{}, err
	}
	return m.CompareEmbeddings(embeddings[0], embeddings[1])
}

// CompareEmbeddings is Compare for clips that this model has embedded.
func (m *Model) CompareEmbeddings(a, b embedding.Embedding) (Result, error) {
	scorer, err := m.backend()
	if err != nil {
		return Result{}, err
	}
	result := Result{Decision: None, Threshold: m.threshold, Quality: [2]embedding.Quality{a.Quality, b.Quality}}
	switch {
	case !a.HasSpeech() && !b.HasSpeech():
		result.Reason = noSpeech("each clip", max(a.Speech, b.Speech))
	case !a.HasSpeech():
		result.Reason = noSpeech("the first clip", a.Speech)
	case !b.HasSpeech():
		result.Reason = noSpeech("the second clip", b.Speech)
	case a.SpeakerCount > 1:
		result.Reason = describeSpeakers("the first clip").Error()
	case b.SpeakerCount > 1:
		result.Reason = describeSpeakers("the second clip").Error()
	default:
		if result.LLR, err = model.Score(scorer, a, b); err != nil {
			return Result{}, err
		}
		result.Decision = Different
		if result.LLR >= m.threshold {
			result.Decision = Same
		}
	}
	return result, nil
}

// CheckSpeech says why a clip cannot be scored, if it holds too little speech, or several speakers
// ([ErrSeveralSpeakers]).
func CheckSpeech(clip embedding.Embedding) error {
	if clip.SpeakerCount > 1 {
		return describeSpeakers("the clip")
	}
	if clip.HasSpeech() {
		return nil
	}
	return errors.New(noSpeech("the clip", clip.Speech))
}

func noSpeech(which string, seconds float64) string {
	if seconds == 0 {
		return which + " has no speech"
	}
	return fmt.Sprintf("%s has too little speech: %.1f s", which, math.Floor(10*seconds)/10)
}

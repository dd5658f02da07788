package network

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/neural"
	"example.com/timbre/internal/project"
	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/train/dataset"
)

// XVectorConfig sets the shape of an x-vector network, and its training.
type XVectorConfig struct {
	StackConfig
	Pooled    int     `json:"pooled" toml:"pooled"` // outputs whose mean and deviation are taken
	Dimension int     `json:"dimension" toml:"dimension"`
	Margin    float64 `json:"margin" toml:"margin"`
	// Copies is the number of corrupted clips that are rendered, to be cut and coloured anew at each use.
	Copies int `json:"copies" toml:"copies"`
	// Colour is the dB of that colouring.
	Colour float64 `json:"colour" toml:"colour"`
}

const (
	xvectorRoot = 7
	// CopyLengthFactor is how much longer a copy is than what is cut from it, which leaves room for its pauses.
	CopyLengthFactor = 1.75
	leastFrames      = 25

	clipsPerLesson = 8
	whiteningClips = 8000
)

// Validate reports settings that are out of range.
func (c XVectorConfig) Validate() error {
	if min(c.Pooled, c.Dimension, c.Copies) < 1 || max(c.Pooled, c.Dimension) > 4096 || !(c.Margin >= 0 && c.Margin < 1) || !(c.Colour >= 0 && c.Colour <= 20) {
		return errors.New("xvector needs copies, pooled and dimension from 1 to 4096, a margin from 0 to below 1 and a colour from 0 to 20")
	}
	return c.StackConfig.Validate()
}

// Scale cuts the steps and the copies to a share.
func (c XVectorConfig) Scale(share float64) XVectorConfig {
	c.StackConfig, c.Copies = c.StackConfig.Scale(share), int(math.Ceil(share*float64(c.Copies)))
	return c
}

// xvectorFrames keeps the long-term spectrum, which is among the last things that noise hides.
func xvectorFrames(bands int) frontend.CepstraConfig {
	return frontend.CepstraConfig{Root: xvectorRoot, Bands: true, Static: frontend.Span{0, bands}, DeltaWindow: 1, Normalise: frontend.Centred}
}

// TrainXVector teaches a network to tell the training speakers apart, each speed of theirs as another speaker.
func (t Trainer) TrainXVector(
	ctx context.Context, config XVectorConfig, frames shard.Key, e *encoder.Embedder, checkpoint neural.Checkpoint,
) (encoder.Part, error) {
	draw := func(i int) (dataset.Copy, int) {
		return t.Variety.Draw(t.Variety.NewRandom("xvector copy", i), config.Seconds*CopyLengthFactor)
	}
	part := encoder.Part{Cepstra: xvectorFrames(e.Spectrum.Bands)}
	front := new(*e)
	front.Parts = []encoder.Part{part}
	stores, err := dataset.StoreFrames(ctx, t.Pool, frames, front, t.Recordings, t.Variety.Sources, config.Copies, func(i int) dataset.Copy {
		drawn, _ := draw(i)
		return drawn
	})
	if err != nil {
		return part, err
	}
	voices := make([]int, config.Copies)
	for i := range voices {
		_, voices[i] = draw(i)
	}
	part.Network, err = t.fitXVector(ctx, config, stores[0], voices, checkpoint)
	return part, err
}

func (t Trainer) fitXVector(
	ctx context.Context, config XVectorConfig, store *dataset.FrameStore, voices []int, checkpoint neural.Checkpoint,
) (*neural.XVector, error) {
	random := t.Variety.NewRandom("xvector weights", 0)
	x := &neural.XVector{Frames: neural.Stack(store.Dimension, 3, config.Width, config.Dilations, random), Projection: &neural.Network{}}
	x.Frames.Add(neural.Layer{Taps: 1, Dilation: 1}, config.Width, config.Pooled, random)
	x.Projection.Add(neural.Layer{Taps: 1, Dilation: 1, Linear: true}, 2*config.Pooled, config.Dimension, random)
	centres := neural.NewCentres(config.Dimension, t.Variety.CountClasses(), random)

	type scratch struct {
		neural.Embedder
		frames linalg.Matrix[float32]
	}
	workers, order := make([]scratch, t.Pool.Workers()), random.Perm(store.ClipCount)
	length := int(config.Seconds / t.Spectrum.Seconds(1))
	schedule := config.Schedule
	schedule.Batch = (config.Batch + clipsPerLesson - 1) / clipsPerLesson
	lesson := func(worker, example int, gradients []neural.Gradient) (float64, error) {
		w, random := &workers[worker], t.Variety.NewRandom("xvector", example)
		w.frames.Resize(clipsPerLesson*length, store.Dimension)
		var clips []neural.Clip
		var end int
		for i := range clipsPerLesson {
			clip := order[(example*clipsPerLesson+i)%len(order)]
			held := store.CountFrames(clip)
			if held < leastFrames {
				continue
			}
			cut := w.frames.RowRange(end, end+min(length, held))
			if err := store.Read(cut.Data, clip, random.IntN(held-cut.Rows+1)*store.Dimension); err != nil {
				return 0, err
			}
			recolour(cut, config.Colour, random)
			clips, end = append(clips, neural.Clip{First: end, End: end + cut.Rows, Class: voices[clip]}), end+cut.Rows
		}
		// The margin grows over the first third, once there is something to separate.
		margin := config.Margin * min(1, 3*float64(example)/float64(schedule.Steps*schedule.Batch))
		return w.Classify(gradients, x, centres.Network, w.frames.RowRange(0, end), clips, float32(margin)), nil
	}
	_, err := neural.Train(ctx, t.Pool, "x-vector network", schedule, checkpoint, lesson,
		neural.Trainee{Network: x.Frames}, neural.Trainee{Network: x.Projection}, centres)
	if err != nil {
		return nil, err
	}
	return x, whiten(x, store)
}

// whiten evens out the network's vectors, as i-vectors are by their prior. Otherwise a few directions would set their length.
func whiten(x *neural.XVector, store *dataset.FrameStore) error {
	var e neural.Embedder
	var buffer linalg.Matrix[float32]
	var vectors [][]float32
	for clip := range min(store.ClipCount, whiteningClips) {
		frames, err := store.ReadClip(&buffer, clip, 1)
		if err != nil {
			return err
		}
		if frames.Rows > 0 {
			sums := linalg.New[float32](1, x.SumsLength())
			e.Accumulate(sums.Data, x, frames)
			vectors = append(vectors, e.Extract(x, sums).Clone().Data)
		}
	}
	whitening, err := project.Fit(vectors, nil, 0)
	if err == nil {
		x.Whiten(whitening.Mean, whitening.Transform)
	}
	return err
}

// recolour passes centred frames through a random smooth equaliser, as another microphone would.
// Most speakers were recorded once, so the network would otherwise learn their microphones.
func recolour(frames linalg.Matrix[float32], decibels float64, random *rand.Rand) {
	const ripples = 12
	curve := make([]float64, frames.Cols)
	for k := range ripples {
		height, phase := decibels*random.NormFloat64()/math.Sqrt(float64(1+k))*0.8, 2*math.Pi*random.Float64()
		sine, cosine := math.Sincos(phase)
		stepSine, stepCosine := math.Sincos(math.Pi * float64(1+k) / float64(len(curve)))
		for band := range curve {
			curve[band] += height * cosine
			sine, cosine = sine*stepCosine+cosine*stepSine, cosine*stepCosine-sine*stepSine
		}
	}
	gains, offsets := make([]float32, frames.Cols), make([]float32, frames.Cols)
	for band, level := range curve {
		gains[band] = float32(math.Exp(level * math.Ln10 / 10 / xvectorRoot))
		offsets[band] = (gains[band] - 1) * frontend.CentredScale
	}
	for t := range frames.Rows {
		f32.FMA(frames.Row(t), frames.Row(t), gains, offsets)
	}
}

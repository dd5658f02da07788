package dataset

import (
	"example.com/timbre/internal/augment"
	"example.com/timbre/internal/parallel"
)

// Copy is a recording as it sounds under a corruption, which may be none.
type Copy struct {
	Recording  int
	Corruption augment.Corruption
}

// Copier renders copies on one goroutine. Copies of one recording in a row share the work on it.
type Copier struct {
	recordings *Recordings
	renderer   *augment.Renderer
	buffer     Buffer
	loaded     [3]int // the recording, and the part of it
	samples    []float32
}

// NewCopiers returns a copier for each worker of the pool.
func NewCopiers(pool parallel.Pool, recordings *Recordings, sources *augment.Sources) []Copier {
	copiers := make([]Copier, pool.Workers())
	for i := range copiers {
		copiers[i] = Copier{recordings: recordings, renderer: sources.NewRenderer()}
	}
	return copiers
}

// load reads the part of the recording that a copy is cropped to, and returns what is left of its corruption.
func (c *Copier) load(of Copy) (rest augment.Corruption, err error) {
	from, to := of.Corruption.Crop(c.recordings.Len(of.Recording), c.recordings.Rate)
	if part := [3]int{of.Recording, from, to}; part != c.loaded {
		c.samples, err = c.recordings.Read(&c.buffer, of.Recording, from, to)
		c.renderer.Load(c.samples, c.recordings.Rate)
		c.loaded = part
	}
	of.Corruption.Start, of.Corruption.Seconds = 0, 0
	return of.Corruption, err
}

// Render returns the samples of a copy. They are valid until the next call.
func (c *Copier) Render(of Copy) ([]float32, error) {
	rest, err := c.load(of)
	if err != nil || rest == (augment.Corruption{}) || len(c.samples) == 0 {
		return c.samples, err
	}
	return c.renderer.Render(rest)
}

// RenderParts returns a copy, and the speech in it.
func (c *Copier) RenderParts(of Copy) (mixture, speech []float32, err error) {
	rest, err := c.load(of)
	if err == nil {
		mixture, speech, _, err = c.renderer.Parts(rest)
	}
	return mixture, speech, err
}

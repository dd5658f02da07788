package model

import (
	"archive/zip"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tphakala/simd/f64"
	"gonum.org/v1/gonum/mat"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/calibrate"
	"example.com/timbre/internal/linalg"
)

// releasedEmbedder is the id of the embedder that was built into release 0.1.0.
const releasedEmbedder = "becbb3ef6ae14828"

// releasedScorer is a model without an embedder, whose back end was fitted to releasedEmbedder.
//
//go:embed scorer-0.1.0.timbre
var releasedScorer string

// backendV1 holds the stages of a version 1 back end that version 2 lacks, as far as the migration reads them.
type backendV1 struct {
	Quality *struct {
		Plain calibrate.Linear `json:"plain"`
	} `json:"quality"`
	Sites []struct {
		// Change is (dimension + 1) × dimension. A vector y from the site gained [y 1]·Change.
		Change linalg.Matrix[float64] `json:"-" npy:"change"`
	} `json:"sites"`
}

// migrateV1 returns the version 2 form of the back end at index in a version 1 file. The default method of the
// released built-in embedder becomes its refitted scorer. Any other keeps its PLDA, with the plain calibration
// in place of the one by quality, and with each site as one more condition.
func migrateV1(b *backend.Backend, index int, manifest []byte, archive *zip.Reader) (*backend.Backend, error) {
	if b.Name == backend.MethodRobust && b.Embedder == releasedEmbedder {
		m, err := Read(strings.NewReader(releasedScorer), int64(len(releasedScorer)))
		if err != nil {
			return nil, err
		}
		return m.Backends[0], nil
	}
	var old struct {
		Backends []backendV1 `json:"backends"`
	}
	if err := errors.Join(json.Unmarshal(manifest, &old), b.Validate()); err != nil {
		return nil, err
	}
	stages := &old.Backends[index]
	if err := readArrays(stages, fmt.Sprint("backends/", index), archive); err != nil {
		return nil, err
	}
	if stages.Quality != nil {
		outer := b.Calibration
		b.Calibration = stages.Quality.Plain
		b = b.Recalibrated(outer)
	}
	for _, site := range stages.Sites {
		if len(b.Groups) == 0 {
			return nil, errors.New("a back end has a site but no PLDA")
		}
		target := b.Groups[0].Conditions[0].Mean
		n := len(target)
		if err := site.Change.CheckShape("a site's change", n+1, n); err != nil {
			return nil, err
		}
		// The site's mean is the vector that its map took to the model's: mean·(I + C) = target − bias.
		linear, right := site.Change.RowRange(0, n).Clone(), slices.Clone(target)
		f64.Sub(right, right, site.Change.Row(n))
		for i := range n {
			linear.Row(i)[i]++
		}
		var mean mat.VecDense
		if err := mean.SolveVec(linalg.Dense(linear).T(), mat.NewVecDense(n, right)); err != nil {
			return nil, fmt.Errorf("a site's change: %w", err)
		}
		// Vectors have the squared length n, of which the mean takes its part.
		const minShare = 0.05
		share := max(minShare, 1-mat.Dot(&mean, &mean)/float64(n))
		b = b.WithSiteCondition(mean.RawVector().Data, share, linalg.New[float64](n, n))
	}
	return b, nil
}

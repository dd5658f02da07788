package scorer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"

	"github.com/tphakala/simd/f32"
	"github.com/tphakala/simd/f64"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"example.com/timbre/internal/covariance"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/plda"
)

const (
	// temperature flattens the posteriors, since the dimensions of an embedding are far from independent.
	temperature = 3.0
	// identityWeight is the weight of the identity in the covariance that is whitened, for 40 speakers.
	identityWeight = 4.0
	channelRank    = 12
)

// The traits of a condition.
const (
	// reliabilityTrait is the mean cosine of its clips with clean clips of the same speaker.
	reliabilityTrait = iota
	// spreadTrait is the deviation of the cosines between different speakers in it.
	spreadTrait
	// offsetTrait is the distance of its mean from the clean one.
	offsetTrait
	traitCount
)

// indexBy returns the distinct labels in order of appearance, and the index of each sample's.
func indexBy(samples []Sample, getLabel func(Sample) string) (labels []string, indices []int) {
	known := map[string]int{}
	for _, s := range samples {
		label := getLabel(s)
		if _, found := known[label]; !found {
			known[label], labels = len(labels), append(labels, label)
		}
		indices = append(indices, known[label])
	}
	return labels, indices
}

func indexConditions(samples []Sample) (names []string, indices []int) {
	return indexBy(samples, func(s Sample) string { return path.Join(s.Domain, cmp.Or(s.Condition, plda.Clean)) })
}

// averageRows returns the mean of the rows of x that have each index below count.
func averageRows(x matrix, indices []int, count int) matrix {
	means, sizes := linalg.New[float32](count, x.Cols), make([]float32, count)
	for _, k := range indices {
		sizes[k]++
	}
	for i, k := range indices {
		f32.AddScaled(means.Row(k), 1/sizes[k], x.Row(i))
	}
	return means
}

// subtractRows returns x less the row of means that each index names.
func subtractRows(x, means matrix, indices []int) matrix {
	x = x.Clone()
	for i, k := range indices {
		f32.Sub(x.Row(i), x.Row(i), means.Row(k))
	}
	return x
}

func centreRows(x matrix) matrix {
	return subtractRows(x, averageRows(x, make([]int, x.Rows), 1), make([]int, x.Rows))
}

func computeCovariance(x matrix) covariance.Matrix {
	x = centreRows(x)
	sum := linalg.Convert[float64](linalg.Product(x.T(), x))
	covariance.Scale(sum, 1/float64(x.Rows))
	return sum
}

// fitStages trains the mixture and the transform.
func fitStages(samples []Sample) (*Scorer, error) {
	dimension := len(samples[0].Vector)
	x := stackUnitVectors(GetEmbeddings(samples), dimension)
	names, conditions := indexConditions(samples)
	speakerNames, speakers := indexBy(samples, func(s Sample) string { return s.Speaker })
	// Conditions have different speakers, so x = condition + speaker + residual is fitted by alternation.
	const rounds = 4
	means, residuals := averageRows(x, conditions, len(names)), x
	for range rounds {
		speakerMeans := averageRows(subtractRows(x, means, conditions), speakers, len(speakerNames))
		residuals = subtractRows(x, speakerMeans, speakers)
		means = averageRows(residuals, conditions, len(names))
	}
	between := computeCovariance(means)
	within := computeCovariance(subtractRows(residuals, means, conditions))
	covariance.Add(within, 1, between)
	covariance.Scale(within, 1/max(covariance.MeanVariance(within), 1e-12))
	covariance.AddDiagonal(within, identityWeight*math.Sqrt(40/float64(len(speakerNames))))
	if err := linalg.Cholesky(within); err != nil {
		return nil, fmt.Errorf("the covariance within speakers: %w", err)
	}
	whitening := covariance.Identity(dimension)
	linalg.SolveLower(within, whitening)
	basis, err := findChannelBasis(means)
	if err != nil {
		return nil, err
	}
	centred := subtractRows(x, means, conditions)
	s := &Scorer{Transform: linalg.Convert[float32](whitening.T().Clone()), Mixture: Mixture{
		Names: names, Means: means, LogPriors: make([]float32, len(names)),
		Variance: temperature * max(float64(f32.SumOfSquares(centred.Data))/float64(len(centred.Data)), 1e-9),
		Basis:    basis, Origin: make([]float32, dimension),
	}}
	clean := Filter(samples, func(s Sample) bool { return s.Condition == "" })
	if len(clean) > 0 {
		s.Mixture.Origin = averageRows(stackUnitVectors(GetEmbeddings(clean), dimension), make([]int, len(clean)), 1).Data
	}
	s.Mixture.Traits = s.measureTraits(samples, conditions)
	return s, nil
}

// findChannelBasis returns the leading principal directions of the conditions' means, as columns.
// They are scaled so that the means have a total variance of about 1.
func findChannelBasis(means matrix) (matrix, error) {
	centred := linalg.Convert[float64](centreRows(means))
	var svd mat.SVD
	if !svd.Factorize(linalg.Dense(centred), mat.SVDThinV) {
		return matrix{}, errors.New("the SVD of the conditions' means did not converge")
	}
	var directions mat.Dense
	svd.VTo(&directions)
	const minVariance = 0.01
	directions.Scale(1/math.Sqrt(max(f64.SumOfSquares(centred.Data)/float64(means.Rows), minVariance)), &directions)
	basis := linalg.Convert[float32](linalg.FromDense(&directions))
	return sliceColumns(basis, 0, min(channelRank, basis.Cols)).Clone(), nil
}

// measureTraits returns the traits of each condition. One that has no trials for a trait takes the mean of all.
func (s *Scorer) measureTraits(samples []Sample, conditions []int) matrix {
	const maxImpostorsPerClip = 40
	m, y, indexed := &s.Mixture, s.analyse(GetEmbeddings(samples)).vectors, indexLabels(samples)
	cleanClips, members := map[int][]int{}, make([][]int, len(m.Names))
	for i, l := range indexed {
		if l.condition == 0 {
			cleanClips[l.speaker] = append(cleanClips[l.speaker], i)
		}
	}
	// The last list of each has the cosines of all conditions.
	targets, impostors := make([][]float64, len(m.Names)+1), make([][]float64, len(m.Names)+1)
	addCosine := func(lists [][]float64, i, j int) {
		cosine := float64(f32.DotProduct(y.Row(i), y.Row(j)))
		lists[conditions[i]], lists[len(m.Names)] = append(lists[conditions[i]], cosine), append(lists[len(m.Names)], cosine)
	}
	for i, l := range indexed {
		for _, j := range cleanClips[l.speaker] {
			if i != j && l.getIndependence(indexed[j]) > 0 {
				addCosine(targets, i, j)
			}
		}
		earlier := members[conditions[i]]
		for _, j := range earlier[max(0, len(earlier)-maxImpostorsPerClip):] {
			if indexed[j].speaker != l.speaker {
				addCosine(impostors, i, j)
			}
		}
		members[conditions[i]] = append(earlier, i)
	}
	getCosines := func(lists [][]float64, k int) []float64 {
		if len(lists[k]) == 0 {
			return append(lists[len(m.Names)], 0)
		}
		return lists[k]
	}
	traits := linalg.New[float32](len(m.Names), traitCount)
	for k := range m.Names {
		traits.Set(k, reliabilityTrait, float32(stat.Mean(getCosines(targets, k), nil)))
		traits.Set(k, spreadTrait, float32(stat.PopStdDev(getCosines(impostors, k), nil)))
		traits.Set(k, offsetTrait, f32.EuclideanDistance(m.Means.Row(k), m.Origin))
	}
	return traits
}

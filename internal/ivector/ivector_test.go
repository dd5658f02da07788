package ivector

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"example.com/timbre/internal/gmm"
	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/parallel"
)

const gaussians, dimension, rank = 11, 5, 3

func trueExtractor(random *rand.Rand) *Extractor {
	background := &gmm.Mixture{Means: linalg.New[float32](gaussians, dimension), Variances: linalg.New[float32](gaussians, dimension)}
	for i := range background.Means.Data {
		background.Means.Data[i], background.Variances.Data[i] = float32(random.NormFloat64()), 0.5+random.Float32()
	}
	e := Random(background, rank, random)
	for i := range e.Loadings.Data {
		e.Loadings.Data[i] *= 6
	}
	return e
}

// drawClips samples the sums of clips from the model. The last Gaussian gets no frames.
func drawClips(e *Extractor, clips int, random *rand.Rand) linalg.Matrix[float32] {
	sums := linalg.New[float32](clips, gaussians*(1+dimension))
	for clip := range clips {
		w := linalg.Of(rank, 1, []float32{float32(random.NormFloat64()), float32(random.NormFloat64()), float32(random.NormFloat64())})
		shift, raw := linalg.Product(e.Loadings, w), linalg.Of(gaussians, 1+dimension, sums.Row(clip))
		for c := range gaussians - 1 {
			count := float64(random.IntN(12))
			raw.Set(c, 0, float32(count))
			for j := range dimension {
				offset := count*float64(shift.At(c*dimension+j, 0)) + math.Sqrt(count)*random.NormFloat64()
				raw.Set(c, 1+j, float32(count*float64(e.Background.Means.At(c, j))+offset*math.Sqrt(float64(e.Background.Variances.At(c, j)))))
			}
		}
	}
	return sums
}

func TestVectorsMatchTheSupervectorFormula(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	e := trueExtractor(random)
	sums, got := drawClips(e, 9, random), linalg.New[float32](9, rank)
	if err := new(Solver).Extract(got, e, sums); err != nil {
		t.Fatal(err)
	}
	loadings := linalg.Dense(linalg.Convert[float64](e.Loadings))
	for clip := range sums.Rows {
		counts, offsets := mat.NewDiagDense(gaussians*dimension, nil), mat.NewVecDense(gaussians*dimension, nil)
		for i := range gaussians * dimension {
			c, j := i/dimension, i%dimension
			count, sum := sums.At(clip, c*(1+dimension)), sums.At(clip, c*(1+dimension)+1+j)
			counts.SetDiag(i, float64(count))
			offsets.SetVec(i, float64(sum-count*e.Background.Means.At(c, j))/math.Sqrt(float64(e.Background.Variances.At(c, j))))
		}
		var precision mat.Dense
		var linear, want mat.VecDense
		precision.Product(loadings.T(), counts, loadings)
		precision.Add(&precision, mat.NewDiagDense(rank, []float64{1, 1, 1}))
		linear.MulVec(loadings.T(), offsets)
		if err := want.SolveVec(&precision, &linear); err != nil {
			t.Fatal(err)
		}
		if !mat.EqualApprox(mat.NewVecDense(rank, linalg.Convert[float64](got).Row(clip)), &want, 1e-4) {
			t.Fatalf("clip %d gave %v, want %v", clip, got.Row(clip), want.RawVector().Data)
		}
	}
}

func TestAClipGivesTheSameBitsWithAndWithoutTheTable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	e := trueExtractor(random)
	sums := drawClips(e, clipsWithoutTable+1, random)
	alone, together := linalg.New[float32](1, rank), linalg.New[float32](sums.Rows, rank)
	if err := new(Solver).Extract(alone, e, sums.RowRange(0, 1)); err != nil || e.table.next.Load() > 0 {
		t.Fatalf("one clip built the table, or gave %v", err)
	}
	if err := new(Solver).Extract(together, e, sums); err != nil || e.table.next.Load() == 0 {
		t.Fatalf("a batch did not build the table, or gave %v", err)
	}
	if !slices.Equal(alone.Data, together.Row(0)) {
		t.Errorf("got %v alone, and %v in a batch", alone.Data, together.Row(0))
	}
}

func TestEMRisesAndRecoversTheLoadings(t *testing.T) {
	random, pool := rand.New(rand.NewPCG(2, 2)), parallel.Pool{Jobs: 2}
	truth := trueExtractor(random)
	sums := drawClips(truth, 3000, random)
	e, last := Random(truth.Background, rank, random), math.Inf(-1)
	var statistics Statistics
	for step := range 12 {
		statistics.Reset(e)
		for first := 0; first < sums.Rows; first += 1000 {
			err := statistics.Accumulate(t.Context(), pool, e, 1000, func(dst []float32, clip int) error {
				copy(dst, sums.Row(first+clip))
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if statistics.Objective < last-1e-6*math.Abs(last) {
			t.Fatalf("step %d lowered the objective from %g to %g", step, last, statistics.Objective)
		}
		var err error
		if e, err = statistics.Update(t.Context(), pool, e); err != nil {
			t.Fatal(err)
		}
		last = statistics.Objective
	}
	// The loadings are known only up to a rotation, which TTᵀ does not see.
	covariance := func(e *Extractor) *mat.Dense {
		seen := linalg.Convert[float64](e.Loadings.RowRange(0, (gaussians-1)*dimension))
		return linalg.Dense(linalg.Product(seen, seen.T()))
	}
	var miss mat.Dense
	miss.Sub(covariance(e), covariance(truth))
	if share := mat.Norm(&miss, 2) / mat.Norm(covariance(truth), 2); share > 0.1 {
		t.Errorf("the recovered covariance is off by %.0f%%", 100*share)
	}
	if unseen := linalg.Dense(linalg.Convert[float64](e.loadingsOf(gaussians - 1))); mat.Norm(unseen, 2) != 0 {
		t.Errorf("a Gaussian without frames has loadings %v", unseen)
	}
}

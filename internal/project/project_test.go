package project

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"example.com/timbre/internal/linalg"
)

// voices differ only in x₀ − x₁, which a much larger common nuisance hides.
func voices(n int) (vectors [][]float32, speakers []string) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range n {
		nuisance, voice := 5*rng.NormFloat64(), float64(i%10)/3+rng.NormFloat64()/10
		vectors = append(vectors, []float32{float32(nuisance + voice), float32(nuisance), float32(9 + rng.NormFloat64())})
		speakers = append(speakers, fmt.Sprint(i%10))
	}
	return vectors, speakers
}

func TestWhitensAndNormalises(t *testing.T) {
	vectors, speakers := voices(2000)
	p, err := Fit(vectors, speakers, 0)
	if err != nil {
		t.Fatal(err)
	}
	var whitened mat.SymDense
	stat.CovarianceMatrix(&whitened, linalg.Dense(linalg.Product(p.centre(vectors), p.Transform.T())), nil)
	if !mat.EqualApprox(&whitened, mat.NewDiagDense(3, []float64{1, 1, 1}), 0.01) {
		t.Errorf("the whitened covariance is %v", mat.Formatted(&whitened))
	}
	out := p.Apply(vectors)
	for i := range out.Rows {
		if length := floats.Norm(out.Row(i), 2); math.Abs(length-math.Sqrt(3)) > 1e-12 {
			t.Fatalf("row %d has length %g", i, length)
		}
	}
}

func TestLDAFindsTheVoice(t *testing.T) {
	vectors, speakers := voices(2000)
	p, err := Fit(vectors, speakers, 1)
	if err != nil {
		t.Fatal(err)
	}
	row := p.Transform.Row(0)
	if cosine := (row[0] - row[1]) / math.Sqrt2 / floats.Norm(row, 2); p.Transform.Rows != 1 || math.Abs(cosine) < 0.999 {
		t.Errorf("LDA chose %v", row)
	}
}

func TestDegenerateCorpora(t *testing.T) {
	vectors, speakers := voices(2)
	if p, err := Fit(vectors, speakers, 2); err != nil || p.Validate() != nil {
		t.Errorf("two vectors of three dimensions: %v", err)
	}
	if _, err := Fit([][]float32{{1, 2}, {1, 2}}, speakers, 0); err == nil {
		t.Error("identical vectors were accepted")
	}
}

func TestRestoreUndoesApply(t *testing.T) {
	vectors, speakers := voices(100)
	for _, lda := range []int{0, 2} {
		p, _ := Fit(vectors, speakers, lda)
		want := p.Apply(vectors[:1]).Row(0)
		restored, err := p.Restore(want)
		if got := p.Apply([][]float32{restored}).Row(0); err != nil || !floats.EqualApprox(got, want, 1e-5) {
			t.Errorf("LDA %d: got %v, want %v (%v)", lda, got, want, err)
		}
	}
}

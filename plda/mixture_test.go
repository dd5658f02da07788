package plda

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestAMixtureIsTheWeightedMeanOfItsRatios(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 2000 {
		spread := math.Pow(10, float64(trial%5-1)) // up to where weights underflow and ratios overflow
		sums := make([]mixture, 1)
		var logWeights, terms []float64
		for range 1 + random.IntN(6) {
			logWeight, llr := -spread*random.ExpFloat64(), spread*random.NormFloat64()
			addRow(sums, viewTerm{weight: math.Exp(logWeight), logWeight: logWeight}, []viewTerm{{weight: 1}}, []float64{llr})
			logWeights, terms = append(logWeights, logWeight), append(terms, logWeight+llr)
		}
		if got, want := sums[0].logMean(), floats.LogSumExp(terms)-floats.LogSumExp(logWeights); !(math.Abs(got-want) < 1e-11) {
			t.Fatalf("weights %v and terms %v give %v, want %v", logWeights, terms, got, want)
		}
	}
}

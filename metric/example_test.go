package metric_test

import (
	"fmt"
	"log"

	"example.com/timbre/metric"
)

func Example() {
	targets := []float64{-0.5, 2.5, 5, 7}
	impostors := []float64{-9, -6, -2, 0.5}
	scores, err := metric.New(targets, impostors)
	if err != nil {
		log.Fatal(err)
	}
	costs := metric.VoxCeleb()
	fmt.Printf("EER %.1f%%\n", 100*scores.EER())
	fmt.Printf("DCF %.2f, at best %.2f\n", scores.ActualDCF(costs), scores.MinDCF(costs))
	fmt.Printf("Cllr %.2f, at best %.2f\n", scores.Cllr(), scores.MinCllr())
	fmt.Printf("%+v\n", scores.At(1))
	// Output:
	// EER 12.5%
	// DCF 0.50, at best 0.25
	// Cllr 0.39, at best 0.25
	// {Threshold:1 Miss:0.25 FalseAccept:0}
}

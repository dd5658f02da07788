package plda_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"example.com/timbre/plda"
)

func Example() {
	// These made-up voices stand in for whitened, length-normalised embeddings.
	rng := rand.New(rand.NewPCG(1, 2))
	near := func(centre []float64, shift, spread float64) []float64 {
		vector := make([]float64, 20)
		for i := range vector {
			vector[i] = centre[i] + shift + spread*rng.NormFloat64()
		}
		return vector
	}
	origin := make([]float64, 20)
	var samples []plda.Sample
	for speaker := range 100 {
		voice := near(origin, 0, 1)
		for range 4 {
			samples = append(samples,
				plda.Sample{Vector: near(voice, 0, 0.3), Speaker: fmt.Sprint(speaker)},
				plda.Sample{Vector: near(voice, 2, 0.6), Speaker: fmt.Sprint(speaker), Condition: "car@0"})
		}
	}

	config := plda.DefaultConfig()
	config.Training = plda.Tied
	model, err := plda.Train(context.Background(), samples, config)
	if err != nil {
		log.Fatal(err)
	}
	system, err := plda.NewSystem(model, plda.Mixing{})
	if err != nil {
		log.Fatal(err)
	}

	// One speaker in quiet and in the car, and a stranger in the car. The system is not told which is which.
	voice, stranger := near(origin, 0, 1), near(origin, 0, 1)
	sides, err := system.Prepare([]plda.Side{
		{Clips: []plda.Clip{{Vector: near(voice, 0, 0.3)}}},
		{Clips: []plda.Clip{{Vector: near(voice, 2, 0.6)}}},
		{Clips: []plda.Clip{{Vector: near(stranger, 2, 0.6)}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	trials, err := plda.Match(sides, sides)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(trials.Score(0, 1) > 0, trials.Score(1, 2) > 0)
	// Output: true false
}

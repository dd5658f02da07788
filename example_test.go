package timbre_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"example.com/timbre"
)

func Example() {
	model, err := timbre.Default()
	if err != nil {
		log.Fatal(err)
	}
	for _, other := range []string{"examples/slt-2.flac", "examples/rms-1.flac"} {
		result, err := model.Compare(context.Background(), timbre.File("examples/slt-1.flac"), timbre.File(other))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.Decision)
	}
	// Output:
	// same
	// different
}

// Embed a clip once, keep the embedding, and compare it as often as needed.
func ExampleModel_Embed() {
	model, err := timbre.Default()
	if err != nil {
		log.Fatal(err)
	}
	upload, err := os.Open("examples/rms-1.flac")
	if err != nil {
		log.Fatal(err)
	}
	enrolled, err := model.Embed(context.Background(), timbre.Reader(upload))
	upload.Close()
	if err != nil {
		log.Fatal(err)
	}
	heard, err := model.Embed(context.Background(), timbre.File("examples/rms-2.flac"))
	if err != nil {
		log.Fatal(err)
	}
	result, err := model.CompareEmbeddings(enrolled, heard)
	fmt.Println(result.Decision, err)
	// Output: same <nil>
}

func ExampleSamples() {
	model, err := timbre.Default()
	if err != nil {
		log.Fatal(err)
	}
	silence := timbre.Samples(make([]float32, 5*44100), 44100)
	result, err := model.Compare(context.Background(), timbre.File("examples/slt-1.flac"), silence)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Decision+":", result.Reason)
	// Output: none: the second clip has no speech
}

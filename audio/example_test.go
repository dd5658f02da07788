package audio_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"example.com/timbre/audio"
)

func ExampleOpen() {
	options := audio.Options{Rate: 8000, End: 250 * time.Millisecond}
	r, err := audio.Open(context.Background(), "testdata/tone.flac", options)
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	channels, err := r.ReadAll()
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(len(channels[0]), "samples at", r.Rate(), "Hz, recorded at", r.SourceRate(), "Hz")
	// Output: 2000 samples at 8000 Hz, recorded at 16000 Hz
}

package speakers_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"example.com/timbre"
	"example.com/timbre/speakers"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "speakers")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	store, err := speakers.Open(ctx, filepath.Join(dir, "speakers.db"), speakers.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()

	if _, err := store.Enroll(ctx, "ann", timbre.File("../examples/slt-1.flac")); err != nil {
		log.Panic(err)
	}
	claim, err := store.Verify(ctx, "ann", timbre.File("../examples/rms-1.flac"))
	if err != nil {
		log.Panic(err)
	}
	who, err := store.Identify(ctx, timbre.File("../examples/slt-2.flac"), 5)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(claim.Decision, who.Speaker)
	// Output: different ann
}

// This program records the vectors of release 0.1.0's embedders. It builds only in that release's source tree, and
// needs ONNX Runtime as that release does. Copy it to record/main.go there, and run: go run ./record THIS_DIRECTORY
package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/timbre"
	"example.com/timbre/audio"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/model"
	_ "example.com/timbre/onnx"
)

const rate = 16000

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	must(0, os.Chdir(os.Args[1]))
	// network.timbre has an ONNX graph alone, behind the mask of the model that it is made from.
	var file bytes.Buffer
	must(0, must(must(model.Load("../compat/0.1.0/model.timbre")).WithNetwork("../compat/tiny.onnx", false)).Write(&file))
	must(0, os.WriteFile("network.timbre", file.Bytes(), 0o644))

	ctx := context.Background()
	voice := must(must(audio.Open(ctx, "../../examples/slt-1.flac", audio.Options{})).ReadAll())[0][:6*rate]
	silence, delayed := make([]float32, 3*rate), slices.Concat(make([]float32, 40), voice)[:len(voice)]
	for _, path := range []string{
		"builtin.timbre", "network.timbre", "../compat/0.1.0/model.timbre", "../compat/0.1.0/onnx.timbre",
	} {
		var stereo bytes.Buffer
		must(0, audio.WriteWAV(&stereo, rate, [][]float32{voice, delayed}))
		m, set := must(timbre.Load(path)), embedding.Set{IDs: []string{"plain", "padded", "long", "stereo"}}
		for _, clip := range []timbre.Clip{
			timbre.Samples(voice, rate), timbre.Samples(slices.Concat(silence, voice, silence), rate),
			timbre.Samples(slices.Repeat(voice, 16), rate), timbre.Reader(&stereo),
		} {
			set.Embeddings = append(set.Embeddings, must(m.Embed(ctx, clip)))
		}
		must(0, set.Save(strings.TrimSuffix(filepath.Base(path), ".timbre")+".npz"))
	}
}

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"google.golang.org/protobuf/encoding/protowire"

	"example.com/timbre/internal/corpus"
)

// copyNetwork copies a one-layer ONNX graph, and sets its metadata: "network a.onnx [KEY VALUE]".
func copyNetwork(ts *testscript.TestScript, _ bool, args []string) {
	appendField := func(message []byte, number protowire.Number, value string) []byte {
		return protowire.AppendString(protowire.AppendTag(message, number, protowire.BytesType), value)
	}
	file := []byte(ts.ReadFile(ts.Getenv("TIMBRE_CLONE") + "/testdata/compat/tiny.onnx"))
	if len(args) > 1 {
		const metadataField = 14
		file = appendField(file, metadataField, string(appendField(appendField(nil, 1, args[1]), 2, args[2])))
	}
	save(ts, args[0], file)
}

// writePeople lists the first seconds of four recordings, by each of enough speakers to adapt with: "people a.tsv".
func writePeople(ts *testscript.TestScript, _ bool, args []string) {
	const speakers, each = 24, 4
	bySpeaker, text := map[string][]corpus.Row{}, []byte("speaker\tend\tpath\n")
	for _, row := range must(corpus.Read(ts.Getenv("DATA")+"/corpus/train.tsv", corpus.Options{})) {
		bySpeaker[row.Speaker] = append(bySpeaker[row.Speaker], row)
	}
	maps.DeleteFunc(bySpeaker, func(_ string, rows []corpus.Row) bool { return len(rows) < each })
	for _, speaker := range slices.Sorted(maps.Keys(bySpeaker))[:speakers] {
		for _, row := range bySpeaker[speaker][:each] {
			text = fmt.Appendf(text, "%s\t5\t%s\n", speaker, row.Path)
		}
	}
	save(ts, args[0], text)
}

// postClip starts the service on a store, posts a clip to it, and prints the answer: "post a.db /v1/identify a.wav".
func postClip(ts *testscript.TestScript, _ bool, args []string) {
	const token = "a-token-for-this-test-alone"
	store, path, clip := args[0], args[1], args[2]
	server := exec.Command("timbre", "serve", "--listen", "127.0.0.1:0", "--json", "--db", ts.MkAbs(store))
	server.Env = append(os.Environ(), "TIMBRE_TOKEN="+token)
	out := must(server.StdoutPipe())
	ts.Check(server.Start())
	defer func() { ts.Check(errors.Join(server.Process.Signal(os.Interrupt), server.Wait())) }()
	var started struct{ URL string }
	ts.Check(json.NewDecoder(out).Decode(&started))
	request := must(http.NewRequest(http.MethodPost, started.URL+path, strings.NewReader(ts.ReadFile(clip))))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	ts.Check(err)
	defer response.Body.Close()
	must(io.Copy(ts.Stdout(), response.Body))
}

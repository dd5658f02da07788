package model

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/timbre/audio"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/encoder"
	"example.com/timbre/internal/fileio/npy"
)

// TestWhateverLoadsCanBeUsed damages each kind of field and array in the models of a release, in each of a few ways.
func TestWhateverLoadsCanBeUsed(t *testing.T) {
	reader := must(audio.Open(t.Context(), "../../examples/slt-1.flac", audio.Options{Rate: 8000, End: 2 * time.Second}))
	defer reader.Close()
	samples, tried := must(reader.ReadAll())[0], map[string]bool{}
	index := regexp.MustCompile(`\d+`)
	for _, name := range []string{"adapted", "kaldi", "model"} {
		file := string(must(os.ReadFile("../../testdata/compat/0.1.0/" + name + ".timbre")))
		members := map[string][]byte{}
		rewrite(t, file, func(name string, data []byte) []byte { members[name] = data; return nil })
		try := func(member, place, change string, content []byte) {
			kind := index.ReplaceAllString(place, "") + change
			if tried[kind] {
				return
			}
			tried[kind] = true
			damaged := rewrite(t, file, func(name string, data []byte) []byte {
				if name == member {
					return content
				}
				return data
			})
			if fault := use(damaged, strings.HasPrefix(place, "embedder"), samples); fault != "" {
				t.Errorf("%s with %s %s: %s", name, place, change, fault)
			}
		}
		var manifest any
		if err := json.Unmarshal(members[manifestName], &manifest); err != nil {
			t.Fatal(err)
		}
		delete(manifest.(map[string]any), "trainings")
		damageValue("", manifest, func(any) {}, func(place, change string) { try(manifestName, place, change, must(json.Marshal(manifest))) })
		for _, member := range slices.Sorted(maps.Keys(members)) {
			if member != manifestName {
				damageArray(members[member], func(change string, content []byte) { try(member, member, change, content) })
			}
		}
	}
}

// damageValue calls try with each wrong value in the place of value, and then of each value within it.
func damageValue(place string, value any, set func(any), try func(place, change string)) {
	wrong := map[string]any{"null": nil}
	switch value := value.(type) {
	case float64:
		wrong = map[string]any{"0": 0, "-1": -1, "one more": value + 1, "1e6": 1e6, "2⁶²": int64(1 << 62)}
	case string:
		wrong = map[string]any{"empty": "", "cosine": backend.MethodCosine}
	case bool:
		wrong = map[string]any{"negated": !value}
	case []any:
		if len(value) > 0 {
			wrong["shorter"], wrong["longer"] = value[1:], append(slices.Clone(value), value[0])
		}
		for i, element := range value {
			damageValue(fmt.Sprint(place, i, "/"), element, func(v any) { value[i] = v }, try)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			damageValue(place+key+"/", value[key], func(v any) { value[key] = v }, try)
		}
	}
	for change, v := range wrong {
		set(v)
		try(place, change)
	}
	set(value)
}

func damageArray(file []byte, try func(change string, content []byte)) {
	array := must(npy.Read(bytes.NewReader(file), int64(len(file))))
	values, rows := must(array.Float64s()), array.Shape[0]
	cols := len(values) / rows
	write := func(change string, values []float64, shape ...int) {
		var content bytes.Buffer
		_ = npy.Write(&content, shape[:len(array.Shape)], values)
		try(change, content.Bytes())
	}
	try("missing", nil)
	write("zero", make([]float64, len(values)), rows, cols)
	write("huge", slices.Repeat([]float64{-3e38}, len(values)), rows, cols)
	write("a row short", values[cols:], rows-1, cols)
	write("a row long", slices.Concat(values, values[:cols]), rows+1, cols)
	if len(array.Shape) == 2 {
		write("a column short", values[rows:], rows, cols-1)
		write("without columns", nil, rows, 0)
	}
}

// use describes a panic, or a score that is no number. An error is no fault.
func use(file []byte, embed bool, samples []float32) (fault string) {
	defer func() {
		if cause := recover(); cause != nil {
			fault = fmt.Sprintf("%v\n%s", cause, debug.Stack())
		}
	}()
	m, err := Read(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return ""
	}
	if embed && m.Embedder != nil {
		if r, err := audio.FromSamples(8000, [][]float32{samples}, audio.Options{Rate: m.Embedder.Spectrum.Rate}); err == nil {
			w := m.Embedder.NewWorker()
			_, _ = w.Finish([]*encoder.Statistics{must(w.Read(context.Background(), r, 0))})
		}
		return ""
	}
	for _, b := range m.Backends {
		var clips [2]embedding.Embedding
		for i := range clips {
			clips[i].Quality = embedding.Quality{Speech: 3, SNR: 10, Bandwidth: 4000}
			for k := range b.Dimension() {
				clips[i].Vector = append(clips[i].Vector, float32(math.Sin(float64(k*(i+1)+1))))
			}
		}
		if llr, err := Score(b, clips[0], clips[1]); err == nil && !(math.Abs(llr) <= math.MaxFloat64) {
			return fmt.Sprintf("%s scores %g", b.Name, llr)
		}
	}
	return ""
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// deflated zips the members with compression.
func deflated(members map[string][]byte) []byte {
	var file bytes.Buffer
	out := zip.NewWriter(&file)
	for name, data := range members {
		must(must(out.Create(name)).Write(data))
	}
	must(0, out.Close())
	return file.Bytes()
}

func TestASmallFileCannotFillTheMemory(t *testing.T) {
	manifest := func(backends int) []byte {
		return []byte(`{"format": "timbre-model", "version": 1, "backends": [` + strings.Repeat("{},", backends) + "{}]}")
	}
	var zeros bytes.Buffer
	must(0, npy.Write(&zeros, []int{1 << 20}, make([]float64, 1<<20)))
	arrays := map[string][]byte{manifestName: manifest(6)}
	for i := range 6 {
		arrays[fmt.Sprintf("backends/%d/projection/mean.npy", i)] = zeros.Bytes()
	}
	for name, file := range map[string][]byte{"arrays": deflated(arrays), "back ends": deflated(map[string][]byte{manifestName: manifest(150_000)})} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Read(bytes.NewReader(file), int64(len(file)))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 8<<20 {
			t.Errorf("%d bytes of %s took %d MB, and gave %v", len(file), name, used>>20, err)
		}
	}
}

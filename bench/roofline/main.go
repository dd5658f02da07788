// Command roofline measures what one core can compute and fetch, and how near each hot stage comes to that.
//
//	go run ./bench/roofline CLIP [MODEL...]
//
// It takes the built-in model's networks, and the first i-vector extractor of each other model.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/linalg"
)

// A stage does operations (a multiply-add is two) of one kind, and must move bytes to or from memory beyond the caches.
type stage struct {
	name, unit        string
	units             int // in one call
	kind              string
	operations, bytes float64 // for one unit
	call              func()
}

const (
	single  = "float32"
	double  = "float64"
	rounded = "16-bit"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: go run ./bench/roofline CLIP [MODEL...]")
	}
	samples, err := harness.Samples(context.Background(), corpus.Row{Path: os.Args[1]})
	stages, stagesErr := hotStages(samples, os.Args[2:])
	if err := cmp.Or(err, stagesErr); err != nil {
		log.Fatal(err)
	}
	peaks, bandwidth := map[string]float64{single: floatPeak[float32](), double: floatPeak[float64](), rounded: roundedPeak()}, readingPeak()
	fmt.Printf("Peaks with %s, in billions a second: %.0f float32, %.0f float64 or %.0f 16-bit operations, and %.0f bytes read.\n\n",
		linalg.Kernels(), peaks[single]/1e9, peaks[double]/1e9, peaks[rounded]/1e9, bandwidth/1e9)
	fmt.Println("| Stage | For one | Operations | Bytes | Time | Bound | Share of the bound |\n|---|---|--:|--:|--:|---|--:|")
	for _, s := range stages {
		taken, least, bound := seconds(s.call)/float64(s.units), s.operations/peaks[s.kind], s.kind
		if s.bytes/bandwidth > least {
			least, bound = s.bytes/bandwidth, "memory"
		}
		fmt.Printf("| %s | %s | %s | %s | %.3g µs | %s | %.0f%% |\n", s.name, s.unit, amount(s.operations), amount(s.bytes), 1e6*taken, bound, 100*least/taken)
	}
}

func amount(n float64) string {
	switch {
	case n >= 999_500:
		return fmt.Sprintf("%.3g M", n/1e6)
	case n >= 999.5:
		return fmt.Sprintf("%.3g k", n/1e3)
	}
	return fmt.Sprintf("%.3g", n)
}

func seconds(call func()) float64 {
	taken, _ := harness.TimeCalls(func() error { call(); return nil })
	return taken
}

// The peaks are those of the kernels on a product that stays in cache.
const peakRows, peakDepth, peakCols = 96, 128, 128

func floatPeak[T linalg.Float]() float64 {
	dst, a, b := linalg.New[T](peakRows, peakCols), linalg.New[T](peakRows, peakDepth), linalg.NewPacked[T](peakDepth, peakCols)
	return 2 * peakRows * peakDepth * peakCols / seconds(func() { linalg.MulPacked(dst, a, b) })
}

func roundedPeak() float64 {
	const depth = 2 * peakDepth
	var a linalg.RoundedRows
	a.Set(linalg.Constant[float32](peakRows, depth, 1).Clone())
	dst, b := linalg.New[float32](peakRows, peakCols), linalg.Round(linalg.Constant[float32](depth, peakCols, 1))
	return 2 * peakRows * depth * peakCols / seconds(func() { linalg.AddMulRounded(dst, a, b) })
}

func readingPeak() float64 {
	values := make([]float32, 64<<20)
	f32.AddScalar(values, values, 1)
	return 4 * float64(len(values)) / seconds(func() { f32.Sum(values) })
}

package main

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/timbre/bench/internal/harness"
	"example.com/timbre/internal/testenv"
)

func TestPanelHas37Conditions(t *testing.T) {
	var rows []row
	counts := map[string]int{}
	for _, c := range listConditions(measuredRoom, listFieldSets()) {
		counts[c.group]++
		rows = append(rows, row{Name: c.name, Group: c.group, Rates: rates{misses: 1}})
		if c.group == groupOpus || c.group == groupField {
			rows[len(rows)-1].Rates[misses] = 100
		}
	}
	expected := map[string]int{
		groupClean: 1, groupNoise: 5, groupShort: 2, groupSharedChannel: 12, groupCrossChannel: 12, groupSharedNoise: 5,
		groupOpus: 1, groupField: 3,
	}
	if !maps.Equal(counts, expected) {
		t.Errorf("got %v, expected %v", counts, expected)
	}
	groups := summarizeGroups(rows)
	if mean := groups[len(groups)-1]; mean.Name != "Mean of 37" || mean.Rates[misses] != 1 {
		t.Errorf("got %v, expected the mean of 37 conditions with 1%% misses", mean)
	}
}

func TestNoDecisionCountsAsAMiss(t *testing.T) {
	trials := []trial{
		{true, true, "f", 4, 0.9}, {true, false, "f", 0, 0}, {true, true, "m", 5, 0.8}, {true, true, "m", -1, 0.7},
		{false, true, "f", -2, -0.1}, {false, true, "m", 3, -0.2}, {false, false, "m", 0, 0}, {false, true, "m", -4, -0.3},
	}
	actual, err := computeRates(trials, -1) // A score of 0 is above this threshold.
	if err != nil {
		t.Fatal(err)
	}
	expected := rates{misses: 25, noDecision: 25, womenMisses: 50, menMisses: 0, falseAccepts: 25, cosineEER: 12.5}
	for measure, value := range expected {
		if math.Abs(actual[measure]-value) > 1e-9 {
			t.Errorf("%s is %g, expected %g", measure, actual[measure], value)
		}
	}
}

func TestLimitsRejectEachWorseMeasure(t *testing.T) {
	measured := rates{eer: 2, cosineEER: 3, falseAccepts: 0.2, misses: 20, cllr: 0.1}
	path := filepath.Join(t.TempDir(), "limits.tsv")
	if err := writeLimits(path, []row{{Name: "clean", Rates: measured}}); err != nil {
		t.Fatal(err)
	}
	limits, err := readLimits(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := checkLimits(limits, []row{{Name: "clean", Rates: measured}}); err != nil {
		t.Errorf("the measured rates fail their own limits: %v", err)
	}
	if checkLimits(limits, nil) == nil {
		t.Error("a missing condition passes")
	}
	for measure := range measured {
		worse := maps.Clone(measured)
		worse[measure] *= 1.6
		err := checkLimits(limits, []row{{Name: "clean", Rates: worse}})
		if err == nil || !strings.Contains(err.Error(), "clean: "+measure) {
			t.Errorf("a worse %s gives %v", measure, err)
		}
	}
}

func TestNoiseIsAddedAtItsSNR(t *testing.T) {
	makeTone := func(hertz float64) []float32 {
		samples := make([]float32, harness.Rate)
		for i := range samples {
			samples[i] = float32(0.3 * math.Sin(2*math.Pi*hertz*float64(i)/harness.Rate))
		}
		return samples
	}
	speech, noisePath := makeTone(200), filepath.Join(t.TempDir(), "noise.wav")
	if err := harness.WriteWAV(noisePath, makeTone(700)); err != nil {
		t.Fatal(err)
	}
	mixture := slices.Clone(speech)
	if err := addNoise(t.Context(), []clip{{samples: mixture}}, noisePath, 10); err != nil {
		t.Fatal(err)
	}
	speechShare := math.Pow(computeCosine(speech, mixture), 2)
	if snr := 10 * math.Log10(speechShare/(1-speechShare)); math.Abs(snr-10) > 0.01 {
		t.Errorf("the SNR is %g dB, expected 10", snr)
	}
}

// Codec delay must not move one speaker's audio into the next clip.
func TestChannelsKeepClipsApart(t *testing.T) {
	testenv.Program(t, "sox")
	testenv.Program(t, "ffmpeg")
	speech := make([]float32, clipSeconds*harness.Rate)
	for i := range speech {
		speech[i] = float32(0.4 * math.Sin(float64(i)/3) * math.Sin(float64(i)/900))
	}
	for _, v := range slices.Concat(channels, []variant{opus, syntheticRoom}) {
		v.normalize = false
		clips := []clip{{rate: harness.Rate, samples: speech}, {rate: harness.Rate, samples: make([]float32, len(speech))}}
		if err := new(renderer).applyScript(t.Context(), clips, v, t.TempDir()); err != nil {
			t.Fatal(err)
		}
		if first, second := slices.Max(clips[0].samples), slices.Max(clips[1].samples); first < 0.03 || second > first/10 {
			t.Errorf("%s: the peaks are %g and %g, expected a signal and then silence", v.name, first, second)
		}
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for _, flags := range []string{"-jobs=0", "-update", "-limits=l a b", "-conditions=thunder"} {
		s, err := parseFlags(append([]string{"-speech=s", "-noise=n", "-cache=" + t.TempDir()}, strings.Fields(flags)...))
		if err == nil {
			err = runPanel(t.Context(), s, os.Stdout)
		}
		if err == nil || !strings.Contains(err.Error(), strings.Trim(strings.Split(flags, "=")[0], "-s")) {
			t.Errorf("%s gives %v", flags, err)
		}
	}
}

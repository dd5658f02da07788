package scorer

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/calibrate"
	"example.com/timbre/internal/parallel"
	"example.com/timbre/metric"
)

const testDimension = 64

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func addNoise(random *rand.Rand, vector []float32, deviation float64) []float32 {
	vector = slices.Clone(vector)
	for i := range vector {
		vector[i] += float32(deviation * random.NormFloat64())
	}
	return vector
}

// simulateSamples returns two sessions of each speaker in each channel. Channel 0 is clean. The others add an
// offset that depends on the channel alone, and lies mostly in the first 8 dimensions.
func simulateSamples(seed uint64, speakerCount int, channels ...int) (samples []Sample) {
	random := rand.New(rand.NewPCG(seed, 0))
	for speaker := range speakerCount {
		voice := addNoise(random, make([]float32, testDimension), 1)
		for _, channel := range channels {
			centre, condition, family := voice, "", ""
			if channel > 0 {
				offsets := rand.New(rand.NewPCG(uint64(channel), 1))
				centre, condition, family = addNoise(offsets, voice, 0.2), fmt.Sprint(channel), fmt.Sprint(channel%4)
				copy(centre, addNoise(offsets, centre[:8], 3))
			}
			for session := range 2 {
				seconds := 2 + 10*random.Float64()
				samples = append(samples, Sample{
					Vector:  addNoise(random, centre, math.Sqrt(0.4+2/seconds)),
					Quality: embedding.Quality{Speech: seconds, SNR: 30, Bandwidth: 7600},
					Speaker: fmt.Sprint(speaker), Session: fmt.Sprint(session), Condition: condition, Family: family,
				})
			}
		}
	}
	return samples
}

var trainingChannels = []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}

var getTestScorer = sync.OnceValues(func() (*Scorer, *Report) {
	samples := simulateSamples(1, 24, trainingChannels...)
	s, report, err := Fit(context.Background(), parallel.Pool{Jobs: 1}, samples, DefaultThreshold)
	return must(s, err), report
})

func matchAll(s *Scorer, clips []embedding.Embedding) *Trials {
	sides := s.Prepare(len(clips), func(i int) embedding.Embedding { return clips[i] })
	return must(Match(sides, sides))
}

func measureGroup(s *Scorer, samples []Sample, group Group) *metric.Scores {
	trials, scores := matchAll(s, GetEmbeddings(samples)), map[bool][]float64{}
	for _, pair := range SelectPairs(samples, 10_000, nil) {
		if pair.Group == group {
			scores[pair.Target] = append(scores[pair.Target], trials.Score(pair.Enroll, pair.Test))
		}
	}
	return must(metric.New(scores[true], scores[false]))
}

func TestOneThresholdHoldsInSeenAndUnseenChannels(t *testing.T) {
	s, report := getTestScorer()
	for _, channel := range []int{1, 2, 101, 102, 103} {
		samples := simulateSamples(2, 60, 0, channel)
		for _, group := range []Group{BothClean, OneClean, SharedChannel} {
			// An unseen channel may cost misses, but never false accepts.
			point := measureGroup(s, samples, group).At(DefaultThreshold)
			if point.FalseAccept > 0.01 || point.Miss > 0.6 && channel < 100 {
				t.Errorf("channel %d, group %d: %+v", channel, group, point)
			}
		}
	}
	if text := report.Text(); !strings.Contains(text, "24 speakers in 13 conditions") || len(report.Rows) != 5 {
		t.Errorf("the report is\n%s", text)
	}
}

func TestScoresAreSymmetricAndFollowTheFormula(t *testing.T) {
	s, _ := getTestScorer()
	clips := GetEmbeddings(simulateSamples(3, 70, 0, 1)) // more than one batch of each side
	trials, a, block := matchAll(s, clips), s.analyse(clips), make([]float64, len(clips)*len(clips))
	trials.Block(block, 0, len(clips))
	for cell := 0; cell < len(block); cell += 37 {
		i, j := cell/len(clips), cell%len(clips)
		score, expected := trials.Score(i, j), s.Calibrator.scoreTrial(a.makeTrial(Pair{Enroll: i, Test: j}, false))
		if score != trials.Score(j, i) || !(math.Abs(score-expected)+math.Abs(block[cell]-expected) < 1e-3) {
			t.Fatalf("sides %d and %d score %g, %g swapped and %g in a block; expected %g",
				i, j, score, trials.Score(j, i), block[cell], expected)
		}
	}
}

func TestVectorLengthAndUnknownQualityGiveFiniteScores(t *testing.T) {
	s, _ := getTestScorer()
	clips := GetEmbeddings(simulateSamples(4, 1, 0))
	huge := clips[1]
	huge.Vector = slices.Clone(huge.Vector)
	for i := range huge.Vector {
		huge.Vector[i] *= 1e30
	}
	trials := matchAll(s, append(clips, huge, embedding.FromVector(huge.Vector), embedding.Embedding{}))
	if !(math.Abs(trials.Score(0, 2)-trials.Score(0, 1)) < 1e-3) || !(trials.Score(0, 3) > 0) || trials.Score(0, 4) != 0 {
		t.Errorf("the scores are %g, %g when scaled, %g without quality and %g without speech",
			trials.Score(0, 1), trials.Score(0, 2), trials.Score(0, 3), trials.Score(0, 4))
	}
}

func TestFewSpeakersLimitTheEvidence(t *testing.T) {
	for _, speakerCount := range []int{3, 6, 15} {
		s, _, err := Fit(t.Context(), parallel.Pool{}, simulateSamples(5, speakerCount, 0, 1, 2), DefaultThreshold)
		low, high := measureGroup(must(s, err), simulateSamples(6, 40, 0, 101), SharedChannel).Range()
		if max(-low, high) > math.Log(float64(speakerCount)) || high >= DefaultThreshold {
			t.Errorf("%d speakers give scores from %g to %g", speakerCount, low, high)
		}
	}
}

func TestFitDoesNotDependOnWorkerCount(t *testing.T) {
	expected, _ := getTestScorer()
	s, _, err := Fit(t.Context(), parallel.Pool{Jobs: 3}, simulateSamples(1, 24, trainingChannels...), DefaultThreshold)
	if !reflect.DeepEqual(must(s, err), expected) {
		t.Error("1 and 3 workers gave different scorers")
	}
}

func TestFitRefusesSamplesWithoutTrials(t *testing.T) {
	single := Filter(simulateSamples(7, 20, 0), func(s Sample) bool { return s.Session == "0" })
	for expected, samples := range map[string][]Sample{
		"at least 3 speakers": simulateSamples(7, 2, 0), "two recordings": single,
	} {
		_, _, err := Fit(t.Context(), parallel.Pool{}, samples, 3)
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("the error is %v, expected %q", err, expected)
		}
	}
}

func TestWithCalibrationMapsScores(t *testing.T) {
	s, _ := getTestScorer()
	clips, l := GetEmbeddings(simulateSamples(8, 2, 0, 1)), calibrate.Linear{Scale: 0.5, Offset: 2}
	expected := l.Apply(matchAll(s, clips).Score(0, 7))
	if score := matchAll(s.WithCalibration(l), clips).Score(0, 7); math.Abs(score-expected) > 1e-4 {
		t.Errorf("the score is %g, expected %g", score, expected)
	}
}

func TestSiteLowersItsMissesAndKeepsCleanTrials(t *testing.T) {
	s, _ := getTestScorer()
	site, tested := simulateSamples(9, 120, 101), simulateSamples(10, 120, 0, 101)
	adapted := must(s.WithSite(site).CalibrateSite(site, false))
	before, after := measureGroup(s, tested, SharedChannel), measureGroup(adapted, tested, SharedChannel)
	if after.At(DefaultThreshold).Miss > 0.8*before.At(DefaultThreshold).Miss ||
		after.At(DefaultThreshold).FalseAccept > 0.01 {
		t.Errorf("at the site, %+v becomes %+v", before.At(DefaultThreshold), after.At(DefaultThreshold))
	}
	before, after = measureGroup(s, tested, BothClean), measureGroup(adapted, tested, BothClean)
	if after.Cllr() > before.Cllr()+0.01 {
		t.Errorf("on clean speech, Cllr goes from %g to %g", before.Cllr(), after.Cllr())
	}
}

func TestSelectPairsTakesTheHardestTrialsWithinADomain(t *testing.T) {
	var samples []Sample
	for i := range 32 {
		samples = append(samples, Sample{
			Speaker: fmt.Sprint(i / 4), Session: fmt.Sprint(i % 2), Sex: fmt.Sprint(i / 4 % 2), Domain: fmt.Sprint(i / 16),
		})
	}
	counts := map[bool]int{}
	for _, pair := range SelectPairs(samples, 1000, nil) {
		a, b := samples[pair.Enroll], samples[pair.Test]
		if counts[pair.Target]++; a.Domain != b.Domain || a.Sex != b.Sex || pair.Target && a.Session == b.Session {
			t.Errorf("%+v and %+v are a trial", a, b)
		}
	}
	if counts[true] != 8*4 || counts[false] != 4*16 {
		t.Errorf("there are %d targets and %d impostors", counts[true], counts[false])
	}
}

func TestValidateRefusesEachDamagedPart(t *testing.T) {
	for name, damage := range map[string]func(*Scorer){
		"transform": func(s *Scorer) { s.Transform = s.Transform.RowRange(0, 3) },
		"means":     func(s *Scorer) { s.Mixture.Means = matrix{} },
		"priors":    func(s *Scorer) { s.Mixture.LogPriors = nil },
		"variance":  func(s *Scorer) { s.Mixture.Variance = 0 },
		"traits":    func(s *Scorer) { s.Mixture.Traits = sliceColumns(s.Mixture.Traits, 0, 1) },
		"basis":     func(s *Scorer) { s.Mixture.Basis = matrix{} },
		"ranges":    func(s *Scorer) { s.Calibrator.Ranges = make([]Range, len(s.Calibrator.Ranges)) },
		"offset":    func(s *Scorer) { s.Calibrator.Offset = s.Calibrator.Offset.RowRange(0, 1) },
		"min scale": func(s *Scorer) { s.Calibrator.MinScale = -1 },
	} {
		original, _ := getTestScorer()
		s := *original
		if damage(&s); s.Validate() == nil {
			t.Errorf("damage to the %s passes", name)
		}
	}
}

func BenchmarkBlock(b *testing.B) {
	s, _ := getTestScorer()
	clips := GetEmbeddings(simulateSamples(11, 512, 0))
	trials, block := matchAll(s, clips), make([]float64, len(clips)*len(clips))
	for b.Loop() {
		trials.Block(block, 0, len(clips))
	}
}

package adapt

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/calibrate"
	"example.com/timbre/internal/model"
	"example.com/timbre/internal/scorer"
	"example.com/timbre/metric"
)

const (
	maxUnlabelledClips = 1200
	// The threshold ends from minDeviations to maxDeviations above the impostors' mean. Scores are raised only to
	// the larger, which allows for a tail that is heavier than a Gaussian's, and for impostors of the same sex.
	minDeviations, maxDeviations = 2.6, 3.0
	// unsafeFalseAccepts is the estimated rate from which a safer model is worth more misses.
	unsafeFalseAccepts = 0.02
	// minDeviationGain is the least move of the threshold that is worth a new model.
	minDeviationGain = 0.1
	// maxTargetShare is the share of same-speaker pairs above which the recordings are of too few people.
	maxTargetShare = 0.15
	// targetCosine is the cosine of centred vectors from which a pair is taken to be of one speaker.
	targetCosine = 0.6
)

var errFewVoices = fmt.Errorf(
	"the recordings sound like those of only a few people, and adapting needs about %d or more", LeastVoices)

// adaptUnlabelled adds the site as a condition. Nearly all pairs of recordings are impostor trials, so their
// distribution gives the false-accept rate, and the calibration that makes it safe without needless misses.
func (j *Job) adaptUnlabelled(b *backend.Backend, samples []backend.Sample, r *Report) (*model.Model, *Report, error) {
	r.Threshold, r.Change = j.Model.Threshold, siteChange
	adapted, err := b.WithSite(samples)
	if err != nil {
		return nil, nil, err
	}
	samples = samples[:min(len(samples), maxUnlabelledClips)]
	var pairs []scorer.Pair
	for i := range samples {
		for k := range i {
			pairs = append(pairs, scorer.Pair{Enroll: i, Test: k})
		}
	}
	oldScores, oldErr := scorePairs(b, samples, pairs)
	scores, err := scorePairs(adapted, samples, pairs)
	cosines, cosineErr := scorePairs(backend.Cosine(), b.Centre(samples), pairs)
	if err = cmp.Or(oldErr, cosineErr, err); err != nil {
		return nil, nil, err
	}
	// A few voices would be taken for the site, and removed. One voice leaves no trace once its mean is gone,
	// but the default method accepts most of its pairs beforehand, as it never does those of many people.
	if max(getShareAbove(scores, r.Threshold), getShareAbove(cosines, targetCosine)) > maxTargetShare ||
		b.Scorer != nil && getShareAbove(oldScores, r.Threshold) > 0.5 {
		return nil, nil, errFewVoices
	}
	before, after := fitImpostors(oldScores), fitImpostors(scores)
	if adapted.Scorer != nil {
		// Scores that are too high shrink toward 0: a negative offset would make targets confidently different.
		l := calibrate.Linear{Scale: 1, Offset: max(0, r.Threshold-after.Mu-maxDeviations*after.Sigma)}
		if tail := after.Mu + minDeviations*after.Sigma; tail > r.Threshold && r.Threshold > 0 {
			l.Scale = r.Threshold / tail
		}
		adapted = adapted.WithScorer(adapted.Scorer.WithSiteCalibration(samples, l))
		if scores, err = scorePairs(adapted, samples, pairs); err != nil {
			return nil, nil, err
		}
		after = fitImpostors(scores)
	}
	r.HeldOut, r.Accepted = len(samples), &Shares{before.Survival(r.Threshold), after.Survival(r.Threshold)}
	gain := (r.Threshold-before.Mu)/before.Sigma - (r.Threshold-after.Mu)/after.Sigma
	r.Better = r.Accepted.After <= maxFalseAccepts && (r.Accepted.Before > unsafeFalseAccepts || gain > minDeviationGain)
	return j.replaceBackend(b, adapted, r)
}

func getShareAbove(scores []float64, threshold float64) (share float64) {
	for _, score := range scores {
		if score >= threshold {
			share += 1 / float64(len(scores))
		}
	}
	return share
}

// fitImpostors fits a Gaussian to two upper quantiles of scores among which a few are targets.
// Each round drops the scores that are too high to be impostors'.
func fitImpostors(scores []float64) distuv.Normal {
	const low, high, cutoff, rounds = 0.8, 0.95, 3, 8
	scores = slices.Sorted(slices.Values(scores))
	var fit distuv.Normal
	for kept, round := scores, 0; round < rounds; round++ {
		a, b := stat.Quantile(low, stat.Empirical, kept, nil), stat.Quantile(high, stat.Empirical, kept, nil)
		fit.Sigma = max((b-a)/(metric.Deviate(high)-metric.Deviate(low)), 1e-6)
		fit.Mu = a - fit.Sigma*metric.Deviate(low)
		end, _ := slices.BinarySearch(scores, fit.Mu+cutoff*fit.Sigma)
		kept = scores[:max(end, 1)]
	}
	return fit
}

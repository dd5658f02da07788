package diarize

import (
	"context"
	"math"
	"slices"

	"example.com/timbre/embedding"
	"example.com/timbre/internal/backend"
)

// blockSize bounds the clusters that are compared in all pairs, which keeps the time linear in a recording's length.
const blockSize = 192

// The thresholds for a merge are log-likelihood ratios. They depend on the speech in the smaller cluster.
const (
	// Under minSpeakerSeconds it is always merged.
	minSpeakerSeconds = 1.5
	// With a second, it stays apart only on clear evidence of another speaker.
	shortThreshold = -2.0
	// From longSeconds on it is merged only on clear evidence of the same one, since one recording's clusters
	// of a speaker score far above the separate sessions that the scorer is calibrated on.
	longSeconds, longThreshold = 15.0, 4.0
	// Clusters that hardly alternate may be separate sessions, as when a speaker moves or changes microphone.
	// Their threshold falls to sequentialThreshold between these values of measureSeparation.
	sequentialThreshold, alternatingSeparation, sequentialSeparation = 1.0, 0.5, 1.4
	// firstMargin is added to the thresholds in the first round.
	firstMargin = 5.0
)

// From longRecordingSegments, about a quarter of an hour of speech, a cluster's repeated audio counts once, and a
// speaker needs twice minSpeakerSeconds, since outliers have more chances to form a cluster.
// One with under maxOutlierShare of another's speech needs a ratio of at most outlierThreshold to join it.
const longRecordingSegments, maxOutlierShare, outlierThreshold = 800, 0.04, 1.0

// A clusterer groups the segments of a recording.
type clusterer struct {
	ctx      context.Context
	backend  *backend.Backend
	segments []Segment
	// bias is added to every threshold for a merge.
	bias float64
	// prior is nil unless the segments have moments.
	prior []float64
}

// findSpeakers returns clusters that have every segment among their members, or none if no segment has a vector.
func (c *clusterer) findSpeakers(speakerCount int) (clusters []*cluster, err error) {
	for i, s := range c.segments {
		if s.Embedding.HasSpeech() {
			clusters = append(clusters, newCluster(c.segments, i))
		}
	}
	if len(clusters) == 0 {
		return nil, nil
	}
	// Single segments score too unreliably for a threshold, so they are first merged to a third of their number.
	// Larger clusters score higher, and without a penalty would join each other before the outliers join any.
	getPenalty := func(a, b *cluster) float64 { return interpolateBySpeech(min(a.seconds, b.seconds), 0, firstMargin) }
	clusters, err = mergeBlocks(clusters, func(block []*cluster) ([]*cluster, error) {
		count := max(len(block)/3, speakerCount, 4)
		return c.merge(block, mergeRule{count, count, getPenalty})
	})
	c.prior = computePrior(c.segments)
	// The thresholds fall in steps, so that misplaced segments are reassigned before they can join two speakers.
	margins := []float64{firstMargin, firstMargin / 2, 0, 0, 0}
	for round := 0; round < len(margins) && err == nil; round++ {
		rule := mergeRule{speakerCount, math.MaxInt, func(a, b *cluster) float64 {
			return c.computeThreshold(a, b, margins[round])
		}}
		if speakerCount > 0 && round >= len(margins)-2 {
			rule.maxCount = speakerCount
		}
		clusters, err = c.runRound(clusters, rule)
	}
	return clusters, err
}

// interpolateBySpeech is linear in the logarithm of seconds, from short at 1 s to long at longSeconds.
func interpolateBySpeech(seconds, short, long float64) float64 {
	return interpolate(math.Log(seconds), 0, short, math.Log(longSeconds), long)
}

func (c *clusterer) computeThreshold(a, b *cluster, margin float64) float64 {
	const alwaysThreshold, referenceSegmentCount = -100, 300
	seconds, minSeconds := min(a.seconds, b.seconds), minSpeakerSeconds
	isLong := len(c.segments) >= longRecordingSegments
	if isLong {
		seconds = min(a.countDistinctSeconds(c.segments), b.countDistinctSeconds(c.segments))
		minSeconds *= 2
	}
	if seconds < minSeconds && margin == 0 {
		return alwaysThreshold
	}
	// The more segments there are, the likelier it is that a few outliers resemble each other.
	short := shortThreshold - math.Log(max(float64(len(c.segments))/referenceSegmentCount, 1))
	threshold := interpolateBySpeech(seconds, short, longThreshold)
	threshold = interpolate(measureSeparation(a, b),
		alternatingSeparation, threshold, sequentialSeparation, min(threshold, sequentialThreshold))
	if c.prior != nil {
		// The Gaussian of a short cluster describes what was said rather than who said it.
		weight := divergenceWeight * min(seconds/fullGaussianSeconds, 1)
		threshold += weight * min(computeDivergence(c.prior, a, b)-neutralDivergence, maxExcess)
	}
	if isLong && margin == 0 && min(a.seconds, b.seconds) < maxOutlierShare*max(a.seconds, b.seconds) {
		threshold = min(threshold, outlierThreshold)
	}
	return threshold + margin + c.bias
}

// runRound merges clusters, in blocks while they are too many to compare in all pairs, and reassigns the segments.
func (c *clusterer) runRound(clusters []*cluster, rule mergeRule) (_ []*cluster, err error) {
	blockRule := mergeRule{min(rule.minCount, blockSize/2), blockSize / 2, rule.getThreshold}
	for len(clusters) > 2*blockSize {
		clusters, err = mergeBlocks(clusters, func(block []*cluster) ([]*cluster, error) { return c.merge(block, blockRule) })
		if err != nil {
			return nil, err
		}
	}
	if clusters, err = c.merge(clusters, rule); err != nil {
		return nil, err
	}
	return c.reassign(clusters, rule.minCount)
}

// mergeBlocks applies merge to consecutive blocks of equal length.
func mergeBlocks(clusters []*cluster, merge func([]*cluster) ([]*cluster, error)) (merged []*cluster, _ error) {
	blockCount := (len(clusters)-1)/blockSize + 1
	for block := range slices.Chunk(clusters, (len(clusters)-1)/blockCount+1) {
		block, err := merge(block)
		if err != nil {
			return nil, err
		}
		merged = append(merged, block...)
	}
	return merged, nil
}

func (c *clusterer) prepare(embeddings ...embedding.Embedding) (*backend.Sides, error) {
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	return c.backend.Prepare(backend.Singles(embeddings))
}

// A mergeRule merges while there are over minCount clusters, and either a pair reaches its threshold or there are
// over maxCount.
type mergeRule struct {
	minCount, maxCount int
	getThreshold       func(a, b *cluster) float64
}

// merge repeatedly joins the two clusters whose means score furthest above their threshold.
func (c *clusterer) merge(clusters []*cluster, rule mergeRule) ([]*cluster, error) {
	const incompatiblePenalty = 1e3
	sides, margins := make([]*backend.Sides, len(clusters)), make([][]float64, len(clusters))
	var active []int
	update := func(i int) (err error) {
		a := clusters[i]
		if sides[i], err = c.prepare(a.getEmbedding()); err != nil {
			return err
		}
		for _, j := range active {
			if j == i {
				continue
			}
			trials, err := c.backend.Match(sides[j], sides[i])
			if err != nil {
				return err
			}
			margin := trials.Score(0, 0) - rule.getThreshold(a, clusters[j])
			if !areCompatible(a.channel, clusters[j].channel) {
				margin -= incompatiblePenalty
			}
			margins[max(i, j)][min(i, j)] = margin
		}
		return nil
	}
	for i := range clusters {
		margins[i] = make([]float64, i)
		if err := update(i); err != nil {
			return nil, err
		}
		active = append(active, i)
	}
	for len(active) > max(rule.minCount, 1) {
		best, kept, absorbed := math.Inf(-1), 0, 1 // indexes in active
		for a, i := range active {
			for b, j := range active[:a] {
				if margins[i][j] > best {
					best, kept, absorbed = margins[i][j], b, a
				}
			}
		}
		if best < 0 && len(active) <= rule.maxCount {
			break
		}
		clusters[active[kept]].absorb(clusters[active[absorbed]])
		active = slices.Delete(active, absorbed, absorbed+1)
		if err := update(active[kept]); err != nil {
			return nil, err
		}
	}
	merged := make([]*cluster, len(active))
	for a, i := range active {
		merged[a] = clusters[i]
	}
	return merged, nil
}

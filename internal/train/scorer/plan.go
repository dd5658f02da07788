package scorer

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tphakala/simd/f64"

	"example.com/timbre/internal/augment"
	core "example.com/timbre/internal/scorer"
)

const (
	// minConditionSpeakers is the number of speakers in a condition, with two clips each, if the budget allows.
	minConditionSpeakers = 20
	// cleanRounds is the number of times that each speaker contributes two uncorrupted clips.
	cleanRounds = 3
)

// clipSeconds are the crop lengths, from which the calibrator learns the effect of duration.
var clipSeconds = []float64{0.8, 1.7, 2.5, 4, 6, 9, 12, 12}

// clip is an excerpt with a crop and a channel, and the labels of its embedding.
type clip struct {
	excerpt
	corruption augment.Corruption
}

// planner assigns speakers to conditions. A condition is one channel, applied to the speakers of one domain.
type planner struct {
	random *rand.Rand
	clips  []clip
	// seconds is the total duration of clips.
	seconds float64
	rate    int
}

// addSpeaker adds clips from two of a speaker's excerpts, so that each condition has target trials.
func (p *planner) addSpeaker(s speaker, corruption augment.Corruption, condition, family string) {
	for _, i := range p.random.Perm(len(s))[:min(2, len(s))] {
		c := clip{s[i], corruption}
		c.labels.Condition, c.labels.Family = condition, family
		c.corruption.Start, c.corruption.Seconds = p.random.Float64(), clipSeconds[p.random.IntN(len(clipSeconds))]
		if corruption.Noise.Type != "" {
			c.corruption.Noise.Offset = time.Duration(p.random.Int64N(int64(time.Hour)))
		}
		p.clips = append(p.clips, c)
		p.seconds += min(c.corruption.Seconds, float64(len(c.samples))/float64(p.rate))
	}
}

// planClips returns about budget seconds of clips: every speaker uncorrupted, and every channel at least once.
// Domains get conditions in proportion to the square root of their speaker counts.
func planClips(speakers []speaker, families []family, budget float64, rate int, random *rand.Rand) []clip {
	p, byDomain := planner{random: random, rate: rate}, map[string][]speaker{}
	for _, s := range speakers {
		byDomain[s[0].labels.Domain] = append(byDomain[s[0].labels.Domain], s)
	}
	for round := 0; round < cleanRounds && (round == 0 || p.seconds < budget/5); round++ {
		for _, s := range speakers {
			p.addSpeaker(s, augment.Corruption{}, "", "")
		}
	}
	channelCount := 0
	for _, f := range families {
		channelCount += len(f.channels)
	}
	if channelCount == 0 {
		return p.clips
	}
	// A small corpus has too little audio to fill a large budget with different clips.
	secondsPerSpeaker := 2 * f64.Sum(clipSeconds) / float64(len(clipSeconds))
	slots := min((budget-p.seconds)/secondsPerSpeaker, float64(channelCount*len(speakers)))
	passes := max(1, int(slots)/(channelCount*minConditionSpeakers))
	conditionSpeakers := max(core.MinSpeakers, int(slots)/(channelCount*passes))
	domains, used := slices.Sorted(maps.Keys(byDomain)), map[string]float64{}
	for pass := range passes {
		for _, f := range families {
			for i, channel := range f.channels {
				getLoad := func(domain string) float64 { return (used[domain] + 1) / math.Sqrt(float64(len(byDomain[domain]))) }
				domain := slices.MinFunc(domains, func(a, b string) int { return int(math.Copysign(1, getLoad(a)-getLoad(b))) })
				used[domain]++
				channel.Seed = random.Uint64() >> 16
				for _, s := range drawSpeakers(byDomain[domain], conditionSpeakers, random) {
					p.addSpeaker(s, channel, fmt.Sprintf("%s-%d", f.name, 1+i+pass*len(f.channels)), f.name)
				}
			}
		}
	}
	return p.clips
}

// drawSpeakers samples count speakers. Up to half are those held out of the encoder's training, who alone calibrate.
func drawSpeakers(speakers []speaker, count int, random *rand.Rand) []speaker {
	var heldOut, others []speaker
	for _, i := range random.Perm(len(speakers)) {
		if speakers[i][0].labels.HeldOut && len(heldOut) < count/2 {
			heldOut = append(heldOut, speakers[i])
		} else {
			others = append(others, speakers[i])
		}
	}
	return append(heldOut, others...)[:min(count, len(speakers))]
}

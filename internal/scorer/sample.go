package scorer

import (
	"maps"
	"math/rand/v2"
	"slices"

	"example.com/timbre/embedding"
)

// Sample is a training embedding. Only the speaker is required.
type Sample struct {
	embedding.Embedding
	Speaker, Session, Sex string
	// Source is the id of the uncorrupted recording: the same for that recording and all its copies.
	Source string
	// Domain names the corpus or language. Trials never cross domains, since that would make impostors too easy.
	Domain string
	// Condition names the channel, and is empty for uncorrupted speech. Family groups related channels.
	Condition, Family string
	// HeldOut says that the encoder was not trained on this speaker. If any samples are, they alone calibrate.
	HeldOut bool
}

// ListSpeakers returns the samples' speakers, sorted.
func ListSpeakers(samples []Sample) []string {
	seen := map[string]bool{}
	for _, s := range samples {
		seen[s.Speaker] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

// GetEmbeddings returns the samples without their labels.
func GetEmbeddings(samples []Sample) []embedding.Embedding {
	embeddings := make([]embedding.Embedding, len(samples))
	for i, s := range samples {
		embeddings[i] = s.Embedding
	}
	return embeddings
}

// Filter returns the samples that keep accepts.
func Filter(samples []Sample, keep func(Sample) bool) []Sample {
	return slices.DeleteFunc(slices.Clone(samples), func(s Sample) bool { return !keep(s) })
}

// Subsample keeps at most limit samples. It shares them evenly among the speakers, and drops
// whole speakers when there are too many for each to keep enough clips for target trials.
func Subsample(samples []Sample, limit int) []Sample {
	const minPerSpeaker = 8
	if len(samples) <= limit {
		return samples
	}
	quota, taken := max(minPerSpeaker, limit/len(ListSpeakers(samples))), map[string]int{}
	samples = slices.Clone(samples)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
	return slices.DeleteFunc(samples, func(s Sample) bool {
		if taken[s.Speaker] == quota || taken[s.Speaker] == 0 && (len(taken)+1)*quota > limit {
			return true
		}
		taken[s.Speaker]++
		return false
	})
}

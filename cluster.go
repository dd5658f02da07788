package timbre

import (
	"context"
	"fmt"
	"math"
	"slices"

	"example.com/timbre/embedding"
)

// MaxClustered is the most clips that Cluster takes.
const MaxClustered = 500_000

const (
	// maxExactClips is the most clips that are clustered from one matrix of all their scores.
	maxExactClips = 4096
	// neighborCount is how many nearest neighbours of a cluster decide which partition it is in.
	neighborCount = 4
	// maxSampledClips is how many clips of a cluster estimate its mean score against another.
	maxSampledClips = 8
)

// Cluster groups clips by speaker. It joins two groups for as long as the mean score between their clips reaches the
// model's threshold. It returns each clip's group, numbered from 1 in order of appearance, or 0 for a clip without
// speech. It uses every core.
//
// Up to 4,096 clips this is exact average linkage. A larger collection is partitioned by its nearest-neighbour graph,
// each partition is clustered, and the same is repeated on the resulting groups until none changes.
func (m *Model) Cluster(ctx context.Context, clips []embedding.Embedding) ([]int, error) {
	if len(clips) > MaxClustered {
		return nil, fmt.Errorf("there are %d clips, and at most %d can be clustered at once", len(clips), MaxClustered)
	}
	return (&clusterer{m, clips, maxExactClips}).labelClips(ctx)
}

type clusterer struct {
	model      *Model
	clips      []embedding.Embedding
	exactLimit int
}

// A cluster is the indexes of its clips, in ascending order.
type cluster []int

func (c cluster) countSamples() int { return min(len(c), maxSampledClips) }

func (c *clusterer) labelClips(ctx context.Context) ([]int, error) {
	var clusters []cluster
	for i, clip := range c.clips {
		if clip.HasSpeech() {
			clusters = append(clusters, cluster{i})
		}
	}
	isExact := len(clusters) <= c.exactLimit
	for changedCount := len(clusters); changedCount > 0; { // The changed clusters come first.
		partitions := [][]cluster{clusters}
		var changed, unchanged []cluster
		if !isExact {
			edges, err := c.findNeighbors(ctx, clusters, changedCount)
			if err != nil {
				return nil, err
			}
			partitions, unchanged = partitionClusters(clusters, edges, c.exactLimit/2)
		}
		for _, partition := range partitions {
			merged, unmerged, err := c.mergeClusters(ctx, partition)
			if err != nil {
				return nil, err
			}
			changed, unchanged = append(changed, merged...), append(unchanged, unmerged...)
		}
		if clusters, changedCount = slices.Concat(changed, unchanged), len(changed); isExact {
			break
		}
	}
	slices.SortFunc(clusters, func(a, b cluster) int { return a[0] - b[0] })
	labels := make([]int, len(c.clips))
	for i, members := range clusters {
		for _, clip := range members {
			labels[clip] = i + 1
		}
	}
	return labels, nil
}

// findNeighbors returns the edges from each cluster to its nearest neighbours above the threshold, best first.
// A cluster is scored as the mean of its clips, and only in pairs with one of the first changedCount.
func (c *clusterer) findNeighbors(ctx context.Context, clusters []cluster, changedCount int) ([]Pair, error) {
	means := make([]embedding.Embedding, len(clusters))
	var members []embedding.Embedding
	for i, indexes := range clusters {
		members = members[:0]
		for _, clip := range indexes {
			members = append(members, c.clips[clip])
		}
		means[i] = embedding.Mean(members)
	}
	neighbors := make([][]Pair, len(clusters))
	err := c.model.scanPairs(ctx, means, changedCount, c.model.Threshold(), func(edge Pair) {
		for _, node := range [...]int{edge.First, edge.Second} {
			nearest := neighbors[node]
			if len(nearest) == neighborCount && edge.LLR < nearest[neighborCount-1].LLR {
				continue
			}
			if rank, _ := slices.BinarySearchFunc(nearest, edge, comparePairs); rank < neighborCount {
				neighbors[node] = slices.Insert(nearest[:min(len(nearest), neighborCount-1)], rank, edge)
			}
		}
	})
	edges := slices.Concat(neighbors...)
	slices.SortFunc(edges, comparePairs)
	return edges, err
}

// partitionClusters is Kruskal's algorithm with a limit of maxSamples sampled clips in a component.
// Small components share a partition, and clusters that join none are returned as isolated.
func partitionClusters(clusters []cluster, edges []Pair, maxSamples int) (partitions [][]cluster, isolated []cluster) {
	parents, sampleCounts := make([]int, len(clusters)), make([]int, len(clusters))
	for i := range clusters {
		parents[i], sampleCounts[i] = i, clusters[i].countSamples()
	}
	findRoot := func(node int) int {
		for ; parents[node] != node; node = parents[node] {
			parents[node] = parents[parents[node]]
		}
		return node
	}
	for _, edge := range edges {
		if a, b := findRoot(edge.First), findRoot(edge.Second); a != b && sampleCounts[a]+sampleCounts[b] <= maxSamples {
			parents[b], sampleCounts[a] = a, sampleCounts[a]+sampleCounts[b]
		}
	}
	components := make([][]cluster, len(clusters))
	for i := range clusters {
		root := findRoot(i)
		components[root] = append(components[root], clusters[i])
	}
	packedCount := maxSamples
	for root, component := range components {
		switch {
		case len(component) <= 1:
			isolated = append(isolated, component...)
		case packedCount+sampleCounts[root] <= maxSamples/8:
			partitions[len(partitions)-1] = append(partitions[len(partitions)-1], component...)
			packedCount += sampleCounts[root]
		default:
			partitions, packedCount = append(partitions, component), sampleCounts[root]
		}
	}
	return partitions, isolated
}

// mergeClusters runs average linkage on a partition. It returns the new clusters, and those that stay as they were.
func (c *clusterer) mergeClusters(ctx context.Context, partition []cluster) (merged, unmerged []cluster, err error) {
	var samples []embedding.Embedding
	var owners []int
	scores, sizes := make([][]float32, len(partition)), make([]float32, len(partition))
	for i, members := range partition {
		scores[i], sizes[i] = make([]float32, len(partition)), float32(len(members))
		for k := range members.countSamples() {
			samples, owners = append(samples, c.clips[members[k*len(members)/members.countSamples()]]), append(owners, i)
		}
	}
	err = c.model.scanPairs(ctx, samples, len(samples), math.Inf(-1), func(pair Pair) {
		scores[owners[pair.First]][owners[pair.Second]] += float32(pair.LLR)
	})
	if err != nil {
		return nil, nil, err
	}
	for i, row := range scores {
		for j := i + 1; j < len(row); j++ {
			row[j] /= float32(partition[i].countSamples() * partition[j].countSamples())
			scores[j][i] = row[j]
		}
	}
	unions := make([]cluster, len(partition))
	for i, root := range linkAverage(scores, sizes, c.model.Threshold()) {
		unions[root] = append(unions[root], partition[i]...)
	}
	for i, members := range unions {
		if slices.Sort(members); len(members) > len(partition[i]) {
			merged = append(merged, members)
		} else if len(members) > 0 {
			unmerged = append(unmerged, members)
		}
	}
	return merged, unmerged, nil
}

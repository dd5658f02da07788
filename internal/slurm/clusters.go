package slurm

import (
	"os"
	"regexp"
	"strings"
)

// allClusters is Slurm's name for every cluster that its database knows.
const allClusters = "all"

var clustersOption = regexp.MustCompile(`^(?:--clusters?=|-M\s*)(\S+)$`)

// jobID identifies a job. Numbers are unique only within a cluster, whose name is empty for the default one.
type jobID struct{ number, cluster string }

func (j jobID) String() string { return strings.TrimSuffix(j.number+";"+j.cluster, ";") }

// parseClusters lists the clusters that sbatch may submit to with these options.
func parseClusters(options []string) []string {
	names := os.Getenv("SBATCH_CLUSTERS")
	for _, option := range options {
		if match := clustersOption.FindStringSubmatch(option); match != nil {
			names = match[1]
		}
	}
	return strings.FieldsFunc(names, func(r rune) bool { return r == ',' })
}

// queriedClusters lists the clusters that may hold the run's jobs.
func (r *Runner) queriedClusters() []string {
	if len(r.clusters) == 0 {
		return []string{""}
	}
	return r.clusters
}

// withCluster returns the arguments that direct a Slurm command to a cluster.
func withCluster(cluster string, args ...string) []string {
	if cluster == "" {
		return args
	}
	return append([]string{"--clusters=" + cluster}, args...)
}

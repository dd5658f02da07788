package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/timbre/internal/shard"
)

const shardVariable = "TIMBRE_SHARD"

// The script opens the log itself, because --output gives a meaning to % and \ in a path.
// It becomes the program, which so gets Slurm's SIGTERM and saves its work.
const scriptFormat = `#!/usr/bin/env bash
shard=$((SLURM_ARRAY_TASK_ID + %d))
exec >>%s"$shard".log 2>&1 || exit
echo "job $SLURM_JOB_ID on $HOSTNAME"
cd %s || exit
export ` + shardVariable + `="%s $shard" GOMAXPROCS=%d
exec %s
`

func (r *Runner) logPrefix(stage string) string { return filepath.Join(r.Folder, stage+"-") }

func (r *Runner) script(stage string, offset int) (_ string, err error) {
	words := append([]string{r.logPrefix(stage), r.directory}, r.Command...)
	for i, word := range words {
		if words[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			return "", fmt.Errorf("%q cannot stand in a job's script: %w", word, err)
		}
	}
	return fmt.Sprintf(scriptFormat, offset, words[0], words[1], stage, r.CPUs, strings.Join(words[2:], " ")), nil
}

// Shard is the one that this process was submitted to make, or else zero.
func Shard() (s shard.Shard, err error) {
	if text := os.Getenv(shardVariable); text != "" {
		if _, err := fmt.Sscan(text, &s.Stage, &s.Number); err != nil {
			return s, fmt.Errorf("%s is %q, which names no shard: unset it", shardVariable, text)
		}
	}
	return s, nil
}

package speakers

import (
	"fmt"
	"slices"
	"strings"
)

// A filter is a SQL condition on the speaker s, with its arguments.
type filter struct {
	condition string
	args      []any
}

func matchAll() filter { return filter{condition: "TRUE"} }

// newFilter selects the speakers of the view's group, or all of them.
func (s *Store) newFilter() filter {
	if s.group == "" {
		return matchAll()
	}
	return matchAll().add(`EXISTS (SELECT 1 FROM timbre_members WHERE group_name = ? AND speaker = s.id)`, s.group)
}

// add narrows the filter by a condition, which has a ? for each argument.
func (f filter) add(condition string, args ...any) filter {
	for i := range args {
		condition = strings.Replace(condition, "?", fmt.Sprint("$", len(f.args)+i+1), 1)
	}
	return filter{f.condition + " AND " + condition, slices.Concat(f.args, args)}
}

func (f filter) addShard(id int64) filter {
	return f.add(`s.id >= ? AND s.id < ?`, id*shardSize, (id+1)*shardSize)
}

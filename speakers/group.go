package speakers

import (
	"context"
	"fmt"
)

// Group describes a set of speakers, such as a household, a tenant or a watch list. It exists while it has members.
type Group struct {
	Name     string `json:"group"`
	Speakers int    `json:"speakers"`
}

// ListGroups describes every group, in the order of their names' code points.
func (s *Store) ListGroups(ctx context.Context) ([]Group, error) {
	list := []Group{}
	err := s.read(ctx, func(tx *transaction) error {
		var group Group
		return eachRow(ctx, tx, `SELECT group_name, count(*) FROM timbre_members GROUP BY group_name ORDER BY group_name`,
			nil, []any{&group.Name, &group.Speakers}, func() error {
				list = append(list, group)
				return nil
			})
	})
	return list, err
}

// AddMembers puts speakers in a group: all of them or, if one is not enrolled, none.
func (s *Store) AddMembers(ctx context.Context, group string, names ...string) error {
	group, err := checkGroupName(group)
	if err != nil {
		return err
	}
	return s.changeEach(ctx, names, func(tx *transaction, v *voiceprint) error { return tx.addMember(ctx, group, v.id) })
}

// RemoveMembers takes speakers out of a group: all of them or, if one is not in it, none. They stay enrolled.
func (s *Store) RemoveMembers(ctx context.Context, group string, names ...string) error {
	view, err := s.WithGroup(group)
	if err != nil {
		return err
	}
	return view.changeEach(ctx, names, func(tx *transaction, v *voiceprint) error {
		tx.markChanged(v.id)
		tx.needsScrub = true
		return tx.exec(ctx, `DELETE FROM timbre_members WHERE group_name = $1 AND speaker = $2`, view.group, v.id)
	})
}

func (tx *transaction) addMember(ctx context.Context, group string, speakerID int64) error {
	tx.markChanged(speakerID)
	return tx.exec(ctx, `INSERT INTO timbre_members VALUES ($1, $2) ON CONFLICT DO NOTHING`, group, speakerID)
}

// readGroups returns the groups of each speaker that a filter selects, in order, by the speaker's id.
func (tx *transaction) readGroups(ctx context.Context, f filter) (map[int64][]string, error) {
	var id int64
	var group string
	groups := map[int64][]string{}
	return groups, eachRow(ctx, tx, `SELECT s.id, m.group_name FROM timbre_speakers s
		JOIN timbre_members m ON m.speaker = s.id WHERE `+f.condition+` ORDER BY s.id, m.group_name`,
		f.args, []any{&id, &group}, func() error {
			groups[id] = append(groups[id], group)
			return nil
		})
}

// describeGroup ends a message about who is enrolled.
func (s *Store) describeGroup() string {
	if s.group == "" {
		return ""
	}
	return fmt.Sprintf(" in the group %q", s.group)
}

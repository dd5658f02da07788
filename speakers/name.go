package speakers

import (
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxName is the longest name, in characters.
const maxName = 200

// CheckName returns a name as a store holds it, in Unicode's composed form, or else ErrBadName.
// Any text on one line will do, and case matters.
func CheckName(name string) (string, error) {
	name = norm.NFC.String(name)
	var fault string
	switch {
	case name == "":
		fault = "it is empty"
	case !utf8.ValidString(name):
		fault = "it is not UTF-8"
	case utf8.RuneCountInString(name) > maxName:
		fault = fmt.Sprintf("it is longer than %d characters", maxName)
	case strings.ContainsFunc(name, unicode.IsControl):
		fault = "it holds a tab, a line break or another control character"
	case strings.TrimSpace(name) != name: // Trimming would let one account's name stand for another's.
		fault = "it starts or ends with a space"
	default:
		return name, nil
	}
	return "", fmt.Errorf("%w: %s", ErrBadName, fault)
}

func checkGroupName(group string) (string, error) {
	group, err := CheckName(group)
	if err != nil {
		return "", fmt.Errorf("the group's is %w", err)
	}
	return group, nil
}

// foldName drops the differences of case, accents, width and spacing, which people overlook. Stores hold its result.
func foldName(name string) string {
	unaccented := strings.Map(func(r rune) rune {
		if r >= 0x300 && r <= 0x36f { // Other scripts' combining marks are letters in their own right.
			return -1
		}
		return r
	}, norm.NFKD.String(name))
	return strings.Join(strings.Fields(cases.Fold().String(unaccented)), " ")
}

// Rename changes a speaker's name, and keeps their clips and groups. It fails with ErrNameTaken if newName is enrolled.
func (s *Store) Rename(ctx context.Context, name, newName string) error {
	newName, err := CheckName(newName)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *transaction) error {
		v, err := tx.readEnrolled(ctx, name)
		if err != nil || v.name == newName {
			return err
		}
		if other, err := tx.readOrCreate(ctx, newName, 0); err != nil {
			return err
		} else if other.id != 0 {
			return refusal{fmt.Errorf("%q is %w", newName, ErrNameTaken)}
		}
		tx.markChanged(v.id)
		tx.needsScrub = true
		return tx.exec(ctx, `UPDATE timbre_speakers SET name = $1, folded_name = $2 WHERE id = $3`,
			newName, foldName(newName), v.id)
	})
}

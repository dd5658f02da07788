package corpus

import (
	"path"
	"strings"

	"golang.org/x/text/unicode/norm"

	"example.com/timbre/internal/fileio/folder"
)

// Index finds recordings by id. Lists name a file with or without its extension and folders,
// so each shorter name works too, as long as it fits only one recording.
type Index struct {
	exact, short map[string]int
}

const ambiguous = -1

// NewIndex indexes distinct ids.
func NewIndex(ids []string) *Index {
	index := &Index{exact: make(map[string]int, len(ids)), short: map[string]int{}}
	for i, id := range ids {
		index.exact[id] = i
		bare := bareName(id)
		for _, name := range []string{bare, path.Base(bare)} {
			if other, taken := index.short[name]; taken && other != i {
				index.short[name] = ambiguous
			} else {
				index.short[name] = i
			}
		}
	}
	return index
}

// Find returns the position of the recording that id names.
func (x *Index) Find(id string) (position int, found bool) {
	if i, found := x.exact[id]; found {
		return i, true
	}
	i, found := x.short[bareName(id)]
	return i, found && i != ambiguous
}

// bareName drops what differs between systems: the audio extension, the kind of slash and how accents are encoded.
func bareName(id string) string {
	if folder.IsAudioName(id) {
		id = strings.TrimSuffix(id, path.Ext(id))
	}
	return norm.NFC.String(strings.TrimPrefix(strings.ReplaceAll(id, `\`, "/"), "./"))
}

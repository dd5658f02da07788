package corpus

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/timbre/internal/fileio/folder"
)

// labelledDepth is the number of parts in speaker/session/file.
const labelledDepth = 3

// readFolder gives each recording its path below the folder as its id, which is how VoxCeleb's trials name them.
func readFolder(root string) ([]Row, error) {
	names, err := folder.Recordings(root)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s holds no audio files", root)
	}
	wrapper := wrapperOf(names)
	rows := make([]Row, len(names))
	for i, name := range names {
		row := Row{ID: asText(strings.TrimPrefix(name, wrapper)), Path: filepath.Join(root, filepath.FromSlash(name))}
		switch parts := strings.Split(row.ID, "/"); len(parts) {
		case labelledDepth:
			row.Speaker, row.Session = parts[0], parts[1]
		case labelledDepth - 1:
			row.Speaker = parts[0]
		}
		rows[i] = row
	}
	return rows, nil
}

// wrapperOf returns the folders that an archive puts around all the speakers, such as "wav/".
func wrapperOf(names []string) string {
	deepest := slices.MaxFunc(names, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	for parts := strings.Split(deepest, "/"); len(parts) > labelledDepth; parts = parts[:len(parts)-1] {
		wrapper := path.Join(parts[:len(parts)-labelledDepth]...) + "/"
		if !slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, wrapper) }) {
			return wrapper
		}
	}
	return ""
}

// asText writes the bytes of a file's name that are not UTF-8 as %E9, so that lists can hold it and no two become one.
func asText(name string) string {
	var text []byte
	for len(name) > 0 {
		r, size := utf8.DecodeRuneInString(name)
		if r == utf8.RuneError && size == 1 {
			text = fmt.Appendf(text, "%%%02X", name[0])
		} else {
			text = append(text, name[:size]...)
		}
		name = name[size:]
	}
	return string(text)
}

// WouldList reports whether recordings in dir, which need not exist yet, would be part of the corpus at root.
func WouldList(root, dir string) bool {
	top, err := os.Stat(root)
	if _, isKaldi := kaldiDirectory(root); err != nil || isKaldi {
		return false
	}
	for dir, _ = filepath.Abs(dir); ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.IsDir() && os.SameFile(info, top) {
			return true
		}
		if folder.IsHidden(filepath.Base(dir)) || dir == filepath.Dir(dir) {
			return false
		}
	}
}

// Package folder finds the recordings among the files of a folder.
package folder

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// audioExtensions tells recordings from the transcripts and notes beside them. The content decides how each is decoded.
var audioExtensions = strings.Fields(`.wav .wave .rf64 .bwf .w64 .flac .opus .ogg .oga .spx .mp3 .mp2 .sph .nist .wv1 .wv2
	.m4a .m4b .aac .aif .aiff .aifc .caf .au .snd .amr .awb .3gp .3gpp .wma .wv .ape .ac3 .mka
	.webm .weba .mp4 .m4v .mov .mkv .avi .mpg .mpeg .ogv .wmv .flv`)

// IsAudioName reports whether a file is named like a recording.
func IsAudioName(name string) bool {
	return slices.Contains(audioExtensions, strings.ToLower(filepath.Ext(name)))
}

// IsHidden reports whether a file or folder belongs to the system rather than to the user.
func IsHidden(name string) bool {
	return strings.HasPrefix(name, ".") || name == "__MACOSX" || name == "$RECYCLE.BIN" || name == "lost+found"
}

// Recordings lists the audio below root, as paths relative to it with forward slashes.
func Recordings(root string) ([]string, error) { return walk(root, "", nil) }

// walk lists the audio below root/dir in order of name. It follows links, except those back to a folder that it is in.
func walk(root, dir string, parents []fs.FileInfo) ([]string, error) {
	full := filepath.Join(root, filepath.FromSlash(dir))
	info, err := os.Stat(full)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
		return nil, nil
	}
	entries, err := os.ReadDir(full)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		name, kind := entry.Name(), entry.Type()
		if kind&fs.ModeSymlink != 0 {
			if target, err := os.Stat(filepath.Join(full, name)); err == nil {
				kind = target.Mode()
			}
		}
		switch {
		case IsHidden(name), kind&(fs.ModeNamedPipe|fs.ModeDevice) != 0: // Opening a pipe would wait for ever.
		case kind.IsDir():
			below, err := walk(root, path.Join(dir, name), append(parents, info))
			if err != nil {
				return nil, err
			}
			names = append(names, below...)
		case IsAudioName(name):
			names = append(names, path.Join(dir, name))
		}
	}
	return names, nil
}

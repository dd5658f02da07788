package corpus

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// AddLibriSpeechSexes fills in Sex from the SPEAKERS.TXT beside directory, if that is a subset of LibriSpeech.
func AddLibriSpeechSexes(directory string, rows []Row) {
	text, _ := os.ReadFile(filepath.Join(directory, "..", "SPEAKERS.TXT")) // Other corpora have none.
	sexes := map[string]string{}
	for line := range strings.Lines(string(text)) {
		if cells := strings.Split(line, "|"); len(cells) > 2 {
			sexes[strings.TrimSpace(cells[0])] = sexOf(cells[1])
		}
	}
	for i := range rows {
		rows[i].Sex = cmp.Or(rows[i].Sex, sexes[rows[i].Speaker])
	}
}

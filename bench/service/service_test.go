package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/timbre/internal/testenv"
)

func TestEveryRowRuns(t *testing.T) {
	testenv.Full(t)
	examples, err := filepath.Abs(filepath.Join("..", "..", "examples"))
	if err != nil {
		t.Fatal(err)
	}
	list, path := "id,speaker,session,path\n", filepath.Join(t.TempDir(), "list.csv")
	for _, id := range []string{"slt-1", "slt-2", "rms-1", "rms-2"} {
		list += fmt.Sprintf("%s,%s,%[1]s,%[3]s.flac\n", id, id[:3], filepath.Join(examples, id))
	}
	if err := os.WriteFile(path, []byte(list), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	s := settings{corpus: path, speakers: 30, maxClips: 3, archiveSize: 30, repeats: 1, load: 100 * time.Millisecond}
	s.rows = strings.Replace(allRows, "household,", "", 1)
	if err := run(t.Context(), s, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"Turns away 100.0% of 4 strangers' clips. Names 100.0% of 2", "F1 1.000", "among 30 speakers", "by the package", "340 clients",
		"`audit` of 30", "`cluster` of 30", "`search` of 30"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the table lacks %q:\n%s", want, &out)
		}
	}
}

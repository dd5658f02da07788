package train

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTOMLErrorsNameSettings(t *testing.T) {
	for text, expected := range map[string]string{
		"[ivector]\nrank = 'high'":     "rank has a wrong value; expected a whole number",
		"threshold = true":             "threshold has a wrong value; expected a number",
		"methods = 'robust'":           "methods has a wrong value; expected an array",
		"methods = [1]":                "methods has a wrong value; expected a string",
		"ivector = 3":                  "ivector has a wrong value; expected a table",
		"more_cepstra = 3":             "more_cepstra has a wrong value; expected an array of tables",
		"[threshold]\nvalue = 3":       "threshold has a wrong value; expected a number",
		"cepstra.normalise = 1":        "cepstra.normalise has a wrong value; expected a string",
		"cepstra = { energy = 'yes' }": "has a wrong value; expected true or false",
	} {
		path := filepath.Join(t.TempDir(), "settings.toml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := new(Config).Override(path); err == nil || !strings.HasSuffix(err.Error(), expected) {
			t.Errorf("%q: got %v, expected %s", text, err, expected)
		}
	}
}

package timbre_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// A program that imports the library has other flags, or none.
func TestTheLibraryNamesNoCommandLineFlag(t *testing.T) {
	const format = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	paths, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", format,
		".", "./speakers", "./audio", "./embedding", "./plda", "./metric").Output()
	if err != nil || len(paths) == 0 {
		t.Fatalf("go list gives no files: %v", err)
	}
	flag := regexp.MustCompile(` --[a-z]{2,}`)
	for path := range strings.FieldsFuncSeq(string(paths), func(r rune) bool { return r == '\n' }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && flag.MatchString(literal.Value) {
				t.Errorf("%s has the text %s", path, literal.Value)
			}
		}
	}
}

package table_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"example.com/timbre/internal/fileio/table"
)

var schema = table.Schema{"id": nil, "path": {"file_name"}}

func cells(t *table.Table) (rows [][]string) {
	for _, row := range t.Rows {
		rows = append(rows, []string{t.Cell(row, "id"), t.Cell(row, "path")})
	}
	return rows
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	const plain = "id\tpath\na\tZoë, one.wav\nb\t2.wav\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	want := [][]string{{"a", "Zoë, one.wav"}, {"b", "2.wav"}}
	for name, text := range map[string]string{
		"tabs":         plain,
		"UTF-16":       wide,
		"CR":           strings.ReplaceAll(plain, "\n", "\r"),
		"BOM and CRLF": "\ufeffid,path\r\na,\"Zoë, one.wav\"\r\nb,2.wav",
		"semicolons":   "sep=;\nID ;File Name;\na;Zoë, one.wav;\n;;\n  \nb;2.wav;\n",
		"title":        "Path\n\n# exported today\n\"id\", \"path\"\n\"a\", \"Zoë, one.wav\"\n# a note\nb, 2.wav\n",
		"offset":       ",,\n,path,id\n,\"Zoë, one.wav\",a\n,2.wav,b\n",
		"bare quotes":  "id\tpath\tnote\na\tZoë, one.wav\t\"she said\nb\t2.wav\n",
		"broken cell":  "id,note,path\na,\"two\nlines\",\"Zoë, one.wav\"\nb,,2.wav\n",
	} {
		got, err := table.Read(iotest.OneByteReader(strings.NewReader(text)), schema)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !reflect.DeepEqual(cells(got), want) {
			t.Errorf("%s: got %q", name, cells(got))
		}
	}
}

func TestBadTablesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"\r\n":                           "empty",
		"a,b\n":                          "no header",
		"id,path,ID\n":                   `"id" twice`,
		"id,path\r\n\r\na,b,c\r\n":       "line 3 has 3 cells",
		"id,path\na,\"b\nc,d\n":          "line 2 has a stray quote",
		"id,path\na,b\nc,Zo\xeb.wav":     "line 3 is not UTF-8",
		"id" + strings.Repeat(",x", 300): "above the limit",
		"id\n" + strings.Repeat("x", table.MaxLine+2): "line 2 is longer than the limit",
	} {
		if _, err := table.Read(strings.NewReader(text), schema); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestLineNumbersHoldAcrossBlocks(t *testing.T) {
	const lines = 100_000
	count := 0
	err := table.Lines(strings.NewReader(strings.Repeat("x\r\n", lines)), func(number int, line []byte) error {
		if count++; number != count || string(line) != "x" {
			t.Fatalf("line %d is %q", number, line)
		}
		return nil
	})
	if err != nil || count != lines {
		t.Errorf("%d lines, %v", count, err)
	}
}

func TestFormulasStayText(t *testing.T) {
	var out bytes.Buffer
	if err := table.Write(&out, []string{"id", "snr"}, [][]string{{"=1+1", "-5"}, {"@a", "-x"}}); err != nil {
		t.Fatal(err)
	}
	if want := "id\tsnr\n'=1+1\t-5\n'@a\t'-x\n"; out.String() != want {
		t.Errorf("got %q", out.String())
	}
}

func TestWrittenTablesReadBack(t *testing.T) {
	cell := rapid.StringMatching(`[-='+@"aé1,;]([-='"a1 \t\n,;]{0,4}[a"'1])?`)
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 2, 2), 1, 4).Draw(t, "rows")
		var out bytes.Buffer
		if err := table.Write(&out, []string{"id", "path"}, rows); err != nil {
			t.Fatal(err)
		}
		got, err := table.Read(&out, schema)
		if err != nil || !reflect.DeepEqual(cells(got), rows) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

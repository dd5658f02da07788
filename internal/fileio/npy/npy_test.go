package npy_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	npyio "codeberg.org/sbinet/npyio/npy"

	"example.com/timbre/internal/fileio/npy"
)

func file(descr, fortran, shape, payload string) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, fortran, shape)
	return slices.Concat([]byte("\x93NUMPY\x01\x00"), []byte{byte(len(header)), 0}, []byte(header+payload))
}

func read(data []byte) (*npy.Array, error) { return npy.Read(bytes.NewReader(data), int64(len(data))) }

func TestNumbers(t *testing.T) {
	for name, c := range map[string]struct {
		data []byte
		want []float64
	}{
		"half":         {file("<f2", "False", "2,", "\x00\x3c\x00\xc1"), []float64{1, -2.5}},
		"big-endian":   {file(">f4", "False", "1,", "\x3f\xc0\x00\x00"), []float64{1.5}},
		"signed":       {file(">i2", "False", "2L,", "\xff\xfe\x01\x00"), []float64{-2, 256}},
		"unsigned":     {file("|u1", "False", "", "\xff"), []float64{255}},
		"column-major": {file("|i1", "True", "2, 3", "\x01\x04\x02\x05\x03\x06"), []float64{1, 2, 3, 4, 5, 6}},
		"empty":        {file("<f8", "True", "0, 3", ""), nil},
	} {
		a, err := read(c.data)
		if err != nil {
			t.Fatal(name, err)
		}
		if got, err := a.Float64s(); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, c.want)
		}
	}
}

func TestNpyioReadsWhatIsWritten(t *testing.T) {
	values, texts := []float32{1, -2, 3.5, 4, 5, 6}, []string{"zoë", "話者 1"}
	var numberFile, textFile bytes.Buffer
	if npy.Write(&numberFile, []int{2, 3}, values) != nil || npy.WriteStrings(&textFile, []int{2}, texts) != nil {
		t.Fatal("writing failed")
	}
	if (numberFile.Len()-4*len(values))%64 != 0 {
		t.Error("the payload is not aligned")
	}
	var got []float32
	if err := npyio.Read(&numberFile, &got); err != nil || !slices.Equal(got, values) {
		t.Errorf("got %v, %v", got, err)
	}
	a, err := read(textFile.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if got, err := a.Strings(); err != nil || !slices.Equal(got, texts) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestHalfPrecisionRoundsToNearest(t *testing.T) {
	var out bytes.Buffer
	if err := npy.WriteFloat16(&out, []int{2}, []float32{1.0009, -2.5}); err != nil {
		t.Fatal(err)
	}
	if !bytes.HasSuffix(out.Bytes(), []byte("\x01\x3c\x00\xc1")) {
		t.Errorf("got % x", out.Bytes())
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for want, data := range map[string][]byte{
		"not a NumPy array": []byte("id,speaker\n"),
		"cut short":         file("<f4", "False", "2000000000, 2000000000", "abcd"),
		"too long":          file("<f4", "False", "99999999999999999999,", ""),
		"pickled":           file("|O", "False", "1,", "x"),
		"not supported":     file("<c8", "False", "1,", "12345678"),
		"above the limit":   []byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"),
	} {
		if _, err := read(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMembersAreChecked(t *testing.T) {
	var out bytes.Buffer
	archive := npy.NewArchive(&out)
	if npy.WriteStrings(archive.Add("a"), nil, []string{"x"}) != nil || archive.Close() != nil {
		t.Fatal("writing failed")
	}
	damaged := bytes.Replace(out.Bytes(), []byte("x\x00\x00\x00"), []byte("y\x00\x00\x00"), 1)
	zipped, err := npy.OpenArchive(bytes.NewReader(damaged), int64(len(damaged)))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := npy.ReadMember(zipped.File[0]); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("a changed byte gave %v", err)
	}
}

func TestFalseSizesAreRefusedOnOpening(t *testing.T) {
	for name, members := range map[string][]zip.FileHeader{
		"stored":     {{UncompressedSize64: 1000}},
		"compressed": {{Method: zip.Deflate, UncompressedSize64: 1 << 40}},
		"together":   slices.Repeat([]zip.FileHeader{{Method: zip.Deflate, UncompressedSize64: 1 << 24}}, 3),
	} {
		var file bytes.Buffer
		out := zip.NewWriter(&file)
		for i := range members {
			_, _ = out.CreateRaw(&members[i]) // An error comes again from Close.
		}
		if err := out.Close(); err != nil {
			t.Fatal(err)
		}
		if _, err := npy.OpenArchive(bytes.NewReader(file.Bytes()), int64(file.Len())); err == nil || !strings.Contains(err.Error(), "claims") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

package corpus_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/timbre/audio"
	"example.com/timbre/embedding"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/fileio/kaldi"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t testing.TB, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func wantRows(t *testing.T, path string, options corpus.Options, want ...string) {
	t.Helper()
	rows, err := corpus.Read(path, options)
	must(t, err)
	var got []string
	for _, r := range rows {
		source := filepath.ToSlash(filepath.Clean(r.Path + r.Command))
		got = append(got, fmt.Sprintf("%s|%s|%s|%s|%s|%d %v %v", r.ID, r.Speaker, r.Session, r.Sex, source, r.Channel, r.Start, r.End))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"ann/mon/1.wav", "ann/mon/1.txt", "bo/1.WAV", "bo/._1.wav", "__MACOSX/bo/2.wav", ".DS_Store"} {
		save(t, "c/wav/"+name, "")
	}
	_ = os.Symlink("..", "c/wav/bo/loop")
	for _, root := range []string{"c", "c/wav"} {
		wantRows(t, root, corpus.Options{}, "ann/mon/1.wav|ann|mon||c/wav/ann/mon/1.wav|0 0s 0s", "bo/1.WAV|bo|bo/1.WAV||c/wav/bo/1.WAV|0 0s 0s")
	}
	rows, err := corpus.Read("c/wav/ann/mon", corpus.Options{})
	must(t, err)
	wantError(t, corpus.RequireSpeakers(rows), `"1.wav" has no speaker`)
	_, err = corpus.Read(filepath.Dir(save(t, "notes/a.txt", "")), corpus.Options{})
	wantError(t, err, "notes holds no audio")
}

func TestTables(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "c/list.csv", "Speaker ID;Gender;File;Channel;Start;End;Room Size\nzoe\u0308;Female;x\\a.wav;B;1,5;1:02;big\nzoë;;../b.wav\n")
	wantRows(t, "c/list.csv", corpus.Options{}, `x\a.wav|zoë|x\a.wav|f|c/x/a.wav|2 1.5s 1m2s`, "../b.wav|zoë|../b.wav|f|b.wav|0 0s 0s")
	rows, _ := corpus.Read("c/list.csv", corpus.Options{})
	if got := rows[0].Column("room size") + rows[0].Column("Gender"); got != "bigf" {
		t.Errorf("got %q", got)
	}
	wantRows(t, save(t, "labels.tsv", "id\tspeaker\tsource\tchannel\nu\ts\tradio\tphone\n"), corpus.Options{LabelsOnly: true}, "u|s|u||.|0 0s 0s")
	wantRows(t, save(t, "copies.csv", "id,path,condition,source\nv,v.wav,car@5,u\nu,u.wav,,\n"), corpus.Options{}, "v||u.wav||v.wav|0 0s 0s", "u||u.wav||u.wav|0 0s 0s")
	for content, want := range map[string]string{
		"id,speaker\nu,s\n":           "has no path column",
		"id,path\n":                   "lists no recordings",
		"u s a.wav\n":                 "no header row",
		"id,path\nu,a.wav\nu,b.wav\n": `line 3: the id "u" is already on line 2`,
		"id,path\nu,\n":               "line 2: the path is empty",
		"path,start,end\na.wav,2,1\n": "is not after the start",
		"path,start\na.wav,NaN\n":     `"NaN" is not a time`,
		"path,channel\na.wav,0\n":     "a number from 1",
	} {
		_, err := corpus.Read(save(t, "bad.csv", content), corpus.Options{})
		wantError(t, err, want)
	}
}

func TestKaldiDirectories(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "data/beside.wav", "")
	save(t, "data/wav.scp", "r1 beside.wav\r\nr2 sox a.sph -t wav - |\r\n")
	save(t, "data/segments", "u1 r1 0.5 2\nu2 r2 1 -1 1\n")
	save(t, "data/utt2spk", "u1 ann\nu2 bo\n")
	save(t, "data/spk2gender", "ann f\n")
	wantRows(t, "data", corpus.Options{RunCommands: true}, "u1|ann|r1|f|data/beside.wav|0 500ms 2s", "u2|bo|r2||sox a.sph -t wav - |2 1s 0s")
	wantRows(t, "data/utt2spk", corpus.Options{LabelsOnly: true}, "u1|ann|r1|f|data/beside.wav|0 500ms 2s", "u2|bo|r2||.|2 1s 0s")
	_, err := corpus.Read("data", corpus.Options{})
	wantError(t, err, "line 2 is a shell command: if you trust this file, pass --run-commands")
	save(t, "data/segments", "u1 r3 0 1\n")
	_, err = corpus.Read("data", corpus.Options{RunCommands: true})
	wantError(t, err, `"r3" is not in wav.scp`)
}

func TestParseTime(t *testing.T) {
	for _, text := range []string{"90.5", "90,5", "9.05e1", "1:30.5", "0:01:30.5", "1m30.5s"} {
		if got, err := corpus.ParseTime(text); err != nil || got != 90500*time.Millisecond {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
}

func TestIndexAcceptsOnlyUnambiguousNames(t *testing.T) {
	index := corpus.NewIndex([]string{"ann/1.m4a", "bo/1.wav", "bo/zoe\u0308.flac"})
	for id, want := range map[string]int{"ann/1.wav": 0, `bo\1`: 1, "zoë": 2, "1.wav": -1, "ann/zoë": -1} {
		if got, found := index.Find(id); found != (want >= 0) || found && got != want {
			t.Errorf("%s: got %d, %v", id, got, found)
		}
	}
}

func TestAnArkKeepsEverythingInItsTable(t *testing.T) {
	t.Chdir(t.TempDir())
	set := &embedding.Set{IDs: []string{"=a b", "silence"}, Speakers: []string{"ann", ""}, Embeddings: []embedding.Embedding{
		{Vector: []float32{0.1, -2}, Embedder: "abc", Speech: 3, SNR: -4.5}, {Embedder: "abc"},
	}}
	var ark, scp, notes bytes.Buffer
	w := kaldi.NewWriter(&ark, true)
	must(t, corpus.WriteArk(w, set))
	must(t, w.WriteScript(&scp, "x.ark"))
	must(t, corpus.WriteTableBeside(&notes, set))
	save(t, corpus.TableBeside("x.ark"), notes.String())
	for _, name := range []string{save(t, "x.ark", ark.String()), save(t, "x.scp", scp.String()), "ark,t:x.ark"} {
		if got, _, err := corpus.ReadEmbeddings(name); err != nil || !reflect.DeepEqual(got, set) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	got, _, err := corpus.ReadEmbeddings(save(t, "x.ark", "=a%20b [ 5 6 ]\n"))
	if err != nil || got.Embedder() != "" {
		t.Errorf("a rewritten ark gave %+v, %v", got, err)
	}
}

func FuzzLists(f *testing.F) {
	for _, seed := range []string{
		"title\n\nid;speaker;path;start;end;channel\na;s;\"a b.wav\";1,5;0:02;B\nb;t;b.wav\n", "a b target\nb\ta\t0\n", "1 a b\n", "a b -1.5\n",
		"modelid\tsegmentid\tside\ttargettype\nm\ts\ta\ttarget\n", "a,b,A,target\n", "a a 0 1 0\n", "a cat a |\n",
		"id\tchecksum\tsnr_db\na\tcrc\t3\n",
	} {
		f.Add(seed, "a b 1.5\nb a 2\n")
	}
	dir := f.TempDir()
	ark := save(f, filepath.Join(dir, "x.ark"), "a [ 1 ]\n")
	f.Fuzz(func(t *testing.T, first, second string) {
		list := save(t, corpus.TableBeside(ark), first)
		_, _, _ = corpus.ReadEmbeddings(ark)
		if rows, err := corpus.Read(list, corpus.Options{LabelsOnly: true}); err == nil {
			_, _ = corpus.MakeTrials(rows)
		}
		other := save(t, filepath.Join(dir, "data", "wav.scp"), second)
		save(t, filepath.Join(dir, "data", "segments"), first)
		_, _ = corpus.Read(other, corpus.Options{LabelsOnly: true})
		trials, err := corpus.ReadTrials(list)
		if err != nil {
			return
		}
		_ = trials.Write(io.Discard)
		if scores, _, err := corpus.ReadScores(other, trials); err == nil && len(scores) != len(trials.Pairs) {
			t.Errorf("%d scores for %d trials", len(scores), len(trials.Pairs))
		}
	})
}

func TestWavScpPointsIntoAnArchive(t *testing.T) {
	var archive, list bytes.Buffer
	lengths := []int{800, 1200}
	for i, length := range lengths {
		fmt.Fprintf(&archive, "clip%d ", i)
		fmt.Fprintf(&list, "clip%d wav.ark:%d\n", i, archive.Len())
		must(t, audio.WriteWAV(&archive, 8000, [][]float32{make([]float32, length)}))
	}
	directory := t.TempDir()
	save(t, filepath.Join(directory, "wav.ark"), archive.String())
	rows, err := corpus.Read(save(t, filepath.Join(directory, "wav.scp"), list.String()), corpus.Options{})
	must(t, err)
	for i, length := range lengths {
		must(t, rows[i].WithAudio(t.Context(), 0, func(r *audio.Reader) error {
			channels, err := r.ReadAll()
			if err == nil && len(channels[0]) != length {
				t.Errorf("clip %d has %d samples, expected %d", i, len(channels[0]), length)
			}
			return err
		}))
	}
}

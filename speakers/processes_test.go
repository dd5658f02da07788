package speakers

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/timbre"
	"example.com/timbre/internal/testenv"
)

// TestMain lets the test binary stand in for a program that enrols.
func TestMain(m *testing.M) {
	if os.Getenv("TIMBRE_TEST_ENROLLER") == "" {
		os.Exit(m.Run())
	}
	if err := enroller(os.Args[1], os.Args[2], must(strconv.Atoi(os.Args[3])), must(strconv.Atoi(os.Args[4]))); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
}

// enroller gives a speaker two clips at a time. It prints 0 when it is about to open the store, and then each total.
// With 0 rounds it switches the store to the model instead.
func enroller(location, modelPath string, speaker, rounds int) error {
	ctx, m := context.Background(), must(timbre.Load(modelPath))
	fmt.Println(0)
	if rounds == 0 {
		return switchModel(ctx, location, m)
	}
	s, err := Open(ctx, location, Options{Model: m})
	if err != nil {
		return err
	}
	for round := range rounds {
		done, err := s.EnrollEmbeddings(ctx, strconv.Itoa(speaker), clipsFor(speaker, 2*round, 2*round+1), true)
		if err != nil {
			return err
		}
		fmt.Println(done.Clips)
	}
	return s.Close()
}

func switchModel(ctx context.Context, location string, m *timbre.Model) error {
	s, err := Open(ctx, location, Options{MustExist: true})
	if err != nil {
		return err
	}
	defer s.Close()
	return s.KeepModel(ctx, m)
}

func enrollers(t *testing.T, location string) func(speaker, rounds int) *exec.Cmd {
	t.Helper()
	var file bytes.Buffer
	path := filepath.Join(t.TempDir(), "model")
	check(t, smallModel(3).Write(&file))
	check(t, os.WriteFile(path, file.Bytes(), 0o600))
	return func(speaker, rounds int) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), must(os.Executable()), location, path, strconv.Itoa(speaker), strconv.Itoa(rounds))
		cmd.Env, cmd.Stderr = append(os.Environ(), "TIMBRE_TEST_ENROLLER=1"), new(bytes.Buffer)
		return cmd
	}
}

// clipCounts also checks that the store is whole, and takes another enrolment.
func clipCounts(t *testing.T, location string) map[int]int {
	t.Helper()
	s, counts := openAt(t, location, Options{MustExist: true}), map[int]int{}
	for _, speaker := range must(s.List(t.Context(), Page{})) {
		counts[must(strconv.Atoi(speaker.Name))] = speaker.Clips
	}
	if s.db.dialect == sqliteDialect {
		var verdict string
		if check(t, s.db.QueryRow(`PRAGMA integrity_check`).Scan(&verdict)); verdict != "ok" {
			t.Error(verdict)
		}
	}
	enrol(t, s, "afterwards", clipOf(5000, 0))
	if got := must(s.IdentifyEmbedding(t.Context(), clipOf(5000, 1), 1)); got.Enrolled != len(counts)+1 {
		t.Errorf("%d speakers are scored, of %d", got.Enrolled, len(counts)+1)
	}
	return counts
}

func TestSixteenProcessesLoseNobody(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, location string) {
		var running []*exec.Cmd
		enroller := enrollers(t, location)
		for speaker := range 16 {
			running = append(running, enroller(speaker, 3))
			check(t, running[speaker].Start())
		}
		for _, cmd := range running {
			if err := cmd.Wait(); err != nil {
				t.Error(err, cmd.Stderr)
			}
		}
		counts := clipCounts(t, location)
		for speaker := range running {
			if counts[speaker] != 6 {
				t.Errorf("speaker %d has %d clips", speaker, counts[speaker])
			}
		}
	})
}

func TestKillsLoseNoAcknowledgedClip(t *testing.T) {
	testenv.Full(t)
	onEachDatabase(t, func(t *testing.T, location string) {
		enroller, random, acknowledged, total := enrollers(t, location), rand.New(rand.NewPCG(1, 2)), make([]int, 200), 0
		for speaker := range acknowledged {
			cmd := enroller(speaker, MaxClips/2)
			lines := bufio.NewScanner(must(cmd.StdoutPipe()))
			check(t, cmd.Start())
			// A third of the kills are timed from before the store is opened, and the rest from an enrolment.
			for line, awaited := 0, speaker%3; lines.Scan(); line++ {
				if acknowledged[speaker] = must(strconv.Atoi(lines.Text())); line == awaited {
					time.Sleep(time.Duration(random.Int64N(int64(10 * time.Millisecond))))
					check(t, cmd.Process.Kill())
				}
			}
			if _ = cmd.Wait(); fmt.Sprint(cmd.Stderr) != "" {
				t.Fatalf("after %d kills: %s", speaker, cmd.Stderr)
			}
		}
		counts := clipCounts(t, location)
		for speaker, want := range acknowledged {
			if got := counts[speaker]; got != want && got != want+2 {
				t.Errorf("speaker %d has %d clips, and %d were acknowledged", speaker, got, want)
			}
			total += want
		}
		t.Logf("%d clips were acknowledged", total)
	})
}

func TestAFullDiskLeavesTheStoreWhole(t *testing.T) {
	shell := testenv.Program(t, "sh")
	path := sqliteLocation(t)
	enrol(t, newStore(t, path), "1", clipOf(1, 0))
	cmd := enrollers(t, path)(2, MaxClips/2)
	// Like a full disk, a limit on the size of files makes a write fail partway through a commit.
	limit := fmt.Sprintf(`ulimit -f %d; exec "$@"`, must(os.Stat(path)).Size()/512+20)
	cmd.Path, cmd.Args = shell, append([]string{"sh", "-c", limit, "sh"}, cmd.Args...)
	out, err := cmd.Output()
	if err == nil || !strings.Contains(fmt.Sprint(cmd.Stderr), path+": ") {
		t.Fatalf("got %v: %s", err, cmd.Stderr)
	}
	totals := strings.Fields(string(out))
	if counts := clipCounts(t, path); counts[1] != 1 || counts[2] == 0 || strconv.Itoa(counts[2]) != totals[len(totals)-1] {
		t.Errorf("the store holds %v after the acknowledgements %v", counts, totals)
	}
}

func TestAKilledSwitchLeavesAReleasedStoreWhole(t *testing.T) {
	testenv.Full(t)
	const killCount = 12
	for name, newLocation := range map[string]func(*testing.T) string{"sqlite": sqliteLocation, "postgres": postgresLocation} {
		t.Run(name, func(t *testing.T) {
			var duration time.Duration // of the first run, which is not killed
			outcomes := map[[2]int]int{}
			for run := range killCount + 1 {
				location := newLocation(t)
				createReleasedStore(t, location)
				cmd := enrollers(t, location)(0, 0)
				lines := bufio.NewScanner(must(cmd.StdoutPipe()))
				check(t, cmd.Start())
				lines.Scan()
				if start := time.Now(); run == 0 {
					check(t, cmd.Wait())
					duration = time.Since(start)
				} else {
					time.Sleep(duration * time.Duration(run-1) / killCount)
					_, _ = cmd.Process.Kill(), cmd.Wait() // It may have finished.
				}
				db := must(connect(location, false))
				version := must(readVersion(t.Context(), db))
				check(t, db.Close())
				s := openAt(t, location, Options{MustExist: true})
				outcomes[[2]int{version, len(must(s.ListModels(t.Context())))}]++
				expectReleasedSpeakers(t, s)
				check(t, s.Close())
			}
			t.Logf("runs by schema version and number of models: %v", outcomes)
		})
	}
}

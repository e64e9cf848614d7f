//go:build unix

package test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/test/harness"
)

func TestKillAtSeededMoments(t *testing.T) {
	kills := 16
	if harness.All() {
		kills = 100
	}
	source := generate(t, "--rows", "20000", "--families", "2", "--files", "2")
	for seed, layout := range []string{"snapshot", "bulkload"} {
		t.Run(layout, func(t *testing.T) {
			args := func(target string) []string {
				return []string{"migrate", source, target, "--key", bitReversed, "--regions", "9", "--memory", "1M", "--workers", "2", "--layout", layout}
			}
			clean := newDir(t)
			started := time.Now()
			hshift(t, args(clean)...)
			span := time.Since(started)
			want, _ := cells(t, clean)

			rng := rand.New(rand.NewPCG(uint64(seed), 0))
			hit := map[job.Kind]int{}
			defer func() { t.Logf("kills by phase: %v", hit) }()
			for killed := 0; killed < kills || harness.All() && len(hit) < 5; {
				target := newDir(t)
				for finished := false; !finished; {
					// Later runs have less to do, so short lives reach the late phases.
					if finished = runFor(t, time.Duration(rng.Float64()*rng.Float64()*float64(span)), args(target)); !finished {
						killed++
						hit[phaseOf(t, target)]++
						span += span / 50 // so that a machine that has become slow still gets there
					}
					got, readable := cells(t, target)
					if readable && got != want || finished && !readable {
						t.Fatalf("after %d kills, finished %v: the target is readable %v, and right %v", killed, finished, readable, got == want)
					}
					if !readable {
						checkHBaseWouldRefuse(t, target)
					}
				}
				if _, err := os.Stat(filepath.Join(target, ".hshift", "scratch")); err == nil {
					t.Error("the scratch files are left")
				}
				if got, want := hfiles(t, target), hfiles(t, clean); got != want {
					t.Errorf("the target has %d HFiles, and the clean run's %d", got, want)
				}
			}
		})
	}
}

// phaseOf returns the first phase that has tasks left, or "" before and after all.
func phaseOf(t *testing.T, target string) job.Kind {
	dir, err := storage.Local(target)
	check(t, err)
	report, err := job.Status(t.Context(), dir)
	if check(t, err); report != nil {
		for _, p := range report.Phases {
			if p.Done < p.Tasks {
				return p.Name
			}
		}
	}
	return ""
}

// runFor kills the command if it lasts longer than life, and reports whether it finished.
func runFor(t *testing.T, life time.Duration, args []string) bool {
	var stderr bytes.Buffer
	cmd := harness.Command(t, args...)
	cmd.Stderr = &stderr
	check(t, cmd.Start())
	defer time.AfterFunc(life, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
		t.Fatalf("%v: %s", err, &stderr)
	}
	return cmd.ProcessState.Success()
}

// checkHBaseWouldRefuse looks for what makes HBase's own tools pass over an unfinished target.
func checkHBaseWouldRefuse(t *testing.T, target string) {
	if len(glob(t, target, "cf*")) > 0 && len(glob(t, target, "UNFINISHED", "*")) == 0 && len(glob(t, target, "_schema")) == 0 {
		t.Fatal("an unfinished bulk-load directory has no guard")
	}
	if len(glob(t, target, ".hbase-snapshot/*/.snapshotinfo")) == 0 {
		return
	}
	var done, tasks int
	_, line, _ := strings.Cut(hshift(t, "status", target), "verify ")
	if _, err := fmt.Sscanf(line, "%d of %d", &done, &tasks); err != nil || done != tasks {
		t.Fatalf("there is a snapshot, though only %d of %d regions are verified", done, tasks)
	}
}

func TestInterruptStopsTheJobAndKeepsIt(t *testing.T) {
	source, target := generate(t, "--rows", "50000"), newDir(t)
	args := []string{"migrate", source, target, "--key", bitReversed, "--regions", "4", "--memory", "2M"}
	var stderr bytes.Buffer
	// At this rate the job would take more than a minute.
	cmd := harness.Command(t, slices.Concat(args, []string{"--bandwidth", "200K"})...)
	cmd.Stderr = &stderr
	check(t, cmd.Start())
	for deadline := time.Now().Add(time.Minute); len(glob(t, target, ".hshift/journal/*1")) == 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	check(t, cmd.Process.Signal(os.Interrupt))
	// Against a hang only: a killed process has no exit code.
	defer time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(stderr.String(), "interrupted") || !strings.Contains(stderr.String(), "hshift clean") {
		t.Fatalf("it ended with %v: %s", cmd.ProcessState, &stderr)
	}
	if _, readable := cells(t, target); readable {
		t.Fatal("the target can be read")
	}
	hshift(t, args...)
	hshift(t, "verify", source, target, "--key", bitReversed)
}

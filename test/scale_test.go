//go:build unix

package test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/test/harness"
)

// withOpenFiles returns a way to run hshift under a limit on its open files.
func withOpenFiles(t *testing.T, limit int) func(args ...string) string {
	return func(args ...string) string {
		cmd := harness.Command(t, args...)
		// Both limits, since Go raises the soft one to the hard one.
		cmd.Path, cmd.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, limit), "sh", cmd.Path}, args)
		return harness.Output(t, cmd)
	}
}

func TestMoreFilesThanMayBeOpen(t *testing.T) {
	limited := withOpenFiles(t, 256)
	for name, shape := range map[string][]string{
		"overlapping in a store": {"--regions", "2", "--files", "300"},
		"being written":          {"--regions", "40", "--families", "12", "--columns", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			source := generate(t, append(shape, "--rows", "3000")...)
			for _, key := range []string{"key", bitReversed} {
				target := newDir(t)
				limited("migrate", source, target, "--key", key, "--workers", "64")
				limited("verify", source, target, "--key", key, "--workers", "64")
			}
			if said := limited("count", source, "--workers", "64"); !strings.Contains(said, "3000") {
				t.Errorf("count says: %s", said)
			}
		})
	}
}

func TestTenThousandRegionsWithFewOpenFiles(t *testing.T) {
	harness.Slow(t)
	limited := withOpenFiles(t, 1024)
	source, target := generate(t, "--rows", "200000", "--regions", "10000"), newDir(t)
	var report job.Report
	check(t, json.Unmarshal([]byte(limited("migrate", source, target, "--json", "--key", bitReversed, "--regions", "10000", "--memory", "24M", "--workers", "2")), &report))
	if len(report.Before) != 10000 || len(report.After) != 10000 || report.Rows != 200000 || report.Estimate.ScratchBytes == 0 {
		t.Errorf("%d regions became %d with %d rows, by way of %d bytes of scratch", len(report.Before), len(report.After), report.Rows, report.Estimate.ScratchBytes)
	}
	limited("verify", source, target, "--key", bitReversed, "--workers", "64")
}

// A running is a job in the background.
type running struct {
	*exec.Cmd
	stderr bytes.Buffer
}

// startSlowly starts a job that would take many minutes, and returns once it has a journal.
func startSlowly(t *testing.T, target string, args []string) *running {
	r := &running{Cmd: harness.Command(t, slices.Concat(args, []string{"--bandwidth", "1M"})...)}
	r.Stderr = &r.stderr
	check(t, r.Start())
	harness.Await(t, 2*time.Minute, "the journal is there", func() bool { return len(glob(t, target, ".hshift/journal/*1")) > 0 })
	hshift(t, "throttle", target, "--bandwidth", "10K")
	return r
}

func TestPauseAndResume(t *testing.T) {
	source, target := generate(t, "--rows", "50000"), newDir(t)
	r := startSlowly(t, target, []string{"migrate", source, target, "--key", bitReversed, "--memory", "2M"})
	if said := hshift(t, "throttle", target, "--pause", "--bandwidth", "0"); !strings.Contains(said, "is paused, and has no cap") {
		t.Errorf("throttle says: %s", said)
	}
	// Without the pause, the job would now take a fraction of a second.
	time.Sleep(3 * time.Second)
	if _, readable := cells(t, target); readable {
		t.Fatal("the job went on")
	}
	hshift(t, "throttle", target, "--resume")
	if err := r.Wait(); err != nil || !strings.Contains(r.stderr.String(), "continuing without a cap") {
		t.Fatalf("%v: %s", err, &r.stderr)
	}
	hshift(t, "verify", source, target, "--key", bitReversed)
	if late := harness.Run(t, harness.Command(t, "throttle", target, "--pause")); late.Code != 1 || !strings.Contains(late.Stderr, "no unfinished job") {
		t.Errorf("on a finished job: %+v", late)
	}
}

func TestPauseThroughAnyOutput(t *testing.T) {
	harness.Slow(t)
	source, first, second := generate(t, "--rows", "50000"), newDir(t), newDir(t)
	file := filepath.Join(t.TempDir(), "job.yaml")
	check(t, os.WriteFile(file, fmt.Appendf(nil, "source: %s\noutputs:\n- target: %s\n- target: %s\n  key: reverse(key)\n", source, first, second), 0o600))
	// The second time the first output is done already.
	for _, resumeAt := range []string{first, second} {
		r := startSlowly(t, second, []string{"migrate", "-f", file})
		hshift(t, "throttle", second, "--pause", "--bandwidth", "0")
		time.Sleep(3 * time.Second)
		if _, readable := cells(t, second); readable {
			t.Fatal("the job went on")
		}
		if said := hshift(t, "throttle", resumeAt); !strings.Contains(said, "is paused, and has no cap") {
			t.Errorf("throttle says: %s", said)
		}
		hshift(t, "throttle", resumeAt, "--resume")
		if err := r.Wait(); err != nil || !strings.Contains(r.stderr.String(), "paused by") {
			t.Fatalf("%v: %s", err, &r.stderr)
		}
		hshift(t, "verify", "-f", file)
		check(t, os.RemoveAll(second))
	}
}

func TestSecondDriverEndsTheFirst(t *testing.T) {
	source := generate(t, "--rows", "50000")
	for _, throttle := range []string{"--resume", "--pause"} {
		target := newDir(t)
		args := []string{"migrate", source, target, "--key", bitReversed, "--memory", "2M", "--layout", "bulkload", "--regions", "3"}
		first := startSlowly(t, target, args)
		hshift(t, "throttle", target, throttle)
		time.Sleep(1500 * time.Millisecond)
		hshift(t, args...)
		if _ = first.Wait(); first.ProcessState.ExitCode() != 1 || !strings.Contains(first.stderr.String(), "another hshift has taken over") {
			t.Errorf("the first ended with %v: %s", first.ProcessState, &first.stderr)
		}
		hshift(t, "verify", source, target, "--key", bitReversed)
		if n := hfiles(t, target); n != 3 {
			t.Errorf("three regions have %d files", n)
		}
	}
}

func TestDamagedRunIsNamedAndSortedAgain(t *testing.T) {
	source, target := generate(t, "--rows", "50000", "--regions", "8"), newDir(t)
	args := []string{"migrate", source, target, "--key", bitReversed, "--memory", "4M", "--workers", "1"}
	first := harness.Command(t, slices.Concat(args, []string{"--bandwidth", "1M"})...)
	check(t, first.Start())
	harness.Await(t, 2*time.Minute, "a task has finished", func() bool { return len(glob(t, target, ".hshift/journal/*3")) > 0 })
	check(t, first.Process.Kill())
	_ = first.Wait()
	run := glob(t, target, ".hshift/scratch/read-0000000-*")[0]
	data, err := os.ReadFile(run)
	check(t, err)
	data[len(data)/2] ^= 1
	check(t, os.WriteFile(run, data, 0o644))
	if r := harness.Run(t, harness.Command(t, args...)); r.Code != 1 || !strings.Contains(r.Stderr, run+" is damaged") {
		t.Fatalf("exit code %d: %s", r.Code, r.Stderr)
	}
	check(t, os.Remove(run))
	hshift(t, args...)
	hshift(t, "verify", source, target, "--key", bitReversed)
}

func TestRejectFileReplacesNothing(t *testing.T) {
	harness.Slow(t)
	dir, target := t.TempDir(), newDir(t)
	text, rejects, precious := filepath.Join(dir, "in.csv"), filepath.Join(dir, "bad.txt"), filepath.Join(dir, "precious")
	lines := []byte("id,v\nshort\n")
	for i := range 60_000 {
		lines = fmt.Appendf(lines, "%d,a value of some length\n", i)
	}
	check(t, errors.Join(os.WriteFile(text, lines, 0o600), os.WriteFile(precious, nil, 0o600)))
	args := []string{"migrate", text, target, "--family", "cf", "--key-field", "id", "--max-errors", "1", "--reject-file", rejects}
	r := startSlowly(t, target, args)
	check(t, os.Symlink(precious, rejects))
	hshift(t, "throttle", target, "--bandwidth", "0")
	if err := r.Wait(); err == nil || !strings.Contains(r.stderr.String(), "has been taken") {
		t.Fatalf("with a link at the name: %v: %s", err, &r.stderr)
	}
	check(t, errors.Join(os.Remove(rejects), os.WriteFile(rejects, []byte("notes"), 0o600)))
	if got := harness.Run(t, harness.Command(t, args...)); !strings.Contains(got.Stderr, "has been taken") {
		t.Fatalf("with a file at the name: %+v", got)
	}
	check(t, os.WriteFile(rejects, []byte("hshift-rej"), 0o600)) // as a crash leaves it
	hshift(t, args...)
	if kept, err := os.ReadFile(precious); err != nil || len(kept) > 0 {
		t.Errorf("the link's target holds %q: %v", kept, err)
	}
}

package job_test

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"syscall"
	"testing"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/storage/journal"
	"github.com/hshift/hshift/internal/storage/storagetest"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/internal/table/target"
)

// spilling returns a small job that has tasks of every kind, and runs on scratch.
func spilling(t *testing.T) run {
	r := run{from: plainTable(t, 120, 100), to: memoryDir()}
	r.Key, r.Regions, r.Memory = reversed, 3, 16<<10
	return r
}

// checkDone holds a finished target against the model, and looks for litter.
func checkDone(t *testing.T, r run, report *job.Report) {
	t.Helper()
	want := scan(t, r.from, false)
	if r.Key == reversed {
		want = rekeyed(want, reverse)
	}
	sameCells(t, scan(t, r.to, false), want)
	listed, found := 0, 0
	for _, region := range report.After {
		listed += region.Files
	}
	for _, f := range files(t, r.to) {
		if strings.Contains(f.Name, "scratch") {
			t.Errorf("%s is left", f)
		} else if snapshot.IsPlainName(f.Base()) && path.Base(path.Dir(f.Name)) != "journal" {
			found++
		}
	}
	if found != listed || report.Ledger.Written != int64(len(want)) {
		t.Errorf("%d HFiles are there and %d listed; the ledger is %+v", found, listed, report.Ledger)
	}
}

func TestEveryStorageOperationMayFail(t *testing.T) {
	modes := map[string]func(*storagetest.Faults){
		"once":       func(*storagetest.Faults) {},
		"crash":      func(f *storagetest.Faults) { f.Crash = true },
		"lost reply": func(f *storagetest.Faults) { f.Crash, f.TakeEffect = true, true },
	}
	jobs := map[string]func(*run){
		"spilling":      func(*run) {},
		"in memory":     func(r *run) { r.Memory, r.Layout = 4<<20, target.BulkLoad },
		"unchanged key": func(r *run) { r.Key, r.Regions = "key", 0 },
	}
	for mode, setMode := range modes {
		for name, setJob := range jobs {
			t.Run(mode+"/"+name, func(t *testing.T) {
				t.Parallel()
				r := spilling(t)
				setJob(&r)
				for n := 1; ; n++ {
					faults := &storagetest.Faults{FailAt: n}
					setMode(faults)
					if r.to = memoryDir(); !failAndResume(t, r, faults) {
						t.Logf("%d operations", n-1)
						return
					}
				}
			})
		}
	}
}

func failAndResume(t *testing.T, r run, faults *storagetest.Faults) (fired bool) {
	faulty := r
	faulty.from, faulty.to = faults.Path(r.from), faults.Path(r.to)
	report, err := faulty.do(t.Context())
	if err != nil && !errors.Is(err, storagetest.ErrInjected) {
		t.Fatalf("operation %d: the error hides its cause: %v", faults.FailAt, err)
	}
	if err != nil {
		// Either nothing can be read, or all.
		_, openErr := source.Open(t.Context(), r.to, source.Options{})
		if report, err = r.do(t.Context()); err != nil {
			t.Fatalf("after operation %d: %v", faults.FailAt, err)
		}
		if ran := phase(report, job.Write); openErr == nil && ran.Kept != ran.Tasks {
			t.Fatalf("after operation %d, half a target could be read", faults.FailAt)
		}
	}
	checkDone(t, r, report)
	return faults.Fired()
}

func TestCleanMayFailAnywhere(t *testing.T) {
	for n := 1; ; n++ {
		r := spilling(t)
		r.Layout, r.engine = target.BulkLoad, stopAt(job.Verify, 1)
		r.fail(t, "canceled")
		faults := storagetest.Faults{FailAt: n, Crash: true}
		_, _ = job.Clean(t.Context(), faults.Path(r.to), nil)
		notReadable(t, r.to)
		if r.engine = nil; n%2 == 0 {
			checkDone(t, r, r.must(t))
		} else if must(job.Clean(t.Context(), r.to, nil))(t); len(files(t, r.to)) > 0 {
			t.Fatalf("a second clean leaves %v", files(t, r.to))
		}
		if !faults.Fired() {
			return
		}
	}
}

func TestFullDisk(t *testing.T) {
	for size := int64(1000); ; size += 7000 {
		r := spilling(t)
		faults, full := storagetest.Faults{DiskSize: size}, r
		full.to = faults.Path(r.to)
		if _, err := full.do(t.Context()); err == nil {
			return
		} else if !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("with %d bytes: %v", size, err)
		}
		notReadable(t, r.to)
		checkDone(t, r, r.must(t))
	}
}

func TestResumeKeepsFinishedTasks(t *testing.T) {
	for _, kind := range []job.Kind{job.Read, job.Merge, job.Write, job.Verify} {
		r := spilling(t)
		r.engine = stopAt(kind, 2)
		r.fail(t, "canceled")
		notReadable(t, r.to)
		if status := must(job.Status(t.Context(), r.to))(t); status.State != job.Unfinished || phase(status, kind).Done != 1 {
			t.Errorf("stopped in the second %s task, the job is %s with %+v", kind, status.State, status.Phases)
		}
		// What a process may use is no part of the job.
		r.engine, r.Memory, r.Workers = nil, 1<<20, 3
		report := r.must(t)
		checkDone(t, r, report)
		if phase(report, kind).Kept != 1 {
			t.Errorf("stopped in the second %s task, it went on with %+v", kind, report.Phases)
		}
		for _, p := range r.must(t).Phases {
			if p.Kept != p.Tasks {
				t.Errorf("a finished job ran again: %+v", p)
			}
		}
	}
}

func TestRefusesAnotherJob(t *testing.T) {
	r := spilling(t)
	r.engine = stopAt(job.Write, 2)
	r.fail(t, "canceled")
	r.engine = nil

	other := r
	other.Key, other.Regions = "key", 0
	other.fail(t, "--key was 'reverse(key)' and is now 'key'", "--regions was '3' and is now not given", "hshift clean")
	changed := r
	changed.from = plainTable(t, 120, 100) // the same cells, in other files
	changed.fail(t, "has changed since")

	checkDone(t, r, r.must(t))
	other.fail(t, "a finished job with other settings")
	if removed := must(job.Clean(t.Context(), r.to, nil))(t); removed {
		t.Error("clean removed a finished table")
	}
	check(t, files(t, r.to.Join("archive"))[0].Remove(t.Context()))
	r.fail(t, "is gone", "had finished")

	// What `rm -r DIR/*` leaves is no obstacle.
	check(t, r.to.Join("archive").Remove(t.Context()))
	check(t, r.to.Join(snapshot.SnapshotsDir).Remove(t.Context()))
	checkDone(t, other, other.must(t))
}

func TestSecondDriverFencesTheFirst(t *testing.T) {
	for _, kind := range []job.Kind{job.Read, job.Merge, job.Write, job.Verify} {
		second := spilling(t)
		second.Layout = target.BulkLoad
		first := second
		var report *job.Report
		first.engine = meddler{hook: func(task job.Task, _ *job.Result) error {
			if task.Kind == kind && report == nil {
				report = second.must(t)
			}
			return nil
		}}
		if _, err := first.do(t.Context()); !errors.Is(err, journal.ErrFenced) {
			t.Fatalf("overtaken in the %s phase, the first driver ended with %v", kind, err)
		}
		checkDone(t, second, report)
	}
}

func TestCleanStopsARunningDriver(t *testing.T) {
	r := spilling(t)
	r.Layout = target.BulkLoad
	r.Memory, r.engine = 4<<20, meddler{hook: func(task job.Task, _ *job.Result) error {
		if task.ID == "write-0000000" {
			must(job.Clean(t.Context(), r.to, nil))(t)
		}
		return nil
	}}
	if _, err := r.do(t.Context()); !errors.Is(err, journal.ErrFenced) || len(files(t, r.to)) > 0 {
		t.Errorf("the driver ended with %v and left %v", err, files(t, r.to))
	}
}

func TestDamagedFilesAreNamedAndMadeAgain(t *testing.T) {
	for dir, kind := range map[string]job.Kind{".hshift/scratch": job.Write, "archive": job.Verify} {
		r := spilling(t)
		r.engine = stopAt(kind, 1)
		r.fail(t, "canceled")
		r.engine = nil
		damaged := files(t, r.to.Join(dir))[0]
		edit(t, damaged, flip(50))
		r.failAs(t, fault.ErrCorrupt, damaged.String(), "offset 0", "delete it and run the same command again")
		notReadable(t, r.to)
		check(t, damaged.Remove(t.Context()))
		checkDone(t, r, r.must(t))
	}
}

func TestDamagedJournal(t *testing.T) {
	stopped := func() (run, []storage.Path) {
		r := spilling(t)
		r.engine = stopAt(job.Write, 3)
		r.fail(t, "canceled")
		r.engine = nil
		return r, files(t, r.to.Join(source.JobDir, "journal"))
	}
	r, entries := stopped()
	edit(t, entries[len(entries)-1], func(data []byte) []byte { return data[:len(data)/2] })
	checkDone(t, r, r.must(t))
	checkDone(t, r, r.must(t)) // now with the torn entry in the middle

	r, entries = stopped()
	edit(t, entries[1], flip(60))
	r.fail(t, "journal is damaged", entries[1].String())

	r, entries = stopped()
	edit(t, entries[0], func(data []byte) []byte { return []byte(strings.Replace(string(data), " 1 ", " 2 ", 1)) })
	r.fail(t, "format version 2")
}

func TestDamagedSourceIsNamed(t *testing.T) {
	for name, damage := range map[string]func(storage.Path){
		"flipped":   func(p storage.Path) { edit(t, p, flip(100)) },
		"truncated": func(p storage.Path) { edit(t, p, func(data []byte) []byte { return data[:len(data)-1] }) },
		"missing":   func(p storage.Path) { check(t, p.Remove(t.Context())) },
	} {
		for _, key := range []string{"key", reversed} {
			t.Run(fmt.Sprint(name, "/", key), func(t *testing.T) {
				r := run{from: plainTable(t, 120, 100), to: memoryDir()}
				r.Key = key
				file := files(t, r.from.Join("archive"))[2]
				damage(file)
				r.fail(t, file.Base())
				notReadable(t, r.to)
			})
		}
	}
}

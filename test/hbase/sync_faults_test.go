package hbase_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// afterTest is command for a cleanup, by when the test's context is done.
func afterTest(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.Command(harness.Binary(t), args...)
	cmd.Env = command(t).Env
	return cmd
}

// when runs a command, and calls do once its stderr has had all the words, in order.
func when(t *testing.T, args, words []string, do func(*os.Process)) harness.Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := command(t, args...)
	cmd.Stdout = &stdout
	pipe, err := cmd.StderrPipe()
	succeed(t, err)
	succeed(t, cmd.Start())
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		fmt.Fprintln(&stderr, lines.Text())
		if len(words) > 0 && strings.Contains(lines.Text(), words[0]) {
			if words = words[1:]; len(words) == 0 {
				do(cmd.Process)
			}
		}
	}
	if _ = cmd.Wait(); len(words) > 0 { // the caller judges the exit code
		t.Fatalf("hshift %q never said %q:\n%s", args, words[0], &stderr)
	}
	return harness.Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// largeCells are enough for a file in each of two regions.
func largeCells(timestamp int64, fill string) (cells []cluster.Cell) {
	for i := range 400 {
		cells = append(cells, at(rowKey(i), timestamp, fill), cluster.Cell{Row: rowKey(i), Column: "a:large", Timestamp: past, Value: strings.Repeat(fill, 8<<10)})
	}
	return cells
}

func TestSyncRoundIsKilledAndRunAgain(t *testing.T) {
	harness.Slow(t)
	f := follow(t, []string{"a"}, reverseKey, largeCells(past, "a"))
	f.sync(f.index("list")...)
	resumed := false
	// A phase's line is printed as the next begins.
	for i, moment := range []string{"taking snapshot", "diff ", "send "} {
		f.write(largeCells(past+int64(2*i+1), "b")...)
		when(t, f.args(), []string{moment}, func(p *os.Process) { _ = p.Kill() }) // it may have ended
		f.write(largeCells(past+int64(2*i+2), fmt.Sprint(i))...)
		rounds := f.sync().Rounds
		if resumed = resumed || rounds[0].Resumed; rounds[len(rounds)-1].Files != 2 {
			t.Errorf("the rounds did %+v, want a file for each region", rounds)
		}
		f.check()
	}
	if left := traces(t, f.from); !resumed || len(left) != 1 {
		t.Errorf("a round was resumed: %v; the snapshots are %q, want only the last", resumed, left)
	}
	if round := f.round(); round.Read != 0 || round.Rows != 0 {
		t.Errorf("with nothing written, the round did %+v", round)
	}
}

func TestSyncRowsMoveAndCollide(t *testing.T) {
	harness.Slow(t)
	other := func(row string) cluster.Cell {
		return cluster.Cell{Row: row, Column: "a:r", Timestamp: past, Value: "of " + row}
	}
	f := follow(t, []string{"a"}, `col("a:q")`, []cluster.Cell{at("r1", past, "A"), other("r1"), at("r2", past, "B"), other("r2")})
	want := func(rows string) {
		t.Helper()
		if got := fmt.Sprint(f.newest(f.to, "a:r")); got != "map["+rows+"]" {
			t.Fatalf("the target has %s, want %s", got, rows)
		}
	}
	f.write(at("r1", past+1, "C"))
	f.sync()
	want("B:of r2 C:of r1")
	f.write(at("r1", past+2, "B"), at("r2", past+2, "A"))
	f.sync("--verify", "changes")
	want("A:of r2 B:of r1")

	f.write(at("r3", past, "A"), other("r3"))
	refused(t, 1, f.args(), "rows r2 and r3 both get the new key A")
	want("A:of r2 B:of r1")
	f.write(at("r3", past+1, "D"))
	f.sync("--verify", "all")
	want("A:of r2 B:of r1 D:of r3")
}

func TestSyncFromSnapshotsOfTheUsersOwn(t *testing.T) {
	harness.Slow(t)
	f := &following{T: t, key: reverseKey, from: create(t, cluster.Schema{Families: []string{"a"}, Settings: "COMPACTION_ENABLED=true"})}
	f.write(evenCells(10, "a")...)
	first := snapshot(t, f.from)
	f.to = migrateAndClone(t, inRoot(first), "--key", f.key)
	f.Cleanup(func() { harness.Output(t, afterTest(t, "clean", served(f.to))) })
	refused(t, 1, f.args(), "no record", "--base")
	refused(t, 3, f.args("--base", first, "--key", "key"), "does not hold")

	f.write(marker("DeleteFamily", rowKey(1), past))
	second := snapshot(t, f.from)
	f.round("--base", first, "--snapshot", second)
	refused(t, 1, f.args("--snapshot", first), "older")
	refused(t, 1, []string{"sync", served(evenTable(t, 1)), served(f.to)}, "was built from table "+f.from)
	f.write(at("new", past, "v"))
	f.round()
	holdsAll(t, "the user's snapshots", strings.Join(shell(t).Snapshots(), " "), first, second)

	hshift(t, "table", "truncate", served(f.to), "--yes")
	refused(t, 1, f.args(), "emptied")
}

// The table makes its servers behave as those do that never compact after a bulk load.
func TestSyncDoesNotFloodAStore(t *testing.T) {
	harness.Slow(t)
	const regions, crowded = 2, 8
	f := follow(t, []string{"a"}, reverseKey, largeCells(past, "a"))
	hshift(t, "table", "alter", served(f.to), "--set", "hbase.compaction.after.bulkload.enable=false")
	for files := 1; files < crowded; files++ {
		wantFiles(t, f.to, regions*files)
		f.write(largeCells(past+int64(files), fmt.Sprint(files))...)
		f.sync()
	}
	harness.Await(t, time.Minute, "every region is compacted", func() bool { return slices.Max(filesInUse(t, f.to)) == 1 })
	f.check()
}

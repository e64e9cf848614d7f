package hbase_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// compactMinor returns once HBase has compacted the small files of a table's only store, which is left with so many.
func compactMinor(t *testing.T, table string, left int) {
	client, name := rpcClient(t, served(table))
	regions, err := client.Regions(t.Context(), name)
	succeed(t, err)
	succeed(t, client.Compact(t.Context(), regions[0], false))
	harness.Await(t, 2*time.Minute, "the store is compacted", func() bool { return filesInUse(t, table)[0] == left })
}

func TestSyncReadsWhatHasChanged(t *testing.T) {
	harness.Slow(t)
	const rows = 5000
	f := follow(t, []string{"a"}, reverseKey, evenCells(rows, "a"))
	hshift(t, "table", "alter", served(f.from), "--set", "hbase.hstore.compaction.max.size=100000") // which leaves the first file out
	scatter := func(offset int) {
		f.write(at(rowKey(offset), past+1, "new"), at(rowKey(rows/2+offset), past+1, "new"), marker("DeleteFamily", rowKey(rows-offset), past))
	}
	want := func(what string, changed, mostRead int) {
		t.Helper()
		if round := f.round(); round.Rows != changed || round.Read > mostRead {
			t.Errorf("after %s a round did %+v, want %d rows from at most %d cells", what, round, changed, mostRead)
		}
	}
	for i := 1; i <= 3; i++ {
		scatter(i)
		want("scattered writes", 3, 9)
	}
	hshift(t, "table", "alter", served(f.from), "--set", "COMPACTION_ENABLED=true")
	compactMinor(t, f.from, 2)
	want("a minor compaction", 0, 0)
	hshift(t, "table", "alter", served(f.from), "--set", "COMPACTION_ENABLED=false")
	shell(t).Split(f.from, rowKey(rows/3))
	want("a split", 0, 0)

	f.round("--verify", "all")
	scatter(4)
	if c := f.cutOver("--allow-difference", "hbase.hstore.compaction.max.size").Compared[1]; c.Whole || c.SourceRows != 2 || c.TargetRows != 2 {
		t.Errorf("the comparison before the downtime read %+v, want the two rows that are left of three", c)
	}
}

// Each round flushes the source, and with --verify all the target too.
func TestSyncSparesTheStoresOfBothTables(t *testing.T) {
	harness.Slow(t)
	const blocking = 8
	s := shell(t)
	f := follow(t, []string{"a", "cf VERSIONS=1000"}, reverseKey, evenCells(10, "a"))
	for _, table := range []string{f.from, f.to} {
		hshift(t, "table", "alter", served(table), "--set", "COMPACTION_ENABLED=true", "--set", fmt.Sprint("hbase.hstore.blockingStoreFiles=", blocking))
	}
	writers := cluster.Writers{Seed: seedOr(t, 1), Threads: 1, Rows: 50, Values: 5, Pause: 20 * time.Millisecond}
	writers.Start(s, f.from)
	defer writers.Stop()
	rounds := f.sync("--every", "10ms", "--rounds", fmt.Sprint(blocking+2), "--verify", "all").Rounds
	if slices.ContainsFunc(rounds[1:], func(r syncRound) bool { return r.Rows == 0 }) {
		t.Fatalf("not every round had something to flush: %+v", rounds)
	}
	for _, table := range []string{f.from, f.to} {
		client, name := rpcClient(t, served(table))
		regions, err := client.Regions(t.Context(), name)
		succeed(t, err)
		for _, region := range regions {
			files, err := client.StoreFiles(t.Context(), region)
			if n := strings.Count(strings.Join(files, " "), "/cf/"); err != nil || n >= blocking*3/4 {
				t.Errorf("a store of %s has %d files, %v", table, n, err)
			}
		}
	}
}

func TestMaxDowntime(t *testing.T) {
	harness.Slow(t)
	f := follow(t, []string{"a"}, reverseKey, evenCells(10, "a"))
	refused(t, 2, f.args("--max-downtime", "1m"), "goes with --final")
	refused(t, 1, f.args("--final", "--max-downtime", "10ms"), "the downtime would take about", "has not been made read-only")
	f.write(at("still writable", past, "v"))

	// The target does not answer inside the downtime.
	proxy, url := rpcProxy(t, f.to)
	args := []string{"sync", served(f.from), url, "--final", "--max-downtime", "45s"}
	var said error
	interrupt(t, proxy, moment{"FlushRegion", 1}, args, func(p *cluster.Daemon) { said = p.Wait() })
	holdsAll(t, "the cut-over", fmt.Sprint(said), "exit status 1", "is expected to take", "has reached --max-downtime", "the source takes writes again", "NO-GO")
	if strings.Contains(fmt.Sprint(said), "is left read-only") {
		t.Errorf("the cut-over says %v", said)
	}
	f.write(at("writable again", past, "v"))

	if d := f.cutOver("--max-downtime", "10m").Downtime; d == nil || d.Expected <= 0 || d.Seconds <= 0 || d.Ended {
		t.Errorf("the downtime was %+v", d)
	}
}

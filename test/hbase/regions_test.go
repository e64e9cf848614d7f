package hbase_test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

func TestRegionVerbs(t *testing.T) {
	sh := shell(t)
	table := create(t, cluster.Schema{Families: []string{"a BLOCKSIZE=1024"}, Settings: compacting, Splits: []string{"w"}})
	url, cells := served(table), evenCells(400, "a")
	wantSplits := func(want ...string) {
		t.Helper()
		if got := sh.Splits(table); !slices.Equal(got, want) {
			t.Fatalf("the table is split at %q, want %q", got, want)
		}
	}
	for half := range slices.Chunk(cells, 200) {
		sh.Mutate(table, half...)
		hshift(t, "table", "flush", url)
	}
	wantFiles(t, table, 2)
	hshift(t, "table", "compact", url, "--major", "--wait")
	if got := filesInUse(t, table); !slices.Equal(got, []int{1, 0}) {
		t.Errorf("after the compaction, the regions have %v files", got)
	}
	hshift(t, "table", "split", url, "x", "y")
	refused(t, 2, []string{"table", "merge", url, "w", "y"}, "neighbours")
	refused(t, 2, []string{"table", "merge", url, "", "nowhere"}, "no region")
	hshift(t, "table", "merge", url, "y", "w", "x")
	wantSplits("w")
	holdsAll(t, "the split in half", hshift(t, "table", "split", url), "3 regions")
	sameCells(t, "HBase's scan", sh.Scan(table, allVersions), asScanned(cells))

	still := served(evenTable(t, 10))
	refused(t, 1, []string{"table", "compact", still}, "COMPACTION_ENABLED=false")
	refused(t, 1, []string{"splits", still, "--regions", "2", "--apply", "--yes"}, "COMPACTION_ENABLED=false")
}

func TestResplitInPlaceUnderAWriter(t *testing.T) {
	harness.Slow(t)
	const rows, regions = 6000, 6
	sh, r := shell(t), seeded(1)
	table := create(t, cluster.Schema{Families: []string{"a"}, Settings: compacting, Splits: []string{rowKey(10), rowKey(20), rowKey(30), rowKey(5000)}})
	written := map[string]bool{}
	write := func(n int) {
		cells := make([]cluster.Cell, n)
		for i := range cells {
			cells[i] = cluster.Cell{Row: rowKey(r.IntN(rows)), Column: fmt.Sprint("a:", len(written)), Timestamp: past + int64(len(written)), Value: strings.Repeat("v", 1000)}
			written[asScanned(cells[i:i+1])] = true
		}
		sh.Mutate(table, cells...)
	}
	for range 10 {
		write(4000)
	}
	apply := []string{"splits", served(table), "--regions", fmt.Sprint(regions), "--apply"}
	holdsAll(t, "the advice", hshift(t, "analyze", served(table), "--regions", fmt.Sprint(regions)), "hshift "+strings.Join(apply, " "))
	asked := harness.Run(t, command(t, apply...))
	if holdsAll(t, "the plan", asked.Stdout, "split at", "merge across "+rowKey(10)); asked.Code != 2 || len(sh.Splits(table)) != 4 {
		t.Fatalf("without --yes: exit code %d, %s", asked.Code, asked.Stderr)
	}

	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			default:
				write(1)
			}
		}
	}()
	when(t, append(apply, "--yes"), []string{"split at"}, func(p *os.Process) { succeed(t, p.Kill()) })
	t.Log(hshift(t, append(apply, "--yes")...))
	close(stop)
	<-stopped

	splits, sizes, found := sh.Splits(table), make([]float64, regions), 0
	if len(splits) != regions-1 || !slices.Contains(splits, rowKey(5000)) {
		t.Fatalf("the table is split at %q, want %d regions and the boundary that was right", splits, regions)
	}
	for line := range strings.Lines(sh.Scan(table, allVersions)) {
		region, _ := slices.BinarySearch(splits, line)
		if sizes[region]++; written[line] {
			found++
		}
	}
	mean := float64(found) / regions
	if t.Log(sizes); found != len(written) || slices.ContainsFunc(sizes, func(n float64) bool { return math.Abs(n-mean) > mean/10 }) {
		t.Errorf("HBase finds %d of %d cells, in regions of %v", found, len(written), sizes)
	}
	holdsAll(t, "a third run", hshift(t, apply...), "Nothing to do")
	if left := traces(t, table); len(left) > 1 { // the killed run may have had one
		t.Errorf("hshift left %q", left)
	}
}

func TestResplitKeepsPrefixesTogether(t *testing.T) {
	harness.Slow(t)
	table := create(t, cluster.Schema{Families: []string{"a"}, Settings: compacting + "hbase.regionserver.region.split_restriction.type=KeyPrefix hbase.regionserver.region.split_restriction.prefix_length=2"})
	shell(t).Mutate(table, evenCells(3000, "a")...)
	hshift(t, "splits", served(table), "--regions", "4", "--apply", "--yes")
	if got, want := shell(t).Splits(table), []string{"07", "15", "22"}; !slices.Equal(got, want) {
		t.Errorf("the table is split at %q, want %q", got, want)
	}
}

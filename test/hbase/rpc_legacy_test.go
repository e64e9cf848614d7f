package hbase_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

func TestRPCReadsHBase14(t *testing.T) {
	harness.Slow(t)
	shell(t)
	if err := cluster.LegacyInstalled(); err != nil {
		harness.Missing(t, err)
	}
	old, err := live.StartLegacy(t.TempDir())
	defer old.Stop()
	succeed(t, err)
	url := old.URL + "/t"
	var lines strings.Builder
	for row := range 10 {
		for column := range 1 + row%2*29 { // every other row comes in parts
			fmt.Fprintf(&lines, "r%d\ta:%02d\t2\tPut\t%s\nr%[1]d\ta:%02[2]d\t1\tPut\told\n", row, column, strings.Repeat("v", 100<<10))
		}
	}
	cells := lines.String()
	hshift(t, "table", "create", url, "--family", "a VERSIONS=2", "--splits", "r3,r6")
	putText(t, url, cells)

	sameCells(t, "the list", hshift(t, "table", "list", old.URL), "t\n")
	holdsAll(t, "the description", hshift(t, "table", "describe", url), "is ENABLED", "VERSIONS => '2'", "  r6\n")
	sameCells(t, "the scan", scan(t, url), cells)
	sameCells(t, "a get", hshift(t, "get", url, "r6", "--versions", "2", "--format", "tsv"), cells[strings.Index(cells, "r6\t"):strings.Index(cells, "r7\t")])
	sameCells(t, "the count", hshift(t, "count", url, "--via", "scan"), "10 row(s), 310 cell(s)\n")
	hshift(t, "snapshot", "create", url, "s")
	holdsAll(t, "the snapshots", hshift(t, "snapshot", "list", old.URL), "\ns ")
	sameCells(t, "the snapshot", scan(t, old.Root+"/.hbase-snapshot/s"), cells)
	failsWith(t, command(t, "snapshot", "create", url, "s"), 1, "exists already")

	client, table := rpcClient(t, url)
	root, err := client.RootDir(t.Context())
	if err != nil || root != old.Root || client.AtLeast(2, 0) {
		t.Errorf("the root of HBase %s is %s, %v", client.Version(), root, err)
	}
	_, err = client.RegionLoads(t.Context(), table)
	succeed(t, err)

	failsWith(t, command(t, "table", "truncate", url, "--yes"), 1, "only on HBase 2")
	failsWith(t, command(t, "scan", old.URL+"/nowhere:t"), 1, "namespace nowhere does not exist")
	hshift(t, "table", "disable", url)
	failsWith(t, command(t, "scan", url), 1, "is disabled")
	hshift(t, "snapshot", "delete", old.URL, "s", "--yes")
	hshift(t, "table", "drop", url, "--yes")
	failsWith(t, command(t, "scan", url), 1, "table t does not exist")
}

package hbase_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

func withStdin(cmd *exec.Cmd, text string) *exec.Cmd {
	cmd.Stdin = strings.NewReader(text)
	return cmd
}

func putText(t *testing.T, url, text string, flags ...string) string {
	t.Helper()
	return harness.Output(t, withStdin(command(t, append([]string{"put", url}, flags...)...), text))
}

func holdsAll(t *testing.T, what, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", what, want, got)
		}
	}
}

func TestTableVerbs(t *testing.T) {
	const endpoint = "org.apache.hadoop.hbase.coprocessor.MultiRowMutationEndpoint"
	sh := shell(t)
	table := cluster.Unique("t")
	url := served(table)
	schema := func() string { return strings.Join(append(sh.Describe(table), sh.Settings(table)...), "\n") + "\n" }
	isEnabled := func(want map[string]bool) {
		t.Helper()
		if got := sh.Enabled(table); !maps.Equal(got, want) {
			t.Fatalf("HBase has %v, want %v", got, want)
		}
	}

	hshift(t, "table", "create", url, "--family", "a versions = 3, Compression=gz BLOCKSIZE=8k", "--family", "b TTL=forever",
		"--set", "max_filesize=2G", "--set", "hbase.hstore.compaction.max=7", "--splits", `m,\x00\xFF`)
	holdsAll(t, "the new table", schema(), "a VERSIONS=3 ", "COMPRESSION=GZ", "BLOCKSIZE=8192", "b VERSIONS=1 ", "MAX_FILESIZE=2147483648", "hbase.hstore.compaction.max=7")
	failsWith(t, command(t, "table", "create", url, "--family", "a"), 1, "exists already")
	holdsAll(t, "the list", "\n"+hshift(t, "table", "list"), "\n"+table+"\n")
	holdsAll(t, "the description", hshift(t, "table", "describe", url), "is ENABLED", "VERSIONS => '3'", "BLOOMFILTER => 'ROW'", `  \x00\xFF`, "localhost:")

	sh.Mutate(table, cluster.Cell{Row: "r", Column: "a:q", Timestamp: 1, Value: "kept"}, cluster.Cell{Row: "r", Column: "b:q", Timestamp: 1})
	for _, flags := range [][]string{{"--delete-family", "b"}, {"--family", "a VERSIONS=2"}, {"--family", "b TTL=60"}} {
		failsWith(t, command(t, append([]string{"table", "alter", url}, flags...)...), 2, "--yes")
	}
	failsWith(t, command(t, "table", "alter", url, "--family", "c VERSIONS=2"), 2, "--add-family")
	failsWith(t, command(t, "table", "alter", url, "--add-coprocessor", "no.Such"), 1, "no.Such")
	hshift(t, "table", "alter", url, "--family", "a VERSIONS=5", "--add-family", "c BLOOMFILTER=rowcol", "--delete-family", "b", "--yes",
		"--set", "MAX_FILESIZE=", "--set", "METADATA:owner=ada", "--add-coprocessor", "|"+endpoint+"|7|k=v")
	altered := schema()
	holdsAll(t, "the altered table", altered, "a VERSIONS=5 ", "COMPRESSION=GZ", "BLOOMFILTER=ROWCOL", "owner=ada", "compaction.max=7", "coprocessor="+endpoint+" 7 {k=v}")
	if strings.Contains(altered, "MAX_FILESIZE") || len(sh.Describe(table)) != 2 {
		t.Errorf("something was not removed:\n%s", altered)
	}
	sameCells(t, "the altered table", sh.Scan(table, cluster.Query{}), "r\ta:q\t1\tPut\tkept\n")

	hshift(t, "table", "disable", url)
	isEnabled(map[string]bool{table: false})
	holdsAll(t, "disabling again", hshift(t, "table", "disable", url, "--json"), `"changed": false`)
	holdsAll(t, "the description", hshift(t, "table", "describe", url, "--json"), `"state": "DISABLED"`)
	for _, args := range [][]string{{"scan", url}, {"put", url, "r", "a:q", "v"}, {"count", url, "--via", "scan"}} {
		failsWith(t, command(t, args...), 1, "is disabled", "table enable")
	}
	if hshift(t, "table", "alter", url, "--remove-coprocessor", endpoint); strings.Contains(schema(), endpoint) {
		t.Error("the coprocessor is still there")
	}
	hshift(t, "table", "enable", url)

	failsWith(t, withStdin(command(t, "table", "truncate", url), "y\n"), 2, "--yes")
	failsWith(t, command(t, "table", "drop", url), 2, "--yes")
	notEmpty(t, sh.Scan(table, cluster.Query{}))
	hshift(t, "table", "truncate", url, "--preserve-splits", "--yes")
	if splits := sh.Splits(table); !slices.Equal(splits, []string{"\x00\xFF", "m"}) || sh.Scan(table, cluster.Query{}) != "" {
		t.Errorf("the table is not empty, or has the splits %q", splits)
	}
	if hshift(t, "table", "truncate", url, "--yes"); len(sh.Splits(table)) > 0 {
		t.Error("the splits were kept")
	}
	hshift(t, "table", "drop", url, "--yes")

	for _, args := range [][]string{
		{"put", url, "r", "a:q", "v"}, {"delete", url, "r", "--yes"}, {"table", "alter", url, "--add-family", "a"},
		{"table", "truncate", url, "--yes"}, {"table", "enable", url}, {"table", "drop", url, "--yes"}, {"snapshot", "create", url, "s"},
	} {
		failsWith(t, command(t, args...), 1, table+" does not exist")
	}
	failsWith(t, command(t, "table", "create", served("nowhere:"+table), "--family", "a"), 1, "namespace nowhere does not exist")
	isEnabled(map[string]bool{})
}

func TestTableCreateSplits(t *testing.T) {
	sh := shell(t)
	file := filepath.Join(t.TempDir(), "splits")
	succeed(t, os.WriteFile(file, []byte("\uFEFFp\r\n\r\n\\x01\r\n"), 0o600))
	for flags, want := range map[string][]string{
		"--splits-file " + file:          {"\x01", "p"},
		"--regions 3 --split-by hex":     sh.SplitKeys("HexStringSplit", 3),
		"--regions 3 --split-by decimal": sh.SplitKeys("DecimalStringSplit", 3),
		"--regions 6 --split-by uniform": sh.SplitKeys("UniformSplit", 6),
	} {
		table := cluster.Unique("t")
		hshift(t, append([]string{"table", "create", served(table), "--family", "a"}, strings.SplitN(flags, " ", 4)...)...)
		dropLater(t, table)
		if got := sh.Splits(table); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", flags, got, want)
		}
	}
}

func TestPutTakesWhatScanPrints(t *testing.T) {
	sh := shell(t)
	r := seeded(7)
	rows := cluster.BinaryRows(r, 60)
	families := []string{"a VERSIONS=9 KEEP_DELETED_CELLS=TRUE", "b VERSIONS=9 KEEP_DELETED_CELLS=TRUE"}
	from, to := create(t, cluster.Schema{Families: families}), create(t, cluster.Schema{Families: families, Splits: []string{rows[20], rows[40]}})
	work := cluster.Workload{Rand: r, Rows: rows, Families: []string{"a", "b"}, Timestamps: []int64{0, 1, 2, 3}, Deletes: 0.4, Padding: 5000}
	sh.Mutate(from, work.Cells(3000)...)
	raw := cluster.Query{Versions: cluster.AllVersions, Raw: true}
	cells := notEmpty(t, sh.Scan(from, raw))

	failsWith(t, withStdin(command(t, "put", served(to)), cells), 1, "--raw", "nothing was written")
	failsWith(t, withStdin(command(t, "put", served(to)), "r\ta:q\t1\tPut\tv\nr\tc:q\t1\tPut\tv\n"), 1, "line 2", `no family "c"`)
	sameCells(t, "after refusals", sh.Scan(to, raw), "")

	proxy, url := rpcProxy(t, to)
	proxy.InjectAt("Multi", 2, cluster.Fault{Exception: "org.apache.hadoop.hbase.NotServingRegionException"})
	out := putText(t, url, "\uFEFF"+strings.ReplaceAll(cells, "\n", "\r\n\r\n"), "--raw", "--json")
	holdsAll(t, "the result", out, fmt.Sprintf(`"cells": %d`, strings.Count(cells, "\n")))
	sameCells(t, "the copy", sh.Scan(to, raw), cells)
}

// A server may be set to refuse a request of more than 5,000 rows.
func TestPutDividesManyRows(t *testing.T) {
	table, cells := create(t, cluster.Schema{Families: []string{"a"}}), asScanned(evenCells(6000, "a"))
	proxy, url := rpcProxy(t, table)
	if putText(t, url, cells); proxy.Count("Multi") < 2 {
		t.Error("all rows went in one request")
	}
	sameCells(t, "the table", shell(t).Scan(table, raw), cells)
}

func TestPutAndDelete(t *testing.T) {
	sh := shell(t)
	table := create(t, cluster.Schema{Families: []string{"a VERSIONS=9", "b"}})
	url, all := served(table), cluster.Query{Versions: cluster.AllVersions}
	hshift(t, "put", url, "--timestamp", "0", "--", `-\x00`, `a:x:\xFF`, `tab\x09`)
	sameCells(t, "one put", sh.Scan(table, all), "-\\x00\ta:x:\\xFF\t0\tPut\ttab\\x09\n")
	putText(t, url, "now\tb:\t\tput\tfirst\nnow\tb:\t\tput\tlast\n")
	if got := sh.Get(table, all, "now"); !strings.HasSuffix(got, "\tlast\n") || len(strings.Split(got, "\t")[2]) != 13 {
		t.Errorf("a put at the server's time gives %q", got)
	}
	failsWith(t, command(t, "put", url, "r", "c:q", "v"), 2, `no family "c"`)
	failsWith(t, withStdin(command(t, "put", url), "r\ta:q\t\tPut\t"+strings.Repeat("v", 11<<20)), 1, "HBase refuses", "exceeds")

	const cells = "a:p@2 a:q@3 a:q@2 a:q@1 b:q@2"
	for flags, want := range map[string]string{
		"":                  "",
		"--timestamp 2":     "a:q@3 a:q@1",
		"--up-to 2":         "a:q@3",
		"a":                 "b:q@2",
		"a:":                cells,
		"a:q":               "a:p@2 b:q@2",
		"a:q --newest":      "a:p@2 a:q@2 a:q@1 b:q@2",
		"a:q --timestamp 2": "a:p@2 a:q@3 a:q@1 b:q@2",
		"a:q --up-to 2":     "a:p@2 a:q@3 b:q@2",
	} {
		row := "row " + flags
		text := func(cells string) (lines string) {
			for c := range strings.FieldsSeq(cells) {
				lines += row + "\t" + strings.Replace(c, "@", "\t", 1) + "\tPut\tv\n"
			}
			return lines
		}
		putText(t, url, text(cells))
		args := append([]string{"delete", url, row}, strings.Fields(flags)...)
		failsWith(t, command(t, args...), 2, "--yes")
		sameCells(t, row+" unconfirmed", sh.Get(table, all, row), text(cells))
		hshift(t, append(args, "--yes")...)
		sameCells(t, row, sh.Get(table, all, row), text(want))
	}
	failsWith(t, command(t, "delete", url, "now", "c", "--yes"), 2, `no family "c"`)
	notEmpty(t, sh.Get(table, all, "now"))
}

func TestSnapshotVerbs(t *testing.T) {
	sh := shell(t)
	table, name, copied := "shop:"+cluster.Unique("t"), cluster.Unique("s"), cluster.Unique("t")
	sh.Create(table, cluster.Schema{Families: []string{"a"}})
	dropLater(t, table)
	sh.Mutate(table, cluster.Cell{Row: "r", Column: "a:q", Timestamp: 1, Value: "unflushed"})
	hshift(t, "snapshot", "create", served(table), name)
	failsWith(t, command(t, "snapshot", "create", served(table), name), 1, "exists already")

	type listed struct{ Name, Table string }
	var list struct{ Snapshots []listed }
	succeed(t, json.Unmarshal([]byte(hshift(t, "snapshot", "list", "hbase://"+live.ZooKeeper, "--json")), &list))
	if !slices.Contains(list.Snapshots, listed{name, table}) || !slices.Contains(sh.Snapshots(), name) {
		t.Errorf("%s is not in %v, or not in %v", name, list, sh.Snapshots())
	}

	failsWith(t, command(t, "snapshot", "clone", name+"x", served(copied)), 1, "does not exist")
	hshift(t, "snapshot", "clone", name, served(copied))
	sameCells(t, "the clone", sh.Scan(copied, cluster.Query{}), "r\ta:q\t1\tPut\tunflushed\n")
	hshift(t, "table", "disable", served(copied)) // HBase would now restore over it
	failsWith(t, command(t, "snapshot", "clone", name, served(copied)), 1, "exists already")
	hshift(t, "table", "drop", served(copied), "--yes")

	failsWith(t, command(t, "snapshot", "delete", name), 2, "--yes")
	if hshift(t, "snapshot", "delete", name, "--yes"); slices.Contains(sh.Snapshots(), name) {
		t.Errorf("%s is still there", name)
	}
	failsWith(t, command(t, "snapshot", "delete", name, "--yes"), 1, "does not exist")
}

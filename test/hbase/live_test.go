package hbase_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/internal/hbase/pb"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// outcome is what migrate and load say of a load.
type outcome struct {
	Was        string `json:"table_was"`
	Staging    string `json:"staging"`
	Files      int    `json:"files"`
	CutFiles   int    `json:"cut_files"`
	Regions    int    `json:"regions"`
	Verified   bool   `json:"verified"`
	Gets       int    `json:"gets"`
	Superseded int    `json:"superseded"`
}

// loaded runs a migrate or load that must succeed.
func loaded(t *testing.T, args ...string) outcome {
	t.Helper()
	var result struct{ Load outcome }
	succeed(t, json.Unmarshal([]byte(hshift(t, append(args, "--json")...)), &result))
	return result.Load
}

// refused runs a command that must end with the code, and say the words.
func refused(t *testing.T, code int, args []string, words ...string) {
	t.Helper()
	r := harness.Run(t, command(t, args...))
	if r.Code != code {
		t.Fatalf("hshift %q: exit code %d, want %d:\n%s%s", args, r.Code, code, r.Stdout, r.Stderr)
	}
	holdsAll(t, "the message", r.Stderr, words...)
}

func rowKey(i int) string { return fmt.Sprintf("%04d-row", i) }

// evenCells returns rows of one size, with a cell in each family.
func evenCells(rows int, families ...string) (cells []cluster.Cell) {
	for i := range rows {
		for _, family := range families {
			cells = append(cells, cluster.Cell{Row: rowKey(i), Column: family + ":q", Timestamp: past, Value: fmt.Sprintf("%s%06d", family, i)})
		}
	}
	return cells
}

// evenSplits cuts rows into regions of equal size.
func evenSplits(rows, regions int) (splits []string) {
	for i := 1; i < regions; i++ {
		splits = append(splits, rowKey(i*rows/regions))
	}
	return splits
}

// asScanned returns sorted puts as a scan shows them.
func asScanned(cells []cluster.Cell) string {
	var text strings.Builder
	for _, c := range cells {
		fmt.Fprintf(&text, "%s\t%s\t%d\tPut\t%s\n", c.Row, c.Column, c.Timestamp, c.Value)
	}
	return text.String()
}

// evenTable returns a table of one region whose rows are not flushed.
func evenTable(t *testing.T, rows int) string {
	t.Helper()
	table := create(t, cluster.Schema{Families: ordinaryFamilies()})
	shell(t).Mutate(table, evenCells(rows, "a", "b")...)
	return table
}

// newName returns the name of a table that hshift is to create.
func newName(t *testing.T) string {
	table := cluster.Unique("n")
	dropLater(t, table)
	return table
}

// tree returns the paths of all that lies in a directory.
func tree(t *testing.T, dir storage.Path) (paths []storage.Path) {
	t.Helper()
	entries, err := dir.List(t.Context())
	succeed(t, err)
	for _, e := range entries {
		if paths = append(paths, dir.Join(e.Name)); e.IsDir {
			paths = append(paths, tree(t, dir.Join(e.Name))...)
		}
	}
	return paths
}

// traces returns the snapshots and tables that hshift named after one of the tables.
func traces(t *testing.T, tables ...string) []string {
	t.Helper()
	all := slices.AppendSeq(shell(t).Snapshots(), maps.Keys(shell(t).Enabled("hshift")))
	return slices.DeleteFunc(all, func(name string) bool {
		return !strings.HasPrefix(name, "hshift") || !slices.ContainsFunc(tables, func(table string) bool { return strings.Contains(name, table) })
	})
}

func noTraces(t *testing.T, staging storage.Path, tables ...string) {
	t.Helper()
	files := tree(t, staging)
	if staging.OnS3() { // SeaweedFS goes on listing a directory that has no object
		files = slices.DeleteFunc(files, func(p storage.Path) bool {
			entry, err := p.Stat(t.Context())
			return errors.Is(err, fs.ErrNotExist) || entry.IsDir
		})
	}
	if left := traces(t, tables...); len(left)+len(files) > 0 {
		t.Errorf("hshift left %q and %v", left, files)
	}
}

// filesInUse asks the servers how many files each region has.
func filesInUse(t *testing.T, table string) (counts []int) {
	t.Helper()
	client, name := rpcClient(t, served(table))
	defer client.Close() // callers poll
	regions, err := client.Regions(t.Context(), name)
	succeed(t, err)
	for _, region := range regions {
		files, err := client.StoreFiles(t.Context(), region)
		succeed(t, err)
		counts = append(counts, len(files))
	}
	return counts
}

// wantFiles counts the files in a table's directories. After a compaction, use filesInUse:
// the old files stay until a chore archives them, at any moment of the next two minutes.
func wantFiles(t *testing.T, table string, want int) {
	t.Helper()
	if files := shell(t).StoreFiles(table); len(files) != want {
		t.Errorf("the table has %d files, want %d: %v", len(files), want, files)
	}
}

func checkBalance(t *testing.T, table string, regions int) {
	t.Helper()
	splits, cells, total := shell(t).Splits(table), make([]float64, regions), 0.0
	if len(splits) != regions-1 {
		t.Fatalf("the table is split at %q, want %d regions", splits, regions)
	}
	for _, line := range unescapeLines(t, shell(t).Scan(table, allVersions)) {
		region, _ := slices.BinarySearch(splits, line) // a row's line sorts after the row itself
		cells[region]++
		total++
	}
	if mean := total / float64(regions); slices.ContainsFunc(cells, func(n float64) bool { return math.Abs(n-mean) > mean/20 }) {
		t.Errorf("the regions hold %v cells, not all within 5%% of the mean", cells)
	}
}

func TestLiveFromExport(t *testing.T) {
	sh, source, target, staging := shell(t), evenTable(t, 1000), newName(t), hdfsDir(t)
	args := []string{"migrate", exported(t, source), served(target), "--key", bitreverse, "--regions", "4", "--staging", staging.Name}
	if o := loaded(t, args...); o.Was != "absent" || o.Files != 8 || o.CutFiles != 0 || o.Regions != 4 || !o.Verified || o.Gets == 0 {
		t.Errorf("%+v", o)
	}
	m := migration{source, target, bitreverse, []string{rowKey(0), rowKey(999), "in no table"}}
	m.checkScans(t, withTags)
	m.checkGets(t, allVersions)
	checkBalance(t, target, 4)
	if got, want := sh.Describe(target), sh.Describe(source); !slices.Equal(got, want) {
		t.Errorf("the target's families are\n%q, want\n%q", got, want)
	}
	if o := loaded(t, args...); o.Files != 8 || o.Regions != 4 {
		t.Errorf("the finished job says %+v", o)
	}
	wantFiles(t, target, 8)
	hshift(t, "clean", served(target), "--staging", staging.Name)
	noTraces(t, staging, target)
}

func TestLiveToLive(t *testing.T) {
	source, target := evenTable(t, 1000), newName(t)
	o := loaded(t, "migrate", served(source), served(target), "--key", bitreverse, "--regions", "4")
	migration{source, target, bitreverse, nil}.checkScans(t, withTags)
	checkBalance(t, target, 4)
	hshift(t, "verify", served(source), served(target), "--key", bitreverse)
	sameCells(t, "the count", hshift(t, "count", served(source)), "1000 row(s), 2000 cell(s)\n")
	holdsAll(t, "the status", hshift(t, "status", served(target), "--json"), `"done"`)
	if kept := traces(t, source, target); len(kept) != 1 || !strings.HasPrefix(kept[0], "hshift-"+source) {
		t.Fatalf("hshift keeps %q, want the source's snapshot alone", kept)
	} else if ttl := snapshotTTL(t, kept[0]); ttl >= 0 {
		t.Errorf("the snapshot has the TTL %d, so the master's default would apply", ttl)
	}
	hshift(t, "clean", served(target))
	noTraces(t, locate(t, live.ConfDir(), o.Staging), source, target)
	migration{source, target, bitreverse, nil}.checkScans(t, withTags)
}

func snapshotTTL(t *testing.T, name string) int64 {
	data, err := locate(t, live.ConfDir(), inRoot(name)).Join(".snapshotinfo").ReadFile(t.Context(), 1<<20)
	succeed(t, err)
	var m pb.SnapshotDescription
	succeed(t, pb.Unmarshal(data, &m))
	return m.GetTtl()
}

func TestLiveSalted(t *testing.T) {
	harness.Slow(t)
	const salt = "salt(key, 16) + key"
	source, rows := messyTable(t, ordinaryFamilies())
	target := newName(t)
	loaded(t, "migrate", served(source), served(target), "--key", salt)
	m := migration{source, target, salt, rows}
	m.checkScans(t, withTags)
	m.checkGets(t, allVersions)
	splits := shell(t).Splits(target)
	for bucket := byte(1); bucket < 16; bucket++ {
		if !slices.Contains(splits, string(bucket)) {
			t.Errorf("bucket %d begins no region: %q", bucket, splits)
		}
	}
}

func TestLiveSources(t *testing.T) {
	harness.Slow(t)
	source, target, staging := evenTable(t, 100), newName(t), hdfsDir(t)
	name := snapshot(t, source)
	shell(t).Mutate(source, cluster.Cell{Row: "later", Column: "a:q", Timestamp: past})
	sameCells(t, "the snapshot's count", hshift(t, "count", served(source), "--snapshot", name), "100 row(s), 200 cell(s)\n")
	holdsAll(t, "the description", hshift(t, "describe", served(source)), source)
	// The master learns of a new region's requests with its server's next report.
	var analysis string
	for try := 0; try < 30 && !strings.Contains(analysis, `"requests"`); try++ {
		analysis = hshift(t, "analyze", served(source), "--json")
	}
	holdsAll(t, "the analysis", analysis, `"verdict"`, `"requests"`)
	refused(t, 0, []string{"migrate", served(source), served(target), "--via", "scan", "--key", bitreverse, "--staging", staging.Name}, "keeps no tags")
	migration{source, target, bitreverse, nil}.checkScans(t, allVersions)
	hshift(t, "verify", served(source), served(target), "--via", "scan", "--key", bitreverse)
	hshift(t, "clean", served(target), "--staging", staging.Name)
	noTraces(t, staging, source, target)
}

func TestLiveFromHBase14(t *testing.T) {
	harness.Slow(t)
	sh := shell(t)
	if err := cluster.LegacyInstalled(); err != nil {
		harness.Missing(t, err)
	}
	old, err := live.StartLegacy(t.TempDir())
	defer old.Stop()
	succeed(t, err)
	source, target, cells := old.URL+"/t", newName(t), asScanned(evenCells(1000, "a"))
	hshift(t, "table", "create", source, "--family", "a COMPRESSION=GZ DATA_BLOCK_ENCODING=FAST_DIFF", "--splits", rowKey(100))
	putText(t, source, cells)
	loaded(t, "migrate", source, served(target), "--key", bitreverse, "--regions", "4", "--source-conf", old.ConfDir)
	sameCells(t, "HBase's scan of the target", sh.Scan(target, allVersions), sh.MapKeys(bitreverse, cells, false))
	checkBalance(t, target, 4)
	hshift(t, "clean", served(target))
	if left := hshift(t, "snapshot", "list", old.URL); strings.Contains(left, "hshift-") {
		t.Errorf("the source's cluster keeps\n%s", left)
	}
	refused(t, 1, []string{"migrate", served(target), old.URL + "/back"}, "loads into 2.0 and later")
	holdsAll(t, "the advice", advice(t, source, "--source-conf", old.ConfDir, "--regions", "4"), source+" ./t-new ")
}

func TestLiveAppend(t *testing.T) {
	harness.Slow(t)
	sh, source := shell(t), inRoot(snapshot(t, evenTable(t, 100)))
	target, own := create(t, cluster.Schema{Families: ordinaryFamilies(), Splits: evenSplits(100, 2)}), cluster.Cell{Row: "own", Column: "a:q", Timestamp: past}
	sh.Mutate(target, own)
	refused(t, 1, []string{"migrate", source, served(target)}, "holds data", "--append")
	if o := loaded(t, "migrate", source, served(target), "--append"); o.Was != "holds data" || o.Files != 4 || o.CutFiles != 0 || !o.Verified {
		t.Errorf("%+v", o)
	}
	sameCells(t, "the table", sh.Scan(target, allVersions), asScanned(append(evenCells(100, "a", "b"), own)))

	sh.Mutate(target, cluster.Cell{Row: rowKey(7), Column: "a:q", Timestamp: past + 1, Type: "DeleteColumn"})
	refused(t, 3, []string{"migrate", source, served(target), "--append"}, "does not show 1 of", "delete marker", rowKey(7))
}

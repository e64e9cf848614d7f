package hbase_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// withFiles returns an empty table, and a directory that holds 100 rows in a file for each of its stores.
func withFiles(t *testing.T, regions int) (table string, dir storage.Path, cells string) {
	t.Helper()
	table, dir = create(t, cluster.Schema{Families: ordinaryFamilies(), Splits: evenSplits(100, regions)}), hdfsDir(t)
	shell(t).WriteFiles(table, dir.String(), evenCells(100, "a", "b")...)
	return table, dir, asScanned(evenCells(100, "a", "b"))
}

func TestLoadOutputFormat(t *testing.T) {
	sh, dir, staging, cells := shell(t), hdfsDir(t), hdfsDir(t), evenCells(300, "a", "b")
	table := create(t, cluster.Schema{Families: ordinaryFamilies(), Splits: evenSplits(300, 3)})
	sh.OutputFormat(table, dir.String(), cells...)
	before := fmt.Sprint(tree(t, dir))
	if o := loaded(t, "load", dir.String(), served(table), "--staging", staging.Name); o.Files != 6 || o.CutFiles != 2 || !o.Verified {
		t.Errorf("%+v", o)
	}
	sameCells(t, "the table", sh.Scan(table, raw), asScanned(cells))
	if after := fmt.Sprint(tree(t, dir)); after != before {
		t.Errorf("the input was %s and is %s", before, after)
	}
	noTraces(t, staging, table)

	mistyped := newName(t)
	failsWith(t, command(t, "load", dir.String(), served(mistyped)), 1, "does not exist", "--create")
	failsWith(t, command(t, "load", dir.Name, mistyped), 1, "does not exist", "--create")
	if tables := sh.Enabled(mistyped); len(tables) > 0 {
		t.Fatalf("%v appeared unasked", tables)
	}
	hshift(t, "load", "-Dcreate.table=yes", "-Dalways.copy.files=false", "-Dhbase.loadincremental.threads.max=2", dir.Name, mistyped, "-loadTable")
	sameCells(t, "the created table", sh.Scan(mistyped, raw), asScanned(cells))
	if left := append(tree(t, dir.Join("a")), tree(t, dir.Join("b"))...); len(left) > 0 {
		t.Errorf("%v were not moved", left)
	}
}

func TestLoadSkipsNothingInSilence(t *testing.T) {
	table, dir, _ := withFiles(t, 1)
	link := dir.Join("a", "other="+strings.Repeat("1", 32)+"-"+strings.Repeat("2", 32))
	succeed(t, link.WriteFile(t.Context(), nil))
	refused(t, 1, []string{"load", dir.String(), served(table)}, link.Name)
	wantFiles(t, table, 0)
	succeed(t, link.Remove(t.Context()))
	succeed(t, dir.Join("a", "deeper", "file").WriteFile(t.Context(), nil))
	refused(t, 1, []string{"load", dir.String(), served(table)}, "deeper is a directory", "FAMILY/FILE")
	succeed(t, dir.Join("a", "deeper").Remove(t.Context()))

	narrow := create(t, cluster.Schema{Families: []string{"a"}})
	refused(t, 1, []string{"load", dir.String(), served(narrow)}, dir.Join("b").Name, "--ignore-unmatched-families")
	wantFiles(t, narrow, 0)
	refused(t, 0, []string{"load", "-Dignore.unmatched.families=yes", dir.Name, narrow}, dir.Join("b").Name+" is not loaded")
	sameCells(t, "the table", shell(t).Scan(narrow, raw), asScanned(evenCells(100, "a")))
}

func TestLoadInfersRegions(t *testing.T) {
	harness.Slow(t)
	sh := shell(t)
	model, dir, cells := withFiles(t, 4)
	for _, table := range []string{newName(t), create(t, cluster.Schema{Families: ordinaryFamilies()})} {
		if o := loaded(t, "load", dir.String(), served(table), "--create"); o.CutFiles != 0 || !slices.Equal(sh.Splits(table), sh.Splits(model)) {
			t.Errorf("%+v; the table is split at %q", o, sh.Splits(table))
		}
		sameCells(t, "the table", sh.Scan(table, raw), cells)
	}
}

func TestLoadTableDirectory(t *testing.T) {
	harness.Slow(t)
	sh, dir := shell(t), hdfsDir(t)
	source := create(t, cluster.Schema{Families: []string{"a"}, Splits: evenSplits(200, 20)})
	sh.Mutate(source, evenCells(200, "a")...)
	sh.Flush(source)
	sh.Mutate(source, cluster.Cell{Row: rowKey(7), Column: "a:", Timestamp: past, Type: "DeleteFamily"})
	sh.Flush(source)
	sh.Copy(live.Root()+"/data/default/"+source, dir.String())
	for _, target := range []string{newName(t), create(t, cluster.Schema{Families: []string{"a"}})} {
		o := loaded(t, "load", dir.String(), served(target), "--create")
		if o.Regions != 20 || o.CutFiles != 0 || !o.Verified || !slices.Equal(sh.Splits(target), sh.Splits(source)) {
			t.Errorf("%+v; the table is split at %q", o, sh.Splits(target))
		}
		sameCells(t, "the table", sh.Scan(target, raw), sh.Scan(source, allVersions))
		wantFiles(t, target, 20) // so no reference is left, and nothing is to be compacted
	}
}

func TestLoadCutsOnce(t *testing.T) {
	harness.Slow(t)
	sh, dir, cells := shell(t), hdfsDir(t), evenCells(300, "a")
	table := create(t, cluster.Schema{Families: []string{"a"}, Splits: evenSplits(300, 100)})
	sh.OutputFormat(table, dir.String(), cells...)
	proxy, url := rpcProxy(t, table)
	proxy.Inject(func(cluster.Call) cluster.Fault { return cluster.Fault{} })
	if o := loaded(t, "load", dir.String(), url); o.CutFiles != 1 || o.Files != 100 || proxy.Count("BulkLoadHFile") != 100 {
		t.Errorf("%+v, in %d calls", o, proxy.Count("BulkLoadHFile"))
	}
	sameCells(t, "the table", sh.Scan(table, raw), asScanned(cells))
}

func TestLoadWithFileTracker(t *testing.T) {
	harness.Slow(t)
	sh := shell(t)
	_, dir, cells := withFiles(t, 2)
	table := create(t, cluster.Schema{Families: ordinaryFamilies(), Settings: "hbase.store.file-tracker.impl=FILE", Splits: evenSplits(100, 2)})
	if o := loaded(t, "load", dir.String(), served(table)); !o.Verified {
		t.Errorf("%+v", o)
	}
	sh.Move(table, rowKey(0)) // Opening a region reads its list of files.
	sameCells(t, "the table", sh.Scan(table, raw), cells)
}

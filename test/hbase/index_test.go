package hbase_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/test/cluster"
)

// TestIndexesInOnePass loads a table and an index of each style, and has HBase's client read them.
func TestIndexesInOnePass(t *testing.T) {
	source := create(t, cluster.Schema{Families: []string{"cf VERSIONS=2 COMPRESSION=GZ"}, Splits: []string{"r5"}})
	escape := func(bytes string) string { return cell.Escape([]byte(bytes)) }
	ages := []string{"18", "18\x00", "\xFF,", "19"}
	var cells []cluster.Cell
	entries, lists := map[string]string{}, map[string][]string{}
	for i := range 200 {
		old, key, age := fmt.Sprintf("r%d\x00", i), fmt.Sprintf("\x80r%d\x00", i), ages[i%len(ages)]
		cells = append(cells, cluster.Cell{Row: old, Column: "cf:name", Timestamp: past, Value: old})
		if i%7 == 6 {
			continue
		}
		cells = append(cells, cluster.Cell{Row: old, Column: "cf:age", Timestamp: past, Value: "17"}, cluster.Cell{Row: old, Column: "cf:age", Timestamp: past + 1, Value: age})
		row := strings.ReplaceAll(age, "\x00", "\x00\xFF") + "\x00\x00" + key
		entries[row] = fmt.Sprintf("%s\tcf:cf:name\t%d\tPut\t%s\n%[1]s\tcf:rk\t%[4]d\tPut\t%[5]s\n", escape(row), past, escape(old), past+1, escape(key))
		lists[age] = append(lists[age], key)
	}
	shell(t).Mutate(source, cells...)

	data, rows, list := newName(t), newName(t), newName(t)
	file := filepath.Join(t.TempDir(), "job.yaml")
	succeed(t, os.WriteFile(file, fmt.Appendf(nil, `
source: hbase:///%s
target: hbase:///%s
key: '"\x80" + key'
indexes:
  - {target: 'hbase:///%s', column: 'cf:age', cover: 'cf:name', regions: 2}
  - {target: 'hbase:///%s', column: 'cf:age', style: list}
`, source, data, rows, list), 0o600))
	hshift(t, "migrate", "-f", file)
	for _, table := range []string{data, list} {
		defer hshift(t, "clean", "hbase:///"+table)
	}

	var wantRows, wantLists strings.Builder
	for _, row := range slices.Sorted(maps.Keys(entries)) {
		wantRows.WriteString(entries[row])
	}
	for _, age := range slices.Sorted(maps.Keys(lists)) {
		fmt.Fprintf(&wantLists, "%s\tcf:rk\t%d\tPut\t%s\n", escape(age), past+1, escape(strings.Join(slices.Sorted(slices.Values(lists[age])), ",")))
	}
	sameCells(t, "rows", shell(t).Scan(rows, allVersions), wantRows.String())
	sameCells(t, "lists", shell(t).Scan(list, allVersions), wantLists.String())
	holdsAll(t, "the index's settings", strings.Join(slices.Concat(shell(t).Settings(rows), shell(t).Describe(rows)), "\n"), "hshift.index.column", "cf:age", "GZ")
	if splits := shell(t).Splits(rows); len(splits) != 1 {
		t.Errorf("the index is split at %q", splits)
	}
	hshift(t, "index", "verify", "hbase:///"+data, "hbase:///"+rows)

	// With no observer, a changed age and a deleted one leave their entries behind.
	shell(t).Mutate(data,
		cluster.Cell{Row: "\x80r0\x00", Column: "cf:age", Timestamp: past + 2, Value: "19"},
		cluster.Cell{Row: "\x80r4\x00", Column: "cf:age", Timestamp: past + 2, Type: "DeleteColumn"})
	for _, index := range []string{rows, list} {
		found := hshift(t, "index", "lookup", "hbase:///"+data, "hbase:///"+index, "18", "--format", "tsv", "--columns", "cf:name")
		if strings.Count(found, "\n") != len(lists["18"])-2 || strings.Contains(found, `r0\x00`) || strings.Contains(found, `r4\x00`) {
			t.Errorf("18 finds\n%s", found)
		}
	}
	refused(t, 3, []string{"index", "verify", "hbase:///" + data, "hbase:///" + list}, "wrong in 3 entries")
	hshift(t, "clean", "hbase:///"+rows)
	refused(t, 2, []string{"index", "build", "hbase:///" + data, "hbase:///" + rows, "--column", "cf:name", "--dry-run"}, "is an index on cf:age")
}

func TestIndexOfAnEarlierTableIsRefused(t *testing.T) {
	sh, table, index := shell(t), newName(t), newName(t)
	load := func(lines string, flags ...string) []string {
		file := filepath.Join(t.TempDir(), "rows.csv")
		succeed(t, os.WriteFile(file, []byte("id,state\n"+lines), 0o600))
		return append([]string{"migrate", file, served(table), "--family", "f", "--key-field", "id"}, flags...)
	}
	indexed := "--index=f:state=" + served(index)
	wantEntries := func(want int) {
		t.Helper()
		if entries := sh.Scan(index, allVersions); strings.Count(entries, "\n") != want || strings.Contains(entries, "wrong") {
			t.Errorf("the index has, instead of %d entries:\n%s", want, entries)
		}
	}
	first := load("1,wrong\n", indexed)
	hshift(t, first...)
	holdsAll(t, "the same command", hshift(t, first...), "nothing was copied to "+served(index))

	sh.Drop(table)
	second := load("1,right\n2,new\n")
	refused(t, 1, append(second, indexed), "no index of those rows", "drop the index")
	hshift(t, second...)
	refused(t, 1, append(second, indexed), "no index of those rows")
	sh.Drop(index)
	hshift(t, append(second, indexed)...)
	wantEntries(2)

	hshift(t, "clean", served(table))
	more := load("3,more\n", indexed, "--append")
	refused(t, 1, more, "hshift clean "+served(index))
	hshift(t, "clean", served(index))
	refused(t, 1, load("9,wrong\n", "--index=f:state="+served(cluster.Unique("none")), "--append"), "does not exist")
	hshift(t, more...)
	hshift(t, load("4,most\n", indexed, "--append")...)
	wantEntries(4)
}

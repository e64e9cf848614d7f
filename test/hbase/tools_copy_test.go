package hbase_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// The cases in this file are the rows of docs/from-hbase-tools.md.

func TestMigrateEqualsCopyTable(t *testing.T) {
	table := filterTable(t, seeded(1))
	taken := snapshot(t, table)
	const newest = "--versions 1 " // which is CopyTable's default
	cases := []struct {
		theirs, ours string
		families     string // of the copy, if not all of the source's
		quick        bool
	}{
		{theirs: "", ours: newest},
		{theirs: "--versions=2", ours: "--versions 2"},
		{theirs: "--versions=2147483647", ours: ""},
		{theirs: "--peer.adr=" + live.ZooKeeper + ":/hbase", ours: newest},
		{theirs: "--families=f,keep", ours: newest + "--columns f,keep", families: "f keep"},
		{theirs: "--families=f:new,g", ours: newest + "--columns f,g --rename f=new", families: "new g", quick: true},
		{theirs: `--startrow=a\x00 --stoprow=c\xFF`, ours: newest + `--start a\x00 --stop c\xFF`},
		{theirs: "--starttime=30", ours: newest + "--since 30"},
		{theirs: "--starttime=20 --endtime=40", ours: newest + "--since 20 --until 40", quick: true},
		{theirs: "--all.cells", ours: newest + "--raw"},
		{theirs: "--all.cells --versions=2147483647", ours: "--raw"},
		{theirs: "--all.cells --versions=2147483647 --starttime=20 --endtime=40", ours: "--raw --since 20 --until 40"},
		{theirs: "--bulkload", ours: newest},
		{theirs: "--snapshot", ours: newest + "--snapshot " + taken},
	}
	for _, c := range cases {
		t.Run(strings.NewReplacer("/", "", live.ZooKeeper, "").Replace(c.theirs), func(t *testing.T) {
			if !c.quick {
				harness.Slow(t)
			}
			// CopyTable needs its target to exist. This one hides nothing of what it is given.
			var schema cluster.Schema
			for family := range strings.FieldsSeq(cmp.Or(c.families, "f g keep")) {
				schema.Families = append(schema.Families, family+" VERSIONS=100 KEEP_DELETED_CELLS=TRUE")
			}
			theirs, ours, from := create(t, schema), cluster.Unique("copy"), table
			if c.theirs == "--snapshot" {
				from = taken
			}
			shell(t).CopyTable(append(strings.Fields(c.theirs), "--new.name="+theirs, from)...)
			hshift(t, append([]string{"migrate", served(table), served(ours)}, strings.Fields(c.ours)...)...)
			dropLater(t, ours)
			q := allVersions
			q.Raw = c.ours != "" // without a flag, hshift also carries the history of family keep
			sameCells(t, "hshift's copy", shell(t).Scan(ours, q), notEmpty(t, shell(t).Scan(theirs, q)))
		})
	}
}

func TestCountEqualsRowCounter(t *testing.T) {
	sh, table := shell(t), filterTable(t, seeded(2))
	files := inRoot(snapshot(t, table))
	_, all := sh.RowCounter(table)
	for _, c := range [][2]string{
		{"g f:c1", "--columns g,f:c1"},
		{"keep:c --starttime=40", "--columns keep:c --since 40"},
		{"g --starttime=20 --endtime=30", "--columns g --since 20 --until 30"},
		{`--range=a\x00,c\xFF`, `--range a\x00,c\xFF`},
		{"--range=,ab;b,bb;ba,c;d,", "--range ,ab;b,bb;ba,c;d,"},
		{fmt.Sprint("--expectedCount=", all), fmt.Sprint("--expected-count ", all)},
		{fmt.Sprint("--expectedCount=", all+1), fmt.Sprint("--expected-count ", all+1)},
	} {
		code, rows := sh.RowCounter(append([]string{table}, strings.Fields(c[0])...)...)
		if rows == 0 || rows == all && !strings.Contains(c[0], "expected") {
			t.Errorf("RowCounter %s counts %d of %d rows, which tells nothing", c[0], rows, all)
		}
		for _, source := range [][]string{{files}, {served(table), "--via", "scan"}} {
			args := slices.Concat([]string{"count"}, source, strings.Fields(c[1]))
			got := harness.Run(t, command(t, args...))
			if got.Code != 3*code || !strings.HasPrefix(got.Stdout, fmt.Sprint(rows, " row(s)")) {
				t.Errorf("%q: exit code %d and %s%sRowCounter: exit code %d and %d rows", args, got.Code, got.Stdout, got.Stderr, code, rows)
			}
		}
	}
}

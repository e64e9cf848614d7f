package hbase_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

type tableOutcome struct {
	Source, Target string
	Result         struct {
		AlreadyDone bool `json:"already_done"`
		Verdict     string
		Lag         float64 `json:"lag_seconds"`
		Held        int64   `json:"held_bytes"`
		Snapshots   []struct{ Name string }
	}
	Error *struct{ Class string }
}

func tablesOf(t *testing.T, code int, args ...string) []tableOutcome {
	t.Helper()
	r := harness.Run(t, command(t, append(args, "--json")...))
	var document struct{ Tables []tableOutcome }
	if err := json.Unmarshal([]byte(r.Stdout), &document); err != nil || r.Code != code {
		t.Fatalf("hshift %q: exit code %d, %v:\n%s%s", args, r.Code, err, r.Stdout, r.Stderr)
	}
	return document.Tables
}

// namespaceOf makes a namespace of tables, and names one that does not exist.
func namespaceOf(t *testing.T, tables int) (from, to string, names []string) {
	sh := shell(t)
	from, to = cluster.Unique("shop"), cluster.Unique("moved")
	for i := range tables {
		name := fmt.Sprintf("%s-%02d", cluster.Unique("t")[:6], i)
		sh.Create(from+":"+name, cluster.Schema{Families: []string{"a"}, Settings: compacting})
		sh.Mutate(from+":"+name, evenCells(10+i, "a")...)
		dropLater(t, from+":"+name)
		names = append(names, name)
	}
	t.Cleanup(func() {
		for table := range judge.Shell(t).Enabled(to + ":") {
			judge.Shell(t).Drop(table)
		}
	})
	slices.Sort(names)
	return from, to, names
}

func TestThirtyTablesInThreeCommands(t *testing.T) {
	harness.Slow(t)
	from, to, names := namespaceOf(t, 30)
	sh := shell(t)
	if moved := strings.Count(hshift(t, "migrate", served(from+":*"), served(to+":*"), "--create-namespace"), " verified "); moved != 30 {
		t.Fatalf("%d tables are verified", moved)
	}
	for _, name := range names {
		sh.Mutate(from+":"+name, at(name, past, "new"), marker("DeleteColumn", rowKey(1), past))
	}
	hshift(t, "sync", served(from+":*"), served(to+":*"))
	hshift(t, "clean", served(to+":*"))
	for _, name := range names {
		sameCells(t, name, sh.Scan(to+":"+name, allVersions), sh.Scan(from+":"+name, allVersions))
	}
	if left, jobs := traces(t, names...), tablesOf(t, 0, "status", served(to+":*")); len(left)+len(jobs) > 0 {
		t.Errorf("hshift left %q and %v", left, jobs)
	}
}

func TestOneTablesFailureStopsNoOther(t *testing.T) {
	from, to, names := namespaceOf(t, 2)
	sh, source, target := shell(t), served(from+":*"), served(to+":*")
	bad, good := names[0], names[1]
	refused(t, 2, []string{"migrate", source, served(to + ":one")}, "needs a *")
	refused(t, 1, []string{"migrate", served(from + ":none*"), target}, "no table matches")
	refused(t, 1, []string{"migrate", source, target}, "--create-namespace")
	holdsAll(t, "the dry run", hshift(t, "migrate", source, target, "--create-namespace", "--dry-run"), bad+"  ready", "nothing was changed")

	sh.Create(to+":"+bad, cluster.Schema{Families: []string{"a"}})
	sh.Mutate(to+":"+bad, at("stray", past, "v"))
	r := harness.Run(t, command(t, "migrate", source, target, "--create-namespace"))
	holdsAll(t, "the summary", r.Stdout, bad+"  FAILED", good+"  verified")
	holdsAll(t, "the message", r.Stderr, "1 of 2 tables", "holds data")
	if strings.Index(r.Stderr, "has failed") > strings.Index(r.Stderr, "taking snapshot") || r.Code != 1 {
		t.Errorf("exit code %d, and the check is not first:\n%s", r.Code, r.Stderr)
	}
	sh.Drop(to + ":" + bad)
	if again := tablesOf(t, 0, "migrate", source, target); again[0].Result.AlreadyDone || !again[1].Result.AlreadyDone {
		t.Errorf("the second run did %+v", again)
	}

	sh.Mutate(from+":"+good, at("later", past, "v"))
	if found := tablesOf(t, 3, "verify", source, target); found[0].Error != nil || found[1].Error.Class != "differs" {
		t.Errorf("verify found %+v", found)
	}
	sh.Flush(from + ":" + good)
	sh.Compact(from + ":" + good)
	for _, job := range tablesOf(t, 0, "status", target) {
		if len(job.Result.Snapshots) != 1 || job.Result.Lag <= 0 {
			t.Errorf("status says %+v", job)
		}
	}
	holdsAll(t, "the cluster's jobs", hshift(t, "status", "hbase://"+live.ZooKeeper), to+":"+good, "migrated", "hshift-"+good)
	holdsAll(t, "the rounds", hshift(t, "sync", source, target), good+"  synced")
	for _, name := range names {
		sameCells(t, name, sh.Scan(to+":"+name, allVersions), sh.Scan(from+":"+name, allVersions))
	}
	hshift(t, "clean", target)
	if left := traces(t, names...); len(left) > 0 {
		t.Errorf("hshift left %q", left)
	}
}

func TestQuotasHoldForTheSumOfTheTables(t *testing.T) {
	from, _, names := namespaceOf(t, 3)
	sh, source := shell(t), served(from+":*")
	for _, name := range names {
		sh.Flush(from + ":" + name)
	}
	limited := func(quota string, limit int) string {
		namespace := cluster.Unique("ns")
		sh.CreateNamespaceWith(namespace, cluster.Properties{quota: fmt.Sprint(limit)})
		return namespace
	}
	passing := func(args ...string) (passed []bool) {
		for _, table := range tablesOf(t, 1, args...) {
			passed = append(passed, table.Error == nil)
		}
		return passed
	}
	roomForTwo := estimatedBytes(t, from+":"+names[1]) * 5 / 2
	for quota, limit := range map[string]int{"hbase.namespace.quota.maxtables": 2, "hbase.namespace.quota.maxregions": 2, "space": roomForTwo} {
		if got := passing("migrate", source, served(limited(quota, limit)+":*"), "--regions", "1", "--dry-run"); !slices.Equal(got, []bool{true, true, false}) {
			t.Errorf("under %s=%d the tables pass thus: %v", quota, limit, got)
		}
	}
	to := limited("hbase.namespace.quota.maxtables", 1)
	refused(t, 1, []string{"migrate", served(from + ":" + names[0]), served(to + ":t"), "--index", "a:q=" + served(to+":i"), "--dry-run"}, "has 1 with this command's other tables")

	// A table that is refused takes no room. HBase reports the space of the others too late to stop the last.
	large := from + ":large"
	sh.Create(large, cluster.Schema{Families: []string{"a"}})
	dropLater(t, large)
	sh.Mutate(large, evenCells(2000, "a")...)
	sh.Flush(large)
	to = limited("space", roomForTwo)
	dropLater(t, to+":"+names[0])
	dropLater(t, to+":"+names[1])
	if got := passing("migrate", source, served(to+":*")); !slices.Equal(got, []bool{false, true, true, false}) {
		t.Errorf("after one that is too large the tables pass thus: %v", got)
	}
	hshift(t, "clean", served(to+":*"))
}

func TestPatternsWithinANamespace(t *testing.T) {
	harness.Slow(t)
	from, _, names := namespaceOf(t, 2)
	sh, source, target := shell(t), served(from+":*"), served(from+":*_v2")
	for _, name := range names {
		sh.Create(strings.Replace(from, "shop", "other", 1)+":"+name, cluster.Schema{Families: []string{"a"}})
		dropLater(t, strings.Replace(from, "shop", "other", 1)+":"+name)
		dropLater(t, from+":"+name+"_v2")
	}
	refused(t, 2, []string{"migrate", served("*" + from[len("shop"):] + ":*"), t.TempDir() + "/*"}, "would both go to")
	hshift(t, "migrate", source, target, "--key", reverseKey)
	if cut := tablesOf(t, 0, "sync", source, target, "--final"); len(cut) != 2 || cut[0].Result.Verdict != "go" || cut[1].Result.Verdict != "go" {
		t.Errorf("the cut-overs: %+v", cut)
	}
	holdsAll(t, "the same command", hshift(t, "sync", source, target, "--final"), "cut over earlier")
	holdsAll(t, "the jobs", hshift(t, "status", target), "cut over at 20")
	holdsAll(t, "one job", hshift(t, "status", served(from+":"+names[0]+"_v2")), "Cut over from "+served(from+":"+names[0])+" at 20")
	hshift(t, "clean", target)

	backup := t.TempDir()
	for range 2 {
		hshift(t, "migrate", source, backup+"/*", "--refresh")
	}
	if copies, err := os.ReadDir(backup); err != nil || len(copies) != 4 || len(traces(t, names...)) > 0 {
		t.Errorf("the backup has %v (%v), and hshift left %q", copies, err, traces(t, names...))
	}

	lopsided := from + ":zz"
	sh.Create(lopsided, cluster.Schema{Families: []string{"a"}, Splits: []string{"x", "y", "z"}})
	dropLater(t, lopsided)
	sh.Mutate(lopsided, evenCells(2000, "a")...)
	if ranked := tablesOf(t, 0, "analyze", source); len(ranked) != 5 || ranked[0].Source != served(lopsided) {
		t.Errorf("analyze ranks %+v", ranked)
	}
}

// A client that asks for very many replicas finds little room in HDFS.
func TestFreeSpaceHoldsForTheSumOfTheTables(t *testing.T) {
	harness.Slow(t)
	from, to, names := namespaceOf(t, 2)
	space, err := hdfsDir(t).Free(t.Context())
	succeed(t, err)
	const mostReplicas, valueSize = 30_000, 10_000
	cells := make([]cluster.Cell, space.Bytes/mostReplicas/valueSize+1)
	for i := range cells {
		cells[i] = at(rowKey(i), past+1, strings.Repeat("v", valueSize))
	}
	for _, name := range names {
		shell(t).Mutate(from+":"+name, cells...)
		shell(t).Flush(from + ":" + name)
	}
	roomForOne := siteWith(t, cluster.Properties{"dfs.replication": fmt.Sprint(space.Bytes / int64(estimatedBytes(t, from+":"+names[0])))})
	for _, target := range []string{served(to + ":*"), hdfsDir(t).String() + "/*"} {
		r := harness.Run(t, command(t, "migrate", served(from+":*"), target, "--target-conf", roomForOne, "--create-namespace", "--dry-run"))
		holdsAll(t, "the summary", r.Stdout, names[0]+"  ready", names[1]+"  FAILED")
		holdsAll(t, "the message", r.Stderr, "for the table and this command's other tables")
	}
}

func estimatedBytes(t *testing.T, table string) int {
	var planned struct {
		Estimate struct {
			Bytes int `json:"target_bytes"`
		}
	}
	succeed(t, json.Unmarshal([]byte(hshift(t, "migrate", served(table), served(cluster.Unique("n")), "--dry-run", "--json")), &planned))
	return planned.Estimate.Bytes
}

func TestPatternLeavesOutTheIndexesThatItHasMade(t *testing.T) {
	from, _, names := namespaceOf(t, 1)
	source, target, table := served(from+":*"), served(from+":*_v2"), from+":"+names[0]
	for _, suffix := range []string{"_v2", "_index", "_later"} {
		dropLater(t, table+suffix)
	}
	migrate := []string{"migrate", source, target, "--index", "a:q=" + served(from+":*_index")}
	wantOne := func(done bool, args ...string) {
		t.Helper()
		if got := tablesOf(t, 0, args...); len(got) != 1 || got[0].Result.AlreadyDone != done {
			t.Errorf("%s: %+v", args[0], got)
		}
	}
	wantOne(false, migrate...)
	wantOne(true, migrate...)
	hshift(t, "index", "build", served(table+"_v2"), served(table+"_later"), "--column", "a:q")
	hshift(t, "sync", served(table), served(table+"_v2"), "--index", served(table+"_later"))
	shell(t).Mutate(table, at("later", past, "v"))
	wantOne(false, "sync", source, target)
	wantOne(false, "verify", source, target)

	// The job's snapshot has gone by now.
	wantOne(true, migrate...)
	refused(t, 1, append(migrate, "--key", reverseKey), "other settings")
	refused(t, 1, append(migrate, "--index", "a:r="+served(from+":*_more")), "`hshift sync` has gone on")
	hshift(t, "clean", served(from+":*"))
}

func TestPatternOfDirectories(t *testing.T) {
	from, _, names := namespaceOf(t, 2)
	backup := filepath.Join(t.TempDir(), "[1]")
	target := backup + "/*/*"
	hshift(t, "migrate", served(from+":"+names[0]), target)
	if both := tablesOf(t, 0, "migrate", served(from+":*"), target); !both[0].Result.AlreadyDone || both[1].Result.AlreadyDone {
		t.Errorf("after one table alone, the pattern did %+v", both)
	}
	succeed(t, os.Mkdir(filepath.Join(backup, from, "no job"), 0o700))
	jobs := tablesOf(t, 0, "status", target)
	if len(jobs) != 2 || slices.ContainsFunc(jobs, func(job tableOutcome) bool { return len(job.Result.Snapshots) != 1 }) {
		t.Errorf("status says %+v", jobs)
	}
	holdsAll(t, "the first clean", hshift(t, "clean", backup+"/*/"+names[0][:len(names[0])-1]+"*"), "cleaned", "hshift-"+names[0])
	holdsAll(t, "the second", hshift(t, "clean", target), "nothing to remove", "hshift-"+names[1])
	if left := traces(t, names...); len(left) > 0 {
		t.Errorf("hshift left %q", left)
	}
	hshift(t, "verify", served(from+":*"), target)
	holdsAll(t, "no match", hshift(t, "clean", backup+"/none/*"), "No job")
}

//go:build unix

package hbase_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

func TestScanIsKeptUntilTheTableIsLoaded(t *testing.T) {
	sh, source, target, scratch := shell(t), evenTable(t, 50), newName(t), t.TempDir()
	proxy, url := rpcProxy(t, target)
	args := []string{"migrate", served(source), url, "--via", "scan", "--scratch", scratch}
	scanned := sh.Scan(source, allVersions)
	process := interrupt(t, proxy, moment{method: "BulkLoadHFile", n: 2}, args, func(p *cluster.Daemon) { // the first is the rehearsal's
		succeed(t, p.Signal(os.Interrupt))
		<-p.Exited()
	})
	if err := process.Wait(); err == nil {
		t.Fatal("the job has not been interrupted")
	}
	sh.Mutate(source, at("after the scan", past, "v"))
	hshift(t, args...)
	sameCells(t, "the table", sh.Scan(target, allVersions), scanned)

	holdsAll(t, "the same command", hshift(t, args...), "Already done")
	index := cluster.Unique("i")
	refused(t, 1, append(args, "--index", "a:q="+served(index)), "its scan of the source has been deleted")
	refused(t, 2, append(args, "--html", scratch+"/page.html"), "cannot show it")
	refused(t, 1, append(args, "--key", reverseKey), "other settings", "--key")
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 || len(sh.Enabled(index)) > 0 {
		t.Errorf("hshift left %v, %v", left, err)
	}
	hshift(t, "clean", url)
}

func TestChecksComeBeforeAnyScan(t *testing.T) {
	from, to, names := namespaceOf(t, 2)
	sh, good, bad := shell(t), names[0], names[1]
	sh.Create(to+":"+bad, cluster.Schema{Families: []string{"a"}})
	sh.Mutate(to+":"+bad, at("stray", past, "v"))

	r := harness.Run(t, command(t, "migrate", served(from+":"+bad), served(to+":"+bad), "--via", "scan"))
	if r.Code != 1 || !strings.Contains(r.Stderr, "holds data") || strings.Contains(r.Stderr, "scanning") {
		t.Errorf("one table: exit code %d:\n%s", r.Code, r.Stderr)
	}
	args := []string{"migrate", served(from + ":*"), served(to + ":*"), "--via", "scan", "--key", reverseKey, "--regions", "3"}
	r = harness.Run(t, command(t, args...))
	holdsAll(t, "the summary", r.Stdout, bad+"  FAILED", good+"  verified")
	if strings.Index(r.Stderr, "has failed") > strings.Index(r.Stderr, "scanning") {
		t.Errorf("the check is not first:\n%s", r.Stderr)
	}
	sh.Drop(to + ":" + bad)
	var done []bool
	for _, table := range tablesOf(t, 0, args...) {
		done = append(done, table.Result.AlreadyDone)
	}
	if !slices.Equal(done, []bool{true, false}) {
		t.Errorf("the second run found these done: %v", done)
	}
	for _, name := range names {
		migration{from + ":" + name, to + ":" + name, reverseKey, nil}.checkScans(t, allVersions)
	}
	hshift(t, "clean", served(to+":*"))
}

package hbase_test

import (
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

func TestRepeatedMigrateSaysThatItCopiedNothing(t *testing.T) {
	harness.Slow(t)
	sh, source, target, index := shell(t), evenTable(t, 10), newName(t), newName(t)
	args := []string{"migrate", served(source), served(target), "--index", "a:q=" + served(index)}
	if first := hshift(t, append(args, "--json")...); strings.Contains(first, "already_done") {
		t.Errorf("the first run says %s", first)
	}
	sh.Mutate(source, evenCells(20, "a", "b")...)

	text, err := command(t, args...).CombinedOutput()
	succeed(t, err)
	if again := string(text); !strings.HasPrefix(again, "Already done, as of ") || strings.Count(again, "nothing was copied") != 2 || strings.Contains(again, "erified") {
		t.Errorf("the second run says:\n%s", again)
	}
	type result struct {
		AlreadyDone bool `json:"already_done"`
		Verified    bool
		Load        outcome
		Outputs     []result
	}
	var r result
	succeed(t, json.Unmarshal([]byte(hshift(t, append(args, "--json")...)), &r))
	for _, r := range []result{r, r.Outputs[0]} {
		if !r.AlreadyDone || r.Verified || r.Load.Verified {
			t.Errorf("the third run says %+v", r)
		}
	}
	sameCells(t, "the table", sh.Scan(target, raw), asScanned(evenCells(10, "a", "b")))
	hshift(t, "clean", served(target))
	hshift(t, "clean", served(index))
}

// A file stands where the job must note its index.
func TestMigrationIsNotDoneUntilItsIndexesAreOnRecord(t *testing.T) {
	harness.Slow(t)
	sh, source, target, index := shell(t), evenTable(t, 10), newName(t), newName(t)
	proxy, url := rpcProxy(t, target)
	args := []string{"migrate", served(source), url, "--index", "a:q=" + served(index)}
	staging := locate(t, live.ConfDir(), loaded(t, append(args, "--dry-run")...).Staging)
	// Once the table is loaded, a file takes the place of the directory that the record belongs in.
	obstacle, aside := staging.Join("sync"), staging.Join("aside")
	obstruct := sync.OnceValue(func() error {
		return errors.Join(staging.FS.Rename(t.Context(), obstacle.Name, aside.Name), obstacle.WriteFile(t.Context(), nil))
	})
	proxy.Inject(func(call cluster.Call) cluster.Fault {
		if call.Method == "Snapshot" {
			_ = obstruct() // asked again below
		}
		return cluster.Fault{}
	})
	refused(t, 1, args, "companions")
	succeed(t, errors.Join(obstruct(), obstacle.Remove(t.Context()), staging.FS.Rename(t.Context(), aside.Name, obstacle.Name)))
	holdsAll(t, "the status", hshift(t, "status", url, "--json"), `"state": "unfinished"`)

	hshift(t, args...)
	sh.Mutate(source, evenCells(20, "a", "b")...)
	hshift(t, "sync", served(source), url)
	if entries := strings.Count(sh.Scan(index, cluster.Query{}), "\n"); entries != 20 {
		t.Errorf("after a round the index has %d entries, want 20", entries)
	}
	hshift(t, "clean", url)
	hshift(t, "clean", served(index))
}

// Only a table that lacks the job's digest is compared with the source, which sorts again if rows merge.
func TestComparisonAfterALoadRunsOnAnEngine(t *testing.T) {
	harness.Slow(t)
	sh, source, target := shell(t), inRoot(snapshot(t, evenTable(t, 100))), newName(t)
	proxy, url := rpcProxy(t, target)
	proxy.Inject(func(call cluster.Call) cluster.Fault {
		if call.Method == "Snapshot" {
			if err := sh.Write(target, writeOf(cluster.Cell{Row: "stray", Column: "a:q", Timestamp: past})); err != nil {
				t.Error(err)
			}
		}
		return cluster.Fault{}
	})
	cmd := command(t, "migrate", source, url, "--key", "key[0:3]", "--on-collision", "merge", "--memory", "64M", "--engine", "spark")
	cmd.Env = append(cmd.Env, cluster.SparkEnv(t, "")...)
	if r := harness.Run(t, cmd); r.Code != 3 || !strings.Contains(r.Stderr, "target row stray comes from no source row") || strings.Contains(r.Stderr, "missing") {
		t.Errorf("exit code %d:\n%s", r.Code, r.Stderr)
	}
	hshift(t, "clean", url)
}

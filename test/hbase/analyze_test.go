package hbase_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hshift/hshift/test/harness"
)

// advice returns the command that analyze ends with.
func advice(t *testing.T, args ...string) string {
	t.Helper()
	var report struct{ Command string }
	succeed(t, json.Unmarshal([]byte(hshift(t, append([]string{"analyze", "--json"}, args...)...)), &report))
	return report.Command
}

func TestAdviceForALiveTable(t *testing.T) {
	harness.Slow(t)
	source := evenTable(t, 1000)
	taken, target := source+"_v2", source+"_v3"
	dropLater(t, taken)
	dropLater(t, target)
	hshift(t, "table", "create", served(taken), "--family", "a")

	// The advice must carry the configuration, since nothing else names the cluster.
	paste := exec.CommandContext(t.Context(), "sh", "-c", advice(t, "hbase:///"+source, "--conf", live.ConfDir(), "--regions", "4"))
	paste.Env = append(harness.Command(t).Env, "PATH="+filepath.Dir(harness.Binary(t)))
	harness.Output(t, paste)
	if cells := shell(t).Scan(target, allVersions); strings.Count(cells, "\n") != 2000 {
		t.Errorf("%s left\n%s", paste, cells)
	}
	checkBalance(t, target, 4)
	hshift(t, "clean", served(target))

	holdsAll(t, "the advice", advice(t, served(source), "--via", "scan", "--regions", "4"), " ./"+source+"-new --via scan ")
}

// awaitWrites returns once the master knows of so many writes to a table. Its servers report them every few seconds.
func awaitWrites(t *testing.T, table string, want int64) {
	t.Helper()
	client, name := rpcClient(t, served(table))
	harness.Await(t, time.Minute, fmt.Sprintf("the master knows of %d writes", want), func() bool {
		loads, err := client.RegionLoads(t.Context(), name)
		succeed(t, err)
		var writes int64
		for _, load := range loads {
			writes += load.Writes
		}
		return writes == want
	})
}

func TestAnalyzeCountsRequestsByServer(t *testing.T) {
	harness.Slow(t)
	before, after := evenTable(t, 1000), evenTable(t, 1000)
	awaitWrites(t, before, 2000) // or they would be reported within the interval
	awaitWrites(t, after, 2000)
	analyze := command(t, "analyze", served(after), "--before", served(before), "--interval", "20s", "--json")
	var stdout bytes.Buffer
	analyze.Stdout = &stdout
	notes, err := analyze.StderrPipe()
	succeed(t, errors.Join(err, analyze.Start()))
	skipTo(bufio.NewScanner(notes), "counting requests")
	time.Sleep(time.Second) // for the first reading
	for i := range 3 {
		hshift(t, "put", served(after), fmt.Sprint("row", i), "a:q", "v")
	}
	succeed(t, analyze.Wait())
	type side struct {
		Servers []struct{ Regions, Writes int }
	}
	var report struct {
		side
		Before side
	}
	succeed(t, json.Unmarshal(stdout.Bytes(), &report))
	for want, s := range map[int]side{3: report.side, 0: report.Before} {
		writes := 0
		for _, server := range s.Servers {
			writes += server.Writes
		}
		if len(s.Servers) == 0 || writes != want {
			t.Errorf("got %+v, want %d writes", s, want)
		}
	}
}

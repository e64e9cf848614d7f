package hbase_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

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

package hbase_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// TestRunbook runs the page's commands, and before each lets the application
// write to the table that it is on. TestSyncSaysNoGo runs the one for a no-go.
func TestRunbook(t *testing.T) {
	harness.Slow(t)
	const key = "bitreverse(key[0:4]) + key[4:]" // its own inverse
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "runbook.md"))
	succeed(t, err)
	f := &following{T: t, key: key, from: create(t, cluster.Schema{Families: []string{"a"}, Settings: "COMPACTION_ENABLED=true"}), to: newName(t)}
	names := strings.NewReplacer("///orders_v2", "///"+f.to, "///orders", "///"+f.from, "--every 5m", "--every 1s --rounds 2", "'", "")
	row := func(i int) string { return string(binary.BigEndian.AppendUint32(nil, uint32(i))) + "|order" }
	for i := range 10 {
		f.write(at(row(i), past, "placed"), at(row(100+i), past, "placed"))
	}
	step, cutOvers := 0, 0
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		for line := range strings.Lines(block[1]) {
			step++
			f.write(at(row(step), past+int64(step), fmt.Sprint("step ", step)), marker("DeleteFamily", row(100+step), past+int64(step)))
			if cutOvers == 1 { // under a marker that the old table has from before
				f.write(at("\xa6\x00\x00\x00|order", past, "row 101 again"))
			}
			line = strings.Replace(line, "--every 5m", names.Replace("--every 5m"), 1)
			args := regexp.MustCompile(`'[^']*'|\S+`).FindAllString(line, -1)[1:]
			for i := range args {
				args[i] = names.Replace(args[i])
			}
			said := hshift(t, args...)
			if args[0] == "sync" {
				f.check()
			}
			if strings.Contains(line, "--every") {
				holdsAll(t, line, said, "Round 2: 0 rows changed", "lag")
			}
			if strings.Contains(line, "--final") {
				holdsAll(t, line, said, "GO: point the application at hbase:///"+f.to)
				refused(t, 1, f.args(), "has been cut over to")
				f.from, f.to, cutOvers = f.to, f.from, cutOvers+1
			}
		}
	}
	if left := traces(t, f.from, f.to); cutOvers != 2 || len(left) > 0 {
		t.Errorf("%d cut-overs have left %q, want a cut-over, a roll-back and nothing left", cutOvers, left)
	}
}

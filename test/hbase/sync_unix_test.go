//go:build unix

package hbase_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hshift/hshift/test/harness"
)

func TestSyncSaysNoGo(t *testing.T) {
	harness.Slow(t)
	f := follow(t, []string{"a"}, reverseKey, evenCells(10, "a"))
	remedy := "hshift table alter " + served(f.from) + " --set READONLY=false"
	noGo := func(r harness.Result, code int, words ...string) {
		t.Helper()
		if r.Code != code || !strings.Contains(r.Stdout, "NO-GO") {
			t.Fatalf("exit code %d, want %d and a no-go:\n%s%s", r.Code, code, r.Stdout, r.Stderr)
		}
		holdsAll(t, "the message", r.Stderr[strings.Index(r.Stderr, "hshift: "):], append(words, remedy)...)
	}
	noGo(when(t, f.args("--final"), []string{"read-only", "taking snapshot"}, func(p *os.Process) { succeed(t, p.Signal(os.Interrupt)) }), 1, "interrupted")

	noGo(when(t, f.args("--final"), []string{"read-only", "-cutover-"}, func(p *os.Process) {
		succeed(t, p.Signal(syscall.SIGSTOP))
		shell(t).BulkLoad(f.from, at("late", past, "v"))
		succeed(t, p.Signal(syscall.SIGCONT))
	}), 3, "bulk-loads")

	shell(t).Mutate(f.to, at("stray", past, "v"))
	noGo(harness.Run(t, command(t, f.args("--final")...)), 3, "stray")
	hshift(t, strings.Fields(remedy)[1:]...)
	f.write(at("writable", past, "v"))
}

// Package test drives the built binary through scenarios that need no cluster.
package test

import (
	"crypto/sha256"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/test/harness"
)

const bitReversed = "bitreverse(key[0:4]) + key[4:]"

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

func hshift(t *testing.T, args ...string) string {
	t.Helper()
	return harness.Output(t, harness.Command(t, args...))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDir(t *testing.T) string { return filepath.Join(t.TempDir(), "table") }

func generate(t *testing.T, flags ...string) string {
	t.Helper()
	dir := newDir(t)
	hshift(t, append([]string{"gen", dir}, flags...)...)
	return dir
}

func migrate(t *testing.T, args ...string) (report job.Report) {
	t.Helper()
	check(t, json.Unmarshal([]byte(hshift(t, append([]string{"migrate", "--json"}, args...)...)), &report))
	return report
}

// cells returns a hash of all that a scan of dir prints, or false if dir cannot be read.
func cells(t *testing.T, dir string) (sum [sha256.Size]byte, readable bool) {
	t.Helper()
	result := harness.Run(t, harness.Command(t, "scan", dir, "--versions", "all", "--format", "tsv"))
	if result.Code != 0 && result.Stdout != "" {
		t.Fatalf("%s can be read in part: %s", dir, result.Stderr)
	}
	return sha256.Sum256([]byte(result.Stdout)), result.Code == 0
}

func sameCells(t *testing.T, got, want string) {
	t.Helper()
	a, okA := cells(t, got)
	b, okB := cells(t, want)
	if !okA || !okB || a != b {
		t.Fatalf("%s does not have the cells of %s", got, want)
	}
}

func glob(t *testing.T, elem ...string) []string {
	names, err := filepath.Glob(filepath.Join(elem...))
	check(t, err)
	return names
}

func hfiles(t *testing.T, dir string) int {
	return len(glob(t, dir, "cf*", "*")) + len(glob(t, dir, "archive/data/*/*/*/cf*", "*"))
}

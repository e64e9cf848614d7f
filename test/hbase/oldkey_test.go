package hbase_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/harness"
)

// HBase must keep the expression in a table that it clones, and its servers must answer the translated scans.
func TestOldKeysOfLiveTable(t *testing.T) {
	const key, row = `salt(key, 5) + "\x00|" + key`, `\x00\x01\x86\xDC|u0000000196`
	shell(t)
	source := filepath.Join(harness.Root(), "examples", "orders")
	url := served(migrateAndClone(t, source, "--key", key, "--regions", "2"))

	if got, want := hshift(t, "key", "encode", "--from", url, row), hshift(t, "key", "encode", "--key", key, row); got != want {
		t.Errorf("the table's expression gives %s, want %s", got, want)
	}
	sameCells(t, "get", hshift(t, "get", url, "--old-key", row), hshift(t, "get", source, row))

	var got []string
	for line := range strings.Lines(scan(t, url, "--old-key", "--start", row)) {
		got = append(got, line[len(`\x00\x00|`):])
	}
	want := slices.Sorted(strings.Lines(scan(t, source, "--start", row)))
	if slices.Sort(got); len(want) == 0 {
		t.Fatal("the range is empty")
	}
	sameCells(t, "open-ended scan", strings.Join(got, ""), strings.Join(want, ""))
}

package test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/harness"
)

func TestLargestRegionIsWithinFivePercentOfTheMean(t *testing.T) {
	for _, c := range []struct{ keys, key string }{
		{"counter", bitReversed},
		{"counter", "salt(key, 4) + key"},
		{"counter", "key"},
		{"zipf", "hex(md5(key[0:5]))[0:2] + key"}, // tenants stay together, so the skew stays too
		{"prefix", "key[0:64] + reverse(key[64:])"},
	} {
		source := generate(t, "--rows", "40000", "--keys", c.keys, "--hot")
		after := migrate(t, source, newDir(t), "--key", c.key, "--regions", "20", "--memory", "2M").After
		var stored, cellBytes int64
		for _, r := range after {
			stored, cellBytes = stored+r.StoredBytes, cellBytes+r.CellBytes
		}
		for _, r := range after {
			if len(after) != 20 || r.StoredBytes*20 > stored*105/100 || r.CellBytes*20 > cellBytes*101/100 {
				t.Errorf("%s keys, %s: one of %d regions is %+v, of %d and %d bytes in all", c.keys, c.key, len(after), r, stored, cellBytes)
			}
		}
	}
}

// Each table that real HBase wrote has HBase's own scan beside it. A migration
// there and back, and one that keeps the key, must end in those cells.
func TestTablesOfRealHBaseSurviveMigration(t *testing.T) {
	expected := glob(t, harness.Root(), "testdata", "*.tsv.gz")
	if samples := os.Getenv("HSHIFT_SAMPLES"); samples != "" {
		expected = append(expected, glob(t, samples, "hbase", "*.tsv.gz")...)
	}
	for _, file := range expected {
		source, raw := strings.CutSuffix(strings.TrimSuffix(file, ".tsv.gz"), ".raw")
		if _, err := os.Stat(source); err != nil {
			source = filepath.Join(harness.Root(), "examples", filepath.Base(source))
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			name := filepath.Base(source)
			if name == "encrypted" || name == "new-version-behavior" {
				result := harness.Run(t, harness.Command(t, "migrate", source, newDir(t)))
				if result.Code != 1 || !strings.Contains(result.Stderr, "not supported") {
					t.Errorf("exit code %d: %s", result.Code, result.Stderr)
				}
				return
			}
			var flags, read []string
			if raw {
				flags, read = []string{"--raw"}, []string{"--raw"}
			}
			if name == "codecs" {
				flags = append(flags, "--compression", "SNAPPY") // LZO is read, not written
			}
			kept, there, back := newDir(t), newDir(t), newDir(t)
			migrate(t, append([]string{source, kept}, flags...)...)
			migrate(t, append([]string{source, there, "--key", "reverse(key)", "--regions", "5", "--layout", "bulkload"}, flags...)...)
			migrate(t, append([]string{there, back, "--key", "reverse(key)", "--memory", "1M"}, flags...)...)
			hshift(t, append([]string{"verify", source, there, "--key", "reverse(key)"}, read...)...)
			want := gunzip(t, file)
			for _, dir := range []string{kept, back} {
				if got := hshift(t, append([]string{"scan", dir, "--versions", "all", "--format", "tsv"}, read...)...); got != want {
					t.Errorf("got %d cells that are not HBase's %d", strings.Count(got, "\n"), strings.Count(want, "\n"))
				}
			}
		})
	}
}

func gunzip(t *testing.T, name string) string {
	file, err := os.Open(name)
	check(t, err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	check(t, err)
	data, err := io.ReadAll(reader)
	check(t, err)
	return string(data)
}

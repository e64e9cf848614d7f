package hbase_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hshift/hshift/test/cluster"
)

// loadWhole creates the table for a bulk-load target and runs completebulkload,
// which must take every file as it is.
func loadWhole(t *testing.T, dir string) string {
	t.Helper()
	splits, err := os.ReadFile(filepath.Join(dir, "_splits"))
	if err != nil {
		t.Fatal(err)
	}
	table := create(t, cluster.Schema{Families: ordinaryFamilies(), Splits: unescapeLines(t, string(splits))})
	if err := loadFromHDFS(t, dir, table); err != nil {
		t.Fatal(err)
	}
	if got, want := storeFileSizes(t, table), fileSizes(t, dir+"/[ab]/*"); !slices.Equal(got, want) {
		t.Fatalf("HBase holds files of %v bytes; hshift wrote %v", got, want)
	}
	return table
}

func loadFromHDFS(t *testing.T, dir, table string) error {
	t.Helper()
	staged := live.HDFS + cluster.Unique("/tmp/staged")
	shell(t).Copy(dir, staged)
	return shell(t).CompleteBulkLoad(staged, table)
}

func storeFileSizes(t *testing.T, table string) (sizes []int64) {
	t.Helper()
	for _, file := range shell(t).StoreFiles(table) {
		sizes = append(sizes, file.Size)
	}
	slices.Sort(sizes)
	return sizes
}

func fileSizes(t *testing.T, pattern string) (sizes []int64) {
	t.Helper()
	for _, content := range fileContents(t, pattern) {
		sizes = append(sizes, int64(len(content)))
	}
	slices.Sort(sizes)
	return sizes
}

// fileContents returns the contents of the HFiles that match a pattern, sorted.
func fileContents(t *testing.T, pattern string) (contents []string) {
	t.Helper()
	for _, path := range hfiles(pattern) {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		contents = append(contents, string(content))
	}
	slices.Sort(contents)
	return contents
}

// hfiles is filepath.Glob without checksum files and files in the making.
func hfiles(pattern string) []string {
	paths, _ := filepath.Glob(pattern) // The patterns are well formed.
	return slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(filepath.Base(path), ".") })
}

// A job that was killed leaves whole HFiles, which must not pass for the table.
func testUnfinishedBulkLoad(t *testing.T, source string) {
	dir := filepath.Join(t.TempDir(), "target")
	job := command(t, "migrate", source, dir, "--key", bitreverse, "--regions", "40", "--layout", "bulkload",
		"--workers", "1", "--bandwidth", "150KiB")
	daemon, err := cluster.StartDaemon(job, filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); len(hfiles(dir+"/a/*")) < 2; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			daemon.Kill()
			t.Fatal("the job wrote no files:", daemon.Wait())
		}
	}
	daemon.Kill()

	sh, table := shell(t), create(t, cluster.Schema{Families: ordinaryFamilies()})
	if loadFromHDFS(t, dir, table) == nil {
		t.Error("completebulkload took an unfinished target")
	}
	sameCells(t, "the table after the refusal", sh.Scan(table, raw), "")

	// It is the guard that stops the tool, and not some half-written file.
	if err := os.RemoveAll(filepath.Join(dir, "UNFINISHED")); err != nil {
		t.Fatal(err)
	}
	if err := loadFromHDFS(t, dir, table); err != nil {
		t.Fatal("without the guard:", err)
	}
	notEmpty(t, sh.Scan(table, raw))
}

package hbase_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hshift/hshift/test/cluster"
)

func TestFirstRefreshRefusesWhatTheNextWould(t *testing.T) {
	source, target := evenTable(t, 5), cluster.Unique("n")
	text := filepath.Join(t.TempDir(), "rows.tsv")
	succeed(t, os.WriteFile(text, []byte("key\ta:q\nr\tv\n"), 0o600))
	refresh := func(source string, flags ...string) []string {
		return append([]string{"migrate", source, served(target), "--refresh"}, flags...)
	}
	refused(t, 2, refresh(served(source), "--via", "scan"), "--via scan")
	refused(t, 2, refresh(text, "--key-field", "key"), "from a live table or a snapshot")
	refused(t, 1, refresh(served(source), "--raw"), "sync does not support", "leave out --refresh")
	refused(t, 1, refresh(served(source), "--on-collision", "merge", "--dry-run"), "sync does not support")
	refused(t, 2, refresh(served(source), "--index", "a:q="+t.TempDir()), "its own command")
	if left := traces(t, source, target); len(left)+len(shell(t).Enabled(target)) > 0 {
		t.Errorf("hshift left %q, or the table", left)
	}
}

func TestRefreshPassesOverNoIndex(t *testing.T) {
	source, target, first, later := evenTable(t, 5), newName(t), newName(t), newName(t)
	refresh := []string{"migrate", served(source), served(target), "--refresh", "--index", "a:q=" + served(first)}
	hshift(t, refresh...)
	refresh = append(refresh, "--index", "a:q="+served(later))
	refused(t, 1, refresh, "without the index "+served(later))
	hshift(t, "index", "build", served(target), served(later), "--column", "a:q")
	hshift(t, "sync", served(source), served(target), "--index", served(later))
	shell(t).Mutate(source, at("new row", past, "new value"))
	hshift(t, refresh...)
	for _, index := range []string{first, later} {
		holdsAll(t, "the index", shell(t).Scan(index, allVersions), "new value")
		hshift(t, "clean", served(index))
	}
	hshift(t, "table", "truncate", served(source), "--yes")
	refused(t, 1, refresh, "--source-replaced", "a round of `hshift sync`")
	hshift(t, "clean", served(target))
}

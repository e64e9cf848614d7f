package hbase_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
	"github.com/hshift/hshift/test/s3"
)

// The fixtures come from another cluster, so a clone has only the exported files to read.
func TestExportIntoLiveRoot(t *testing.T) {
	sh := shell(t)
	for _, fixture := range []string{"clone", "mob", "manifest-v1"} {
		from, name := filepath.Join(harness.Root(), "testdata", fixture), cluster.Unique("exported")
		hshift(t, "snapshot", "export", "-snapshot", fixture, "-copy-from", "file://"+from, "-copy-to", live.Root(),
			"-target", name, "-mappers", "3", "-reset-ttl", "-chuser", "ada", "-chgroup", "tables", "-chmod", "640")
		stat, err := adasClient(t).Stat("/hbase/.hbase-snapshot/" + name + "/.snapshotinfo")
		succeed(t, err)
		if info := stat.(*hdfs.FileInfo); info.Owner() != "ada" || info.OwnerGroup() != "tables" || info.Mode().Perm() != 0o640 {
			t.Errorf("the snapshot belongs to %s and %s, with mode %v", info.Owner(), info.OwnerGroup(), info.Mode())
		}
		if !slices.Contains(sh.Snapshots(), name) {
			t.Fatalf("HBase does not list %s", name)
		}
		sameCells(t, "HBase's scan of a clone of "+fixture, sh.Scan(clone(t, name), allVersions), scan(t, from))
	}
}

// liveSnapshot returns a snapshot whose files are still its table's, and its cells.
func liveSnapshot(t *testing.T) (name, cells string) {
	table, _ := messyTable(t, ordinaryFamilies())
	name = cluster.Unique("live")
	shell(t).Snapshot(table, name)
	return name, shell(t).Scan(table, allVersions)
}

func exportThroughS3(t *testing.T, server *s3.Server) {
	name, cells := liveSnapshot(t)
	back := hdfsDir(t)
	hshift(t, "snapshot", "export", "--snapshot", name, "--copy-to", server.URL("export"))
	sameCells(t, "the export on S3", scan(t, server.URL("export")), cells)
	hshift(t, "snapshot", "export", "--snapshot", name, "--copy-from", server.URL("export"), "--copy-to", back.String(), "--target", name+"_back")
	shell(t).Import(name+"_back", back.String()) // ExportSnapshot checks what it is given
	sameCells(t, "HBase's scan", shell(t).Scan(clone(t, name+"_back"), allVersions), cells)
	succeed(t, back.Remove(t.Context()))
}

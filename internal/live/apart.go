package live

import (
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/snapshot"
	"github.com/hshift/hshift/internal/source"
	"github.com/hshift/hshift/internal/storage"
)

// A source's cells never change, so nothing is loaded into the table that is read, or taken from one.

func errSameTable() error {
	return fault.Newf(fault.ErrUsage, "the source and the target are the same table, and a source never changes; name another target")
}

// CheckApart refuses a target that is the table itself, under whatever address. Either may be nil.
func (t *Table) CheckApart(target *Target) error {
	if t != nil && target != nil && t.URL.Table == target.URL.Table && t.cluster.ClusterID() == target.cluster.ClusterID() {
		return errSameTable()
	}
	return nil
}

// checkNotOwn refuses a source that is the target's own directory, or a part of it. Text has no table.
func (t *Target) checkNotOwn(from *source.Table) error {
	if from != nil && t.rootDir.Join(snapshot.DataDir, t.URL.Table.Namespace, t.URL.Table.Qualifier).Contains(from.Path) {
		return errSameTable()
	}
	return nil
}

// checkMovable refuses to move files that a table or a snapshot of the cluster needs.
func (t *Target) checkMovable(dir storage.Path) error {
	for _, name := range []string{snapshot.DataDir, snapshot.ArchiveDir, snapshot.MOBDir} {
		if kept := t.rootDir.Join(name); kept.Contains(dir) {
			return fault.Newf(fault.ErrUsage, "%s lies in %s, whose files HBase still needs; leave out --move to load copies", dir, kept)
		}
	}
	return nil
}

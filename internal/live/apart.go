package live

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
)

// A source's cells never change, so nothing is loaded into the table that is read, or taken from one.

func errSameTable() error {
	return fault.Newf(fault.ErrUsage, "the source and the target are the same table, and a source never changes; name another target")
}

// CheckApart refuses a target that is the table itself, under whatever address. Either may be nil.
func (t *Table) CheckApart(target *Target) error {
	if t != nil && target != nil && t.URL.Table == target.URL.Table && t.SameCluster(target.Table) {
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

// checkMovable refuses to move files that a table or a snapshot needs, in the cluster or in a copy elsewhere.
func (t *Target) checkMovable(ctx context.Context, dir storage.Path) error {
	entries, err := dir.List(ctx)
	if err != nil {
		return err
	}
	places := []storage.Path{dir}
	for _, e := range entries {
		family, err := t.Storage.Path(dir.Join(e.Name).String()) // where it leads, if it is a link
		if err == nil && e.IsDir && !dir.Contains(family) {
			places = append(places, family)
		}
	}
	for _, place := range places {
		for at := place; ; at = at.Parent() {
			if kept, err := t.holdsTables(ctx, at); err != nil {
				return err
			} else if kept {
				return fault.Newf(fault.ErrUsage, "%s lies in %s, whose files a table or a snapshot still needs; leave out --move to load copies", place, at)
			}
			if at.Parent().Name == at.Name {
				break
			}
		}
	}
	return nil
}

// holdsTables reports whether dir is that of a region or a table, or where a root or an export keeps their files.
func (t *Target) holdsTables(ctx context.Context, dir storage.Path) (bool, error) {
	signs := []storage.Path{dir.Join(".regioninfo"), dir.Join(snapshot.TableDescriptorDir)}
	if slices.Contains([]string{snapshot.DataDir, snapshot.ArchiveDir, snapshot.MOBDir, snapshot.TempDir}, dir.Base()) {
		root := dir.Parent()
		if root.Contains(t.rootDir) && t.rootDir.Contains(root) {
			return true, nil
		}
		signs = append(signs, root.Join(snapshot.SnapshotsDir), root.Join("hbase.version"))
	}
	for _, sign := range signs {
		// A bucket or a parent may be closed to a user who owns what lies below.
		if there, err := sign.Exists(ctx); there || err != nil && !errors.Is(err, fs.ErrPermission) {
			return there, err
		}
	}
	return false, nil
}

package live

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
)

// NoteGrants tells of the table's grants, which a directory cannot hold.
func (t *Table) NoteGrants(ctx context.Context) {
	if !t.Client.AtLeast(2, 2) {
		return
	}
	if guards, err := t.Client.Guards(ctx); err != nil || !guards.Grants {
		return
	}
	grants, err := t.Client.Grants(ctx, t.URL.Table)
	if err != nil {
		t.Notef("the new table gets none of the source's grants, and hshift %v", err)
		return
	}
	var statements []string
	for _, g := range grants {
		statements = append(statements, "\n  "+g.Statement(t.URL.Table))
	}
	if len(statements) > 0 {
		t.Notef("the new table will not have these grants of %s; to give them in the HBase shell:%s", t.URL.Table, strings.Join(statements, ""))
	}
}

// keepPrivate closes the work directory of a secured cluster to other users, unless the flags open it.
func (t *Target) keepPrivate(ctx context.Context) error {
	if !t.Client.Secured() || t.staging.Access != (storage.Access{}) {
		return nil
	}
	marker := t.Work.Join(PrivateMarker)
	if err := marker.WriteFile(ctx, nil); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot stage files: %w; choose another directory with --staging", err)
	}
	if err := t.Work.FS.SetAccess(ctx, t.Work.Name, storage.Access{Mode: 0o700}); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return marker.Remove(ctx)
}

// loadedFiles returns the table's bulk-loaded files on a secured cluster, as far as the user may see them.
func (t *Target) loadedFiles(ctx context.Context) map[string]storage.Path {
	files := map[string]storage.Path{}
	var walk func(dir storage.Path, depth int)
	walk = func(dir storage.Path, depth int) {
		entries, _ := dir.List(ctx) // what is closed to us stays as HBase made it
		for _, e := range entries {
			if path := dir.Join(e.Name); e.IsDir && depth > 0 && e.Name[0] != '.' {
				walk(path, depth-1)
			} else if depth == 0 && strings.HasSuffix(e.Name, "_") && strings.Contains(e.Name, "_SeqId_") {
				files[path.Name] = path
			}
		}
	}
	if root, err := t.Root(ctx); err == nil && t.Client.Secured() {
		walk(root.Join(snapshot.DataDir, t.URL.Table.Namespace, t.URL.Table.Qualifier), 2)
	}
	return files
}

// protectLoaded gives the files that have come since an earlier look the mode of HBase's own.
// Servers make each file that they load writable by all, and leave it ours.
func (t *Target) protectLoaded(ctx context.Context, earlier map[string]storage.Path) {
	for name, path := range t.loadedFiles(ctx) {
		if _, old := earlier[name]; !old {
			_ = path.FS.SetAccess(ctx, name, storage.Access{Mode: 0o644}) // it may be another's, or compacted away
		}
	}
}

// readLoaded opens the table to check a load: through a snapshot, or through a scan if the user may not have that.
func (t *Target) readLoaded(ctx context.Context) (*source.Table, func() error, error) {
	table, release, err := t.ReadAs(ctx, t.VerifyName())
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, hbase.ErrDenied) {
		return table, release, err
	}
	const name = "scan"
	t.Notef("user %s may not read a snapshot's files, so the table is checked by a scan", t.Client.User())
	if err = t.keepPrivate(ctx); err == nil {
		err = t.dump(ctx, t.Work.Join(name), false, true, func(c *cell.Cell) error {
			c.Tags = source.WithoutMOB(c.Tags)
			return nil
		})
	}
	if err == nil {
		table, err = source.Open(ctx, t.Work.Join(name), source.Options{})
	}
	return table, func() error { return errors.Join(release(), t.tidy(ctx, name)) }, err
}

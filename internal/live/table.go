// Package live reads whole tables of a running cluster, and loads tables into
// one. The cells travel through the cluster's file system; the servers are
// only asked to take snapshots, make tables and adopt files.
package live

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
)

// CleanupTimeout bounds the removal of what hshift made in a cluster, which goes on after an interruption.
const CleanupTimeout = 20 * time.Second

// A Table is a table of a running cluster. It need not exist yet.
type Table struct {
	URL     hbase.URL
	Client  *hbase.Client
	Storage *storage.Client
	// Note is told beforehand of whatever is done to the cluster unasked.
	Note func(string)
	// NamespaceToCome says that the namespace need not exist either.
	NamespaceToCome bool
	// Claims, if not nil, are shared by the tables that are checked together.
	Claims Claims
	// Reach finds a table of another cluster, for as long as this one lasts.
	Reach func(ctx context.Context, url hbase.URL, confDir string) (*Table, error)
}

// Notef is Note with a format.
func (t *Table) Notef(format string, args ...any) { t.Note(fmt.Sprintf(format, args...)) }

// SameCluster reports whether another table is in this one's cluster, under whatever address.
func (t *Table) SameCluster(other *Table) bool {
	return t.Client.ClusterID() == other.Client.ClusterID()
}

// Root returns the cluster's root directory.
func (t *Table) Root(ctx context.Context) (storage.Path, error) {
	url, err := t.Client.RootDir(ctx)
	if err != nil {
		return storage.Path{}, err
	}
	return t.Storage.Path(url)
}

// ShortHash makes of any text a part of a name.
func ShortHash(text string) string { return fmt.Sprintf("%.5x", sha256.Sum256([]byte(text))) }

// TakeSnapshot takes a snapshot, in place of any of that name.
func (t *Table) TakeSnapshot(ctx context.Context, name string) error {
	if _, err := t.Client.Schema(ctx, t.URL.Table); err != nil {
		return err
	}
	t.Notef("taking snapshot %s of table %s", name, t.URL.Table)
	err := t.Client.CreateLastingSnapshot(ctx, t.URL.Table, name)
	if errors.Is(err, hbase.ErrSnapshotExists) {
		if err = t.Client.DeleteSnapshot(ctx, name); err == nil {
			err = t.Client.CreateLastingSnapshot(ctx, t.URL.Table, name)
		}
	}
	return err
}

// DeleteSnapshot deletes a snapshot if it is there, also once ctx is done.
func (t *Table) DeleteSnapshot(ctx context.Context, name string) (deleted bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CleanupTimeout)
	defer cancel()
	switch err := t.Client.DeleteSnapshot(ctx, name); {
	case errors.Is(err, hbase.ErrNoSnapshot):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("snapshot %s is left in the cluster, to be deleted by hand: %w", name, err)
	}
	return true, nil
}

// OpenSnapshot reads a snapshot of the table where it lies.
func (t *Table) OpenSnapshot(ctx context.Context, name string) (*source.Table, error) {
	root, err := t.Root(ctx)
	if err != nil {
		return nil, err
	}
	table, err := source.Open(ctx, root.Join(snapshot.SnapshotsDir, name), source.Options{})
	if err == nil && t.Client.Secured() { // where a snapshot is often open to a user, and its files are not
		_, err = table.Survey(ctx)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && t.lacksSnapshot(ctx, name):
		return nil, fault.Newf(err, "snapshot %s does not exist; 'hshift snapshot list' shows those that do", name)
	case err != nil && ctx.Err() == nil && !errors.Is(err, fault.ErrCorrupt) && !errors.Is(err, fault.ErrUnsupported):
		return nil, fmt.Errorf("snapshot %s: %w; if the cluster's files cannot be reached from here, pass --via scan", name, err)
	case err == nil && table.Schema.Name != t.URL.Table:
		return nil, fmt.Errorf("snapshot %s is of table %s, not of %s", name, table.Schema.Name, t.URL.Table)
	}
	return table, err
}

// lacksSnapshot asks the master, since a file that is missing may also mean that the root is another from here.
func (t *Table) lacksSnapshot(ctx context.Context, name string) bool {
	all, err := t.Client.Snapshots(ctx)
	return err == nil && !slices.ContainsFunc(all, func(d snapshot.Description) bool { return d.Name == name })
}

// Read opens the table through a snapshot of its own, which release deletes.
// Call release even if Read fails.
func (t *Table) Read(ctx context.Context) (table *source.Table, release func() error, err error) {
	return t.ReadAs(ctx, t.TemporaryName(strings.ToLower(rand.Text()[:10])))
}

// TemporaryName returns the name of a snapshot that is not meant to outlive the command.
func (t *Table) TemporaryName(suffix string) string {
	return "hshift-temporary-" + t.URL.Table.Qualifier + "-" + suffix
}

// ReadAs is Read through a snapshot of the given name.
func (t *Table) ReadAs(ctx context.Context, name string) (table *source.Table, release func() error, err error) {
	release = func() error {
		_, err := t.DeleteSnapshot(ctx, name)
		return err
	}
	if err = t.TakeSnapshot(ctx, name); err == nil {
		table, err = t.OpenSnapshot(ctx, name)
	}
	return table, release, err
}

// OpenFiles reads the table's own directory, which changes nothing in the
// cluster but lacks what is not flushed. It is good for an estimate.
func (t *Table) OpenFiles(ctx context.Context) (*source.Table, error) {
	if _, err := t.Client.Schema(ctx, t.URL.Table); err != nil {
		return nil, err
	}
	root, err := t.Root(ctx)
	if err != nil {
		return nil, err
	}
	return source.Open(ctx, root.Join(snapshot.DataDir, t.URL.Table.Namespace, t.URL.Table.Qualifier), source.Options{})
}

// SetReadOnly alters the table even if its schema says so already: only that waits for the regions of an alteration that was interrupted.
func (t *Table) SetReadOnly(ctx context.Context, on bool) error {
	schema, err := t.Client.Schema(ctx, t.URL.Table)
	if err != nil {
		return err
	}
	if on {
		schema.Attributes[snapshot.AttrReadOnly] = "true"
	} else {
		delete(schema.Attributes, snapshot.AttrReadOnly)
	}
	return t.Client.ModifyTable(ctx, schema)
}

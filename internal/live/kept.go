package live

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
)

// A job that resumes must read what it read before, so a live source is copied
// once and kept: as a snapshot in its cluster, or as a scan in a scratch
// directory. The copy's name follows from the job's directory.

// NameFor returns the name of a job's copy.
func (t *Table) NameFor(jobDir storage.Path) string {
	return "hshift-" + t.URL.Table.Qualifier + "-" + ShortHash(t.URL.Table.String()+" "+jobDir.String())
}

// CheckScratch refuses a scratch directory in the cluster's root. A user who reads
// by a scan may be unable to find the root, and then cannot write there either.
func (t *Table) CheckScratch(ctx context.Context, scratch storage.Path) error {
	if root, err := t.Root(ctx); err == nil {
		return source.CheckOutside([]storage.Path{root}, "scratch directory", scratch)
	}
	return nil
}

// Keep makes the copy for a job, and returns its snapshot's directory. Release
// it even if Keep fails.
func (t *Table) Keep(ctx context.Context, jobDir, scratch storage.Path, viaScan, raw bool) (storage.Path, error) {
	name := t.NameFor(jobDir)
	if viaScan {
		return scratch.Join(name, snapshot.SnapshotsDir, t.URL.Table.Qualifier), t.dumpBare(ctx, scratch.Join(name), raw, t.refuseGuarded)
	}
	// Only its name counts here, and OpenKept finds the cluster's root.
	return scratch.Join(name), t.TakeSnapshot(ctx, name)
}

// IsSnapshot reports whether a job's copy is a snapshot in the cluster.
func (t *Table) IsSnapshot(jobDir, kept storage.Path) bool { return kept.Base() == t.NameFor(jobDir) }

// OpenKept reads a job's copy.
func (t *Table) OpenKept(ctx context.Context, jobDir, kept storage.Path) (*source.Table, error) {
	if t.IsSnapshot(jobDir, kept) {
		return t.OpenSnapshot(ctx, kept.Base())
	}
	return source.Open(ctx, kept, source.Options{})
}

// Release removes a job's copy, and reports whether it was a snapshot that was still there.
func (t *Table) Release(ctx context.Context, jobDir, kept storage.Path) (bool, error) {
	if root := kept.Parent().Parent(); !t.IsSnapshot(jobDir, kept) && root.Base() == t.NameFor(jobDir) {
		return false, root.Remove(ctx)
	}
	return t.DeleteSnapshot(ctx, t.NameFor(jobDir))
}

// NewName returns a name that no snapshot has had, and that KeptFor knows for one of a job's.
func (t *Table) NewName(jobDir storage.Path, purpose string) string {
	return t.NameFor(jobDir) + "-" + purpose + strings.ToLower(rand.Text()[:8])
}

// Keeps reports whether a snapshot of any table of the cluster is one that hshift has taken for a job or its rounds.
func (t *Table) Keeps(jobDir storage.Path, d snapshot.Description) bool {
	return strings.HasPrefix(d.Name, t.Named(d.Table).NameFor(jobDir))
}

// KeptFor lists the table's snapshots that hshift has taken for a job and its rounds.
func (t *Table) KeptFor(ctx context.Context, jobDir storage.Path) (names []string, err error) {
	all, err := t.Client.Snapshots(ctx)
	for _, d := range all {
		if d.Table == t.URL.Table && t.Keeps(jobDir, d) {
			names = append(names, d.Name)
		}
	}
	return names, err
}

// ReleaseAll deletes the table's snapshots that hshift has taken for a job and its rounds, and returns their names.
func (t *Table) ReleaseAll(ctx context.Context, jobDir storage.Path) ([]string, error) {
	names, err := t.KeptFor(ctx, jobDir)
	for i, name := range names {
		if _, err := t.DeleteSnapshot(ctx, name); err != nil {
			return names[:i], err
		}
	}
	return names, err
}

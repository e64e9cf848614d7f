package live

import (
	"cmp"
	"context"
	"strings"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/storage"
)

// workPrefix begins the name of a Target's work directory, and workSuffix ends it.
const workPrefix = "hshift-"

func (t *Table) workSuffix() string { return "-" + ShortHash(t.Client.ClusterID()) }

// stagingDir returns the cluster's root, and the directory of its tables' work directories.
func (t *Table) stagingDir(ctx context.Context, staging Staging) (root, dir storage.Path, err error) {
	if root, err = t.Root(ctx); err != nil {
		return root, dir, err
	}
	conf, err := t.Storage.Conf()
	if err != nil {
		return root, dir, err
	}
	// Only the configured path counts, since the configuration may be another cluster's.
	configured := strings.ReplaceAll(conf.Get("hbase.fs.tmp.dir"), "${user.name}", t.Client.User())
	if !strings.HasPrefix(configured, "/") {
		configured = "/user/" + t.Client.User() + "/hbase-staging"
	}
	dir = storage.Path{FS: root.FS, Name: "/"}.Join(cmp.Or(staging.Dir, configured))
	if storage.IsURL(staging.Dir) {
		if dir, err = t.Storage.Path(staging.Dir); err != nil {
			return root, dir, err
		}
	}
	// Into a root on S3 the servers copy, from any file system that they reach.
	if dir.FS.Identity() != root.FS.Identity() && (!root.OnS3() || !storage.IsURL(dir.String())) {
		return root, dir, fault.Newf(fault.ErrUsage, "staging directory %s is not on the file system of the cluster's root %s, so the servers could not move files out of it; "+
			"give --staging a plain path, which is taken to be on that one", dir, root)
	}
	dir, err = t.stagingFor(ctx, root, dir, staging.Dir != "")
	return root, dir, err
}

// Staged lists the tables of this one's cluster for which hshift keeps something in a staging directory.
func (t *Table) Staged(ctx context.Context, staging Staging) (tables []snapshot.TableName, err error) {
	_, dir, err := t.stagingDir(ctx, staging)
	if err != nil {
		return nil, err
	}
	entries, err := dir.List(ctx)
	for _, e := range entries {
		name, ours := strings.CutPrefix(e.Name, workPrefix)
		name, here := strings.CutSuffix(name, t.workSuffix())
		// A namespace has no hyphen.
		if table, err := snapshot.ParseTableName(strings.Replace(name, "-", ":", 1)); ours && here && err == nil {
			tables = append(tables, table)
		}
	}
	return tables, err
}

// IsTemporary reports whether a snapshot of the table's own cluster is one that hshift has taken to verify or refresh the table.
func (t *Target) IsTemporary(d snapshot.Description) bool {
	return d.Name == t.VerifyName() || d.Name == t.refreshName()
}

package live

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/snapshot"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/target"
)

// parallelScans is how many regions are scanned at once. The work is the servers'.
const parallelScans = 8

// Dump scans the table's regions in parallel, and leaves what they show in dir
// as an exported snapshot. It serves users who cannot reach the cluster's files.
// With raw, it takes markers and what they hide too.
func (t *Table) Dump(ctx context.Context, dir storage.Path, raw bool) error {
	if err := t.cluster.CheckEnabled(ctx, t.URL.Table); err != nil {
		return err
	}
	schema, err := t.cluster.Schema(ctx, t.URL.Table)
	if err != nil {
		return err
	}
	regions, err := t.cluster.Regions(ctx, t.URL.Table)
	if err != nil {
		return err
	}
	t.note(fmt.Sprintf("scanning table %s into %s; a scan is no snapshot of one moment, and gets no tags: cell TTLs, ACLs and visibility labels are lost", t.URL.Table, dir))

	// The files are ours alone, and need not be in a codec that the cluster has.
	stored := schema.Clone()
	for _, f := range stored.Families {
		settings, err := f.Settings()
		if err != nil {
			return err
		}
		raw = raw || settings.KeepsDeleted()
		f.Attributes[snapshot.AttrCompression] = "SNAPPY"
	}
	files := &target.Table{Dir: dir, Layout: target.Snapshot, Schema: stored, Created: time.Now().UnixMilli()}
	if err := dir.Remove(ctx); err != nil {
		return err
	}
	if err := target.Claim(ctx, dir); err != nil {
		return err
	}
	written := make([]target.Region, len(regions))
	group, scanning := errgroup.WithContext(ctx)
	group.SetLimit(parallelScans)
	for i, r := range regions {
		group.Go(func() (err error) {
			written[i].Start = r.Start
			written[i].Files, err = t.dumpRegion(scanning, files, hbase.ScanOptions{Start: r.Start, Stop: r.End, Raw: raw})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	files.Schema = schema
	return files.Publish(ctx, written)
}

func (t *Table) dumpRegion(ctx context.Context, files *target.Table, options hbase.ScanOptions) ([]target.File, error) {
	cells, out := t.cluster.Scan(ctx, t.URL.Table, options), files.NewRegionWriter(ctx, options.Start)
	defer cells.Close()
	defer out.Abort()
	for cells.Next() {
		c := *cells.Cell()
		c.Tags = nil // a superuser gets some, but never all
		if err := out.Append(&c); err != nil {
			return nil, err
		}
	}
	if err := cells.Err(); err != nil {
		return nil, err
	}
	return out.Finish()
}

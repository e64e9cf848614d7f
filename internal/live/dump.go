package live

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/target"
)

// ParallelRegions is how many regions are scanned, split or written at once. The work is the servers'.
const ParallelRegions = 8

// Dump scans the table's regions in parallel, and leaves what they show in dir
// as an exported snapshot. It serves users who cannot reach the cluster's files.
// With raw, it takes markers and what they hide too.
func (t *Table) Dump(ctx context.Context, dir storage.Path, raw bool) error {
	return t.dumpBare(ctx, dir, raw, func(*cell.Cell) error { return nil })
}

// dumpBare is Dump of the cells that pass a check, which sees their tags before they go.
func (t *Table) dumpBare(ctx context.Context, dir storage.Path, raw bool, check func(*cell.Cell) error) error {
	t.Notef("scanning table %s into %s; a scan is no snapshot of one moment, and keeps no tags: cell TTLs are lost", t.URL.Table, dir)
	return t.dump(ctx, dir, raw, false, func(c *cell.Cell) error {
		err := check(c)
		c.Tags = nil
		return err
	})
}

// Outline is Dump without the rows. A job can be checked against it at once, and without the cluster's files.
func (t *Table) Outline(ctx context.Context, dir storage.Path) error {
	return t.writeRegions(ctx, dir, false, func(context.Context, *target.Table, hbase.ScanOptions) ([]target.File, error) { return nil, nil })
}

// dump writes each cell as edit leaves it. Tags says whether that may be with tags.
func (t *Table) dump(ctx context.Context, dir storage.Path, raw, tags bool, edit func(*cell.Cell) error) error {
	if err := t.checkDumpZone(ctx, dir); err != nil {
		return err
	}
	return t.writeRegions(ctx, dir, tags, func(ctx context.Context, files *target.Table, region hbase.ScanOptions) ([]target.File, error) {
		region.Raw = region.Raw || raw
		return t.dumpRegion(ctx, files, region, edit)
	})
}

// writeRegions publishes the table's schema and regions in dir. Write is given the scan that reads a region whole.
func (t *Table) writeRegions(ctx context.Context, dir storage.Path, tags bool, write func(context.Context, *target.Table, hbase.ScanOptions) ([]target.File, error)) error {
	if err := t.Client.CheckEnabled(ctx, t.URL.Table); err != nil {
		return err
	}
	schema, err := t.Client.Schema(ctx, t.URL.Table)
	if err != nil {
		return err
	}
	regions, err := t.Client.Regions(ctx, t.URL.Table)
	if err != nil {
		return err
	}

	// The files are ours alone, and need not be in a codec that the cluster has.
	stored, raw := schema.Clone(), false
	for _, f := range stored.Families {
		settings, err := f.Settings()
		if err != nil {
			return err
		}
		raw = raw || settings.KeepsDeleted()
		f.Attributes[snapshot.AttrCompression] = "SNAPPY"
	}
	files := &target.Table{Dir: dir, Layout: target.Snapshot, Schema: stored, Created: time.Now().UnixMilli(), Tags: slices.Repeat([]bool{tags}, len(stored.Families))}
	if err := dir.Remove(ctx); err != nil {
		return err
	}
	if err := target.Claim(ctx, dir); err != nil {
		return err
	}
	written := make([]target.Region, len(regions))
	group, scanning := errgroup.WithContext(ctx)
	group.SetLimit(ParallelRegions)
	for i, r := range regions {
		group.Go(func() (err error) {
			written[i].Start = r.Start
			written[i].Files, err = write(scanning, files, hbase.ScanOptions{Start: r.Start, Stop: r.End, Raw: raw})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	files.Schema = schema
	return files.Publish(ctx, written)
}

func (t *Table) dumpRegion(ctx context.Context, files *target.Table, options hbase.ScanOptions, edit func(*cell.Cell) error) ([]target.File, error) {
	cells, out := t.Client.Scan(ctx, t.URL.Table, options), files.NewRegionWriter(ctx, options.Start)
	defer cells.Close()
	defer out.Abort()
	var c cell.Cell
	for cells.Next() {
		c = *cells.Cell()
		if err := edit(&c); err != nil {
			return nil, err
		}
		if err := out.Append(&c); err != nil {
			return nil, err
		}
	}
	if err := cells.Err(); err != nil {
		return nil, err
	}
	return out.Finish()
}

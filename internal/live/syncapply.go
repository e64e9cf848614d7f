package live

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/delta"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hfile"
	"github.com/hshift/hshift/internal/index"
	"github.com/hshift/hshift/internal/load"
	"github.com/hshift/hshift/internal/record"
	"github.com/hshift/hshift/internal/snapshot"
	"github.com/hshift/hshift/internal/source"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/target"
	"github.com/hshift/hshift/internal/transform"
)

const (
	// leastFile is the least share of a round for which a region gets files. Less goes to its memory.
	leastFile = 1 << 20
	// crowded is half the number of a store's files at which HBase blocks writes by default.
	crowded = 8
	// clockSlack is how far the servers' clocks may be ahead of ours.
	clockSlack = time.Minute
)

func (s *Sync) eachRegion(ctx context.Context, visit func(context.Context, hbase.Region) error) error {
	regions, err := s.cluster.Regions(ctx, s.URL.Table)
	if err != nil {
		return err
	}
	return s.eachOf(ctx, regions, visit)
}

// eachOf visits regions side by side. Most of the work is waiting.
func (s *Sync) eachOf(ctx context.Context, regions []hbase.Region, visit func(context.Context, hbase.Region) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(s.o.Workers, parallelScans))
	for _, r := range regions {
		group.Go(func() error { return visit(ctx, r) })
	}
	return group.Wait()
}

// apply makes the delta's changes. It may be repeated after a failure at any point.
func (s *Sync) apply(ctx context.Context, d *delta.Delta, work storage.Path, schema *snapshot.Schema, indexes []Index, r *Round) error {
	files, err := s.filesFor(schema, work.Join("input"), d.Tags)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var loaded []hbase.Region
	s.o.Observer.Phase("send", 0, 0)
	err = s.eachRegion(ctx, func(ctx context.Context, region hbase.Region) error {
		var share Round
		err := d.Cells(ctx, region.Start, region.End, func(cells transform.Rows) error { return s.send(ctx, files, cells, &share) })
		s.o.Observer.Advance(share.Puts + share.Markers)
		mu.Lock()
		defer mu.Unlock()
		r.Puts += share.Puts
		r.Markers += share.Markers
		r.Bytes += share.Bytes
		r.Files += share.Files
		if share.Files > 0 {
			loaded = append(loaded, region)
		}
		return err
	})
	if err == nil && r.Files > 0 {
		err = s.loadRound(ctx, files.Dir, work, loaded)
	}
	if err != nil {
		return err
	}
	for i, x := range indexes {
		counted := func(yield func(*index.Change, error) bool) {
			for change, err := range d.Changes(ctx, i) {
				r.IndexChanges++
				if err == nil && r.IndexChanges%indexBatch == 1 {
					err = s.file.checkOurs(ctx)
				}
				if !yield(change, err) {
					return
				}
			}
		}
		if err := x.Apply(ctx, counted, s.state.Pending.AsOf); err != nil {
			return err
		}
	}
	return s.readBack(ctx, d, schema)
}

// filesFor describes files in the table's own form, as far as that can be written.
func (s *Sync) filesFor(schema *snapshot.Schema, dir storage.Path, tags bool) (files *target.Table, err error) {
	files = &target.Table{Dir: dir, Layout: target.BulkLoad, Schema: schema.Clone(), Created: time.Now().UnixMilli(), Tags: slices.Repeat([]bool{tags}, len(schema.Families))}
	if s.state.ZstdForm != "" {
		if files.ZstdForm, err = hfile.ParseZstdForm(s.state.ZstdForm); err != nil {
			return nil, err
		}
	}
	for _, f := range files.Schema.Families {
		settings, err := f.Settings()
		if err != nil {
			return nil, err
		}
		if codec, err := hfile.ParseCodec(settings.Compression); err != nil || !codec.Writable() || codec == hfile.CodecZstd && s.state.ZstdForm == "" {
			f.Attributes[snapshot.AttrCompression] = "GZ" // which every cluster reads
		}
	}
	return files, nil
}

// send gives a region's few cells to its server, and writes many into files.
func (s *Sync) send(ctx context.Context, files *target.Table, cells transform.Rows, share *Round) error {
	var held []*cell.Cell
	out, direct := files.NewRegionWriter(ctx, nil), true
	defer out.Abort()
	for cells.Next() {
		c := cells.Cell()
		share.Bytes += record.Weight(c)
		if c.Type == cell.Put {
			share.Puts++
		} else {
			share.Markers++
		}
		// A request carries no tags, and not every timestamp.
		direct = direct && share.Bytes < leastFile && len(c.Tags) == 0 && c.Timestamp >= 0 && c.Timestamp != hbase.Latest
		if direct {
			held = append(held, c.Clone())
			continue
		}
		for _, h := range held {
			if err := out.Append(h); err != nil {
				return err
			}
		}
		held = nil
		if err := out.Append(c); err != nil {
			return err
		}
	}
	if err := cells.Err(); err != nil {
		return err
	}
	if direct {
		return s.mutate(ctx, held)
	}
	written, err := out.Finish()
	share.Files = len(written)
	return err
}

// mutate sends the markers first. A flush between the two would else drop an
// older version that comes back, as one too many beside the newer one that is about to go.
func (s *Sync) mutate(ctx context.Context, cells []*cell.Cell) error {
	for _, kind := range []cell.Type{cell.Delete, cell.Put} {
		batch := slices.DeleteFunc(slices.Clone(cells), func(c *cell.Cell) bool { return c.Type != kind })
		if len(batch) == 0 {
			continue
		}
		if err := s.file.checkOurs(ctx); err != nil {
			return err
		}
		if err := s.cluster.Mutate(ctx, s.URL.Table, batch); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sync) loadRound(ctx context.Context, input, work storage.Path, regions []hbase.Region) error {
	files, err := load.List(ctx, input, nil)
	if err != nil {
		return err
	}
	state, err := load.ReadState(ctx, work)
	if err != nil {
		return err
	}
	if err := s.file.checkOurs(ctx); err != nil {
		return err
	}
	if err := s.runLoad(ctx, s.loadOptions(input, work, true, s.o.Workers), state, files, s.o.Observer); err != nil {
		return err
	}
	if err := s.eachOf(ctx, regions, s.relieve); err != nil {
		s.note(err.Error())
	}
	return work.Remove(ctx)
}

// relieve asks for a minor compaction if a store is crowded, since not every server
// looks after a bulk load. It does not ask sooner: a request goes ahead of the
// compactions that the application's flushes need, and may rewrite a small store whole.
func (s *Sync) relieve(ctx context.Context, region hbase.Region) error {
	files, err := s.cluster.StoreFiles(ctx, region)
	if fullestStore(files) >= crowded {
		err = s.cluster.Compact(ctx, region, false)
	}
	if errors.Is(err, hbase.ErrRegionGone) {
		return nil
	}
	return err
}

// readBack asks the servers for rows that the delta has changed.
func (s *Sync) readBack(ctx context.Context, d *delta.Delta, schema *snapshot.Schema) error {
	stride := d.Rows/sampleGets + 1
	if s.o.Verify == ProveChanges {
		stride = 1
	}
	return s.eachRegion(ctx, func(ctx context.Context, region hbase.Region) error {
		return d.Cells(ctx, region.Start, region.End, func(cells transform.Rows) (err error) {
			for row, more := int64(0), cells.Next(); more && err == nil; row++ {
				if row%stride == 0 {
					more, err = s.readBackRow(ctx, cells, schema)
					continue
				}
				for more = cells.Next(); more && !cells.NewRow(); {
					more = cells.Next()
				}
			}
			return err
		})
	})
}

// readBackRow takes the cells of one row, and reports whether another follows.
func (s *Sync) readBackRow(ctx context.Context, cells transform.Rows, schema *snapshot.Schema) (more bool, err error) {
	got := s.cluster.Get(ctx, s.URL.Table, bytes.Clone(cells.Cell().Row), hbase.ScanOptions{})
	defer got.Close()
	shows := got.Next()
	for {
		c := cells.Cell()
		for shows && delta.CompareVersions(got.Cell(), c) < 0 {
			shows = got.Next()
		}
		if err := got.Err(); err != nil {
			return false, err
		}
		there := shows && delta.CompareVersions(got.Cell(), c) == 0
		wrong := there && (c.Type != cell.Put || !bytes.Equal(got.Cell().Value, c.Value))
		missing := !there && c.Type == cell.Put && !mayHaveExpired(c, schema)
		if wrong || missing {
			return false, fault.Newf(fault.ErrDiffers, "table %s has been sent %s, and does not show the effect; if something else has "+
				"written to the table or deleted from it, it must be migrated anew", s.URL.Table, c)
		}
		if more = cells.Next(); !more || cells.NewRow() {
			return more, nil
		}
	}
}

func mayHaveExpired(c *cell.Cell, schema *snapshot.Schema) bool {
	now := time.Now().Add(clockSlack).UnixMilli()
	settings, _ := schema.Family(string(c.Family)).Settings() // delta.Check has parsed them
	return source.Expiry(c) < now || settings.TTL != snapshot.Forever && c.Timestamp < now-int64(settings.TTL)*1000
}

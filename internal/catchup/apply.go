package catchup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/catchup/delta"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/hfile"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/index"
	"github.com/hshift/hshift/internal/index/observer"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/job/record"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/internal/table/target"
)

const (
	// leastFile is the least share of a round for which a region gets files. Less goes to its memory.
	leastFile = 1 << 20
	// crowded is half the number of a store's files at which HBase blocks writes by default.
	crowded = 8
	// clockSlack is how far the servers' clocks may be ahead of ours.
	clockSlack = time.Minute
)

func (s *syncer) eachRegion(ctx context.Context, visit func(context.Context, hbase.Region) error) error {
	regions, err := s.Client.Regions(ctx, s.URL.Table)
	if err != nil {
		return err
	}
	return s.eachOf(ctx, regions, visit)
}

// eachOf visits regions side by side. Most of the work is waiting.
func (s *syncer) eachOf(ctx context.Context, regions []hbase.Region, visit func(context.Context, hbase.Region) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(s.o.Workers, live.ParallelRegions))
	for _, r := range regions {
		group.Go(func() error { return visit(ctx, r) })
	}
	return group.Wait()
}

// tend is eachOf for compactions, which a region that has been split or merged no longer needs.
func (s *syncer) tend(ctx context.Context, regions []hbase.Region, visit func(context.Context, hbase.Region) error) error {
	return s.eachOf(ctx, regions, func(ctx context.Context, region hbase.Region) error {
		if err := visit(ctx, region); !errors.Is(err, hbase.ErrRegionGone) {
			return err
		}
		return nil
	})
}

// A route is how a round's cells get into the table.
type route struct {
	schema *snapshot.Schema
	// walOnly says that peers would not get a bulk load.
	walOnly bool
}

// clearWay makes every check that a round must pass before it changes what the table shows.
func (s *syncer) clearWay(ctx context.Context, d *delta.Delta, from *source.Table, schema *snapshot.Schema, r *Round) (route, error) {
	way := route{schema: schema}
	if d.Labelled != nil && s.spec.Source.Labels != live.SameLabels && s.IsForeign(from) {
		return way, live.ErrForeignLabel(d.Labelled)
	}
	if err := s.CheckPeersHave(ctx, schema); err != nil {
		return way, err
	}
	if err := s.CheckLoadReachesPeers(ctx, schema); err != nil {
		if way.walOnly = true; d.Unsendable != nil {
			return way, fmt.Errorf("row %s of the source has a cell with tags or a timestamp that only a bulk load can carry, and %w", cell.Escape(d.Unsendable), err)
		}
	}
	if r.Resumed {
		return way, nil
	}
	err := s.eachRegion(ctx, func(ctx context.Context, region hbase.Region) error {
		return d.CheckCollisions(ctx, region.Start, region.End, func(row []byte) (bool, error) {
			cells := s.Client.Get(ctx, s.URL.Table, row, hbase.ScanOptions{KeysOnly: true})
			defer cells.Close()
			return cells.Next(), cells.Err()
		})
	})
	if err == nil {
		err = s.checkPeersWouldShow(ctx, d, schema)
	}
	if err == nil {
		r.Compacted, err = s.purgeMarkers(ctx, d)
	}
	return way, err
}

// apply makes the delta's changes. It may be repeated after a failure at any point.
func (s *syncer) apply(ctx context.Context, d *delta.Delta, way route, indexes []Index, r *Round) error {
	work := s.Work.Join(roundPrefix + rand.Text() + observer.Pass(way.schema))
	files, err := s.filesFor(way.schema, work.Join("input"), d.Tags)
	if err != nil {
		return err
	}
	guard := func() error { return s.guard(ctx) }
	w := newWriter(s.Table, way.schema, guard)
	var mu sync.Mutex
	var loaded []hbase.Region
	senders := job.Resources{Memory: s.o.Memory, Workers: max(s.o.Workers, live.ParallelRegions)}
	turns := make(chan struct{}, senders.Fit(files.WriterMemory()+2*leastFile, len(way.schema.Families)))
	s.o.Observer.Phase("send", 0, 0)
	err = s.eachRegion(ctx, func(ctx context.Context, region hbase.Region) error {
		turns <- struct{}{}
		defer func() { <-turns }()
		var share Round
		err := d.Cells(ctx, region.Start, region.End, func(cells cell.Rows) error {
			if cells = (counted{cells, &share}); way.walOnly {
				return w.stream(ctx, cells)
			}
			return send(ctx, w, files, cells, &share)
		})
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
		changes := func(yield func(*index.Change, error) bool) {
			for change, err := range d.Changes(ctx, i) {
				if r.IndexChanges++; !yield(change, err) {
					return
				}
			}
		}
		if err := x.Apply(ctx, changes, s.state.Pending.AsOf, guard); errors.Is(err, fault.ErrPermanent) || hbase.Refused(err) {
			return &refusal{cause: fmt.Errorf("index %s: %w", s.indexNames()[i], err)}
		} else if err != nil {
			return err
		}
	}
	return s.verifyRows(ctx, d, way.schema)
}

// filesFor describes files in the table's own form, as far as that can be written.
func (s *syncer) filesFor(schema *snapshot.Schema, dir storage.Path, tags bool) (files *target.Table, err error) {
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

// counted adds up the cells that pass.
type counted struct {
	cell.Rows
	share *Round
}

func (c counted) Next() bool {
	if !c.Rows.Next() {
		return false
	}
	c.share.Bytes += record.Weight(c.Cell())
	if c.Cell().Type == cell.Put {
		c.share.Puts++
	} else {
		c.share.Markers++
	}
	return true
}

// send gives a region's few cells to its server, and writes many into files.
func send(ctx context.Context, w writer, files *target.Table, cells cell.Rows, share *Round) error {
	var held []*cell.Cell
	out, direct := files.NewRegionWriter(ctx, nil), true
	defer out.Abort()
	for cells.Next() {
		c := cells.Cell()
		direct = direct && share.Bytes < leastFile && hbase.Sendable(c)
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
		return w.write(ctx, held)
	}
	written, err := out.Finish()
	share.Files = len(written)
	return err
}

func (s *syncer) loadRound(ctx context.Context, input, work storage.Path, regions []hbase.Region) error {
	if err := s.file.CheckOwner(ctx); err != nil {
		return err
	}
	if err := s.MoveIn(ctx, input, work, s.o.Workers, s.o.Observer); err != nil {
		return err
	}
	if err := s.tend(ctx, regions, s.relieve); err != nil {
		s.Note(err.Error())
	}
	return work.Remove(ctx)
}

// relieve asks for a minor compaction if a store is crowded, since not every server
// looks after a bulk load. It does not ask sooner: a request goes ahead of the
// compactions that the application's flushes need, and may rewrite a small store whole.
func (s *syncer) relieve(ctx context.Context, region hbase.Region) error {
	files, err := s.Client.StoreFiles(ctx, region)
	if fullestStore(files) >= crowded {
		return s.Client.Compact(ctx, region, false)
	}
	return err
}

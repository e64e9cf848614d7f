package endpoint

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/table/source"
)

// A Reader reads the same cells of any rows, from files or from region servers.
type Reader struct {
	Schema *snapshot.Schema

	cells   Selection
	table   *source.Table // or else
	servers *hbase.Client
	// Limit is about how many rows of a scan will be read, if that is known.
	Limit    int64
	keysOnly bool
}

// Reader opens a source for a compiled selection. It takes no snapshot of a live table.
func (s *Session) Reader(ctx context.Context, spec SourceSpec, cells Selection) (*Reader, error) {
	return s.reader(ctx, spec, cells, spec.Served())
}

func (s *Session) reader(ctx context.Context, spec SourceSpec, cells Selection, askServers bool) (_ *Reader, err error) {
	r := &Reader{cells: cells}
	switch {
	case !askServers:
		r.cells.AsOf = cmp.Or(cells.AsOf, time.Now().UnixMilli()) // one instant for all ranges
		if r.table, err = s.Source(spec).Table(ctx); err == nil {
			r.Schema = r.table.Schema
		}
	case cells.AsOf != 0:
		err = fault.Newf(fault.ErrUsage, "region servers judge TTLs by their own clocks; leave out --as-of, or read a snapshot")
	default:
		r.servers, r.Schema, err = s.Servers(ctx, spec.Location, spec.ConfDir)
		if err == nil && cells.Reversed && !r.servers.AtLeast(1, 4) {
			err = fault.Newf(fault.ErrUnsupported, "--reversed needs HBase 1.4 or later; scan a snapshot instead")
		}
		for i := 0; i < len(cells.Columns) && err == nil; i++ {
			family, _, _ := strings.Cut(cells.Columns[i], ":")
			err = CheckFamily(r.Schema, family)
		}
	}
	if err != nil {
		return nil, err
	}
	cells.noteUnseenColumns(s, r.Schema)
	return r, nil
}

// Select changes which cells are read from now on.
func (r *Reader) Select(cells source.ScanOptions) {
	cells.AsOf = cmp.Or(cells.AsOf, r.cells.AsOf)
	r.cells = Selection{ScanOptions: cells}
}

// Scan reads a range of rows.
func (r *Reader) Scan(ctx context.Context, rows cell.Range) cell.Scanner {
	if r.table != nil && r.cells.Reversed {
		return r.cells.scan(rows, func(o source.ScanOptions) cell.Scanner { return r.table.ScanReversed(ctx, o) })
	} else if r.table != nil {
		return r.cells.scan(rows, func(o source.ScanOptions) cell.Scanner { return r.table.Scan(ctx, o) })
	}
	return r.cells.scanServers(r.Schema, rows, r.keysOnly, func(o hbase.ScanOptions) cell.Scanner {
		if r.Limit > 0 {
			o.RowsHint = int(min(r.Limit, 1<<20)) + 1 // the next row shows that the last has ended
		}
		return r.servers.Scan(ctx, r.Schema.Name, o)
	})
}

// Get reads one row.
func (r *Reader) Get(ctx context.Context, row []byte) cell.Scanner {
	if r.table != nil {
		return r.cells.scan(cell.RowRange(row), func(o source.ScanOptions) cell.Scanner { return r.table.Get(ctx, o.Start, o) })
	}
	return r.cells.scanServers(r.Schema, cell.RowRange(row), false, func(o hbase.ScanOptions) cell.Scanner {
		return r.servers.Get(ctx, r.Schema.Name, o.Start, o)
	})
}

// parts returns ranges that hold every row once, to be read side by side.
func (r *Reader) parts(ctx context.Context) (parts []cell.Range, err error) {
	if r.table == nil {
		regions, err := r.servers.Regions(ctx, r.Schema.Name)
		for _, region := range regions {
			parts = append(parts, cell.Range{Start: region.Start, Stop: region.End})
		}
		return parts, err
	}
	ranges, err := r.table.Ranges(ctx, 32<<20)
	for _, part := range ranges {
		parts = append(parts, part.Range)
	}
	return parts, err
}

// A Count is the size of what a scan would return. Its JSON fields are promised.
type Count struct {
	Rows  int64 `json:"rows"`
	Cells int64 `json:"cells"`
}

// Count counts the selected cells of the rows in ranges that do not overlap. With oldKeys, those are of the keys from before a migration.
func (s *Session) Count(ctx context.Context, spec SourceSpec, cells Selection, ranges []cell.Range, oldKeys bool, workers int) (Count, error) {
	r, err := s.reader(ctx, spec, cells, spec.Scanned())
	if err != nil {
		return Count{}, err
	}
	var keys *transform.OldKeys
	if oldKeys {
		if keys, err = s.findOldKeys(r, ranges...); err != nil {
			return Count{}, err
		}
		ranges = expr.Disjoint(keys.Scans)
	}
	parts, err := r.parts(ctx)
	if err != nil {
		return Count{}, err
	}
	parts = expr.Common(expr.Common(cells.narrow(cell.Range{}), parts), ranges)
	if r.keysOnly = r.servers != nil; r.keysOnly {
		s.Notef("scans put load on the region servers and see no single instant, so rows that are written meanwhile may or may not count")
		workers = cmp.Or(workers, live.ParallelRegions)
	}
	var allRows, allCells atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(OrCores(workers))
	for _, part := range parts {
		group.Go(func() error {
			var n Count
			scan := r.Scan(ctx, part)
			defer scan.Close()
			if keys != nil {
				scan = &testedRows{Scanner: scan, test: keys.Test()}
			}
			for ; scan.Next(); n.Cells++ {
				if scan.NewRow() {
					n.Rows++
				}
			}
			allRows.Add(n.Rows)
			allCells.Add(n.Cells)
			return scan.Err()
		})
	}
	err = group.Wait()
	return Count{allRows.Load(), allCells.Load()}, err
}

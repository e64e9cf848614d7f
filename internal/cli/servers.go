package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/hshift/hshift/internal/expr"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/snapshot"
	"github.com/hshift/hshift/internal/source"
)

// serversHelp belongs in the help of each command that calls readRows.
const serversHelp = `A live table, hbase://ZK/TABLE, is read through its region servers.`

// A rowReader reads the same cells of any rows, from files or from region servers.
type rowReader struct {
	schema *snapshot.Schema
	scan   func(expr.Range) rowScanner
	get    func(row []byte) rowScanner
}

// readRows opens a source for as long as use runs, which reads about limit rows;
// 0 is no limit. It takes no snapshot of a live table.
func (o *sourceOptions) readRows(ctx context.Context, s streams, location string, cells source.ScanOptions, limit int64, use func(rowReader) error) error {
	if !o.namesLiveTable(location) {
		return o.read(ctx, s, location, func(table *source.Table) error {
			return use(rowReader{
				schema: table.Schema,
				scan:   func(rows expr.Range) rowScanner { return table.Scan(ctx, within(rows, cells)) },
				get:    func(row []byte) rowScanner { return table.Get(ctx, row, cells) },
			})
		})
	}
	return o.askServers(ctx, location, cells, func(client *hbase.Client, schema *snapshot.Schema, scan hbase.ScanOptions) error {
		if limit > 0 {
			scan.RowsHint = int(min(limit, 1<<20)) + 1 // the next row shows that the last has ended
		}
		return use(rowReader{
			schema: schema,
			scan:   func(rows expr.Range) rowScanner { return scanServers(ctx, client, schema.Name, rows, scan) },
			get:    func(row []byte) rowScanner { return client.Get(ctx, schema.Name, row, scan) },
		})
	})
}

func scanServers(ctx context.Context, client *hbase.Client, table snapshot.TableName, rows expr.Range, scan hbase.ScanOptions) rowScanner {
	scan.Start, scan.Stop = rows.Start, rows.Stop
	return client.Scan(ctx, table, scan)
}

// namesLiveTable reports whether a SOURCE is a table that region servers can be asked about.
func (o *sourceOptions) namesLiveTable(location string) bool {
	return hbase.IsURL(location) && o.snapshot == ""
}

// askServers connects to a live table for as long as use runs, and gives it
// the counterpart of a scan of files.
func (o *sourceOptions) askServers(ctx context.Context, location string, cells source.ScanOptions,
	use func(*hbase.Client, *snapshot.Schema, hbase.ScanOptions) error,
) error {
	if cells.AsOf != 0 {
		return fault.Newf(fault.ErrUsage, "region servers judge TTLs by their own clocks; leave out --as-of, or read a snapshot")
	}
	shell := shellOptions{confDir: o.confDir}
	return shell.onEnabledTable(ctx, location, func(client *hbase.Client, schema *snapshot.Schema) error {
		for _, column := range cells.Columns {
			family, _, _ := strings.Cut(column, ":")
			if err := checkFamily(schema, family); err != nil {
				return err
			}
		}
		return use(client, schema, hbase.ScanOptions{Versions: cells.Versions, Raw: cells.Raw, Columns: cells.Columns})
	})
}

// countOnServers counts with a scan for each region.
func (o *countOptions) countOnServers(ctx context.Context, s streams, location string, wanted expr.Range) error {
	const scansAtOnce = 8 // they wait for the servers, not for our cores
	if !o.source.namesLiveTable(location) {
		return errViaScan()
	}
	return o.source.askServers(ctx, location, o.cells, func(client *hbase.Client, schema *snapshot.Schema, scan hbase.ScanOptions) error {
		regions, err := client.Regions(ctx, schema.Name)
		if err != nil {
			return err
		}
		var ranges []expr.Range
		for _, r := range regions {
			ranges = append(ranges, wanted.Intersect(expr.Range{Start: r.Start, Stop: r.End}))
		}
		s.note("scans put load on the region servers and see no single instant, so rows that are written meanwhile may or may not count")
		scan.KeysOnly = true
		return countRanges(ctx, s, ranges, cmp.Or(o.workers, scansAtOnce), func(ctx context.Context, rows expr.Range) rowScanner {
			return scanServers(ctx, client, schema.Name, rows, scan)
		})
	})
}

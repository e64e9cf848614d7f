package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/internal/expr"
	"github.com/hshift/hshift/internal/source"
)

type countOptions struct {
	source  sourceOptions
	rows    rowOptions
	cells   source.ScanOptions
	workers int
}

type countResult struct {
	Rows  int64 `json:"rows"`
	Cells int64 `json:"cells"`
}

func newCountCommand() *cobra.Command {
	var o countOptions
	cmd := &cobra.Command{
		Use:   "count SOURCE",
		Short: "Count a table's rows and cells",
		Long: paragraphs(`Count the rows and cells that a scan would return. Unlike scan, it takes every
visible version unless told otherwise. If you cannot reach the files of a live
table, --via scan asks its region servers instead.`, sourceHelp, instantHelp),
		Example: `  hshift count /backup/orders
  hshift count hdfs://cluster/hbase --snapshot orders --columns note --json`,
		Args: arguments("SOURCE"),
		RunE: action(o.run),
	}
	o.source.addFlags(cmd)
	o.rows.addFlags(cmd)
	addCellFlags(cmd, &o.cells, allVersions)
	countFlag(cmd, &o.workers, "workers", 1, 1024, "ranges to read at once (default one for each core, or 8 scans)")
	o.source.addViaFlag(cmd)
	return cmd
}

func (o *countOptions) run(ctx context.Context, s streams, args []string) error {
	rows, err := o.rows.rows()
	if err != nil {
		return err
	}
	if o.source.via == viaScan {
		return o.countOnServers(ctx, s, args[0], rows)
	}
	o.cells.AsOf = cmp.Or(o.cells.AsOf, time.Now().UnixMilli()) // one instant for all ranges
	return o.source.read(ctx, s, args[0], func(table *source.Table) error { return o.countInFiles(ctx, s, table, rows) })
}

func (o *countOptions) countInFiles(ctx context.Context, s streams, table *source.Table, wanted expr.Range) error {
	const rangeSize = 32 << 20
	parts, err := table.Ranges(ctx, rangeSize)
	if err != nil {
		return err
	}
	var ranges []expr.Range
	for _, r := range parts {
		ranges = append(ranges, wanted.Intersect(expr.Range{Start: r.Start, Stop: r.Stop}))
	}
	return countRanges(ctx, s, ranges, cmp.Or(o.workers, runtime.GOMAXPROCS(0)), func(ctx context.Context, rows expr.Range) rowScanner {
		return table.Scan(ctx, within(rows, o.cells))
	})
}

// countRanges prints the sum over ranges, which may be empty.
func countRanges(ctx context.Context, s streams, ranges []expr.Range, workers int, scan func(context.Context, expr.Range) rowScanner) error {
	var rows, cells atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for _, r := range slices.DeleteFunc(ranges, expr.Range.IsEmpty) {
		group.Go(func() error {
			n, err := countCells(scan(ctx, r))
			rows.Add(n.Rows)
			cells.Add(n.Cells)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	result := countResult{rows.Load(), cells.Load()}
	return s.print(result, func(w io.Writer) { fmt.Fprintf(w, "%d row(s), %d cell(s)\n", result.Rows, result.Cells) })
}

func countCells(cells rowScanner) (n countResult, err error) {
	defer cells.Close()
	for ; cells.Next(); n.Cells++ {
		if cells.NewRow() {
			n.Rows++
		}
	}
	return n, cells.Err()
}

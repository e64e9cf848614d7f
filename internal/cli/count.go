package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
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
visible version unless told otherwise.`, sourceHelp, instantHelp),
		Example: `  hshift count /backup/orders
  hshift count hdfs://cluster/hbase --snapshot orders --columns note --json`,
		Args: arguments("SOURCE"),
		RunE: action(o.run),
	}
	o.source.addFlags(cmd)
	o.rows.addFlags(cmd)
	addCellFlags(cmd, &o.cells, allVersions)
	countFlag(cmd, &o.workers, "workers", 1, 1024, "ranges to read at once (default one for each core)")
	return cmd
}

func (o *countOptions) run(ctx context.Context, s streams, args []string) error {
	rows, err := o.rows.rows()
	if err != nil {
		return err
	}
	o.cells.AsOf = cmp.Or(o.cells.AsOf, time.Now().UnixMilli()) // one instant for all ranges
	return o.source.read(ctx, s, args[0], func(table *source.Table) error {
		result, err := o.count(ctx, table, rows)
		if err != nil {
			return err
		}
		return s.print(result, func(w io.Writer) {
			fmt.Fprintf(w, "%d row(s), %d cell(s)\n", result.Rows, result.Cells)
		})
	})
}

func (o *countOptions) count(ctx context.Context, table *source.Table, wanted expr.Range) (countResult, error) {
	const rangeSize = 32 << 20
	ranges, err := table.Ranges(ctx, rangeSize)
	if err != nil {
		return countResult{}, err
	}
	var rows, cells atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(o.workers, runtime.GOMAXPROCS(0)))
	for _, r := range ranges {
		if part := wanted.Intersect(expr.Range{Start: r.Start, Stop: r.Stop}); !part.IsEmpty() {
			group.Go(func() error {
				n, err := countCells(table.Scan(ctx, within(part, o.cells)))
				rows.Add(n.Rows)
				cells.Add(n.Cells)
				return err
			})
		}
	}
	err = group.Wait()
	return countResult{rows.Load(), cells.Load()}, err
}

func countCells(cells *source.Scanner) (n countResult, err error) {
	defer cells.Close()
	for ; cells.Next(); n.Cells++ {
		if cells.NewRow() {
			n.Rows++
		}
	}
	return n, cells.Err()
}

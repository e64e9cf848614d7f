package cli

import (
	"cmp"
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/cli/option"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/rows/transform"
)

type scanOptions struct {
	source endpoint.SourceSpec
	rows   rowOptions
	cells  endpoint.Selection
	limit  int64
	output printOptions
	oldKey bool
}

func newScanCommand() *cobra.Command {
	var o scanOptions
	cmd := &cobra.Command{
		Use:   "scan SOURCE",
		Short: "Print a table's cells",
		Long: paragraphs(`Print the cells that a scan in HBase would return, in its order. Keys are typed
and printed as in the HBase shell: put them in single quotes, as in '\x00\x01'.`, sourceHelp, serversHelp, formatHelp, typesHelp, filterHelp, instantHelp),
		Example: `  hshift scan /backup/orders --limit 10
  hshift scan /backup/orders --prefix '\x00\x00\x01' --columns order:cents,note
  hshift scan /backup/orders --filter "ValueFilter(=, 'binary:shipped')" --since 2023-11-15
  hshift scan /backup/users --wide --type key=string,info=string,info:age=int --format csv
  hshift scan /backup/orders --raw --versions all --format jsonl > orders.jsonl`,
		Args: arguments("SOURCE"),
		RunE: action(o.run),
	}
	addFlags(cmd, option.Source(&o.source)...)
	o.rows.addFlags(cmd)
	addCellFlags(cmd, &o.cells, 1)
	addFlags(cmd, option.Count(&o.limit, "limit", 1, math.MaxInt64, "the most rows to print"))
	o.output.addFlags(cmd)
	addFlags(cmd, option.OldKey(&o.oldKey, "--start, --stop and --prefix are keys"),
		option.Switch(&o.cells.Reversed, "reversed", "print the last row first; as in the HBase shell, --start is then the highest row and --stop lies below it"))
	return cmd
}

func (o *scanOptions) run(ctx context.Context, s streams, args []string) error {
	o.cells.InOrder = true
	if err := o.cells.Compile(); err != nil {
		return err
	}
	rows, err := o.rows.rows()
	if o.cells.Reversed {
		rows, err = transform.ReversedRowRange(o.rows.start, o.rows.stop, o.rows.prefix)
	}
	if err != nil {
		return err
	}
	output, err := o.output.prepare(s, o.cells, false)
	if err != nil {
		return err
	}
	table, err := s.Reader(ctx, at(o.source, args[0]), o.cells)
	if err != nil {
		return err
	}
	table.Limit = o.limit
	return output.printRows(table.Schema, func() (cell.Scanner, error) {
		if o.oldKey {
			return s.ScanOldKeys(ctx, table, rows)
		}
		return table.Scan(ctx, rows), nil
	}, cmp.Or(o.limit, math.MaxInt64))
}

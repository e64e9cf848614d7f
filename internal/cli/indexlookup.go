package cli

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/cli/option"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/migrate"
	"github.com/hshift/hshift/internal/words"
)

type indexLookupOptions struct {
	migrate.Indexed
	from, to, prefix []byte
	ranged           bool
	shown            endpoint.Selection
	limit            int64
	format           string
}

func newIndexLookupCommand() *cobra.Command {
	var o indexLookupOptions
	cmd := &cobra.Command{
		Use:   "lookup DATA INDEX [VALUE]",
		Short: "Print the rows that have a value",
		Long: paragraphs(`Print the rows of DATA whose indexed column has VALUE, or a value in a range.
Each hit of the index is checked against DATA, so a stale entry is never an
answer. Values are bytes and compare as HBase compares keys: 9 comes after 18.`,
			definitionHelp, solrHelp, filterHelp, "DATA and INDEX are each a SOURCE.", sourceHelp, serversHelp, formatHelp),
		Example: `  hshift index lookup /out/users /out/users_by_age 18
  hshift index lookup hbase://zk/users hbase://zk/users_by_age --from 18 --to 30 --columns cf:name`,
		Args: func(cmd *cobra.Command, args []string) error {
			o.ranged = cmd.Flags().Changed("from") || cmd.Flags().Changed("to") || cmd.Flags().Changed("prefix")
			switch {
			case !o.ranged && len(args) < 3:
				return errors.New("lookup needs DATA, INDEX and a VALUE; in the VALUE's place it takes --from, --to or --prefix")
			case !o.ranged:
				return arguments("DATA", "INDEX", "VALUE")(cmd, args)
			case len(args) == 3:
				return errors.New("give either a VALUE or a range with --from, --to and --prefix")
			}
			return arguments("DATA", "INDEX")(cmd, args)
		},
		RunE: action(o.run),
	}
	cmd.Flags().SortFlags = false
	addFlags(cmd,
		option.Parsed(&o.from, "from", "VALUE", "the least value", cell.Unescape),
		option.Parsed(&o.to, "to", "VALUE", "the value before which to stop", cell.Unescape),
		option.Parsed(&o.prefix, "prefix", "VALUE", "only values that begin with these bytes", cell.Unescape),
		option.List(&o.shown.Columns, "columns", "LIST", "print only these, as FAMILY or FAMILY:QUALIFIER with commas between", option.ParseColumns),
		option.Filter(&o.shown.Filter),
		option.Count(&o.limit, "limit", 1, math.MaxInt64, "the most rows to print"))
	formatFlag(cmd, &o.format)
	addFlags(cmd, indexedOptions(&o.Indexed)...)
	return cmd
}

// values returns what the command line asks for.
func (o *indexLookupOptions) values(args []string) (cell.Range, error) {
	if !o.ranged {
		value, err := cell.Unescape(args[2])
		if err != nil {
			return cell.Range{}, fault.Newf(fault.ErrUsage, "VALUE: %w", err)
		}
		return cell.RowRange(value), nil
	}
	values := cell.Range{Start: o.from, Stop: o.to}.Intersect(cell.PrefixRange(o.prefix))
	if values.IsEmpty() {
		return values, fault.Newf(fault.ErrUsage, "no value lies in that range: --to is not included, and values compare as bytes, so that 9 comes after 18")
	}
	return values, nil
}

func (o *indexLookupOptions) run(ctx context.Context, s streams, args []string) error {
	if err := o.shown.Compile(); err != nil {
		return err
	}
	values, err := o.values(args)
	if err != nil {
		return err
	}
	format, err := chooseFormat(s, o.format, false, asBytes)
	if err != nil {
		return err
	}
	o.Data.Location, o.Index = endpoint.Parse(args[0]), endpoint.Parse(args[1])
	found, err := migrate.Lookup(ctx, s.Session, o.Indexed, values, o.shown, o.limit)
	if err != nil {
		return err
	}
	defer found.Close()
	err = format.print(s.out, found, cmp.Or(o.limit, math.MaxInt64))
	if found.Stale > 0 {
		s.Notef("passed over %s that the data contradicts; `hshift index verify` checks the whole index", words.Plural(found.Stale, "stale hit"))
	}
	return err
}

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/cli/option"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/rows/transform"
)

func newKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "key",
		Short: "Encode and decode keys, translate scans, print code for applications",
		Example: `  hshift key encode --key 'salt(key, 16) + key' user1
  hshift key code --from /out > RowKey.java`,
	}
	cmd.AddCommand(newKeyEncodeCommand(), newKeyDecodeCommand(), newKeyRangeCommand(), newKeyCodeCommand())
	return cmd
}

// expressionHelp belongs in the help of each command that has expressionOptions.
const expressionHelp = `The expression is given with --key, or read with --from from a table that
hshift migrate gave a new key: its files, or hbase://ZK/TABLE.`

// expressionOptions say which expression a key verb is about.
type expressionOptions struct {
	text, from string
	source     endpoint.SourceSpec
}

func (o *expressionOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.text, "key", "", "the new row key, as an `EXPR`")
	cmd.Flags().StringVar(&o.from, "from", "", "the `SOURCE` that stores the expression")
	addFlags(cmd, option.BriefSource(&o.source)...)
}

func (o *expressionOptions) load(ctx context.Context, s streams) (key *expr.Expr, err error) {
	switch {
	case (o.text == "") == (o.from == ""):
		return nil, fault.Newf(fault.ErrUsage, "give either --key EXPR or --from SOURCE")
	case o.text != "":
		return expr.Compile(o.text)
	}
	table, err := s.Reader(ctx, at(o.source, o.from), endpoint.Selection{})
	if err != nil {
		return nil, err
	}
	return transform.RequireKey(table.Schema)
}

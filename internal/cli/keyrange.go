package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/cli/render"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/words"
)

type keyRangeOptions struct {
	expression expressionOptions
	rows       rowOptions
}

func newKeyRangeCommand() *cobra.Command {
	var o keyRangeOptions
	cmd := &cobra.Command{
		Use:   "range",
		Short: "Print the scans that replace a scan of old keys",
		Long: paragraphs(fmt.Sprintf(`Print the scans and gets of the new table that find the rows of an old range or
prefix. Say whether they find other rows too, and whether the old order is kept.
A stop row is not included, and an empty one is the end of the table. Where more
than %s scans would be needed, the answer is one scan of the whole table.`, words.Count(expr.MaxScans)), expressionHelp),
		Example: `  hshift key range --key 'salt(key, 4) + key' --start user100 --stop user200
  hshift key range --from /out --prefix 'acme|' --json`,
		Args: arguments(),
		RunE: action(o.run),
	}
	o.expression.addFlags(cmd)
	o.rows.addFlags(cmd)
	return cmd
}

type rangeResult struct {
	Expression string     `json:"expression"`
	Scans      []newScan  `json:"scans"`
	Exact      bool       `json:"exact"`
	Order      expr.Order `json:"order"`
	FullScan   string     `json:"full_scan,omitempty"` // the reason
	Assumes    []string   `json:"assumes,omitempty"`
	Loss       string     `json:"loss,omitempty"` // why there is no inverse
}

type newScan struct {
	Start escaped `json:"start"`
	Stop  escaped `json:"stop"`
	Get   bool    `json:"get"` // Start is the only row
}

func (o *keyRangeOptions) run(ctx context.Context, s streams, _ []string) error {
	rows, err := o.rows.rows()
	if err != nil {
		return err
	}
	key, err := o.expression.load(ctx, s)
	if err != nil {
		return err
	}
	t := key.Translate(rows)
	result := rangeResult{Expression: key.String(), Scans: []newScan{}, Exact: t.Exact, Order: t.Order, FullScan: t.FullScan}
	for _, scan := range t.Scans {
		result.Scans = append(result.Scans, newScan{scan.Start, scan.Stop, expr.IsRow(scan)})
	}
	if inverse, err := key.Inverse(); err != nil {
		result.Loss = err.Error()
	} else {
		s.NoteAssumptions(inverse.Assumes)
		result.Assumes = inverse.Assumes
	}
	return s.print(result, result.print)
}

// quotedKey writes a key so that it can be pasted into a command, and shows even if it is empty.
func quotedKey(key escaped) string { return "'" + strings.ReplaceAll(key.String(), "'", `\x27`) + "'" }

func (r rangeResult) print(w io.Writer) {
	if len(r.Scans) == 0 {
		fmt.Fprintln(w, "Nothing to read: the expression suits no key in this range.")
		return
	}
	render.Table(w, func(w io.Writer) {
		fmt.Fprintln(w, "READ\tSTART\tSTOP")
		for _, scan := range r.Scans {
			if scan.Get {
				fmt.Fprintf(w, "get\t%s\n", quotedKey(scan.Start))
			} else {
				fmt.Fprintf(w, "scan\t%s\t%s\n", quotedKey(scan.Start), quotedKey(scan.Stop))
			}
		}
	})
	fmt.Fprintln(w)
	if r.FullScan != "" {
		fmt.Fprintf(w, "Full scan: %s.\n", r.FullScan)
	}
	switch {
	case r.Exact:
		fmt.Fprintln(w, "Rows: exactly those of the old range.")
	case r.Loss == "":
		fmt.Fprintln(w, "Rows: others may come too. Decode each key, and keep those in the old range.")
	default:
		fmt.Fprintf(w, "Rows: others may come too, and their keys cannot be decoded to tell: %s.\n", r.Loss)
	}
	fmt.Fprintln(w, "Order:", map[expr.Order]string{
		expr.OrderKept:  "the old one, if read from top to bottom.",
		expr.OrderMerge: "the old one within each scan. Merge the scans by old key to restore it.",
		expr.OrderLost:  "not kept. Sort the rows by old key to restore it.",
	}[r.Order])
}

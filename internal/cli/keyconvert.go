package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/rows/expr"
)

const keyListHelp = `Keys are arguments or, if there are none, lines of stdin. They are typed and
printed as in the HBase shell: put them in single quotes, as in '\x00\x01'.`

type keyEncodeOptions struct {
	expression expressionOptions
	columns    []string
}

func newKeyEncodeCommand() *cobra.Command {
	var o keyEncodeOptions
	cmd := &cobra.Command{
		Use:   "encode [KEY...]",
		Short: "Print the new keys of old ones",
		Long:  paragraphs("Print the new key of each old key, one on each line.", keyListHelp, expressionHelp),
		Example: `  hshift key encode --key 'salt(key, 16) + key' user1 user2
  hshift key encode --from /out < old-keys.txt
  hshift key encode --key 'col("cf:age") + "\x00" + key' --column cf:age=42 bob`,
		Args: cobra.ArbitraryArgs,
		RunE: action(o.run),
	}
	o.expression.addFlags(cmd)
	cmd.Flags().StringArrayVar(&o.columns, "column", nil, "the value of a column that the expression reads, as `FAMILY:QUALIFIER=VALUE`; may be repeated")
	return cmd
}

func (o *keyEncodeOptions) run(ctx context.Context, s streams, args []string) error {
	key, err := o.expression.load(ctx, s)
	if err != nil {
		return err
	}
	values, err := columnValues(key, o.columns)
	if err != nil {
		return err
	}
	evaluator, result := key.NewEvaluator(), convertedKeys{Expression: key.String(), Keys: []keyPair{}}
	return result.convert(ctx, s, args, func(old []byte) ([]byte, error) { return evaluator.Eval(old, values) })
}

// columnValues returns the values of the expression's columns. Those that no flag names are absent.
func columnValues(key *expr.Expr, flags []string) ([][]byte, error) {
	columns := key.Columns()
	values := make([][]byte, len(columns))
	for _, flag := range flags {
		nameText, valueText, found := strings.Cut(flag, "=")
		name, nameErr := cell.Unescape(nameText)
		value, valueErr := cell.Unescape(valueText)
		i := slices.IndexFunc(columns, func(c expr.Column) bool { return c.Name() == string(name) })
		switch err := errors.Join(nameErr, valueErr); {
		case err != nil:
			return nil, fault.Newf(fault.ErrUsage, "--column %s: %w", flag, err)
		case !found:
			return nil, fault.Newf(fault.ErrUsage, `--column %s has no value; write it as in cf:age=42, with \x3D for an = in the name`, flag)
		case i < 0:
			return nil, fault.Newf(fault.ErrUsage, "--column %s: the expression does not read %s", flag, escaped(name))
		}
		values[i] = append([]byte{}, value...)
	}
	return values, nil
}

type keyDecodeOptions struct {
	expression expressionOptions
	inverse    bool
}

func newKeyDecodeCommand() *cobra.Command {
	var o keyDecodeOptions
	cmd := &cobra.Command{
		Use:   "decode [KEY...]",
		Short: "Print the old keys of new ones",
		Long: paragraphs(`Print the old key of each new key, one on each line. The inverse is derived from
the expression, and each answer is checked by encoding it again.`, keyListHelp, expressionHelp),
		Example: `  hshift key decode --key 'salt(key, 16) + key' '\x05user1'
  hshift scan /out --format tsv | cut -f1 | hshift key decode --from /out
  hshift key decode --from /out --inverse`,
		Args: cobra.ArbitraryArgs,
		RunE: action(o.run),
	}
	o.expression.addFlags(cmd)
	cmd.Flags().BoolVar(&o.inverse, "inverse", false, "print the inverse as an expression, and decode no keys")
	return cmd
}

func (o *keyDecodeOptions) run(ctx context.Context, s streams, args []string) error {
	if o.inverse && len(args) > 0 {
		return fault.Newf(fault.ErrUsage, "--inverse prints an expression and takes no keys")
	}
	key, err := o.expression.load(ctx, s)
	if err != nil {
		return err
	}
	inverse, err := key.Inverse()
	if err != nil {
		return fmt.Errorf("the expression has no inverse: %w", err)
	}
	s.NoteAssumptions(inverse.Assumes)
	result := convertedKeys{Expression: key.String(), Inverse: inverse.Expr.String(), Assumes: inverse.Assumes, Keys: []keyPair{}}
	if o.inverse {
		return s.print(result, func(w io.Writer) { fmt.Fprintln(w, result.Inverse) })
	}
	return result.convert(ctx, s, args, inverse.NewDecoder().Decode)
}

// convertedKeys is the result of encode and decode. Text is printed as it comes, and JSON at the end.
type convertedKeys struct {
	Expression string    `json:"expression"`
	Inverse    string    `json:"inverse,omitempty"`
	Assumes    []string  `json:"assumes,omitempty"`
	Keys       []keyPair `json:"keys"`
}

type keyPair struct {
	Old escaped `json:"old_key"`
	New escaped `json:"new_key"`
}

// convert prints the answer to each key, which is a new one if c has an Inverse.
func (c *convertedKeys) convert(ctx context.Context, s streams, args []string, answerTo func(key []byte) ([]byte, error)) error {
	err := eachKey(ctx, s, args, func(key []byte) error {
		answer, err := answerTo(key)
		switch {
		case err != nil:
		case !s.json:
			_, err = fmt.Fprintln(s.out, escaped(answer))
		case c.Inverse == "":
			c.Keys = append(c.Keys, keyPair{Old: bytes.Clone(key), New: bytes.Clone(answer)})
		default:
			c.Keys = append(c.Keys, keyPair{Old: bytes.Clone(answer), New: bytes.Clone(key)})
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.print(c, func(io.Writer) {})
}

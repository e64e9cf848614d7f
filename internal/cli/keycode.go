package cli

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/rows/expr"
)

type keyCodeOptions struct {
	expression expressionOptions
	language   string
	name       string
}

func newKeyCodeCommand() *cobra.Command {
	var o keyCodeOptions
	cmd := &cobra.Command{
		Use:   "code [KEY...]",
		Short: "Print the key function as code for Java, Python or Go",
		Long: paragraphs(`Print a source file that needs only the standard library of Java 8, Python 3.8
or Go 1.23. It has encode, which gives the new key of a row, and it can check
itself against keys that hshift computed. If the expression has an inverse, it
also has decode, ranges, which turns a scan of old keys into scans of the new
table, and merge, which returns the rows of those scans in the old order.`,
			`With --json only the test vectors are printed, in hex, to test code in other
languages. Old keys that are given as arguments become vectors too.`, expressionHelp),
		Example: `  hshift key code --key 'salt(key, 16) + key' > RowKey.java
  hshift key code --from /out --class com.example.OrderKey > OrderKey.java
  hshift key code --from /out --lang python > rowkey.py
  hshift key code --from /out --lang go --package orderkey > orderkey.go
  hshift key code --from /out --json user1 user2 > vectors.json`,
		Args: cobra.ArbitraryArgs,
		RunE: action(o.run),
	}
	o.expression.addFlags(cmd)
	cmd.Flags().StringVar(&o.language, "lang", "java", "the `LANGUAGE`: java, python or go")
	cmd.Flags().StringVar(&o.name, "class", "", "the `NAME` of the Java class, with or without a package (default RowKey)")
	cmd.Flags().StringVar(&o.name, "package", "", "the `NAME` of the Go package (default rowkey)")
	cmd.MarkFlagsMutuallyExclusive("class", "package")
	return cmd
}

type vectorsResult struct {
	Expression string       `json:"expression"`
	Vectors    []testVector `json:"vectors"`
}

type testVector struct {
	OldKey  string            `json:"old_key_hex"`
	Columns map[string]string `json:"columns_hex,omitempty"` // those that the row has
	NewKey  string            `json:"new_key_hex,omitempty"`
	Error   string            `json:"error,omitempty"`
	Decodes bool              `json:"decodes"`
}

func (o *keyCodeOptions) run(ctx context.Context, s streams, args []string) error {
	key, err := o.expression.load(ctx, s)
	if err != nil {
		return err
	}
	keys := make([][]byte, len(args))
	for i, arg := range args {
		if keys[i], err = parseRow(arg); err != nil {
			return fmt.Errorf("key %.200s: %w", arg, err)
		}
	}
	vectors := key.Vectors(keys)
	code, err := key.Code(strings.ToLower(o.language), o.name, vectors)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(vectors, func(v expr.Vector) bool { return v.Err == nil }) {
		s.Notef("the expression refuses the keys of all test vectors; give some real keys as arguments")
	}
	result := vectorsResult{Expression: key.String()}
	for _, v := range vectors {
		result.Vectors = append(result.Vectors, newTestVector(key, v))
	}
	return s.print(result, func(w io.Writer) { fmt.Fprint(w, code) })
}

func newTestVector(key *expr.Expr, v expr.Vector) testVector {
	t := testVector{OldKey: hex.EncodeToString(v.Key), Columns: map[string]string{}, NewKey: hex.EncodeToString(v.NewKey), Decodes: v.Decodes}
	for i, column := range key.Columns() {
		if v.Columns[i] != nil {
			t.Columns[escaped(column.Name()).String()] = hex.EncodeToString(v.Columns[i])
		}
	}
	if v.Err != nil {
		t.Error = v.Err.Error()
	}
	return t
}

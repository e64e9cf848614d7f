package cli

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/internal/cli/option"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/table/splits"
	"github.com/hshift/hshift/internal/words"
)

type tableCreateOptions struct {
	shell        shellOptions
	families     []familySpec
	settings     []setting
	coprocessors []snapshot.Coprocessor
	splits       [][]byte
	splitsFile   string
	regions      int
	splitBy      string
}

func newTableCreateCommand() *cobra.Command {
	var o tableCreateOptions
	cmd := &cobra.Command{
		Use:   "create TABLE --family FAMILY",
		Short: "Create a table",
		Long: paragraphs(`Create a table, and wait until its regions are served. It has one region unless
you give split keys, or --regions and --split-by. The latter cuts as HBase's
HexStringSplit, DecimalStringSplit and UniformSplit do, for keys that begin with
random lower-case hex digits, decimal digits or bytes.`, tableHelp, settingsHelp),
		Example: `  hshift table create hbase://zk/users --family info
  hshift table create hbase:///shop:orders --family 'order VERSIONS=3 COMPRESSION=SNAPPY' --family note --splits g,p
  hshift table create hbase:///events --family e --regions 16 --split-by hex --set MAX_FILESIZE=20G`,
		Args: arguments("TABLE"),
		RunE: action(o.run),
	}
	o.shell.addFlags(cmd)
	addFlags(cmd, option.Repeated(&o.families, "family", "FAMILY", "a column family and its settings", parseFamilySpec))
	tableSettingsFlag(cmd, &o.settings, "a setting of the table")
	addFlags(cmd, option.Repeated(&o.coprocessors, "coprocessor", "COPROCESSOR", "a coprocessor", parseCoprocessor))
	addFlags(cmd, option.Splits(&o.splits, "the keys at which regions begin"))
	cmd.Flags().StringVar(&o.splitsFile, "splits-file", "", "a `FILE` with a split key on each line")
	addFlags(cmd, option.Count(&o.regions, "regions", 1, 100_000, "the number of regions, with --split-by"))
	addFlags(cmd, option.Choice(&o.splitBy, "split-by", "what the keys begin with", "hex", "decimal", "uniform"))
	cmd.MarkFlagsMutuallyExclusive("splits", "splits-file", "regions")
	cmd.MarkFlagsRequiredTogether("regions", "split-by")
	return cmd
}

func (o *tableCreateOptions) run(ctx context.Context, s streams, args []string) error {
	url, err := hbase.ParseURL(args[0])
	if err != nil {
		return err
	}
	schema, err := o.schema(url.Table)
	if err != nil {
		return err
	}
	if o.splitsFile != "" {
		if o.splits, err = splits.ReadFile(o.splitsFile); err != nil {
			return err
		}
	} else if o.regions > 0 {
		o.splits = evenSplits(o.splitBy, o.regions)
	}
	client, err := s.Cluster(ctx, url.Cluster, o.shell.confDir)
	if err != nil {
		return err
	}
	if err := client.CreateTable(ctx, schema, o.splits); err != nil {
		return err
	}
	result := outcome{Table: url.Table.String(), Regions: len(o.splits) + 1, Changed: true}
	return s.done(result, "Created table %s with %s.", url.Table, words.Plural(result.Regions, "region"))
}

func (o *tableCreateOptions) schema(name snapshot.TableName) (*snapshot.Schema, error) {
	if len(o.families) == 0 {
		return nil, fault.Newf(fault.ErrUsage, "a table needs a column family; name one with --family")
	}
	schema := &snapshot.Schema{Name: name, Attributes: map[string]string{}}
	for _, f := range o.families {
		f.addTo(schema)
	}
	// HBase 2 keeps a table's configuration among its attributes.
	applySettings(o.settings, schema.Attributes, schema.Attributes)
	if err := schema.AddCoprocessors(o.coprocessors...); err != nil {
		return nil, err
	}
	return schema, checkSchema(schema)
}

func checkSchema(schema *snapshot.Schema) error {
	if err := schema.Check(); err != nil {
		return fault.Newf(fault.ErrUsage, "%w", err)
	}
	return nil
}

// evenSplits cuts the keys of 8 digits or 8 bytes into ranges of one size.
func evenSplits(kind string, regions int) (keys [][]byte) {
	n := uint64(regions)
	for i := uint64(1); i < n; i++ {
		switch kind {
		case "hex":
			keys = append(keys, fmt.Appendf(nil, "%08x", 1<<32/n*i))
		case "decimal":
			keys = append(keys, fmt.Appendf(nil, "%08d", 100_000_000/n*i))
		default:
			step, _ := bits.Div64(1, 0, n)
			keys = append(keys, binary.BigEndian.AppendUint64(nil, step*i))
		}
	}
	return keys
}

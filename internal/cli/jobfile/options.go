package jobfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/cli/option"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/index"
	"github.com/hshift/hshift/internal/migrate"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/table/target"
)

// A Job is what the options of one output have set. Load makes a migrate.Spec of it.
type Job struct {
	Spec   migrate.Spec
	Output migrate.Output
	// Definition is that of an index. Of a table it holds only what its indexes take over.
	Definition index.Definition
	// Page is where the report goes as HTML, if anywhere.
	Page                   string
	JSON, AllowUnencrypted bool

	collisions string
	indexes    []migrate.Index // of the option --index, with only a target and a column
}

// New returns a job with the defaults.
func New() *Job {
	return &Job{collisions: "fail", Output: migrate.Output{Key: "key", Table: migrate.Table{Layout: target.Snapshot}}}
}

func wholeJob(options ...option.Option) []option.Option {
	for i := range options {
		options[i].WholeJob = true
	}
	return options
}

// RowOptions returns those that decide which cells the target has.
func (j *Job) RowOptions() []option.Option {
	o := &j.Output
	keys := option.Rivals(
		option.Text(&o.Key, "key", "the new row key, as an `EXPR`"),
		option.Text(&o.GroupBy, "group-by", "make one row for each value of `EXPR`, which becomes its key"))
	return slices.Concat(keys[:1], []option.Option{
		option.Choice(&j.collisions, "on-collision", "when two rows get one key", "fail", "merge"),
		option.Switch(&o.Raw, "raw", "take delete markers and the cells that they hide too"),
	}, j.asOf(), option.Stages(&o.Stages), keys[1:], []option.Option{
		option.Assignments(&o.Stages.Aggregate, "aggregate", "COLUMN=AGGREGATE", "a column of each group's row"),
	}, wholeJob(option.Import(&j.Spec.Text)...))
}

func (j *Job) asOf() []option.Option {
	return wholeJob(option.Instant(&j.Spec.AsOf, "as-of", "the time by which TTLs run out (default when the job began)"))
}

// RunOptions returns those that say what the job may use.
func (j *Job) RunOptions() []option.Option {
	return wholeJob(option.Running(&j.Spec.Resources, &j.Spec.Source, &j.Spec.TargetOptions)...)
}

// MigrateOptions returns all that a table's output and its job have.
func (j *Job) MigrateOptions() []option.Option {
	t := &j.Output.Table
	return slices.Concat(j.RowOptions(), []option.Option{
		option.Repeated(&j.indexes, "index", "COLUMN=TARGET", "also build an index on a column of the new table", parseIndex),
		option.Unprotected(&j.Definition),
	}, j.tableOptions("the name of the new table and its snapshot (default the source's)"), []option.Option{
		option.Names(&t.Keep, "keep-attribute", "NAME", "keep the attribute NAME as it is, where the plan would drop or adjust it; or a group: "+strings.Join(transform.AttributeGroups(), ", ")),
		option.Names(&t.Drop, "drop-attribute", "NAME", "drop the table or family attribute NAME, or such a group"),
		option.Switch(&t.AllowPhoenix, "allow-phoenix", "re-key a table that Apache Phoenix manages"),
	}, j.writeOptions(option.Peers(&j.Spec.TargetOptions), option.Page(&j.Page),
		option.Switch(&j.Spec.Refresh, "refresh", "bring a finished target up to date; the old copy is kept until the new one is verified"),
		option.Switch(&j.Spec.CreateNamespace, "create-namespace", "create the namespace of a live target if it does not exist")))
}

// IndexOptions returns all that an index and its job have.
func (j *Job) IndexOptions() []option.Option {
	d := &j.Definition
	return slices.Concat(option.Definition(d), []option.Option{option.Unprotected(d)}, option.Stages(&d.Stages), j.asOf(),
		j.tableOptions("the name of the index and its snapshot (default TABLE_by_QUALIFIER)"), j.writeOptions())
}

func (j *Job) tableOptions(nameUsage string) []option.Option {
	t := &j.Output.Table
	return append(option.Rivals(
		option.Count(&t.Regions, "regions", 1, migrate.MaxRegions, "cut this many regions"),
		option.Parsed(&t.RegionSize, "region-size", "SIZE", "cut regions of at most about this size, before compression", parseRegionSize),
		option.Splits(&t.Splits, "begin regions at these new keys"),
		option.Text(&t.SplitsFile, "splits-file", "begin regions at the keys in `FILE`, one on each line")),

		option.Choice(&t.Layout, "layout", "a directory's layout, for clone_snapshot, for completebulkload, or as Parquet with a row for each row or for each cell",
			string(target.Snapshot), string(target.BulkLoad), string(target.Parquet), string(target.ParquetCells)),
		option.Parsed(&t.Name, "table", "[NS:]NAME", nameUsage, func(text string) (string, error) {
			name, err := snapshot.ParseTableName(text)
			return name.String(), err
		}),
		option.Choice(&t.Compression, "compression", "every family's codec", option.Compressions...),
		option.Choice(&t.ZstdForm, "zstd-form", "the form of ZSTD that the cluster reads", "hadoop", "hbase"),
		option.Choice(&t.Encoding, "encoding", "every family's data block encoding", option.Encodings...),
		option.Choice(&t.Bloom, "bloom", "every family's bloom filter", option.Blooms...),
		option.Count(&t.BloomPrefix, "bloom-prefix", 1, cell.MaxRowLength, "the bytes of a key that ROWPREFIX_FIXED_LENGTH takes"),
		option.Size(&t.BlockSize, "block-size", "every family's block size"))
}

func (j *Job) writeOptions(more ...option.Option) []option.Option {
	s := &j.Spec
	return append([]option.Option{option.Switch(&j.Output.Table.Append, "append", "load into a live table that holds data, and keep its regions")},
		wholeJob(slices.Concat([]option.Option{
			option.Switch(&s.DryRun, "dry-run", "check and print the plan, and change nothing"),
			option.Switch(&s.NoVerify, "no-verify", "do not read the new files back"),
		}, more, j.RunOptions(), option.Engine(&s.Resources), option.Loading(&s.Source, &s.TargetOptions))...)...)
}

func parseIndex(text string) (migrate.Index, error) {
	name, location, _ := strings.Cut(text, "=")
	column, err := option.ParseColumn(name)
	if err != nil || location == "" {
		err = errors.New(`write FAMILY:QUALIFIER=TARGET, such as cf:age=/out/by_age (= in a qualifier is \x3D)`)
	}
	return migrate.Index{Target: endpoint.Parse(strings.TrimSpace(location)), Definition: &index.Definition{Column: column}}, err
}

func parseRegionSize(text string) (int64, error) {
	size, err := option.ParseSize(text)
	if err == nil && size < 1<<10 {
		err = errors.New("the least is 1 KiB; a number needs a unit, as in 5G")
	}
	return size, err
}

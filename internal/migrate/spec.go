// Package migrate is the one place that orders the steps of a migration: Prepare
// and Plan.Run. It also verifies, watches and cleans up what a Spec describes,
// and builds and looks after indexes. The command line, job files and the library
// all come down to its calls.
package migrate

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/index"
	"github.com/hshift/hshift/internal/index/solr"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/table/splits"
	"github.com/hshift/hshift/internal/table/target"
	"github.com/hshift/hshift/internal/table/text"
	"github.com/hshift/hshift/internal/words"
)

// MaxRegions is the most that a new table may have.
const MaxRegions = job.MaxRegions

// A Spec says what a migration is: one source, read once, and the tables that are made of it.
type Spec struct {
	Source endpoint.SourceSpec
	// Text says how to read a source that is no table.
	Text text.Import
	// Outputs has at least one.
	Outputs   []Output
	Functions transform.Functions
	// AsOf is the instant by which TTLs run out, or 0 for when the job began.
	AsOf             int64
	DryRun, NoVerify bool
	// Refresh makes a finished target current again.
	Refresh bool
	// CreateNamespace creates that of a live target, if it is missing.
	CreateNamespace bool
	// TableOnly refuses a source that is no table, for a report of it before and after.
	TableOnly bool
	// Claims, if not nil, are those of the migrations that were checked before this one. It adds its own if it passes.
	Claims *Claims

	endpoint.TargetOptions
	endpoint.Resources

	outline   bool   // as in an endpoint.Request
	refreshes string // the directory whose successor is the target
}

// An Output is a table to write.
type Output struct {
	Target endpoint.Location
	// Key makes the new row keys, or else GroupBy does. Without both they stay.
	Key, GroupBy string
	Stages       transform.Spec
	// Merge joins rows that get one key, and Raw takes markers too.
	Merge, Raw bool
	// Index is set if the target is not the rows themselves, but an index of them.
	Index *index.Definition
	Table Table
	// Indexes are of the new table.
	Indexes []Index
}

// An Index is an index to build beside its table.
type Index struct {
	Target     endpoint.Location
	Definition *index.Definition
	Table      Table
}

// A Table says how a new table is cut and stored. What is zero is as in the source, or is chosen by the plan.
type Table struct {
	Regions    int
	RegionSize int64
	Splits     [][]byte // in order
	SplitsFile string

	Name                                   string
	Layout                                 target.Layout
	Compression, ZstdForm, Encoding, Bloom string
	BloomPrefix                            int
	BlockSize                              int64
	// Keep and Drop name attributes.
	Keep, Drop   []string
	AllowPhoenix bool

	// Append loads into a live table that holds data. It must exist, unless MayCreate is set.
	Append, MayCreate bool
}

// ForIndex returns what an index in some place takes over from its table.
func (t Table) ForIndex(at endpoint.Location) Table {
	own := Table{Compression: t.Compression, ZstdForm: t.ZstdForm, AllowPhoenix: t.AllowPhoenix}
	switch at.Kind {
	case endpoint.Solr:
		return Table{}
	case endpoint.Live:
		own.Append = t.Append
	default:
		own.Layout = t.Layout
	}
	return own
}

func (t Table) mustExist() bool { return t.Append && !t.MayCreate }

func (t Table) isCut() bool {
	return t.Regions > 0 || t.RegionSize > 0 || t.Splits != nil || t.SplitsFile != ""
}

// settings returns an output in the one spelling by which its job is recognised, and what its expressions read.
func (spec *Spec) settings(o Output) (s job.Settings, reading text.Reading, err error) {
	t := o.Table
	s = job.Settings{
		Key: cmp.Or(o.GroupBy, o.Key, "key"), Merge: o.Merge, Raw: o.Raw, Spec: o.Stages, Import: spec.Text, Index: o.Index,
		Regions: t.Regions, RegionSize: t.RegionSize, Table: t.Name, Layout: cmp.Or(t.Layout, target.Snapshot),
		Compression: t.Compression, ZstdForm: t.ZstdForm, Encoding: t.Encoding, Bloom: t.Bloom, BloomPrefix: t.BloomPrefix, BlockSize: int(t.BlockSize),
		Keep: slices.Sorted(slices.Values(t.Keep)), Drop: slices.Sorted(slices.Values(t.Drop)),
		Append: t.Append, AllowPhoenix: t.AllowPhoenix, NoVerify: spec.NoVerify,
	}
	if s.Program = spec.Functions.Program(); spec.AsOf != 0 {
		s.AsOf = &spec.AsOf
	}
	switch {
	case o.GroupBy != "" && !s.Groups():
		err = fault.Newf(fault.ErrUsage, "--group-by needs an --aggregate, such as --aggregate 'cf:rows=count()'; --key with --on-collision merge joins rows as they are")
	case o.GroupBy == "" && len(s.Aggregate) > 0:
		err = fault.Newf(fault.ErrUsage, `--aggregate needs --group-by EXPR; --group-by '"all"' makes one group of all rows`)
	case t.BlockSize != 0 && (t.BlockSize < 1<<10 || t.BlockSize > 16<<20):
		err = fault.Newf(fault.ErrUsage, "--block-size is %s, and HBase takes 1 KiB to 16 MiB", words.Size(t.BlockSize))
	case t.SplitsFile != "":
		t.Splits, err = splits.ReadFile(t.SplitsFile)
	}
	for _, key := range t.Splits {
		s.Splits = append(s.Splits, cell.Escape(key))
	}
	if err == nil {
		reading, err = qualify(&s)
	}
	if err != nil {
		return s, reading, err
	}
	key, err := expr.Compile(s.Key)
	if err == nil {
		s.Key = key.String()
	}
	return s, reading, err
}

// qualify gives a family to each field that the expressions name.
func qualify(s *job.Settings) (reading text.Reading, err error) {
	reading.Key = s.Start+s.Stop+s.Prefix != ""
	qualified := func(expression string) string {
		result, failure := s.Qualify(expression, &reading)
		err = cmp.Or(err, failure)
		return result
	}
	s.Key, s.Where = qualified(s.Key), qualified(s.Where)
	s.Set, s.Aggregate = slices.Clone(s.Set), slices.Clone(s.Aggregate)
	for _, assignments := range [][]string{s.Set, s.Aggregate} {
		for i, assignment := range assignments {
			if column, value, ok := strings.Cut(assignment, "="); ok {
				if family, qualifier, computed := transform.CutQualifier(column); computed {
					column = family + ":" + qualified(qualifier)
				}
				assignments[i] = column + "=" + qualified(value)
			}
		}
	}
	if name := reading.Bare(); name != nil && err == nil {
		err = fault.Newf(fault.ErrUsage, `col(%q) names no family: write "family:qualifier", or for the field of a text, pass --family`, name)
	}
	return reading, err
}

// checkSuits refuses what is for another kind of target.
func (spec *Spec) checkSuits(o Output, staging live.Staging) error {
	t, at := o.Table, o.Target
	if t.Layout == target.Snapshot {
		t.Layout = ""
	}
	switch {
	case at.Kind == endpoint.Live && (t.Name != "" || t.Layout != ""):
		return fault.Newf(fault.ErrUsage, "--table and --layout are for a directory; a live target has its name in its URL")
	case at.Kind == endpoint.Live:
		return nil
	case at.Kind == endpoint.Solr && o.Index == nil:
		return endpoint.ErrOnlyIndex
	case at.Kind == endpoint.Solr && (!reflect.ValueOf(t).IsZero() || staging != live.Staging{}):
		return fault.Newf(fault.ErrUsage, "Solr has no regions or files; leave out the flags about those, such as --regions and --compression")
	case at.Kind == endpoint.Solr && spec.OnCluster() && spec.Scratch == "":
		return fault.Newf(fault.ErrUsage, "the tasks that write to Solr need a directory that all nodes reach; name one with --scratch")
	case at.Kind == endpoint.Solr && spec.OnCluster() && spec.Source.Via == endpoint.ViaScan && spec.Outputs[0].Index != nil:
		return fault.Newf(fault.ErrUsage, "--via scan copies the table to this machine, where an engine's tasks cannot read it; leave out one of the two")
	case at.Kind == endpoint.Solr:
		return solr.Suits(o.Index)
	case t.Append || staging != live.Staging{}:
		return fault.Newf(fault.ErrUsage, "--append, --staging, --chmod and --chgrp are for a live target, hbase://ZK/TABLE")
	case at.String() == "-" || text.HasEnding(at.String()):
		return fault.Newf(fault.ErrUsage, "%s reads as a place for text, and TARGET is a directory of HFiles; "+
			"`hshift scan --format` writes text, and a / at the end says that a directory is meant", at)
	}
	return nil
}

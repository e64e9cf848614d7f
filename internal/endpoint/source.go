package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/internal/table/text"
)

// ViaScan is the SourceSpec.Via of a user who cannot reach a live table's files.
const ViaScan = "scan"

// A SourceSpec says which table or files are meant, and how to read them.
type SourceSpec struct {
	Location
	Snapshot string
	// SnapshotFlag is how messages call Snapshot. It is empty if the user cannot give one.
	SnapshotFlag string
	ConfDir      string
	Via          string
	Labels       live.Labels
	// Raw says that markers are wanted too, which matters to a scan.
	Raw bool
	// AllowExpired and SkipEdits read a table in spite of its snapshot's TTL, and of its recovered.edits.
	AllowExpired, SkipEdits bool
}

// Served reports whether the spec names a table that region servers can be asked about.
func (spec SourceSpec) Served() bool { return spec.Kind == Live && spec.Snapshot == "" }

// Scanned reports whether the spec names a table that is read through its region servers.
func (spec SourceSpec) Scanned() bool { return spec.Via == ViaScan && spec.Served() }

// Beside returns the spec of a second table, which is read as the first is.
func (spec SourceSpec) Beside(at Location, snapshot, flag string) SourceSpec {
	spec.Location, spec.Snapshot, spec.SnapshotFlag = at, snapshot, flag
	if !spec.Served() {
		spec.Via = ""
	}
	return spec
}

// A Source is a place that is read. What it opens lasts as long as its session.
type Source interface {
	// Table opens it as a table.
	Table(ctx context.Context) (*source.Table, error)
	// Open makes it the source in a job's options.
	Open(ctx context.Context, o *job.Options, r Request) error
}

// A Request says what a job wants of its source.
type Request struct {
	// Reading is what the job's expressions read.
	Reading text.Reading
	// Into is the job's target. If the job can resume there, it gets the same rows again.
	Into   Target
	DryRun bool
	// Outline gives a dry run the schema and regions of a table that would have to be scanned, and none of its rows.
	Outline bool
}

// Source returns a source. It reaches nothing yet.
func (s *Session) Source(spec SourceSpec) Source {
	files := files{s, spec}
	switch spec.Kind {
	case Live:
		return liveSource{files}
	case Stream:
		return stream{files}
	}
	return files
}

// files is a table's files, or those that one can be made of.
type files struct {
	*Session
	spec SourceSpec
}

var errViaScan = fault.Newf(fault.ErrUsage, "--via scan needs a live table, hbase://ZK/TABLE, and no --snapshot")

func (f files) Table(ctx context.Context) (*source.Table, error) {
	if f.spec.Via == ViaScan {
		return nil, errViaScan
	}
	path, err := f.Storage.WithConfDir(f.spec.ConfDir).Path(f.spec.text)
	if err != nil {
		return nil, err
	}
	table, err := source.Open(ctx, path, source.Options{Snapshot: f.spec.Snapshot, Flag: f.spec.SnapshotFlag})
	if err == nil {
		return table, f.admit(table)
	}
	if _, absent := path.Stat(ctx); absent != nil && errors.Is(err, fs.ErrNotExist) { // and not just a file within it
		return nil, fmt.Errorf("%w; check the path, or name a live table as hbase://ZK/TABLE", err)
	}
	return nil, WhyNoTable(ctx, path, err)
}

// admit refuses a table that may be read wrongly, and tells the user what is passed over.
func (f files) admit(table *source.Table) (err error) {
	if !f.spec.SkipEdits {
		err = table.CheckEdits()
	}
	if err == nil && !f.spec.AllowExpired {
		err = table.CheckTTL(f.Storage.Pace().Bandwidth)
	}
	for i := 0; i < len(table.Notes) && err == nil; i++ {
		f.Observer.Note(table.Notes[i])
	}
	return err
}

func (f files) Open(ctx context.Context, o *job.Options, r Request) error {
	table, err := f.Table(ctx)
	if err == nil {
		return f.useTable(o, table)
	}
	path, bad := f.Storage.WithConfDir(f.spec.ConfDir).Path(f.spec.text)
	if bad != nil || errors.As(err, new(*unfinishedError)) {
		return err
	}
	format, _ := text.Identify(ctx, path, formats)                                // text refuses the other kinds by the same names
	if format == nil && !hasTextFlags(o) && !errors.As(err, new(*noTableError)) { // else its flags say that it is text, whatever its name
		return err
	}
	if err := f.checkFormat(o, format); err != nil {
		return err
	}
	o.Settings.Source = path.String()
	return f.openFormat(ctx, o, path, text.Options{Format: format, Reading: r.Reading})
}

func (f files) useTable(o *job.Options, table *source.Table) error {
	if hasTextFlags(o) {
		return f.errTextFlags()
	}
	o.Source, o.Settings.Source = job.TableInput(table), table.Path.String()
	return nil
}

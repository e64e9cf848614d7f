package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
)

// A liveSource is read through a copy: the user's snapshot, one that hshift takes, or a scan.
type liveSource struct{ files }

func (l liveSource) Table(ctx context.Context) (table *source.Table, err error) {
	if l.spec.Via == ViaScan && !l.spec.Served() {
		return nil, errViaScan
	}
	from, err := l.Live(ctx, l.spec.Location, l.spec.ConfDir)
	switch {
	case err != nil:
	case l.spec.Snapshot != "":
		table, err = from.OpenSnapshot(ctx, l.spec.Snapshot)
	case l.spec.Via == ViaScan:
		table, err = l.temporary(ctx, func(ctx context.Context, dir storage.Path) error { return from.Dump(ctx, dir, l.spec.Raw) })
	default:
		var release func() error
		table, release, err = from.Read(ctx)
		l.Defer(release)
	}
	if err != nil {
		return nil, err
	}
	return table, l.admit(table)
}

// temporary opens a table that write puts into a temporary directory.
func (l liveSource) temporary(ctx context.Context, write func(context.Context, storage.Path) error) (*source.Table, error) {
	name, err := os.MkdirTemp("", "hshift-scan-")
	if err != nil {
		return nil, err
	}
	l.Defer(func() error { return os.RemoveAll(name) })
	dir, err := l.Storage.Path(name)
	if err == nil {
		err = write(ctx, dir)
	}
	if err != nil {
		return nil, err
	}
	return source.Open(ctx, dir, source.Options{})
}

func (l liveSource) Open(ctx context.Context, o *job.Options, r Request) error {
	if hasTextFlags(o) {
		return l.errTextFlags()
	}
	from, err := l.Live(ctx, l.spec.Location, l.spec.ConfDir)
	if err != nil {
		return err
	}
	var table *source.Table
	switch {
	case l.spec.Served() && Resumes(r.Into):
		return l.openKept(ctx, from, o, r)
	case r.Outline:
		table, err = l.temporary(ctx, from.Outline)
	case l.spec.Scanned() && o.Index != nil: // its copy will have no tags
		if err = from.CheckIndexable(ctx, o.Index, l.spec.Labels); err == nil {
			table, err = l.Table(ctx)
		}
	default:
		table, err = l.Table(ctx)
	}
	if err != nil {
		return err
	}
	return l.useTable(o, table)
}

// openKept reads the table through a copy that stays as long as the job may need it.
func (l liveSource) openKept(ctx context.Context, from *live.Table, o *job.Options, r Request) error {
	o.Live = from.URL.String()
	if err := from.CheckApart(r.Into.Live()); err != nil {
		return err
	}
	earlier, err := job.Status(ctx, r.Into.JobDir())
	if err != nil {
		return err
	}
	if earlier != nil {
		return l.reopen(ctx, from, o, r.Into, earlier)
	}
	table, err := l.keep(ctx, from, o, r)
	if err != nil {
		return err
	}
	return l.useTable(o, table)
}

// reopen reads the copy that an earlier run has made.
func (l liveSource) reopen(ctx context.Context, from *live.Table, o *job.Options, into Target, earlier *job.Report) error {
	if earlier.Live != o.Live {
		return fmt.Errorf("the target holds a job with another source, %s; see `hshift status` and `hshift clean`", earlier.Source)
	}
	kept, err := from.Storage.Path(earlier.Source)
	var table *source.Table
	if err == nil {
		table, err = source.Open(ctx, kept, source.Options{})
	}
	if err == nil {
		l.Defer(func() error { return releaseUnlessNeeded(ctx, from, into, table.Path) })
		return l.useTable(o, table)
	}
	if !errors.Is(err, fs.ErrNotExist) || from.IsSnapshot(into.JobDir(), kept) || earlier.State != job.Done || Unfinished(ctx, into) {
		return errCannotReadCopy(ctx, into, earlier, err)
	}
	// A scan is deleted at the end of its job, and the same command must still find that job done.
	if table, err = l.temporary(ctx, from.Outline); err != nil {
		return err
	}
	o.Source, o.Settings.Source, o.SourceGone = job.TableInput(table), earlier.Source, true
	return nil
}

// keep makes the copy for a new job.
func (l liveSource) keep(ctx context.Context, from *live.Table, o *job.Options, r Request) (*source.Table, error) {
	dir, viaScan := r.Into.JobDir(), l.spec.Scanned()
	switch {
	case r.DryRun && !viaScan:
		return from.OpenFiles(ctx)
	case r.DryRun && !r.Outline:
		return nil, fault.Newf(fault.ErrUsage, "a dry run plans from the table's files, so it does not go with --via scan")
	case viaScan:
		if err := from.CheckScannable(ctx, l.spec.Labels); err != nil {
			return nil, err
		}
	}
	scratch, err := o.Storage.Path(cmp.Or(o.Scratch, os.TempDir()))
	if err == nil && o.Scratch != "" {
		err = from.CheckScratch(ctx, scratch)
	}
	if err != nil {
		return nil, err
	}
	if r.Outline {
		return l.temporary(ctx, from.Outline)
	}
	kept, err := from.Keep(ctx, dir, scratch, viaScan, l.spec.Raw)
	l.Defer(func() error { return releaseUnlessNeeded(ctx, from, r.Into, kept) })
	if err != nil {
		return nil, err
	}
	return from.OpenKept(ctx, dir, kept)
}

// ErrSynced refuses to migrate again into a table that sync has taken over.
var ErrSynced = errors.New("the target is migrated, and `hshift sync` has gone on from there; run that to carry later changes over")

// errCannotReadCopy says how to go on with a job that can no longer read its source.
func errCannotReadCopy(ctx context.Context, to Target, earlier *job.Report, cause error) error {
	switch table := to.Live(); {
	case table != nil && table.Synced(ctx):
		return ErrSynced
	case table == nil && earlier.State == job.Done:
		return fmt.Errorf("%s holds a finished job, of the table as it was then; pass --refresh to bring it up to date, or name another target", to)
	case !errors.Is(cause, fs.ErrNotExist): // so that nobody gives up a job over a transient fault
		return fmt.Errorf("the job in the target cannot read its copy of the source; fix the cause, and run the same command again: %w", cause)
	}
	return fmt.Errorf("the target holds a job whose copy of the source is gone; see `hshift status` and `hshift clean`: %w", cause)
}

// releaseUnlessNeeded removes the copy of a live source, unless the job may resume from it or it is a snapshot that a finished job reflects.
func releaseUnlessNeeded(ctx context.Context, from *live.Table, into Target, kept storage.Path) error {
	ctx, cancel := AfterFailure(ctx)
	defer cancel()
	status, err := into.Status(ctx) // a live table's job is not done until it is loaded
	dir, report := into.JobDir(), status.Report
	switch {
	case err != nil:
		return nil //nolint:nilerr // the job's own error says more, and keeping the copy is safe
	case report != nil && from.IsSnapshot(dir, kept):
		if names, err := from.KeptFor(ctx, dir); err != nil || len(names) > 0 { // a refresh deletes it
			from.Notef("snapshot %s stays in the source's cluster; `hshift clean` on the target deletes it", kept.Base())
		}
		return nil
	case report != nil && report.State != job.Done:
		return nil
	}
	_, err = from.Release(ctx, dir, kept)
	return err
}

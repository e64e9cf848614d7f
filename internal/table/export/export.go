// Package export copies a snapshot and its files to another HBase root, as
// HBase's ExportSnapshot does.
//
// The order of writes keeps a running cluster at the target safe. First the
// snapshot's directory goes under .hbase-snapshot/.tmp, where the master does
// not list it but its cleaner spares the files that it names. Then the files go
// to the archive, and last the directory takes its real name. An export keeps no
// state of its own: run again, it keeps what it finds to be right.
package export

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/storage"
)

// Options describe an export.
type Options struct {
	From, To storage.Path // roots
	Snapshot string
	// Name is the snapshot's name at the target, if it is to change.
	Name string
	// Workers is how many files are copied at once, at least 1.
	Workers int
	// Bandwidth is the cap on From, if any. It tells how long the export takes.
	Bandwidth int64
	// Cluster is the configuration of the cluster whose root To is, if that is known.
	Cluster *hadoopconf.Conf
	// Overwrite replaces a different snapshot, or a different sound HFile, of the same name.
	Overwrite bool
	// ResetTTL drops the snapshot's time to live.
	ResetTTL bool
	// Access is given to the exported files and their directories.
	Access storage.Access

	// NoChecksums trusts a file's name and size.
	NoChecksums bool
	// NoSourceCheck accepts a snapshot that has expired, has gaps or lacks MOB
	// files, and files of another size than the manifest states.
	NoSourceCheck bool
	// NoTargetCheck skips the last look at whether all files are still there.
	NoTargetCheck bool

	// Progress, if set, is told how many of the files' bytes are dealt with. It
	// is called often, and from many goroutines.
	Progress func(done, total int64)
	// Note, if set, is told before the copy what the user may not expect.
	Note func(text string)
}

// A Result says what an export did.
type Result struct {
	Dir         storage.Path // the snapshot's new directory
	Files       int
	Bytes       int64
	CopiedFiles int // the others were there already
	CopiedBytes int64
	// AccessIgnored reports that the target has no owners or permissions to set.
	AccessIgnored bool
}

type exporter struct {
	Options
	source         *snapshot.Snapshot
	manifest       manifest
	staging, final storage.Path
	files          []*file
	access         *accessSetter

	total int64
	done  atomic.Int64
}

// Run exports a snapshot. After a failure the target lists no half snapshot, and
// running it again finishes the work.
func Run(ctx context.Context, o Options) (Result, error) {
	o.Name = cmp.Or(o.Name, o.Snapshot)
	if o.Note == nil {
		o.Note = func(string) {}
	}
	e := &exporter{
		Options: o,
		staging: o.To.Join(snapshot.SnapshotsDir, snapshot.TempDir, o.Name),
		final:   o.To.Join(snapshot.SnapshotsDir, o.Name),
	}
	for _, step := range []func(context.Context) error{
		e.checkPlaces, e.readSource, e.findFiles, e.addMOBFiles, e.checkZstd, e.plan, // all that would stop it, before anything is written
		e.stage, e.copyFiles, e.copyReferences, e.checkTarget, e.publish,
	} {
		if err := step(ctx); err != nil {
			return Result{}, err
		}
	}
	// Not every release's cleaner heeds the staged directory, so look once more.
	if err := e.checkTarget(ctx); errors.Is(err, errLost) {
		return Result{}, errors.Join(err, withdraw(ctx, e.final))
	} else if err != nil {
		return Result{}, err
	}
	return e.result(), nil
}

func (e *exporter) checkPlaces(context.Context) error {
	if err := cmp.Or(snapshot.CheckName(e.Snapshot), snapshot.CheckName(e.Name)); err != nil {
		return err
	}
	for _, dir := range []string{snapshot.SnapshotsDir, snapshot.DataDir, snapshot.ArchiveDir, snapshot.MOBDir} {
		if e.From.Join(dir).Contains(e.To) {
			return fault.Newf(fault.ErrUsage, "the target %s lies inside the source's %s; name another directory", e.To, dir)
		}
	}
	if e.final.Contains(e.From.Join(snapshot.SnapshotsDir, e.Snapshot)) {
		return fault.Newf(fault.ErrUsage, "%s is the source itself; name another root, or another snapshot with --target", e.final)
	}
	return nil
}

func (e *exporter) readSource(ctx context.Context) error {
	names, err := snapshot.List(ctx, e.From)
	if err != nil {
		return err
	}
	if !slices.Contains(names, e.Snapshot) {
		return fmt.Errorf("%s has no snapshot %s; it has %s", e.From, e.Snapshot, cmp.Or(strings.Join(names, ", "), "none"))
	}
	dir := e.From.Join(snapshot.SnapshotsDir, e.Snapshot)
	if e.source, err = snapshot.Read(ctx, dir); err != nil {
		return err
	}
	if e.manifest, err = readManifest(ctx, dir); err != nil {
		return err
	}
	if _, err := snapshot.Tile(e.source.Regions); err != nil && !e.NoSourceCheck {
		return fmt.Errorf("snapshot %s is not whole: %w; take a new one, or export it as it is with --no-source-verify", dir, err)
	}
	e.manifest.describe(e.source.Description, e.Name, e.ResetTTL)
	return e.checkTTL(0)
}

// checkTTL refuses a snapshot that a master at either end may delete before so many bytes are exported.
func (e *exporter) checkTTL(bytes int64) error {
	if e.ResetTTL || e.NoSourceCheck {
		return nil
	}
	if err := e.source.CheckTTL(2*bytes, e.Bandwidth); err != nil { // each is read back
		return fmt.Errorf("%w; export it with --reset-ttl", err)
	}
	return nil
}

func (e *exporter) findFiles(ctx context.Context) error {
	needed, err := e.source.Files()
	if err != nil {
		return err
	}
	for _, f := range needed {
		e.files = append(e.files, e.newFile(f))
	}
	return e.each(ctx, e.files, e.measure)
}

func (e *exporter) plan(ctx context.Context) error {
	for _, dir := range []storage.Path{e.final, e.staging} {
		if other, err := e.manifest.conflicts(ctx, dir); err != nil {
			return err
		} else if other && !e.Overwrite {
			return fmt.Errorf("%s holds a different snapshot; replace it with --overwrite, or give this one another name with --target", dir)
		}
	}
	var missing int64
	for _, f := range e.files {
		e.total += f.Size
		missing += max(0, f.Size-max(0, f.found))
	}
	if err := e.checkTTL(e.total); err != nil {
		return err
	}
	if free, err := e.To.Free(ctx); err != nil {
		return err
	} else if free.Bytes < missing {
		return fmt.Errorf("%s has room for %d bytes, and the export needs %d; free some space", e.To, free.Bytes, missing)
	}
	// Large files go first, so that none is left running alone at the end.
	slices.SortStableFunc(e.files, func(a, b *file) int { return cmp.Compare(b.Size, a.Size) })
	var err error
	e.access, err = newAccessSetter(ctx, e.To, e.Access)
	return err
}

func (e *exporter) each(ctx context.Context, files []*file, do func(context.Context, *file) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(e.Workers)
	for _, f := range files {
		if groupCtx.Err() == nil {
			group.Go(func() error { return do(groupCtx, f) })
		}
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func (e *exporter) stage(ctx context.Context) error { return e.write(ctx, e.staging) }

func (e *exporter) copyFiles(ctx context.Context) error { return e.each(ctx, e.files, e.copyIfNeeded) }

// copyReferences serves a snapshot of the old layout. To clone one, HBase reads
// its reference files from the archive, though its directory has them too.
func (e *exporter) copyReferences(ctx context.Context) error {
	if e.source.Version != 0 {
		return nil
	}
	for name, data := range e.manifest {
		parts := strings.Split(name, "/") // REGION/FAMILY/FILE, empty unless a reference
		if len(parts) != 3 || len(data) == 0 {
			continue
		}
		target := e.To.Join(snapshot.FileID{Table: e.source.Table, Region: parts[0], Family: parts[1], Name: parts[2]}.ArchivePath())
		if found, err := target.ReadFile(ctx, int64(len(data))); err != nil || !bytes.Equal(found, data) {
			if err := target.Remove(ctx); err != nil {
				return err
			}
			if err := target.WriteFile(ctx, data); err != nil {
				return err
			}
		}
		if err := e.access.set(ctx, target); err != nil {
			return err
		}
	}
	return nil
}

// write leaves the manifest in dir. One that is right stays, for it guards files.
func (e *exporter) write(ctx context.Context, dir storage.Path) error {
	if same, err := e.manifest.isIn(ctx, dir); err != nil {
		return err
	} else if !same {
		if err := e.manifest.replace(ctx, dir); err != nil {
			return err
		}
	}
	for name := range e.manifest {
		if err := e.access.set(ctx, dir.Join(name)); err != nil {
			return err
		}
	}
	return nil
}

func (e *exporter) publish(ctx context.Context) error {
	if err := e.checkTTL(0); err != nil {
		return err
	}
	same, err := e.manifest.isIn(ctx, e.final)
	if err != nil {
		return err
	}
	if !same {
		if err := withdraw(ctx, e.final); err != nil {
			return err
		}
		if err := e.To.FS.Rename(ctx, e.staging.Name, e.final.Name); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	// An object store cannot rename, so there the manifest is written a second time.
	if err := e.write(ctx, e.final); err != nil {
		return err
	}
	return withdraw(ctx, e.staging)
}

var errLost = errors.New("a cleaner at the target may have taken it, so raise hbase.master.hfilecleaner.ttl there; run the export again")

func (e *exporter) checkTarget(ctx context.Context) error {
	if e.NoTargetCheck {
		return nil
	}
	return e.each(ctx, e.files, func(ctx context.Context, f *file) error {
		size, err := sizeAt(ctx, f.target)
		if err == nil && size != f.Size {
			return fmt.Errorf("%s is no longer as it was exported: %w", f.target, errLost)
		}
		return err
	})
}

// sizeAt returns the size of a file, or -1 if there is none.
func sizeAt(ctx context.Context, p storage.Path) (int64, error) {
	entry, err := p.Stat(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return -1, nil
	} else if entry.IsDir {
		return 0, fmt.Errorf("%s is a directory where the snapshot needs a file; move it away", p)
	}
	return entry.Size, err
}

func (e *exporter) result() Result {
	r := Result{Dir: e.final, Files: len(e.files), Bytes: e.total, AccessIgnored: e.access.unsupported.Load()}
	for _, f := range e.files {
		if f.copied {
			r.CopiedFiles++
			r.CopiedBytes += f.Size
		}
	}
	return r
}

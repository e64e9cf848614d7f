package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hfile"
	"github.com/hshift/hshift/internal/snapshot"
	"github.com/hshift/hshift/internal/source"
	"github.com/hshift/hshift/internal/storage"
)

// Files beside the families of a bulk load. The loader passes over them.
const (
	SplitsFile = "_splits"
	CreateFile = "_create.rb"
)

// Claim marks dir as holding an unfinished table. It refuses a directory with
// anything in it but what an earlier Claim and a job's state leave.
func Claim(ctx context.Context, dir storage.Path) error {
	if err := CheckEmpty(ctx, dir); err != nil {
		return err
	}
	guard, err := guardFile()
	if err != nil {
		return err
	}
	return writeOnce(ctx, dir.Join(source.UnfinishedDir, "do-not-load"), guard)
}

// CheckEmpty returns the error with which Claim would refuse dir.
func CheckEmpty(ctx context.Context, dir storage.Path) error {
	if entry, err := dir.Stat(ctx); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	} else if !entry.IsDir {
		return fmt.Errorf("target %s is a file; name a directory that is new or empty", dir)
	}
	entries, err := dir.List(ctx)
	for _, e := range entries {
		if e.Name != source.UnfinishedDir && e.Name != source.JobDir {
			return fmt.Errorf("target %s already holds something else (%s); name a directory that is new or empty", dir, e.Name)
		}
	}
	return err
}

// Unfinished reports whether dir was claimed and not yet published.
func Unfinished(ctx context.Context, dir storage.Path) (bool, error) {
	return dir.Join(source.UnfinishedDir).Exists(ctx)
}

// guardFile returns an HFile's trailer with nothing before it. completebulkload
// skips other things in silence, but this makes it fail before it loads
// anything, so it cannot take half a table.
func guardFile() ([]byte, error) {
	const trailerSize = 4096
	var file bytes.Buffer
	w, err := hfile.NewWriter(&file, hfile.WriterOptions{})
	if err != nil {
		return nil, err
	}
	name := []byte(source.UnfinishedDir)
	if err := w.Append(&cell.Cell{Row: name, Family: name, Type: cell.Put}); err != nil {
		return nil, err
	}
	if _, err := w.Finish(); err != nil {
		return nil, err
	}
	clear(file.Bytes()[:file.Len()-trailerSize])
	return file.Bytes(), nil
}

// Publish makes the regions a readable table, and removes the files of
// attempts that lost. It may be repeated after a failure at any point.
func (t *Table) Publish(ctx context.Context, regions []Region) error {
	if err := t.sweep(ctx, regions); err != nil {
		return err
	}
	describe := t.writeSnapshot
	if t.Layout == BulkLoad {
		describe = t.writeBulkLoad
	}
	if err := describe(ctx, regions); err != nil {
		return err
	}
	return t.Dir.Join(source.UnfinishedDir).Remove(ctx)
}

func (t *Table) sweep(ctx context.Context, regions []Region) error {
	keep := map[string]bool{}
	dirs := map[storage.Path]bool{}
	for _, r := range regions {
		for family := range t.Schema.Families {
			dirs[t.storeDir(r.Start, family)] = true
		}
		for _, f := range r.Files {
			keep[f.Name] = true
		}
	}
	for dir := range dirs {
		entries, err := dir.List(ctx)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if keep[e.Name] {
				continue
			}
			if err := dir.Join(e.Name).Remove(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Table) writeSnapshot(ctx context.Context, regions []Region) error {
	listed := make([]snapshot.Region, len(regions))
	for i, r := range regions {
		listed[i].RegionInfo = t.regionInfo(r.Start)
		if i+1 < len(regions) {
			listed[i].End = regions[i+1].Start
		}
		for family, f := range t.Schema.Families {
			store := snapshot.Store{Family: f.Name}
			for _, file := range r.Files {
				if file.Family == family {
					store.Files = append(store.Files, snapshot.StoreFile{Name: file.Name, Size: file.Size})
				}
			}
			if len(store.Files) > 0 {
				listed[i].Stores = append(listed[i].Stores, store)
			}
		}
	}
	info, manifest, err := snapshot.Encode(t.SnapshotName(), t.Created, t.Schema, listed)
	if err != nil {
		return err
	}
	// HBase takes a directory for a snapshot once it has the info file, so that comes last.
	dir := t.Dir.Join(snapshot.SnapshotsDir, t.SnapshotName())
	if err := writeOnce(ctx, dir.Join(snapshot.ManifestFile), manifest); err != nil {
		return err
	}
	return writeOnce(ctx, dir.Join(snapshot.InfoFile), info)
}

func (t *Table) writeBulkLoad(ctx context.Context, regions []Region) error {
	var splits [][]byte
	var lines []byte
	for _, r := range regions[1:] {
		splits, lines = append(splits, r.Start), append(cell.AppendEscaped(lines, r.Start), '\n')
	}
	if err := writeOnce(ctx, t.Dir.Join(SplitsFile), lines); err != nil {
		return err
	}
	if err := writeOnce(ctx, t.Dir.Join(CreateFile), []byte(CreateStatement(t.Schema, splits))); err != nil {
		return err
	}
	return writeOnce(ctx, t.Dir.Join(source.SchemaFile), t.Schema.MarshalFile())
}

// writeOnce leaves data at p, and reads it back. A file that is right already
// stays, since someone may be reading it.
func writeOnce(ctx context.Context, p storage.Path, data []byte) error {
	if found, err := p.ReadFile(ctx, int64(len(data))); err == nil && bytes.Equal(found, data) {
		return nil
	}
	if err := p.Remove(ctx); err != nil {
		return err
	}
	if err := p.WriteFile(ctx, data); err != nil {
		return err
	}
	found, err := p.ReadFile(ctx, int64(len(data)))
	if err == nil && !bytes.Equal(found, data) {
		err = fmt.Errorf("%s does not read back as it was written; check the disk and run the same command again", p)
	}
	return err
}

// topLevel returns the names in t.Dir that the table may use, the one that makes it readable first.
func (t *Table) topLevel() []string {
	if t.Layout == Snapshot {
		return []string{snapshot.SnapshotsDir, snapshot.ArchiveDir}
	}
	names := []string{source.SchemaFile, CreateFile, SplitsFile}
	for _, f := range t.Schema.Families {
		names = append(names, f.Name)
	}
	return names
}

// Check refuses a table that cannot be written as described.
func (t *Table) Check() error {
	if err := t.Schema.Check(); err != nil {
		return err
	}
	names := append(t.topLevel(), source.UnfinishedDir)
	slices.Sort(names)
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			return fmt.Errorf("family %s has a name that this layout needs for itself; use --layout %s", names[i], Snapshot)
		}
	}
	for family, f := range t.Schema.Families {
		options, err := t.WriterOptions(family)
		if err == nil {
			err = options.Validate()
		}
		if err != nil {
			return fmt.Errorf("family %s: %w", f, err)
		}
	}
	return snapshot.CheckName(t.SnapshotName())
}

// Discard removes the files of a table that was not published. The directory
// stays marked until Release.
func (t *Table) Discard(ctx context.Context) error {
	for _, name := range t.topLevel() {
		if err := t.Dir.Join(name).Remove(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Release undoes Claim on a directory whose table was discarded.
func Release(ctx context.Context, dir storage.Path) error {
	return dir.Join(source.UnfinishedDir).Remove(ctx)
}

package target

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
)

// Others may put files into a directory that was claimed, such as an export of
// another snapshot. So what is the table's own is decided name by name.

// Discard removes what was written of a table that was not published, and
// nothing else. Of the regions only the starts count. The directory stays marked
// until Release.
func (t *Table) Discard(ctx context.Context, regions []Region) error {
	if t.Layout == BulkLoad {
		return t.discardBulkLoad(ctx)
	} else if t.Layout.IsParquet() {
		return t.discardParquet(ctx)
	}
	if foreign, err := t.holdsOtherSnapshot(ctx); err != nil {
		return err
	} else if !foreign {
		dir := path.Join(snapshot.SnapshotsDir, t.SnapshotName())
		if err := removeFiles(ctx, t.Dir.Join(dir), snapshot.InfoFile, snapshot.ManifestFile); err != nil {
			return err
		}
		if err := prune(ctx, t.Dir, dir); err != nil {
			return err
		}
	}
	// A region's name is a hash that includes the moment at which the table was planned.
	own := map[string]bool{}
	for _, r := range regions {
		own[t.regionInfo(r.Start).EncodedName()] = true
	}
	dir := snapshot.FileID{Table: t.Schema.Name}.ArchivePath()
	if err := removeOwn(ctx, t.Dir.Join(dir), func(e storage.Entry) bool { return own[e.Name] }); err != nil {
		return err
	}
	return prune(ctx, t.Dir, dir)
}

func (t *Table) discardBulkLoad(ctx context.Context) error {
	if err := removeFiles(ctx, t.Dir, source.SchemaFile, CreateFile, SplitsFile); err != nil {
		return err
	}
	for _, f := range t.Schema.Families {
		if err := removeOwn(ctx, t.Dir.Join(f.Name), t.wrote); err != nil {
			return err
		}
		if err := prune(ctx, t.Dir, f.Name); err != nil {
			return err
		}
	}
	return nil
}

var fileNamePattern = regexp.MustCompile(`^[0-9a-f]{32}$`)

// wrote reports whether a file in a store's directory comes from one of the table's RegionWriters.
func (t *Table) wrote(e storage.Entry) bool {
	if t.Layout.IsParquet() {
		return t.wroteParquet(e)
	}
	return !e.IsDir && strings.HasPrefix(e.Name, t.FilePrefix) && fileNamePattern.MatchString(e.Name)
}

// holdsOtherSnapshot reports whether another snapshot has taken the name of the table's.
func (t *Table) holdsOtherSnapshot(ctx context.Context) (bool, error) {
	const maxInfoSize = 64 << 20
	info, err := t.Dir.Join(snapshot.SnapshotsDir, t.SnapshotName(), snapshot.InfoFile).ReadFile(ctx, maxInfoSize)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	// A crash may have left only a part of the table's own.
	return !bytes.HasPrefix(snapshot.Describe(t.SnapshotName(), t.Schema.Name, t.Created).Marshal(), info), err
}

// errInTheWay refuses to publish over, or together with, what somebody else has made.
func errInTheWay(p storage.Path) error {
	return fmt.Errorf("%s was not written by this job, and would be read as part of its table or in its place; move it away and run the same command again", p)
}

func removeFiles(ctx context.Context, dir storage.Path, names ...string) error {
	for _, name := range names {
		if err := dir.Join(name).Remove(ctx); err != nil {
			return err
		}
	}
	return nil
}

// removeOwn removes some of what dir holds: in one step, if that is all of it.
func removeOwn(ctx context.Context, dir storage.Path, isOwn func(storage.Entry) bool) error {
	entries, err := dir.List(ctx)
	if err != nil || len(entries) == 0 {
		return err
	}
	var names []string
	for _, e := range entries {
		if isOwn(e) {
			names = append(names, e.Name)
		}
	}
	if len(names) == len(entries) {
		return dir.Remove(ctx)
	}
	return removeFiles(ctx, dir, names...)
}

// prune removes a directory below root, and those above it, as far as they are empty.
func prune(ctx context.Context, root storage.Path, name string) error {
	for ; name != "."; name = path.Dir(name) {
		entries, err := root.FS.List(ctx, root.Join(name).Name)
		if errors.Is(err, fs.ErrNotExist) {
			continue // or a file, which is nobody's to remove here
		} else if err != nil || len(entries) > 0 {
			return err
		}
		if err := root.Join(name).Remove(ctx); err != nil {
			return err
		}
	}
	return nil
}

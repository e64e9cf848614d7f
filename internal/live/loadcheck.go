package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/hfile"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/live/load"
	"github.com/hshift/hshift/internal/table/source"
	"github.com/hshift/hshift/internal/table/target"
	"github.com/hshift/hshift/internal/words"
)

// checkCells reads the files of another tool before the table changes.
func checkCells(ctx context.Context, o LoadOptions, schema *snapshot.Schema, files []load.File) error {
	o.Observer.Phase("check", 0, load.Cells(files))
	defer o.Observer.Phase("", 0, 0)
	if err := load.Check(ctx, o.Dir, files, o.Workers, o.Observer.Advance); errors.Is(err, fault.ErrCorrupt) {
		return fmt.Errorf("%w; nothing was loaded, so write the file again or take it out of the directory", err)
	} else if err != nil || !o.Move {
		return err
	}
	return checkUnexpired(ctx, assemble(o.Dir, schema, files))
}

// checkUnexpired refuses to give the table the only copy of cells that a TTL hides, and the next compaction removes.
func checkUnexpired(ctx context.Context, files *source.Table) error {
	survey, err := files.Survey(ctx)
	if err != nil {
		return err
	}
	now := time.Now().UnixMilli()
	for i, family := range files.Schema.Families {
		settings, err := family.Settings()
		if err != nil {
			return err
		}
		if settings.TTL == snapshot.Forever && !survey.Families[i].HasTags {
			continue
		}
		const beforeAnyExpiry = 1
		all, err := countShown(ctx, files, family, beforeAnyExpiry)
		if err != nil {
			return err
		}
		shown, err := countShown(ctx, files, family, now)
		if err != nil {
			return err
		}
		if shown < all {
			return fmt.Errorf("a TTL hides %d of the %d cells in %s, and --move would leave no copy of them; "+
				"check that their timestamps are milliseconds and the TTL of family %s, or leave out --move", all-shown, all, files.Path.Join(family.Name), family)
		}
	}
	return nil
}

func countShown(ctx context.Context, table *source.Table, family snapshot.Family, asOf int64) (n int64, err error) {
	cells := table.Scan(ctx, source.ScanOptions{Columns: []string{family.Name}, AsOf: asOf})
	defer cells.Close()
	for cells.Next() {
		n++
	}
	return n, cells.Err()
}

// suitZstd marks for rewriting the files in the form of ZSTD that the servers do not read.
func (t *Target) suitZstd(ctx context.Context, files []load.File) error {
	first := slices.IndexFunc(files, func(f load.File) bool { return f.Zstd != "" })
	if first < 0 {
		return nil
	}
	form, err := t.findZstdForm(ctx, files[first].Zstd)
	if err != nil {
		return err
	}
	converted := 0
	for i := range files {
		if f := &files[i]; f.Zstd != "" && f.Zstd != form.String() {
			f.Zstd, f.Rewrite = form.String(), true
			converted++
		}
	}
	if converted > 0 {
		t.Notef("converting %s to the %s form of ZSTD, which the servers read", words.Plural(converted, "file"), form)
	}
	return nil
}

// findZstdForm tries a load in each form, since the configuration at hand may not be the servers'. It only says which to try first.
func (t *Target) findZstdForm(ctx context.Context, ofFiles string) (hfile.ZstdForm, error) {
	conf, err := t.Storage.Conf()
	if err != nil {
		return 0, err
	}
	likely, err := hfile.ParseZstdForm(conf.Get("hbase.io.compress.zstd.codec"))
	if err != nil || likely == hfile.ZstdUnset {
		if likely, err = hfile.ParseZstdForm(ofFiles); err != nil {
			return 0, err
		}
	}
	forms := []hfile.ZstdForm{hfile.ZstdHadoop, hfile.ZstdHBase}
	if likely != forms[0] {
		slices.Reverse(forms)
	}
	for _, form := range forms {
		if err = t.tryLoad(ctx, zstdTable(form)); err == nil {
			return form, nil
		} else if !errors.Is(err, load.ErrRefused) {
			break
		}
	}
	if plain := t.tryLoad(ctx, plainTable()); plain != nil {
		return 0, plain
	}
	return 0, errors.New("the files are compressed with ZSTD, and the region servers take it in neither of its forms; " +
		"see their logs, or let `hshift migrate` load the directory with another --compression")
}

func zstdTable(form hfile.ZstdForm) *target.Table {
	table := plainTable()
	table.Schema.Families[0].Attributes, table.ZstdForm = map[string]string{snapshot.AttrCompression: "ZSTD"}, form
	return table
}

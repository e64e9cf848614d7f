package load

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/hfile"
	"github.com/hshift/hshift/internal/storage"
)

// stage leaves only pending files that fit one region, and that a server may move.
func (l *loader) stage(ctx context.Context, regions []hbase.Region) error {
	movable := l.Move && l.Input.FS.Identity() == l.Work.FS.Identity()
	if movable && !l.blind {
		var err error
		if movable, err = l.Storage.SameZone(ctx, l.Input, l.Work); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(l.Workers)
	for _, f := range l.state.pendingFiles() {
		first, last := f.span(regions)
		asItIs := first == last && !f.Rewrite
		if asItIs && (f.Staged || movable) {
			continue
		}
		group.Go(func() error {
			var pieces []File
			err := withReader(ctx, l.path(f), func(file storage.File, r *hfile.Reader) (err error) {
				if asItIs {
					pieces, err = l.copy(ctx, f, file)
				} else {
					pieces, err = l.cut(ctx, f, r, regions)
				}
				return err
			})
			if err != nil {
				return err
			}
			return l.record(ctx, entry{Replaced: f.id(), Pieces: pieces})
		})
	}
	return group.Wait()
}

func (l *loader) copy(ctx context.Context, f File, from storage.File) ([]File, error) {
	f.Name, f.Staged = rand.Text(), true
	out, err := l.path(f).Create(ctx)
	if err != nil {
		return nil, err
	}
	defer out.Abort()
	if _, err := io.CopyBuffer(out, io.NewSectionReader(from, 0, from.Size()), make([]byte, 1<<20)); err != nil {
		return nil, err
	}
	return []File{f}, out.Commit()
}

// cut makes a piece of a file for each region that it has rows of, in one pass.
func (l *loader) cut(ctx context.Context, f File, r *hfile.Reader, regions []hbase.Region) (pieces []File, err error) {
	info := r.Info()
	options := hfile.WriterOptions{
		Codec: info.Codec, ZstdForm: info.ZstdForm, Encoding: info.Encoding, Bloom: info.Bloom, BloomPrefixLength: info.BloomPrefixLength,
		Tags: info.MaxTagsLength > 0, BulkLoad: true, CreateTime: time.Now().UnixMilli(),
	}
	if f.Zstd != "" {
		if options.ZstdForm, err = hfile.ParseZstdForm(f.Zstd); err != nil {
			return nil, err
		}
	}
	if !info.Codec.Writable() {
		options.Codec = hfile.CodecGZ // which every cluster reads
	}
	cells := r.NewScanner(0)
	defer cells.Close()
	for more := cells.Next(); more; {
		piece := File{Family: f.Family, Name: rand.Text(), Staged: true, First: bytes.Clone(cells.Cell().Row)}
		if more, err = l.writePiece(ctx, &piece, options, cells, regions[RegionOf(regions, piece.First)]); err != nil {
			return nil, err
		}
		pieces = append(pieces, piece)
	}
	return pieces, cells.Err()
}

// writePiece takes the current cell and all after it that belong in the region, and reports whether any are left.
func (l *loader) writePiece(ctx context.Context, piece *File, options hfile.WriterOptions, cells *hfile.Scanner, region hbase.Region) (more bool, err error) {
	out, err := l.path(*piece).Create(ctx)
	if err != nil {
		return false, err
	}
	defer out.Abort()
	w, err := hfile.NewWriter(out, options)
	if err != nil {
		return false, err
	}
	defer w.Abandon()
	for more = true; more; more = cells.Next() {
		c := cells.Cell()
		if cells.NewRow() && !region.Contains(c.Row) {
			break
		}
		if err := w.Append(c); err != nil {
			return false, err
		}
	}
	if err := cells.Err(); err != nil {
		return false, err
	}
	if _, err := w.Finish(); err != nil {
		return false, err
	}
	if err := out.Commit(); err != nil {
		return false, err
	}
	return more, piece.examine(ctx, l.path(*piece))
}

package export

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hfile"
	"github.com/hshift/hshift/internal/snapshot"
	"github.com/hshift/hshift/internal/storage"
)

const readSize = 1 << 20

// A file is an HFile on its way to the target. One goroutine at a time has it.
type file struct {
	snapshot.NeededFile
	target storage.Path
	found  int64 // the size of what lay at target, or -1
	copied bool
}

// measure finds the file's size at both ends.
func (e *exporter) measure(ctx context.Context, f *file) error {
	src, err := e.source.Open(ctx, f.FileID)
	if err != nil {
		return fmt.Errorf("snapshot %s: %w", e.Snapshot, err)
	}
	defer src.Close()
	if f.Size != 0 && f.Size != src.Size() && !e.NoSourceCheck {
		return fault.Newf(fault.ErrCorrupt, "%s has %d bytes, but snapshot %s recorded %d; restore the file or take a new snapshot",
			src.Path(), src.Size(), e.Snapshot, f.Size)
	}
	f.Size = src.Size()
	f.found, err = sizeAt(ctx, f.target)
	return err
}

// bring leaves the file at the target, whether or not it is there already.
func (e *exporter) bring(ctx context.Context, f *file) error {
	src, err := e.source.Open(ctx, f.FileID)
	if err != nil {
		return err
	}
	defer src.Close()
	right, err := e.isThere(ctx, f, src)
	if err != nil {
		return err
	}
	if !right {
		if err := e.copy(ctx, f, src); err != nil {
			return err
		}
	}
	return e.access.set(ctx, f.target)
}

// isThere reports whether the target has the file already, and if so counts it as dealt with.
func (e *exporter) isThere(ctx context.Context, f *file, src *snapshot.File) (bool, error) {
	if f.found != f.Size {
		return false, nil
	}
	if e.NoChecksums {
		e.advance(f.Size)
		return true, nil
	}
	// Other snapshots may use what is there, so it yields only to a sound source.
	sum, err := e.read(src, io.Discard)
	if err != nil {
		return false, err
	}
	right, err := hasSum(ctx, f.target, sum)
	if err == nil && !right {
		e.advance(-f.Size) // the copy counts these bytes again
	}
	return right, err
}

func (e *exporter) copy(ctx context.Context, f *file, src *snapshot.File) error {
	if f.found >= 0 {
		if err := f.target.Remove(ctx); err != nil {
			return err
		}
	}
	w, err := f.target.Create(ctx)
	if err != nil {
		return err
	}
	defer w.Abort()
	sum, err := e.read(src, w)
	if err != nil {
		return err
	}
	if err := w.Commit(); err != nil {
		return err
	}
	f.copied = true
	if e.NoChecksums {
		return nil
	}
	right, err := hasSum(ctx, f.target, sum)
	if err == nil && !right {
		return errors.Join(notAsWritten(f.target), f.target.Remove(ctx))
	}
	return err
}

// read passes the whole of src to w and returns its hash. On the way it checks
// the file, so that damage is not copied, and without reading anything twice.
func (e *exporter) read(src *snapshot.File, w io.Writer) (xxh3.Uint128, error) {
	hash := xxh3.New()
	t := &tee{src: src, w: io.MultiWriter(w, hash), advance: e.advance}
	if !e.NoChecksums {
		r, err := hfile.Open(t, src.Size(), src.Path().String())
		if err == nil {
			t.maxGap = readSize // the check may leave an index or bloom block for later
			_, err = r.Check(nil)
		}
		switch {
		case t.err != nil:
			return xxh3.Uint128{}, t.err
		case errors.Is(err, fault.ErrUnsupported):
			// HBase reads what hshift cannot, such as an encrypted file. The hash covers it.
		case err != nil:
			return xxh3.Uint128{}, fmt.Errorf("%w; --no-checksum-verify exports the file as it is", err)
		}
	}
	err := drain(t, t.passed, src.Size(), io.Discard)
	return hash.Sum128(), err
}

// A tee passes on each byte of a file once and in order, as reads reach it.
type tee struct {
	src     io.ReaderAt
	w       io.Writer
	advance func(int64)
	maxGap  int64 // how much it reads by itself to catch up with a read
	passed  int64
	err     error // of reading or writing
}

func (t *tee) ReadAt(p []byte, off int64) (int, error) {
	if gap := off - t.passed; gap > 0 && gap <= t.maxGap {
		if err := drain(t, t.passed, off, io.Discard); err != nil {
			return 0, err
		}
	}
	n, err := t.src.ReadAt(p, off)
	if err != nil && !errors.Is(err, io.EOF) {
		t.err = err
	} else if end := off + int64(n); t.err == nil && off <= t.passed && t.passed < end {
		_, t.err = t.w.Write(p[t.passed-off : n])
		t.advance(end - t.passed)
		t.passed = end
	}
	if t.err != nil {
		return 0, t.err
	}
	return n, err
}

// drain reads from off to end, and fails if the file is shorter.
func drain(r io.ReaderAt, off, end int64, w io.Writer) error {
	buf := make([]byte, min(readSize, end-off))
	for ; off < end; off += int64(len(buf)) {
		buf = buf[:min(int64(len(buf)), end-off)]
		if n, err := r.ReadAt(buf, off); n < len(buf) {
			return err
		}
		if _, err := w.Write(buf); err != nil {
			return err
		}
	}
	return nil
}

func hasSum(ctx context.Context, p storage.Path, sum xxh3.Uint128) (bool, error) {
	f, err := p.Open(ctx)
	if err != nil {
		return false, err
	}
	defer f.Close()
	hash := xxh3.New()
	err = drain(f, 0, f.Size(), hash)
	return hash.Sum128() == sum, err
}

func (e *exporter) advance(n int64) {
	if done := e.done.Add(n); e.Progress != nil {
		e.Progress(done, e.total)
	}
}

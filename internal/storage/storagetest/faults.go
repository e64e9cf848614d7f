// Package storagetest helps to test file systems, and code that uses them.
package storagetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"

	"github.com/hshift/hshift/internal/storage"
)

// ErrInjected is the cause of every failure that Faults makes up.
var ErrInjected = errors.New("injected fault")

// An Op is a kind of operation.
type Op string

// The operations that Faults counts and fails. Close and Abort are not among them.
const (
	Open   Op = "open"
	Read   Op = "read"
	Create Op = "create"
	Write  Op = "write"
	Commit Op = "commit"
	Stat   Op = "stat"
	List   Op = "list"
	Remove Op = "remove"
	Rename Op = "rename"
	Free   Op = "free"
)

// Faults counts the operations of the file systems that it wraps, and fails
// those that its fields describe. Set the fields before use; the zero value only
// counts. To fail every operation in turn, raise FailAt until Fired is false.
type Faults struct {
	// FailAt is the number of the operation that fails, counting from 1.
	FailAt int
	// Only, if set, lists the operations that count towards FailAt.
	Only []Op
	// Crash makes all operations after that one fail too, and Abort leave its
	// part of a file behind, as when the process dies.
	Crash bool
	// TakeEffect carries out the failing operation before reporting failure, as
	// when a reply is lost. It applies to Write, Commit, Remove and Rename.
	TakeEffect bool
	// DiskSize, if positive, is how many bytes can be written in all. Writes past
	// it fail with syscall.ENOSPC, which Free does not foretell.
	DiskSize int64
	// Before, if set, is called ahead of every operation, from many goroutines.
	// An error that it returns becomes the operation's.
	Before func(op Op, name string) error

	mu            sync.Mutex
	counts        map[Op]int
	counted       int // towards FailAt
	fired         bool
	read, written int64
}

// Wrap returns fsys with the faults. It fits storage.Config.Wrap.
func (f *Faults) Wrap(fsys storage.FS) storage.FS { return faultyFS{fsys, f} }

// Path returns p with the faults.
func (f *Faults) Path(p storage.Path) storage.Path {
	return storage.Path{FS: f.Wrap(p.FS), Name: p.Name}
}

// Fired reports whether FailAt or DiskSize has made an operation fail.
func (f *Faults) Fired() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.fired
}

// Count returns how many operations of the given kinds, or of all, were tried.
func (f *Faults) Count(ops ...Op) (n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for op, count := range f.counts {
		if len(ops) == 0 || slices.Contains(ops, op) {
			n += count
		}
	}
	return n
}

// Bytes returns how many bytes were read and written.
func (f *Faults) Bytes() (read, written int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.read, f.written
}

func (f *Faults) crashed() bool { return f.Crash && f.FailAt > 0 && f.counted >= f.FailAt }

// next counts an operation, and says whether it is carried out and whether it fails.
func (f *Faults) next(op Op) (run, fail bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.counts == nil {
		f.counts = map[Op]int{}
	}
	f.counts[op]++
	if f.crashed() {
		return false, true
	}
	if len(f.Only) == 0 || slices.Contains(f.Only, op) {
		if f.counted++; f.counted == f.FailAt {
			f.fired = true
			return f.TakeEffect && slices.Contains([]Op{Write, Commit, Remove, Rename}, op), true
		}
	}
	return true, false
}

type faultyFS struct {
	storage.FS
	faults *Faults
}

func (f faultyFS) do(op Op, name string, operation func() error) error {
	if before := f.faults.Before; before != nil {
		if err := before(op, name); err != nil {
			return fmt.Errorf("%s %s: %w", op, f.URL(name), err)
		}
	}
	run, fail := f.faults.next(op)
	if run {
		if err := operation(); !fail {
			return err
		}
	}
	return fmt.Errorf("%s %s: %w", op, f.URL(name), ErrInjected)
}

func (f faultyFS) Open(ctx context.Context, name string) (file storage.File, err error) {
	if err = f.do(Open, name, func() error { file, err = f.FS.Open(ctx, name); return err }); err != nil {
		return nil, err
	}
	return faultyFile{file, f, name}, nil
}

func (f faultyFS) Create(ctx context.Context, name string) (w storage.Writer, err error) {
	if err = f.do(Create, name, func() error { w, err = f.FS.Create(ctx, name); return err }); err != nil {
		return nil, err
	}
	return faultyWriter{w, f, name}, nil
}

func (f faultyFS) Stat(ctx context.Context, name string) (e storage.Entry, err error) {
	err = f.do(Stat, name, func() error { e, err = f.FS.Stat(ctx, name); return err })
	return e, err
}

func (f faultyFS) List(ctx context.Context, dir string) (entries []storage.Entry, err error) {
	err = f.do(List, dir, func() error { entries, err = f.FS.List(ctx, dir); return err })
	return entries, err
}

func (f faultyFS) Free(ctx context.Context, name string) (free storage.Space, err error) {
	err = f.do(Free, name, func() error { free, err = f.FS.Free(ctx, name); return err })
	return free, err
}

func (f faultyFS) Remove(ctx context.Context, name string) error {
	return f.do(Remove, name, func() error { return f.FS.Remove(ctx, name) })
}

func (f faultyFS) Rename(ctx context.Context, from, to string) error {
	return f.do(Rename, from, func() error { return f.FS.Rename(ctx, from, to) })
}

type faultyFile struct {
	storage.File
	fs   faultyFS
	name string
}

func (f faultyFile) ReadAt(p []byte, off int64) (n int, err error) {
	err = f.fs.do(Read, f.name, func() error { n, err = f.File.ReadAt(p, off); return err })
	f.fs.faults.mu.Lock()
	defer f.fs.faults.mu.Unlock()
	f.fs.faults.read += int64(n)
	return n, err
}

type faultyWriter struct {
	storage.Writer
	fs   faultyFS
	name string
}

// reserve returns how many of n bytes the disk still takes.
func (f *Faults) reserve(n int) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.DiskSize > 0 && f.written+int64(n) > f.DiskSize {
		n, f.fired = int(f.DiskSize-f.written), true
	}
	f.written += int64(n)
	return n
}

func (w faultyWriter) Write(p []byte) (n int, err error) {
	err = w.fs.do(Write, w.name, func() error {
		if n, err = w.Writer.Write(p[:w.fs.faults.reserve(len(p))]); err == nil && n < len(p) {
			return fmt.Errorf("write %s: %w (%w)", w.fs.URL(w.name), syscall.ENOSPC, ErrInjected)
		}
		return err
	})
	return n, err
}

func (w faultyWriter) Commit() error { return w.fs.do(Commit, w.name, w.Writer.Commit) }

func (w faultyWriter) Abort() {
	w.fs.faults.mu.Lock()
	crashed := w.fs.faults.crashed()
	w.fs.faults.mu.Unlock()
	if !crashed {
		w.Writer.Abort()
	}
}

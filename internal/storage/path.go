package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/fault"
)

// A Path is a name on a file system. Its methods are those of FS.
type Path struct {
	FS   FS
	Name string
}

// String returns the path as users write it.
func (p Path) String() string { return p.FS.URL(p.Name) }

// Join returns the path of something below p.
func (p Path) Join(elem ...string) Path {
	return Path{p.FS, path.Join(p.Name, path.Join(elem...))}
}

// Parent returns the directory that holds p.
func (p Path) Parent() Path { return Path{p.FS, path.Dir(p.Name)} }

// Base returns the last element of p.
func (p Path) Base() string { return path.Base(p.Name) }

// Contains reports whether q is p or lies below it.
func (p Path) Contains(q Path) bool {
	return p.FS.Identity() == q.FS.Identity() && strings.HasPrefix(q.Name+"/", strings.TrimSuffix(p.Name, "/")+"/")
}

// Open opens the file for reading.
func (p Path) Open(ctx context.Context) (File, error) { return p.FS.Open(ctx, p.Name) }

// Create begins the file, which must not exist.
func (p Path) Create(ctx context.Context) (Writer, error) { return p.FS.Create(ctx, p.Name) }

// Stat describes the file or directory.
func (p Path) Stat(ctx context.Context) (Entry, error) { return p.FS.Stat(ctx, p.Name) }

// Remove deletes the file, or the directory with all that it holds.
func (p Path) Remove(ctx context.Context) error { return p.FS.Remove(ctx, p.Name) }

// Free returns the space under p.
func (p Path) Free(ctx context.Context) (Space, error) { return p.FS.Free(ctx, p.Name) }

// List returns what the directory holds, sorted by name; nothing if it is absent.
func (p Path) List(ctx context.Context) ([]Entry, error) {
	entries, err := p.FS.List(ctx, p.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// Exists reports whether there is a file or directory at p.
func (p Path) Exists(ctx context.Context) (bool, error) {
	_, err := p.Stat(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// ReadFile returns the whole file, and refuses one of more than limit bytes.
func (p Path) ReadFile(ctx context.Context, limit int64) ([]byte, error) {
	f, err := p.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if f.Size() > limit {
		return nil, fmt.Errorf("%s has %d bytes, above the limit of %d for such a file", p, f.Size(), limit)
	}
	data := make([]byte, f.Size())
	if _, err := io.ReadFull(io.NewSectionReader(f, 0, f.Size()), data); err != nil {
		return nil, fmt.Errorf("read %s: %w", p, err)
	}
	return data, nil
}

// writeAttempts is how often WriteFile begins anew.
const writeAttempts = 4

// WriteFile creates the file, which must not exist, and commits it. After a transient failure it begins anew.
func (p Path) WriteFile(ctx context.Context, data []byte) error {
	err := p.writeOnce(ctx, data)
	pause := clock.Backoff{Next: 100 * time.Millisecond, Most: time.Second}
	for tries := 1; tries < writeAttempts && errors.Is(err, fault.ErrTransient) && pause.Sleep(ctx) == nil; tries++ {
		again := p.writeOnce(ctx, data)
		if errors.Is(again, fs.ErrExist) { // perhaps what we could not remove, which must not pass for another writer's
			break
		}
		err = again
	}
	return err
}

func (p Path) writeOnce(ctx context.Context, data []byte) error {
	w, err := p.Create(ctx)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Commit()
}

// Walk calls visit for each file below p, with its name from there.
func (p Path) Walk(ctx context.Context, visit func(name string, size int64) error) error {
	entries, err := p.List(ctx)
	for i := 0; i < len(entries) && err == nil; i++ {
		if e := entries[i]; e.IsDir {
			err = p.Join(e.Name).Walk(ctx, func(name string, size int64) error { return visit(e.Name+"/"+name, size) })
		} else {
			err = visit(e.Name, e.Size)
		}
	}
	return err
}

// RemoveIfEmpty removes a directory that holds nothing.
func (p Path) RemoveIfEmpty(ctx context.Context) error {
	left, err := p.FS.List(ctx, p.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // or it is a file
	} else if err != nil || len(left) > 0 {
		return err
	}
	return p.Remove(ctx)
}

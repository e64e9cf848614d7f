package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"sort"
	"strings"
	"sync"
)

const (
	// maxSpare bounds the unused room at the end of a file in memory.
	maxSpare = 1 << 20
	// largeWrite is the size from which a write gets no room to spare.
	largeWrite = 16 << 10
)

// NewMemory returns an empty file system that lives in this process. A file
// keeps each write as one piece, and appears when it is committed.
// Removing it frees its memory once no reader has it open.
func NewMemory() FS { return &memoryFS{files: map[string]*memoryData{}} }

type memoryFS struct {
	mu    sync.Mutex
	files map[string]*memoryData
}

type memoryData struct {
	chunks []memoryChunk
	size   int64
}

type memoryChunk struct {
	start int64
	data  []byte
}

func (m *memoryFS) URL(name string) string { return "memory://" + name }

func (m *memoryFS) Identity() string { return fmt.Sprintf("memory %p", m) }

// locked runs do under the lock, and names the file in its error.
func (m *memoryFS) locked(ctx context.Context, op, name string, do func() error) error {
	err := ctx.Err()
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		err = do()
	}
	return pathError(op, m, name, err)
}

// under returns the files at or below name, by what follows name in their own.
func (m *memoryFS) under(name string) map[string]*memoryData {
	if data := m.files[name]; data != nil {
		return map[string]*memoryData{"": data}
	}
	found := map[string]*memoryData{}
	prefix := strings.TrimSuffix(name, "/") + "/"
	for full, data := range m.files {
		if strings.HasPrefix(full, prefix) {
			found[full[len(prefix)-1:]] = data
		}
	}
	return found
}

func (m *memoryFS) Open(ctx context.Context, name string) (f File, err error) {
	err = m.locked(ctx, "open", name, func() error {
		if data := m.files[name]; data != nil {
			f = &memoryFile{ctx, Path{m, name}, data}
			return nil
		} else if len(m.under(name)) > 0 {
			return errIsDir
		}
		return fs.ErrNotExist
	})
	return f, err
}

func (m *memoryFS) Create(ctx context.Context, name string) (w Writer, err error) {
	err = m.locked(ctx, "create", name, func() error {
		if m.files[name] != nil {
			return fs.ErrExist
		}
		w = &memoryWriter{ctx, m, name, &memoryData{}}
		return nil
	})
	return w, err
}

func (m *memoryFS) Stat(ctx context.Context, name string) (e Entry, err error) {
	err = m.locked(ctx, "stat", name, func() error {
		if data := m.files[name]; data != nil {
			e = Entry{Name: path.Base(name), Size: data.size}
		} else if name == "/" || len(m.under(name)) > 0 {
			e = Entry{Name: path.Base(name), IsDir: true}
		} else {
			return fs.ErrNotExist
		}
		return nil
	})
	return e, err
}

func (m *memoryFS) List(ctx context.Context, dir string) ([]Entry, error) {
	entries := map[string]Entry{}
	err := m.locked(ctx, "list", dir, func() error {
		found := m.under(dir)
		if len(found) == 0 || found[""] != nil {
			return fs.ErrNotExist
		}
		for rest, data := range found {
			if name, _, deeper := strings.Cut(rest[1:], "/"); deeper {
				entries[name] = Entry{Name: name, IsDir: true}
			} else {
				entries[name] = Entry{Name: name, Size: data.size}
			}
		}
		return nil
	})
	return slices.SortedFunc(maps.Values(entries), byName), err
}

func (m *memoryFS) Remove(ctx context.Context, name string) error {
	return m.locked(ctx, "remove", name, func() error {
		for rest := range m.under(name) {
			delete(m.files, path.Join(name, rest))
		}
		return nil
	})
}

func (m *memoryFS) Rename(ctx context.Context, from, to string) error {
	return m.locked(ctx, "rename", from, func() error {
		moved := m.under(from)
		if len(moved) == 0 {
			return fs.ErrNotExist
		} else if len(m.under(to)) > 0 {
			return fs.ErrExist
		}
		for rest, data := range moved {
			delete(m.files, from+rest)
			m.files[to+rest] = data
		}
		return nil
	})
}

func (m *memoryFS) SetAccess(_ context.Context, name string, _ Access) error {
	return pathError("set the owner or mode of", m, name, errors.ErrUnsupported)
}

func (m *memoryFS) Free(context.Context, string) (Space, error) {
	return Space{math.MaxInt64, m.Identity()}, nil
}

type memoryFile struct {
	ctx  context.Context
	path Path
	data *memoryData
}

func (f *memoryFile) Size() int64  { return f.data.size }
func (f *memoryFile) Close() error { return nil }

// A Resident file can be read without a copy.
type Resident interface {
	// From returns the bytes from an offset on, as far as they lie in one piece. They must not be changed.
	From(off int64) []byte
}

func (f *memoryFile) From(off int64) []byte {
	if i := f.chunkAt(off); i < len(f.data.chunks) {
		return f.data.chunks[i].data[off-f.data.chunks[i].start:]
	}
	return nil
}

func (f *memoryFile) chunkAt(off int64) int {
	chunks := f.data.chunks
	return sort.Search(len(chunks), func(i int) bool { return chunks[i].start+int64(len(chunks[i].data)) > off })
}

func (f *memoryFile) ReadAt(p []byte, off int64) (int, error) {
	if err := checkRead(f.ctx, off); err != nil {
		return 0, pathError("read", f.path.FS, f.path.Name, err)
	}
	chunks, i, n := f.data.chunks, f.chunkAt(off), 0
	for ; n < len(p); i++ {
		if i == len(chunks) {
			return n, io.EOF
		}
		n += copy(p[n:], chunks[i].data[off+int64(n)-chunks[i].start:])
	}
	return n, nil
}

type memoryWriter struct {
	ctx  context.Context
	fs   *memoryFS
	name string
	data *memoryData // nil once ended
}

func (w *memoryWriter) usable() error {
	if w.data == nil {
		return fs.ErrClosed
	}
	return w.ctx.Err()
}

func (w *memoryWriter) Write(p []byte) (int, error) {
	if err := w.usable(); err != nil {
		return 0, pathError("write", w.fs, w.name, err)
	}
	d := w.data
	if n := len(d.chunks); n > 0 && len(p) <= cap(d.chunks[n-1].data)-len(d.chunks[n-1].data) {
		d.chunks[n-1].data = append(d.chunks[n-1].data, p...)
	} else if len(p) >= largeWrite {
		d.chunks = append(d.chunks, memoryChunk{d.size, bytes.Clone(p)})
	} else if len(p) > 0 { // chunks grow with the file, so that small writes do not make many
		d.chunks = append(d.chunks, memoryChunk{d.size, append(make([]byte, 0, max(len(p), int(min(d.size/8, maxSpare)))), p...)})
	}
	d.size += int64(len(p))
	return len(p), nil
}

func (w *memoryWriter) Commit() error {
	return w.fs.locked(w.ctx, "commit", w.name, func() error {
		if err := w.usable(); err != nil {
			return err
		} else if w.fs.files[w.name] != nil {
			return fs.ErrExist
		}
		w.fs.files[w.name], w.data = w.data, nil
		return nil
	})
}

func (w *memoryWriter) Abort() { w.data = nil }

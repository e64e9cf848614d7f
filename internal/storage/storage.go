// Package storage puts local disk, HDFS and S3 behind one interface. All of
// hshift's file I/O passes through it, so that tests can fail any operation.
package storage

import (
	"cmp"
	"context"
	"io"
	"io/fs"
)

// An FS is one file system. Names are absolute, clean and slash-separated.
//
// Files are written once and never changed. Every error names its file, and
// matches fs.ErrNotExist or fs.ErrExist where that is the cause. All methods
// are safe for concurrent use. A file or writer stops working once the context
// that opened it is done, but can still be closed or aborted.
type FS interface {
	// URL returns name as users write it, and as Client.Path reads it.
	URL(name string) string
	// Identity is equal for two file systems that hold the same files, as far as
	// their addresses tell. Their URLs do not: clusters may share a nameservice's name.
	Identity() string
	// Open opens a file for reading.
	Open(ctx context.Context, name string) (File, error)
	// Create begins a new file, making its directories. Of all writers of one
	// name at most one succeeds; the others get fs.ErrExist from Create or
	// Commit. Readers may see part of the file before Commit, and after a crash.
	Create(ctx context.Context, name string) (Writer, error)
	// Stat describes a file or directory.
	Stat(ctx context.Context, name string) (Entry, error)
	// List returns what a directory holds, sorted by name. An object store has
	// no empty directories, so callers treat empty and absent alike.
	List(ctx context.Context, dir string) ([]Entry, error)
	// Remove deletes a file, or a directory with all that it holds. An absent
	// name is no error.
	Remove(ctx context.Context, name string) error
	// Rename gives a file or directory, in one step, a name that must not exist,
	// in a directory that does. An object store cannot, and says so with
	// errors.ErrUnsupported.
	Rename(ctx context.Context, from, to string) error
	// SetAccess changes a file's or directory's owner and permissions. A store that
	// has none says so with errors.ErrUnsupported.
	SetAccess(ctx context.Context, name string, access Access) error
	// Free returns the space under name, which need not exist yet.
	Free(ctx context.Context, name string) (Space, error)
}

// Space is what is left of a volume.
type Space struct {
	// Bytes is math.MaxInt64 if the file system states no limit.
	Bytes int64
	// Volume is the same for all places that draw on these bytes.
	Volume string
}

// A File is open for reading. ReadAt is safe for concurrent use. Each call may
// be a round trip to a server, so read in large pieces.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// A Writer fills a new file. It ends with Commit or Abort, and is not safe for
// concurrent use. Write does not buffer, so write in large pieces.
type Writer interface {
	io.Writer
	// Commit makes the file whole and durable, its name included.
	Commit() error
	// Abort removes what was written, as far as it can. After a Commit that
	// succeeded it does nothing, so it can be deferred.
	Abort()
}

// Access says who may use a file. Fields that are zero are left as they are.
type Access struct {
	User, Group string
	Mode        fs.FileMode
}

// An Entry describes a file or directory.
type Entry struct {
	Name  string // the last element only
	Size  int64  // 0 for a directory
	IsDir bool
	// InZone says that it lies in an HDFS encryption zone. Only Stat sets it.
	InZone bool
}

func byName(a, b Entry) int { return cmp.Compare(a.Name, b.Name) }

func entryOf(info fs.FileInfo) Entry {
	if info.IsDir() {
		return Entry{Name: info.Name(), IsDir: true}
	}
	return Entry{Name: info.Name(), Size: info.Size()}
}

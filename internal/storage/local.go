package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// writeBackEvery is how many bytes a local file gathers before the disk is
// told to start on them, which keeps the sync in Commit short.
const writeBackEvery = 8 << 20

// Local returns the Path of a file or directory on this machine, which need not
// exist. Symbolic links are resolved, so that Contains is true to the disk.
func Local(path string) (Path, error) {
	if !filepath.IsAbs(path) {
		// filepath.Abs would drop "link/.." before the link is looked at.
		dir, err := os.Getwd()
		if err != nil {
			return Path{}, fmt.Errorf("locate %s: %w", path, err)
		}
		path = dir + string(filepath.Separator) + path
	}
	path = resolveLinks(path)
	volume := filepath.VolumeName(path)
	return Path{localFS{volume}, filepath.ToSlash(path[len(volume):])}, nil
}

// resolveLinks resolves as much of an absolute path as can be reached. What is
// wrong with the rest comes out when the path is used.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	dir, base := filepath.Split(path)
	if len(dir) <= len(filepath.VolumeName(path))+1 {
		return filepath.Clean(path)
	}
	return filepath.Join(resolveLinks(dir[:len(dir)-1]), base)
}

type localFS struct {
	volume string // the drive or share on Windows
}

func (l localFS) URL(name string) string { return filepath.ToSlash(l.volume) + name }

func (l localFS) Identity() string { return "file " + l.volume }

func (l localFS) native(name string) string { return l.volume + filepath.FromSlash(name) }

func (l localFS) stat(ctx context.Context, name string) (fs.FileInfo, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	info, err := os.Stat(l.native(name))
	if errors.Is(err, syscall.ENOTDIR) {
		err = fs.ErrNotExist
	}
	return info, err
}

func (l localFS) Stat(ctx context.Context, name string) (Entry, error) {
	info, err := l.stat(ctx, name)
	if err != nil {
		return Entry{}, pathError("stat", l, name, err)
	}
	return entryOf(info), nil
}

func (l localFS) Open(ctx context.Context, name string) (File, error) {
	info, err := l.stat(ctx, name)
	switch {
	case err != nil:
	case info.IsDir():
		err = errIsDir
	case !info.Mode().IsRegular(): // opening a pipe could wait for ever
		err = errors.New("is not a regular file")
	}
	if err != nil {
		return nil, pathError("open", l, name, err)
	}
	f, err := os.Open(l.native(name))
	if err != nil {
		return nil, err
	}
	return &localFile{ctx, f, info.Size()}, nil
}

func (l localFS) List(ctx context.Context, dir string) ([]Entry, error) {
	info, err := l.stat(ctx, dir)
	if err == nil && !info.IsDir() {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, pathError("list", l, dir, err)
	}
	found, err := os.ReadDir(l.native(dir))
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(found))
	for _, d := range found {
		info, err := os.Stat(filepath.Join(l.native(dir), d.Name()))
		if err != nil {
			info, err = d.Info() // a broken link is listed, and fails when opened
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue // removed meanwhile
		} else if err != nil {
			return nil, err
		}
		entries = append(entries, entryOf(info))
	}
	return entries, nil
}

func (l localFS) Remove(ctx context.Context, name string) error {
	err := ctx.Err()
	if err == nil {
		err = os.RemoveAll(l.native(name))
	}
	if errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return pathError("remove", l, name, err)
}

func (l localFS) Rename(ctx context.Context, from, to string) error {
	if _, err := l.stat(ctx, to); err == nil {
		return pathError("rename to", l, to, fs.ErrExist)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return pathError("rename to", l, to, err)
	}
	if err := os.Rename(l.native(from), l.native(to)); err != nil {
		return err
	}
	return syncDir(filepath.Dir(l.native(to)))
}

func (l localFS) SetAccess(ctx context.Context, name string, access Access) error {
	err := ctx.Err()
	if err == nil && access.Mode != 0 {
		err = os.Chmod(l.native(name), access.Mode)
	}
	if err == nil && access.User+access.Group != "" {
		err = chown(l.native(name), access)
	}
	return pathError("set the owner or mode of", l, name, err)
}

func chown(path string, access Access) error {
	uid, gid := "-1", "-1" // which leave the owner as it is
	if access.User != "" {
		u, err := user.Lookup(access.User)
		if err != nil {
			return err
		}
		uid = u.Uid
	}
	if access.Group != "" {
		g, err := user.LookupGroup(access.Group)
		if err != nil {
			return err
		}
		gid = g.Gid
	}
	u, errUser := strconv.Atoi(uid)
	g, errGroup := strconv.Atoi(gid)
	if errUser != nil || errGroup != nil {
		return errors.ErrUnsupported // Windows
	}
	return os.Chown(path, u, g)
}

func (l localFS) Free(ctx context.Context, name string) (Space, error) {
	if err := ctx.Err(); err != nil {
		return Space{}, pathError("measure", l, name, err)
	}
	free, err := freeSpace(nearestExisting(l.native(name)))
	return free, pathError("measure", l, name, err)
}

// nearestExisting returns path, or the closest of its ancestors that exists.
func nearestExisting(path string) string {
	for {
		if _, err := os.Stat(path); err == nil || path == filepath.Dir(path) {
			return path
		}
		path = filepath.Dir(path)
	}
}

func (l localFS) Create(ctx context.Context, name string) (Writer, error) {
	if err := ctx.Err(); err != nil {
		return nil, pathError("create", l, name, err)
	}
	native := l.native(name)
	if err := makeDirs(filepath.Dir(native)); err != nil {
		return nil, fmt.Errorf("create %s: %w", l.URL(name), err)
	}
	f, err := os.OpenFile(native, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, pathError("create", l, name, err)
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &localWriter{ctx: ctx, f: f, info: info}, nil
}

// makeDirs is os.MkdirAll, with the new names made durable. That cannot wait for
// Commit, since other writers rely on the directories and this one may abort.
func makeDirs(dir string) error {
	existing := nearestExisting(dir)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for ; dir != existing; dir = filepath.Dir(dir) {
		if err := syncDir(filepath.Dir(dir)); err != nil {
			return err
		}
	}
	return nil
}

type localFile struct {
	ctx  context.Context
	f    *os.File
	size int64
}

func (f *localFile) Size() int64  { return f.size }
func (f *localFile) Close() error { return f.f.Close() }

func (f *localFile) ReadAt(p []byte, off int64) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, &fs.PathError{Op: "read", Path: f.f.Name(), Err: err}
	}
	return f.f.ReadAt(p, off)
}

type localWriter struct {
	ctx              context.Context
	f                *os.File
	info             fs.FileInfo
	written, flushed int64
	ended            bool
}

func (w *localWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, &fs.PathError{Op: "write", Path: w.f.Name(), Err: err}
	}
	n, err := w.f.Write(p)
	w.written += int64(n)
	if w.written-w.flushed >= writeBackEvery {
		startWriteBack(w.f, w.flushed, w.written-w.flushed)
		w.flushed = w.written
	}
	return n, err
}

func (w *localWriter) Commit() error {
	if err := w.ctx.Err(); err != nil {
		return &fs.PathError{Op: "commit", Path: w.f.Name(), Err: err}
	}
	if err := errors.Join(w.f.Sync(), w.f.Close()); err != nil {
		return err
	}
	if err := syncDir(filepath.Dir(w.f.Name())); err != nil {
		return err
	}
	w.ended = true
	return nil
}

func (w *localWriter) Abort() {
	if w.ended {
		return
	}
	w.ended = true
	now, err := os.Stat(w.f.Name())
	_ = w.f.Close()
	if err == nil && os.SameFile(now, w.info) { // else the name has passed to another writer
		_ = os.Remove(w.f.Name())
	}
}

// ReplaceFile leaves data at a path of this machine, with the permissions of a
// file that is there. The old content stays until the new is whole, and a link
// at the path is replaced, never written through.
func ReplaceFile(path string, data []byte) error {
	f, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".hshift-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if old, absent := os.Lstat(path); absent == nil && old.Mode().IsRegular() {
		err = f.Chmod(old.Mode().Perm())
	}
	if err == nil {
		_, err = f.Write(data)
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}

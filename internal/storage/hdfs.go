package storage

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
	"github.com/hshift/hshift/internal/hadoop/hdfs"
)

type hdfsFS struct {
	client    *hdfs.Client
	authority string
}

// newHDFS returns the file system of hdfs://authority/, without dialling it.
func (c *Client) newHDFS(conf *hadoopconf.Conf, authority string) (FS, error) {
	if authority = cmp.Or(authority, defaultAuthority(conf, "hdfs")); authority == "" {
		return nil, fault.Newf(fault.ErrUsage, "hdfs:/// needs an HDFS in fs.defaultFS; set HADOOP_CONF_DIR to the cluster's configuration, or write hdfs://HOST:PORT/PATH")
	}
	address, err := hdfs.Resolve(conf, authority)
	if err != nil {
		return nil, err
	}
	client, err := hdfs.New(conf, address, c.config.Logins)
	if err != nil {
		return nil, err
	}
	return &hdfsFS{client, address.Authority}, nil
}

// defaultAuthority returns that of fs.defaultFS, if it has the scheme.
func defaultAuthority(conf *hadoopconf.Conf, scheme string) string {
	m := locationPattern.FindStringSubmatch(cmp.Or(conf.Get("fs.defaultFS"), conf.Get("fs.default.name")))
	if m == nil || !strings.EqualFold(m[1], scheme) {
		return ""
	}
	return m[2]
}

func (h *hdfsFS) URL(name string) string { return "hdfs://" + h.authority + name }

func (h *hdfsFS) Identity() string { return "hdfs " + h.client.Identity() }

func (h *hdfsFS) Close() error { return h.client.Close() }

func (h *hdfsFS) Stat(ctx context.Context, name string) (Entry, error) {
	s, err := h.client.Stat(ctx, name)
	return Entry{Name: s.Name, Size: s.Size, IsDir: s.IsDir, InZone: s.InZone}, pathError("stat", h, name, err)
}

func (h *hdfsFS) List(ctx context.Context, dir string) (entries []Entry, _ error) {
	all, err := h.client.List(ctx, dir)
	for _, s := range all {
		entries = append(entries, Entry{Name: s.Name, Size: s.Size, IsDir: s.IsDir})
	}
	slices.SortFunc(entries, byName) // the NameNode compares signed bytes
	return entries, pathError("list", h, dir, err)
}

func (h *hdfsFS) Remove(ctx context.Context, name string) error {
	return pathError("remove", h, name, h.client.Remove(ctx, name))
}

func (h *hdfsFS) Rename(ctx context.Context, from, to string) error {
	return pathError("rename "+h.URL(from)+" to", h, to, h.client.Rename(ctx, from, to))
}

func (h *hdfsFS) SetAccess(ctx context.Context, name string, access Access) (err error) {
	if access.Mode != 0 {
		err = h.client.Chmod(ctx, name, access.Mode)
	}
	if err == nil && (access.User != "" || access.Group != "") {
		err = h.client.Chown(ctx, name, access.User, access.Group)
	}
	return pathError("set the owner or mode of", h, name, err)
}

func (h *hdfsFS) Free(ctx context.Context, name string) (Space, error) {
	free, err := h.client.Free(ctx)
	return Space{free, h.Identity()}, pathError("measure", h, name, err)
}

func (h *hdfsFS) Open(ctx context.Context, name string) (File, error) {
	f, err := h.client.Open(ctx, name)
	if err != nil {
		return nil, pathError("open", h, name, err)
	}
	return hdfsFile{f, ctx, Path{h, name}}, nil
}

type hdfsFile struct {
	*hdfs.File
	ctx  context.Context
	path Path
}

func (f hdfsFile) ReadAt(p []byte, off int64) (int, error) {
	return readWithin(f.ctx, f.path, f.Size(), p, off, func(p []byte, off int64) error { return f.Fill(f.ctx, p, off) })
}

func (h *hdfsFS) Create(ctx context.Context, name string) (Writer, error) {
	placement, _ := ctx.Value(placementKey{}).(Placement)
	w, err := h.client.Create(ctx, name, placement)
	if err != nil {
		return nil, pathError("create", h, name, err)
	}
	return hdfsWriter{w, Path{h, name}}, nil
}

type hdfsWriter struct {
	*hdfs.Writer
	path Path
}

func (w hdfsWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	return n, pathError("write", w.path.FS, w.path.Name, err)
}

func (w hdfsWriter) Commit() error {
	return pathError("commit", w.path.FS, w.path.Name, w.Writer.Commit())
}

// hdfsOf returns what lies beneath a path's wrappers, or nil if that is no HDFS.
func (c *Client) hdfsOf(p Path) *hdfsFS {
	c.shared.mu.Lock()
	defer c.shared.mu.Unlock()
	var found *hdfsFS
	for key, fsys := range c.shared.unwrapped {
		if h, ok := fsys.(*hdfsFS); ok && h.Identity() == p.FS.Identity() && h.URL("") == p.FS.URL("") && (found == nil || key.confDir == c.config.ConfDir) {
			found = h
		}
	}
	return found
}

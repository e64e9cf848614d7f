package storage

import (
	"errors"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
	"github.com/hshift/hshift/internal/hadoop/kerberos"
)

// Config says how a Client reaches its file systems. The zero value works.
type Config struct {
	// ConfDir holds the cluster's core-site.xml and hdfs-site.xml. If it is
	// empty, HADOOP_CONF_DIR and HBASE_CONF_DIR are read.
	ConfDir string
	// Properties override those of the configuration files.
	Properties map[string]string
	// Bandwidth caps the bytes read per second, and separately the bytes written,
	// over all of the Client's file systems. Zero is no cap.
	Bandwidth int64
	// Traffic, if set, counts those bytes.
	Traffic *Traffic
	// Logins holds the credentials for a secured HDFS.
	Logins *kerberos.Keyring
	// AllowUnencrypted lets what is read in an encryption zone be written outside one.
	AllowUnencrypted bool
	// Wrap, if set, is applied to every file system.
	Wrap func(FS) FS
}

// A Client turns locations into Paths, and owns the connections behind them.
// It is safe for concurrent use.
type Client struct {
	config Config
	shared *shared
	conf   *hadoopconf.Conf // if set, no files are read
}

// shared is what a Client has in common with those derived from it.
type shared struct {
	limit  *limiter
	mounts sync.Map // of systemKey to mountTable

	mu        sync.Mutex
	systems   map[systemKey]FS
	unwrapped map[systemKey]FS
}

type systemKey struct{ confDir, scheme, authority string }

// NewClient returns a Client. It reads and dials nothing until it has to.
func NewClient(config Config) *Client {
	return &Client{config: config, shared: &shared{limit: newLimiter(config.Bandwidth, config.Traffic), systems: map[systemKey]FS{}, unwrapped: map[systemKey]FS{}}}
}

// WithConfDir returns a Client for a second cluster. The two have one bandwidth
// cap between them, and closing either closes both.
func (c *Client) WithConfDir(dir string) *Client {
	derived := *c
	derived.config.ConfDir, derived.conf = dir, nil
	return &derived
}

// WithConf is WithConfDir for a configuration that is at hand. The name tells it from others.
func (c *Client) WithConf(name string, conf *hadoopconf.Conf) *Client {
	derived := c.WithConfDir(name)
	derived.conf = conf
	return derived
}

// Conf reads the configuration of the Client's cluster.
func (c *Client) Conf() (*hadoopconf.Conf, error) {
	if c.conf != nil {
		return c.conf, nil
	}
	conf, err := hadoopconf.Load(c.config.ConfDir)
	if err != nil {
		return nil, err
	}
	for name, value := range c.config.Properties {
		conf.Set(name, value)
	}
	return conf, nil
}

// Close ends the Client's connections. Its Paths must not be used afterwards.
func (c *Client) Close() error {
	c.shared.mu.Lock()
	defer c.shared.mu.Unlock()
	var errs []error
	for _, fsys := range c.shared.unwrapped {
		if closer, ok := fsys.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	return errors.Join(errs...)
}

// A scheme has two letters or more, which tells it from a Windows drive.
var locationPattern = regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+.-]+):(?://([^/]*)|(/))(.*)$`)

// IsURL reports whether Path takes a location for a URL, and not a local path.
func IsURL(location string) bool { return locationPattern.MatchString(location) }

// Path reads a location: a local path, or a file, hdfs, viewfs, s3 or s3a URL. As in
// Hadoop, the path of a URL is taken as it stands, without percent-decoding. A name
// in a mount table gives the Path behind it.
func (c *Client) Path(location string) (Path, error) { return c.path(location, true) }

func (c *Client) path(location string, mounted bool) (Path, error) {
	if location == "" {
		return Path{}, fault.Newf(fault.ErrUsage, "a location is empty; give a path or a URL")
	}
	m := locationPattern.FindStringSubmatch(location)
	if m == nil {
		return c.local(location)
	}
	scheme, authority, name := strings.ToLower(m[1]), m[2], "/"+strings.TrimPrefix(m[3]+m[4], "/")
	if mounted && (scheme == "viewfs" || scheme == "hdfs") {
		if behind, err := c.unmount(scheme, authority, name); err != nil {
			return Path{}, err
		} else if behind != "" {
			return c.path(behind, false)
		}
	}
	switch scheme {
	case "file":
		if authority != "" && !strings.EqualFold(authority, "localhost") {
			return Path{}, fault.Newf(fault.ErrUsage, "a file URL cannot name a host; write file:///PATH, with three slashes")
		}
		if filepath.VolumeName(name[1:]) != "" {
			name = name[1:]
		}
		return c.local(name)
	case "hdfs":
		return c.remote(scheme, authority, name, c.newHDFS)
	case "s3", "s3a":
		return c.remote("s3", authority, name, newS3)
	}
	return Path{}, fault.Newf(fault.ErrUsage, "cannot reach files at %s:// locations; give a local path, or a file://, hdfs://, viewfs:// or s3:// URL", scheme)
}

func (c *Client) local(name string) (Path, error) {
	p, err := Local(name)
	if err != nil {
		return Path{}, err
	}
	p.FS, err = c.system(systemKey{scheme: "file", authority: p.FS.Identity()}, func() (FS, error) { return p.FS, nil })
	return p, err
}

func (c *Client) remote(scheme, authority, name string, open func(*hadoopconf.Conf, string) (FS, error)) (Path, error) {
	fsys, err := c.system(systemKey{c.config.ConfDir, scheme, authority}, func() (FS, error) {
		conf, err := c.Conf()
		if err != nil {
			return nil, err
		}
		return open(conf, authority)
	})
	return Path{fsys, path.Clean(name)}, err
}

// system returns the one wrapped file system for key, making it at first use.
func (c *Client) system(key systemKey, open func() (FS, error)) (FS, error) {
	s := c.shared
	s.mu.Lock()
	defer s.mu.Unlock()
	if fsys := s.systems[key]; fsys != nil {
		return fsys, nil
	}
	fsys, err := open()
	if err != nil {
		return nil, err
	}
	s.unwrapped[key] = fsys
	fsys = limitedFS{fsys, s.limit}
	if c.config.Wrap != nil {
		fsys = c.config.Wrap(fsys)
	}
	s.systems[key] = fsys
	return fsys, nil
}

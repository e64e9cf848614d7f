// Package hadoopconf reads the XML configuration files of Hadoop and HBase.
package hadoopconf

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxSubstitutions is how many variables Hadoop replaces in one value.
const maxSubstitutions = 20

// A Conf is a set of properties. Reading it is safe for concurrent use.
type Conf struct {
	values map[string]string
	final  map[string]bool
}

// Load reads core-site.xml, hdfs-site.xml and hbase-site.xml, in that order,
// from each directory that has them. A later value replaces an earlier one
// unless that is final. Empty names are skipped, and if no directory is left
// Load takes those in HADOOP_CONF_DIR and HBASE_CONF_DIR, which need not be set.
func Load(dirs ...string) (*Conf, error) {
	dirs = nonEmpty(dirs)
	named := len(dirs) > 0
	if !named {
		dirs = nonEmpty([]string{os.Getenv("HADOOP_CONF_DIR"), os.Getenv("HBASE_CONF_DIR")})
	}
	for _, dir := range dirs {
		if _, err := os.ReadDir(dir); err != nil {
			// Not wrapped: callers would take it for the absence of their own file.
			return nil, errors.New("cannot read the cluster's configuration directory: " + err.Error())
		}
	}
	p := newParser()
	for _, file := range []string{"core-site.xml", "hdfs-site.xml", "hbase-site.xml"} {
		for _, dir := range dirs {
			if err := p.parseFile(filepath.Join(dir, file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	if named && p.files == 0 {
		return nil, fmt.Errorf("%s holds no core-site.xml, hdfs-site.xml or hbase-site.xml; name the directory that does", strings.Join(dirs, " or "))
	}
	for _, dir := range dirs {
		p.conf.takeTrustStore(filepath.Join(dir, "ssl-client.xml"))
	}
	return p.conf, nil
}

// TrustStore begins the names of the only properties that Load takes from ssl-client.xml.
const TrustStore = "ssl.client.truststore."

// takeTrustStore passes over a file that cannot be read: most commands need none, and it is often closed to users.
func (c *Conf) takeTrustStore(file string) {
	p := newParser()
	if p.parseFile(file) != nil {
		return
	}
	for name, value := range p.conf.values {
		if strings.HasPrefix(name, TrustStore) {
			c.values[name] = value
		}
	}
}

func nonEmpty(list []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(s string) bool { return s == "" })
}

// Set overrides a property, final or not, as -D does for Hadoop's tools.
func (c *Conf) Set(name, value string) { c.values[name] = value }

var variable = regexp.MustCompile(`\$\{[^${} ]+\}`)

// Get returns a property without surrounding space, or "" if it is not set.
// As in Hadoop, ${name} stands for another property, ${env.NAME} and
// ${env.NAME:-default} for the environment, and an unknown one for itself.
func (c *Conf) Get(name string) string {
	value := c.values[name]
	for range maxSubstitutions {
		at := variable.FindStringIndex(value)
		if at == nil {
			break
		}
		replacement, ok := c.lookup(value[at[0]+2 : at[1]-1])
		if !ok {
			break
		}
		value = value[:at[0]] + replacement + value[at[1]:]
	}
	return strings.TrimSpace(value)
}

// Has reports whether a property is set, if only to a space.
func (c *Conf) Has(name string) bool {
	_, ok := c.values[name]
	return ok
}

// List returns the items of a comma-separated property.
func (c *Conf) List(name string) []string {
	items := strings.Split(c.Get(name), ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return nonEmpty(items)
}

// WithPort returns an address as HOST:PORT, with the given port unless it has one.
func WithPort(address, port string) string {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return address + ":" + port
	}
	return address
}

// Is reports whether a property has the given value, in any letter case.
func (c *Conf) Is(name, value string) bool { return strings.EqualFold(c.Get(name), value) }

func (c *Conf) lookup(name string) (string, bool) {
	if env, ok := strings.CutPrefix(name, "env."); ok {
		return lookupEnv(env)
	}
	if value, ok := c.values[name]; ok {
		return value, true
	}
	// These are the JVM's properties that stock configurations use.
	switch name {
	case "user.name":
		if u, err := user.Current(); err == nil {
			return u.Username, true
		}
	case "java.io.tmpdir":
		return os.TempDir(), true
	}
	return "", false
}

// lookupEnv reads NAME, NAME-default and NAME:-default as a shell does.
func lookupEnv(spec string) (string, bool) {
	name, fallback, hasFallback := strings.Cut(spec, "-")
	name, evenIfEmpty := strings.CutSuffix(name, ":")
	value, set := os.LookupEnv(name)
	if hasFallback && (!set || evenIfEmpty && value == "") {
		return fallback, true
	}
	return value, set
}

// All returns every property as Get does, for a process that lacks the files.
func (c *Conf) All() map[string]string {
	all := map[string]string{}
	for name := range c.values {
		all[name] = c.Get(name)
	}
	return all
}

// Of is the inverse of All.
func Of(properties map[string]string) *Conf {
	c := &Conf{values: map[string]string{}}
	maps.Copy(c.values, properties)
	return c
}

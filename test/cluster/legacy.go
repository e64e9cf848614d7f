package cluster

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
)

// LegacyInstalled returns an error that says what is missing, unless Java 8 and
// the jars of HBase 1.4 are in place.
func LegacyInstalled() error {
	if _, err := os.Stat(cached("legacy/jars.xml")); err != nil {
		return errors.New("tests against HBase 1.4 need Java 8 and its jars, which `make test-all` sets up")
	}
	return nil
}

// A Legacy is an HBase 1.4 with one region server. It is a second cluster on
// another one's ZooKeeper and HDFS, and has no judge.
type Legacy struct {
	// URL is hbase://HOST:PORT/ZNODE; append /TABLE.
	URL string
	// Root is the URL of its root directory.
	Root string
	// ConfDir is the directory for HADOOP_CONF_DIR and HBASE_CONF_DIR.
	ConfDir string

	daemons []*Daemon
}

// StartLegacy starts a Legacy that keeps its configuration and logs in dir, and
// returns when it is ready. Call Stop even if it fails.
func (c *Cluster) StartLegacy(dir string) (*Legacy, error) {
	znode := "/" + Unique("legacy")
	l := &Legacy{URL: "hbase://" + c.ZooKeeper + znode, Root: c.HDFS + znode, ConfDir: filepath.Join(dir, "conf")}
	site := c.hbaseSite()
	maps.Copy(site, Properties{
		"hbase.rootdir":                                 l.Root,
		"hbase.tmp.dir":                                 filepath.Join(dir, "tmp"),
		"zookeeper.znode.parent":                        znode,
		"hbase.regionserver.hostname":                   "localhost",
		"hbase.master.wait.on.regionservers.mintostart": "1",
		"hbase.master.wait.on.regionservers.maxtostart": "1",
	})
	delete(site, "hbase.crypto.keyprovider")
	err := WriteConf(l.ConfDir, map[string]Properties{"core-site.xml": {"fs.defaultFS": c.HDFS}, "hdfs-site.xml": HDFSSite(), "hbase-site.xml": site})
	if err != nil {
		return l, err
	}
	for _, role := range []Role{Master, RegionServer1} {
		p := c.program(role)
		args := append(QuickJVM(l.ConfDir, "1g").Flags, "-Djava.net.preferIPv4Stack=true",
			"-cp", l.ConfDir+string(os.PathListSeparator)+cached("legacy/jars/*"), p.class, "start")
		daemon, err := StartDaemon(exec.Command(cached("legacy/java/bin/java"), args...), filepath.Join(dir, string(role)+".log"))
		if err != nil {
			return l, err
		}
		l.daemons = append(l.daemons, daemon)
	}
	return l, l.daemons[0].WaitFor(c.program(Master).ready)
}

// Stop ends the daemons.
func (l *Legacy) Stop() {
	for _, daemon := range l.daemons {
		daemon.Kill()
	}
}

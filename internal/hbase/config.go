package hbase

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
	"github.com/hshift/hshift/internal/hadoop/keystore"
)

const (
	defaultZooKeeperPort = "2181"
	defaultMasterPort    = "16000"
	defaultServerPort    = "16020"
	defaultZNode         = "/hbase"
	defaultCallTimeout   = time.Minute
	// defaultOperationTimeout outlasts a crash under HBase's default ZooKeeper session of 90 s.
	defaultOperationTimeout = 3 * time.Minute
)

// config is what an address, the configuration and the environment come to.
type config struct {
	quorum           []string // HOST:PORT
	znode            string
	servers          []string         // HOST:PORT of masters or region servers; if there are any, ZooKeeper is not asked
	tls, quorumTLS   *keystore.Client // nil for clear text
	rootDir          string           // empty unless the configuration is this cluster's
	secured          bool             // the configuration is this cluster's, and asks for Kerberos
	user             string           // on an open cluster
	callTimeout      time.Duration    // of one attempt
	operationTimeout time.Duration    // after which a failed call is not tried again
}

func newConfig(cluster Cluster, conf *hadoopconf.Conf) (c config, err error) {
	if c.callTimeout, err = millis(conf, "hbase.rpc.timeout", defaultCallTimeout); err != nil {
		return c, err
	}
	if c.operationTimeout, err = millis(conf, "hbase.client.operation.timeout", defaultOperationTimeout); err != nil {
		return c, err
	}
	if err := hadoopconf.CheckNoProxy(); err != nil {
		return c, err
	}
	if c.user, err = hadoopconf.User(); err != nil {
		return c, err
	}
	switch configured := c.setAddress(cluster, conf); {
	case len(c.quorum)+len(c.servers) == 0:
		return c, fault.Newf(fault.ErrUsage, "hbase:/// needs hbase.zookeeper.quorum, hbase.client.bootstrap.servers or hbase.masters in hbase-site.xml; set HBASE_CONF_DIR to the cluster's configuration, or write hbase://ZK[:PORT]/TABLE")
	case configured:
		c.secured = isSecured(conf)
		c.rootDir = qualify(conf.Get("hbase.rootdir"), conf.Get("fs.defaultFS"))
	}
	return c, c.setTLS(conf)
}

// setAddress fills in what cluster leaves out, and reports whether the
// configuration describes that cluster. With two clusters at hand, it is
// usually the other one's.
func (c *config) setAddress(cluster Cluster, conf *hadoopconf.Conf) (configured bool) {
	port := cmp.Or(conf.Get(zooKeeperPrefix+"clientPort"), defaultZooKeeperPort)
	own := withPort(conf.List("hbase.zookeeper.quorum"), port)
	// A cluster may keep its clients off its own ZooKeeper, and mirror to another what they need.
	forClients := withPort(conf.List("hbase.client.zookeeper.quorum"), cmp.Or(conf.Get("hbase.client.zookeeper.property.clientPort"), port))
	quorum := slices.Concat(own, forClients)
	znode := "/" + strings.Trim(cmp.Or(conf.Get("zookeeper.znode.parent"), defaultZNode), "/")
	masters := withPort(conf.List("hbase.masters"), cmp.Or(conf.Get("hbase.master.port"), defaultMasterPort))
	bootstrap := withPort(conf.List("hbase.client.bootstrap.servers"), cmp.Or(conf.Get("hbase.regionserver.port"), defaultServerPort))
	if len(cluster.Servers) > 0 {
		c.servers = cluster.Servers
		return slices.ContainsFunc(c.servers, func(server string) bool {
			return slices.Contains(masters, server) || slices.Contains(bootstrap, server)
		})
	}
	if len(cluster.Quorum) == 0 {
		if c.quorum, c.znode = forClients, cmp.Or(cluster.ZNode, znode); len(forClients) == 0 {
			c.quorum = own
		}
		if c.znode != znode {
			return false
		}
		registry := conf.Get("hbase.client.registry.impl")
		if c.servers = masters; len(bootstrap) > 0 && (registry == "" || strings.HasSuffix(registry, ".RpcConnectionRegistry")) {
			c.servers = bootstrap
		}
		return true
	}
	// As in HBase's cluster keys, a port after the last host serves them all.
	_, port, _ = net.SplitHostPort(cluster.Quorum[len(cluster.Quorum)-1])
	for _, known := range quorum {
		if host, knownPort, _ := net.SplitHostPort(known); slices.Contains(cluster.Quorum, host) {
			port = cmp.Or(port, knownPort)
		}
	}
	c.quorum = withPort(cluster.Quorum, cmp.Or(port, defaultZooKeeperPort))
	if !slices.ContainsFunc(c.quorum, func(member string) bool { return slices.Contains(quorum, member) }) {
		c.znode = cmp.Or(cluster.ZNode, defaultZNode)
		return false
	}
	c.znode = cmp.Or(cluster.ZNode, znode)
	return c.znode == znode
}

func withPort(hosts []string, port string) (addresses []string) {
	for _, host := range hosts {
		addresses = append(addresses, strings.ToLower(hadoopconf.WithPort(host, port)))
	}
	return addresses
}

// qualify makes a URL of a root directory, or returns "" if it cannot.
func qualify(root, defaultFS string) string {
	if strings.HasPrefix(root, "/") && defaultFS != "" {
		root = strings.TrimSuffix(defaultFS, "/") + root
	}
	if path, ok := strings.CutPrefix(root, "file:"); ok {
		root = "file:///" + strings.TrimLeft(path, "/")
	}
	if !strings.Contains(root, "://") || strings.Contains(root, "${") {
		return ""
	}
	return strings.TrimRight(root, "/")
}

func millis(conf *hadoopconf.Conf, name string, fallback time.Duration) (time.Duration, error) {
	text := conf.Get(name)
	if text == "" || text == "0" { // to HBase 0 is no limit, but every call here has one
		return fallback, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fault.Newf(fault.ErrUsage, "the configuration sets %s to %q; give a number of milliseconds", name, text)
	}
	return time.Duration(n) * time.Millisecond, nil
}

package hdfs

import (
	"cmp"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
)

const defaultPort = "8020"

// An Address says where an HDFS is.
type Address struct {
	// Authority is the usual spelling of a URL's: a nameservice, or HOST:PORT.
	Authority string
	// NameNodes are the RPC addresses of its NameNodes, or of Routers.
	NameNodes []string
}

var hostPattern = regexp.MustCompile(`^([\w.-]+|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?$`)

// Resolve reads a URL's authority. As in Hadoop, HOST:PORT is that one NameNode, even if it is part of a nameservice.
func Resolve(conf *hadoopconf.Conf, authority string) (Address, error) {
	m := hostPattern.FindStringSubmatch(authority)
	if m == nil { // not quoted, since it may hold a password
		return Address{}, fault.Newf(fault.ErrUsage, "an HDFS URL is hdfs://NAMESERVICE/PATH, hdfs://HOST[:PORT]/PATH or hdfs:///PATH; the user comes from HADOOP_USER_NAME")
	}
	for _, service := range append(conf.List("dfs.nameservices"), m[1]) {
		if !strings.EqualFold(service, m[1]) {
			continue
		}
		if addresses, err := nameservice(conf, service); err != nil || len(addresses) > 0 && (m[2] == "" || len(addresses) > 1) {
			return Address{service, addresses}, err
		}
	}
	address := withPort(authority)
	return Address{address, []string{address}}, nil
}

// nameservice returns no addresses if the configuration does not know the name.
func nameservice(conf *hadoopconf.Conf, name string) (addresses []string, err error) {
	key := "dfs.namenode.rpc-address." + name
	for _, id := range conf.List("dfs.ha.namenodes." + name) {
		address := conf.Get(key + "." + id)
		if address == "" {
			return nil, fault.Newf(fault.ErrUsage, "nameservice %s lists NameNode %s, but hdfs-site.xml does not set %s.%s", name, id, key, id)
		}
		addresses = append(addresses, withPort(address))
	}
	if address := conf.Get(key); address != "" && len(addresses) == 0 {
		addresses = []string{withPort(address)}
	}
	return addresses, nil
}

func withPort(address string) string {
	return strings.ToLower(hadoopconf.WithPort(address, defaultPort))
}

// callOrder returns the NameNodes as they are tried. A random order spreads clients over Routers.
func (a Address) callOrder(conf *hadoopconf.Conf) []string {
	const random = "dfs.client.failover.random.order"
	order := slices.Clone(a.NameNodes)
	if strings.EqualFold(cmp.Or(conf.Get(random+"."+a.Authority), conf.Get(random)), "true") {
		rand.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	return order
}

// Identity is equal for a nameservice and each of its NameNodes.
func (c *Client) Identity() string {
	addresses := c.address.NameNodes
	for _, service := range c.conf.List("dfs.nameservices") {
		if all, _ := nameservice(c.conf, service); slices.Contains(all, c.address.NameNodes[0]) {
			addresses = all
		}
	}
	return slices.Min(addresses)
}

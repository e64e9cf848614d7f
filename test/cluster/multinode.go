package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// A Layout describes a cluster with several DataNodes.
type Layout struct {
	DataNodes int
	// RegionServers run on the hosts of the first DataNodes. Without any there is no HBase.
	RegionServers int
	// Protection, if set, is that of a secured cluster. It has no HBase.
	Protection string
	// HDFS is added to hdfs-site.xml.
	HDFS Properties
	// JVM is as for StartWith. The default is QuickJVM.
	JVM func(confDir, heap string) JVM
}

// A MultiNode is a cluster whose DataNodes are processes on hosts of their own, which are
// addresses of Linux's loopback. Files get three replicas and blocks of 1 MiB. Each
// DataNode has a DISK and an SSD.
type MultiNode struct {
	*Cluster
	// Hosts are the names of the DataNodes, and of the region servers beside them.
	Hosts []string
	Tools *HadoopTools

	ports  [][]string // of each DataNode: for transfers, RPC and HTTP
	relays []net.Listener
}

// StartMultiNode returns when the cluster is ready. If it fails, the logs stay.
func StartMultiNode(layout Layout) (*MultiNode, error) {
	addresses, err := FreeAddresses(3 + 3*layout.DataNodes)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "hshift-nodes-")
	if err != nil {
		return nil, err
	}
	m := &MultiNode{Cluster: &Cluster{Dir: dir, ZooKeeper: addresses[0], HDFS: "hdfs://" + addresses[1], daemons: map[Role]*Daemon{}, jvm: layout.JVM}}
	if m.jvm == nil {
		m.jvm = QuickJVM
	}
	for i := range layout.DataNodes {
		var ports []string
		for _, address := range addresses[3+3*i:][:3] {
			ports = append(ports, strings.TrimPrefix(address, "127.0.0.1"))
		}
		m.Hosts, m.ports = append(m.Hosts, fmt.Sprint("127.0.0.", 11+i)), append(m.ports, ports)
	}
	if err := m.start(layout, addresses[2]); err != nil {
		m.Stop(true)
		return nil, err
	}
	return m, nil
}

func (m *MultiNode) start(layout Layout, webAddress string) (err error) {
	if layout.Protection != "" {
		m.Security = &Security{Protection: layout.Protection}
		if err := m.startKDC(); err != nil {
			return err
		}
	}
	if err := m.configure(layout, webAddress); err != nil {
		return err
	}
	formatter, err := StartDaemon(QuickJVM(m.ConfDir(), "512m").Command(NameNodeClass, "-format", "-force"), filepath.Join(m.Dir, "format.log"))
	if err != nil {
		return err
	}
	if err := formatter.Wait(); err != nil {
		return err
	}
	if m.Tools, err = m.StartHadoopTools(); err != nil {
		return err
	}
	if err := m.Launch(NameNode); err != nil {
		return err
	}
	if err := m.StartDataNodes(); err != nil {
		return err
	}
	if m.Security != nil {
		return m.makeHomes()
	}
	return m.startHBase(layout.RegionServers)
}

func (m *MultiNode) configure(layout Layout, webAddress string) error {
	site, hbase := HDFSSite(), m.hbaseSite()
	maps.Copy(site, Properties{
		"dfs.replication": "3", "dfs.blocksize": "1m", "dfs.heartbeat.interval": "1", "dfs.namenode.http-address": webAddress,
		"dfs.namenode.redundancy.considerLoad": "false", "dfs.namenode.datanode.registration.ip-hostname-check": "false",
		"dfs.client.block.write.replace-datanode-on-failure.best-effort": "true", // or HBase's logs would run out of nodes
		"dfs.datanode.data.dir": "[DISK]file://${hadoop.tmp.dir}/disk,[SSD]file://${hadoop.tmp.dir}/ssd",
	})
	servers := fmt.Sprint(layout.RegionServers)
	maps.Copy(hbase, Properties{"hbase.master.wait.on.regionservers.mintostart": servers, "hbase.master.wait.on.regionservers.maxtostart": servers})
	// A server aborts at the next write to a log whose DataNodes have all been restarted since the last. So does the master, which has a log of its own.
	maps.Copy(hbase, Properties{"hbase.regionserver.logroll.period": "3000", "hbase.master.store.region.walroll.period.ms": "3000", "hbase.server.thread.wakefrequency": "1000"})
	files := m.secure(map[string]Properties{
		"core-site.xml": {
			"fs.defaultFS": m.HDFS, "hadoop.tmp.dir": filepath.Join(m.Dir, "data"),
			"hadoop.proxyuser.router.hosts": "*", "hadoop.proxyuser.router.users": "*",
		},
		"hdfs-site.xml": site, "hbase-site.xml": hbase,
	})
	maps.Copy(site, layout.HDFS)
	files["core-site.xml"]["hadoop.user.group.static.mapping.overrides"] += "router=supergroup;"
	if err := WriteConf(m.ConfDir(), files); err != nil {
		return err
	}
	for i, host := range m.Hosts {
		relay, err := relayFrom(host, strings.TrimPrefix(m.HDFS, "hdfs://"))
		if err != nil {
			return err
		}
		m.relays = append(m.relays, relay)
		maps.Copy(files["core-site.xml"], Properties{"fs.defaultFS": "hdfs://" + relay.Addr().String(), "hadoop.tmp.dir": m.DataDir(i)})
		maps.Copy(site, Properties{
			"dfs.datanode.hostname": host, "dfs.datanode.address": host + m.ports[i][0],
			"dfs.datanode.ipc.address": host + m.ports[i][1], "dfs.datanode.http.address": host + m.ports[i][2],
		})
		if err := errors.Join(m.shareRealm(m.nodeConf(i)), WriteConf(m.nodeConf(i), files)); err != nil {
			return err
		}
	}
	_, port, _ := net.SplitHostPort(m.ZooKeeper)
	zooCfg := fmt.Sprintf("clientPortAddress=127.0.0.1\nclientPort=%s\ndataDir=%s\nadmin.enableServer=false\nforceSync=no\ntickTime=1000\n", port, filepath.Join(m.Dir, "data", "zookeeper"))
	return os.WriteFile(m.zooCfg(), []byte(zooCfg), 0o644)
}

// relayFrom passes connections on from a host's address, since a NameNode places a DataNode by where it calls from.
func relayFrom(host, to string) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(host)}}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go func() {
				defer near.Close()
				far, err := dialer.Dial("tcp", to)
				if err != nil {
					return // The DataNode tries again.
				}
				var both sync.WaitGroup
				for _, way := range [][2]net.Conn{{near, far}, {far, near}} {
					both.Go(func() { _, _ = io.Copy(way[0], way[1]); _ = way[0].Close() })
				}
				both.Wait()
			}()
		}
	}()
	return listener, nil
}

func (m *MultiNode) startHBase(servers int) error {
	if servers == 0 {
		return nil
	}
	if err := m.Launch(ZooKeeper); err != nil {
		return err
	}
	for i, host := range m.Hosts[:servers] {
		role := Role(fmt.Sprint("regionserver", i+1))
		p := m.program(role)
		args := append([]string{"-Dhbase.unsafe.regionserver.hostname=" + host, "-Dhbase.regionserver.ipc.address=" + host}, p.args...)
		daemon, err := StartDaemon(m.jvm(m.ConfDir(), p.heap).Command(p.class, args...), filepath.Join(m.Dir, string(role)+".log"))
		if err != nil {
			return err
		}
		m.daemons[role] = daemon
	}
	return m.Launch(Master) // which waits for them
}

func dataNodeRole(i int) Role { return Role(fmt.Sprint("datanode", i)) }

func (m *MultiNode) nodeConf(i int) string { return filepath.Join(m.Dir, "conf-"+m.Hosts[i]) }

// DataDir returns the directory of a DataNode's volumes, disk and ssd.
func (m *MultiNode) DataDir(i int) string { return filepath.Join(m.Dir, "data", m.Hosts[i]) }

// DataNode returns the process of the DataNode on Hosts[i].
func (m *MultiNode) DataNode(i int) *Daemon { return m.daemons[dataNodeRole(i)] }

// StartDataNodes starts the DataNodes that are not running, and returns when the NameNode has their blocks.
func (m *MultiNode) StartDataNodes() error {
	for i := range m.Hosts {
		if d := m.DataNode(i); d != nil {
			select {
			case <-d.Exited():
			default:
				continue
			}
		}
		log := filepath.Join(m.Dir, string(dataNodeRole(i))+".log")
		_ = os.Rename(log, log+"."+Unique("earlier")) // There is none at first.
		daemon, err := StartDaemon(m.jvm(m.nodeConf(i), "256m").Command(DataNodeClass), log)
		if err != nil {
			return err
		}
		m.daemons[dataNodeRole(i)] = daemon
	}
	var err error
	for i := range m.Hosts {
		err = cmp.Or(err, m.DataNode(i).WaitFor("Successfully sent block report"))
	}
	return err
}

// ShutDownForUpgrade stops a DataNode as a rolling upgrade does, so that it tells its clients.
func (m *MultiNode) ShutDownForUpgrade(i int) error {
	if _, err := m.Tools.Try(DFSAdmin, "-shutdownDatanode", m.Hosts[i]+m.ports[i][1], "upgrade"); err != nil {
		return err
	}
	<-m.DataNode(i).Exited()
	return nil
}

// Signal sends a signal to the process, as to make it hang.
func (d *Daemon) Signal(signal os.Signal) error { return d.cmd.Process.Signal(signal) }

// Stop is as for any cluster.
func (m *MultiNode) Stop(keepLogs bool) {
	m.Cluster.Stop(keepLogs)
	for _, relay := range m.relays {
		_ = relay.Close()
	}
}
